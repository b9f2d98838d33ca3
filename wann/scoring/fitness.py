"""Scoring by a function of the user's."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from wann import deadline
from wann.errors import InputError
from wann.functions.imports import OwnFunction
from wann.hints.advice import Hinting
from wann.network.network import Network
from wann.network.weights import Seeds
from wann.scoring.score import Score, Scores
from wann.scoring.scoring import Evaluator, Scoring
from wann.tasks.task import Task

FitnessFunction = Callable[[Network, Any, int], Score | float]
"""Is given a network, the task and the seed."""


class OwnTask(Task):
    """Anything that a fitness function needs, with the sizes of the networks."""

    def __init__(self, content: Any, num_inputs: int, num_outputs: int) -> None:
        self.content, self.num_inputs, self.num_outputs = content, num_inputs, num_outputs
        self.name = "a task of your own"


class Fitness(Scoring):
    section = "fitness"

    function: OwnFunction

    def tested(
        self, networks: Sequence[Network], evaluate: Evaluator, seed: Seeds
    ) -> Sequence[Score]:
        return evaluate(networks, self, seed)

    @property
    def is_noisy(self) -> bool:
        return True

    def describe(self) -> str:
        return self.function.name

    def __call__(self, network: Network, task: Any, seed: int) -> Any:
        return self.function(network, task.content if isinstance(task, OwnTask) else task, seed)


def scores_by(
    function: FitnessFunction,
    networks: Iterable[Network],
    task: Any,
    seeds: Sequence[int],
    hints: Hinting | None,
) -> Scores:
    if hints:
        raise InputError("hints cannot be worked out for a scoring function of your own")
    scores = []
    for network, seed in zip(networks, seeds, strict=True):
        deadline.check()
        scores.append(_as_score(function(network, task, seed)))
    return Scores.of(scores)


def _as_score(result: Score | float) -> Score:
    if isinstance(result, Score):
        return result
    reward = float(result)
    return Score(reward) if math.isfinite(reward) else Score.failed(f"its reward is {reward}")
