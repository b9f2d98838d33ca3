"""What a run reports when it ends. Every figure is measured on the networks as they are saved."""

from importlib.metadata import version
from typing import Any

import numpy as np

from search.ranking import smallest_for_their_reward
from search.run.checkpoint import Checkpoint
from search.run.folder import front_file
from search.search import Found
from wann.measures import measure
from workers import WorkerPool


def summarise(checkpoint: Checkpoint, pool: WorkerPool) -> tuple[dict[str, Any], list[Found]]:
    """The summary, and the networks of the front that hold their place when scored again."""
    config, history, champion = checkpoint.config, checkpoint.history, checkpoint.champion
    front = _confirmed_front(checkpoint, pool)
    summary = {
        "wann": version("wann"),
        "finished": len(history) >= config.run.generations,
        "generations": len(history),
        "networks_scored": sum(row.networks for row in history),
        "failures": sum(row.failures for row in history),
        "seconds": sum(row.seconds for row in history),
        "engine": checkpoint.engine,
        **config.provenance(),
        "changes": [change.model_dump() for change in checkpoint.changes],
        "champion": champion
        and _entry("champion.json", champion) | measure(champion.network, pool.task, pool.evaluate),
        "front": [_entry(front_file(found.network), found) for found in front],
    }
    return summary, front


def _confirmed_front(checkpoint: Checkpoint, pool: WorkerPool) -> list[Found]:
    candidates = checkpoint.search.front
    scores = pool.evaluate([found.network for found in candidates], checkpoint.config.confirmation)
    confirmed = [checkpoint.champion] if checkpoint.champion else []
    confirmed += [
        found.model_copy(update={"reward": score.reward, "accuracy": score.accuracy})
        for found, score in zip(candidates, scores, strict=True)
        if score.succeeded
    ]
    rewards = np.array([found.reward for found in confirmed])
    sizes = np.array([found.network.num_connections for found in confirmed])
    return [confirmed[i] for i in smallest_for_their_reward(rewards, sizes)]


def _entry(file: str, found: Found) -> dict[str, Any]:
    return {
        "file": file,
        "connections": found.network.num_connections,
        "hidden_neurons": found.network.num_hidden,
        "generation": found.generation,
        "selection_reward": found.reward,
        "selection_accuracy": found.accuracy,
    }
