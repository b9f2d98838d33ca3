"""The figures that are reported for a finished network."""

from collections.abc import Callable, Sequence
from typing import Any

from wann.evaluation import Task
from wann.network import Network
from wann.scoring import FixedWeights, Score, Scoring

Evaluator = Callable[[Sequence[Network], Scoring, int], list[Score]]
"""Scores networks on the task with a seed, here or on a pool."""


def measure(network: Network, task: Task, evaluate: Evaluator, seed: int = 0) -> dict[str, Any]:
    """JSON values: the loss and accuracy on every split."""
    splits = {}
    for name, split in task.splits.items():
        [score] = evaluate([network], FixedWeights.model_validate({"split": name}), seed)
        result = {"loss": -score.reward, "accuracy": score.accuracy}
        splits[name] = {"rows": len(split.y)} | (
            result if score.succeeded else {"failure": score.failure}
        )
    return {"weights": "saved", "splits": splits}
