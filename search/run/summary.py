"""What a run reports when it ends. Every figure is measured on the networks as they are saved."""

import functools
from typing import Any, cast

import numpy as np

from search.metrics import sizes
from search.run.champion import clear_winner
from search.run.checkpoint import Checkpoint
from search.run.ending import has_reached_target, is_finished, limits_met, work_done
from search.run.folder import front_file
from search.run.time_limit import TimeLimit
from search.strategies.objectives import title_of
from search.strategies.ranking import smallest_for_their_reward
from search.strategies.search import Found
from wann import Dataset, Score, predict
from wann.data.split import RowsName
from wann.randomness import Stream, derived_seed
from wann.scoring import breakdown
from wann.scoring.scoring import Scoring
from wann.using.prediction import preprocessing_of
from wann.version import VERSION
from workers import WorkerPool


def summarise(
    checkpoint: Checkpoint, pool: WorkerPool, limit: TimeLimit
) -> tuple[dict[str, Any], Found, list[Found]]:
    """The summary, the champion, and the front's networks that hold their place if scored again."""
    config, history = checkpoint.config, checkpoint.history
    measuring = functools.partial(_measured, checkpoint, pool)
    varies = config.scoring.tries_weights or pool.task.is_slow
    figures, champion, kept = limit.fullest(measuring, config.run.confirmation_trials, varies)
    summary = {
        "wann": VERSION,
        "finished": is_finished(checkpoint),
        "met_target": has_reached_target(checkpoint),
        "limits_met": limits_met(checkpoint, champion.network),
        "generations": len(history),
        "networks_scored": sum(row.networks for row in history),
        "failures": sum(row.failures for row in history),
        "work": work_done(checkpoint),
        "seconds": sum(row.seconds for row in history),
        "engine": checkpoint.engine,
        **config.provenance(),
        "made_up": _made_up(pool.task),
        "warnings": checkpoint.warnings,
        "objective": title_of(config.evolution.objective),
        "start_from": config.shareable()["run"]["start_from"],
        "changes": [change.model_dump() for change in checkpoint.changes],
    }
    return summary | figures, champion, kept


def _made_up(task: object) -> dict[str, Any] | None:
    if not isinstance(task, Dataset) or task.learnt is task.train:
        return None
    rows = len(task.learnt.y) - len(task.y) * task.has_real_labels
    return {"rows": rows, "teacher": dict(task.teacher), "is_own": task.followed is not None}


def _measured(
    checkpoint: Checkpoint, pool: WorkerPool, trials: int
) -> tuple[dict[str, Any], Found, list[Found]]:
    config, champion = checkpoint.config, checkpoint.champion
    is_shortened = trials < config.run.confirmation_trials
    confirmation = config.scoring.confirmation(pool.task, trials)
    # Generations count from 1, so no confirmation has used this seed.
    seed = derived_seed(config.seed, Stream.CONFIRMATIONS, 0)
    assert champion
    candidates = [champion, *checkpoint.search.front]
    scores = pool.evaluate([found.network for found in candidates], confirmation, seed)
    task, split = pool.task, cast(RowsName, getattr(confirmation, "split", "train"))
    entries = [
        _entry(found, score, checkpoint) | _on_rows(found, checkpoint, task, split, "selection")
        for found, score in zip(candidates, scores, strict=True)
    ]
    front = smallest_for_their_reward(
        np.array([score.reward for score in scores]), np.array([found.cost for found in candidates])
    )
    if not len(front):  # Nothing could be confirmed, which is no reason to lose the networks.
        front = np.arange(1, len(candidates))
    kept = [candidates[i] for i in front]
    # Only the leader contests, and only now and then, so another lineage may have passed it.
    may_change = config.evolution.evolve_weights and not checkpoint.teachers_return
    champion = candidates[best := clear_winner(scores, task.is_random) if may_change else 0]
    on_test = _on_test_split(kept, confirmation, checkpoint, pool)
    measurer = config.measurer(pool.task, pool.evaluate, trials)
    applied, saved = config.scoring.metric_on(task), checkpoint.for_saving(champion.network)
    figures = {
        "report": "shortened" if is_shortened else "whole",
        "selection": confirmation.model_dump(mode="json") | {"seed": seed},
        "front_metric": _front_metric(checkpoint, task),
        "lower_is_better": bool(applied and applied.settings.name and not applied.higher_is_better),
        "champion": entries[best]
        | {"file": "champion.json"}
        | measurer.measure(saved if isinstance(task, Dataset) else champion.network),
        "front": [entries[i] | tested for i, tested in zip(front, on_test, strict=True)],
    }
    return figures, champion, kept


def _on_test_split(
    front: list[Found], scoring: Scoring, checkpoint: Checkpoint, pool: WorkerPool
) -> list[dict[str, Any]]:
    """For the report alone: the front has been chosen by now."""
    if not isinstance(pool.task, Dataset) or pool.task.test is None or callable(scoring):
        return [{} for _ in front]
    plain = scoring.model_copy(update={"metric": None})
    scores = plain.tested(
        [checkpoint.for_saving(found.network) for found in front], pool.evaluate, 0
    )
    return [
        {f"test_{pool.task.metric}": score.accuracy}
        | _on_rows(found, checkpoint, pool.task, "test", "test")
        for found, score in zip(front, scores, strict=True)
    ]


def _has_rare_class(task: object) -> bool:
    return isinstance(task, Dataset) and breakdown.has_rare_class(task)


def _front_metric(checkpoint: Checkpoint, task: Any) -> str:
    applied = checkpoint.config.scoring.metric_on(task)
    return (applied and applied.settings.key) or (
        "auc" if _has_rare_class(task) else checkpoint.metric
    )


def _on_rows(
    found: Found, checkpoint: Checkpoint, task: Any, split: RowsName, role: str
) -> dict[str, Any]:
    """The figures that need the outputs, of the network as it is saved."""
    has_weights = found.network.weights is not None or "shared_weight" in found.network.metadata
    if not (has_weights and isinstance(task, Dataset)):
        return {}
    network, applied = (
        checkpoint.for_saving(found.network),
        checkpoint.config.scoring.metric_on(task),
    )
    rows = (
        (applied.selecting_rows if applied else task.held_out)
        if split == "held_out"
        else task.splits[split]
    )
    figures: dict[str, Any] = {}
    if applied or _has_rare_class(task):
        outputs = predict(network, rows.x)
        figures = {"auc": breakdown.auc(outputs, rows)} if _has_rare_class(task) else {}
        figures |= breakdown.by_metric(applied, outputs, rows, network)
    figures = {f"{role}_{key}": value for key, value in figures.items()}
    if task.followed and role == "selection":
        x, answers = task.followed
        known = preprocessing_of(network)
        figures["follows_teacher"] = breakdown.agreement(predict(network, x), answers, known)
    return figures


def _entry(found: Found, score: Score, checkpoint: Checkpoint) -> dict[str, Any]:
    config, metric = checkpoint.config, checkpoint.metric
    return {
        "file": front_file(found, config),
        **sizes(found.network),
        "objective": found.cost,
        "generation": found.generation,
        **({"rule": rule} if (rule := found.network.metadata.get("rule")) else {}),
        "selection_reward": score.reward if score.succeeded else None,
        f"selection_{metric}": score.accuracy,
        "selection_failure": score.failure,
    }
