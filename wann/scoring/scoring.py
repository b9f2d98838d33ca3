"""What every way of scoring does."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from wann.data.split import RowsName
from wann.engines.contract import Engine
from wann.errors import InputError
from wann.functions.losses import AnyLoss, Loss
from wann.hints.advice import Hinting
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import Seeds
from wann.scoring.applied_metric import AppliedMetric
from wann.scoring.metric import Metric
from wann.scoring.score import Score, Scores
from wann.settings import Settings
from wann.tasks.dataset import Dataset
from wann.tasks.task import Task


class Conditions(NamedTuple):
    """The rest of `evaluate`'s arguments."""

    seed: int
    engine: str
    use_cuda: bool
    verbose: int
    hints: Hinting | None


Evaluator = Callable[[Sequence[Network], "Scoring", Seeds], Sequence[Score]]
"""Scores networks on a task with a seed, here or on a pool."""


class Scoring(Settings):
    """Frozen settings that know how to score."""

    section: ClassVar[str]
    """Its section in a config."""
    tries_weights: ClassVar[bool] = False
    """Whether it tries many weights, so that its confirmation costs as much as dozens of scores."""

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        raise NotImplementedError

    def score_with_seeds(
        self, networks: Population, task: Task, given: Conditions, seeds: list[int]
    ) -> Scores:
        """Each network has its own, in place of the one that is given."""
        groups = [np.flatnonzero(np.equal(seeds, seed)) for seed in dict.fromkeys(seeds)]
        parts = [
            self.score(networks.taken(at), task, given._replace(seed=seeds[at[0]])) for at in groups
        ]
        return Scores.joined(parts).taken(np.concatenate(groups).argsort())

    def stays_in_kernels(self, task: Task) -> bool:
        """Whether, without hints, nearly all its time goes to code that lets other threads run."""
        return False

    @property
    def is_noisy(self) -> bool:
        """Whether its confirmation depends on the seed, on a data set too."""
        return False

    def metric_on(self, task: Task) -> AppliedMetric | None:
        """Its metric on the task, if it has one."""
        return None

    def describe(self) -> str:
        """After "scored by"."""
        raise NotImplementedError

    def require_searchable(self, task: Task, population_size: int) -> None:
        """Refuse at the start what would fail in the first generation."""

    def in_generation(self, generation: int) -> "Scoring":
        """How a search scores once that many generations are done."""
        return self

    def for_hints(self) -> "Scoring":
        """What gives the same hints for networks as they were scored, at the least cost."""
        return self

    def confirmation(self, task: Task, trials: int) -> "Scoring":
        """How a would-be champion is scored again: on all of its split, or on fresh draws."""
        return self

    def origin(self, score: Score) -> dict[str, Any]:
        """What a network should be saved with, to be used as it was scored."""
        return {}

    def tested(
        self, networks: Sequence[Network], evaluate: Evaluator, seed: Seeds
    ) -> Sequence[Score]:
        """From scratch, and on the test split if the task has splits."""
        return evaluate(networks, self.model_copy(update={"split": "test"}), seed)


class OnOutputs(Scoring):
    """A scoring that, on a data set, is a loss of the outputs."""

    loss: AnyLoss | None = None
    """Your own my_module:loss replaces cross-entropy, or for amounts the squared error."""
    metric: Metric | None = None
    """Networks are chosen by this metric, such as auc, in place of their loss.

    It is a name, my_module:function, or the keys of a `wann.Metric`.
    """

    def metric_on(self, task: Task) -> AppliedMetric | None:
        if self.metric is None:
            return None
        if not isinstance(task, Dataset):
            raise InputError(f"a metric is for a data set, which {task.name} is not")
        return AppliedMetric(self.metric, task, has_weights=not self.tries_weights)

    def selecting_metric_on(self, task: Task) -> AppliedMetric | None:
        """One that only sets a threshold leaves the choice to the loss."""
        return self.metric_on(task) if self.metric and self.metric.name else None

    def stays_in_kernels(self, task: Task) -> bool:
        return not task.is_slow

    @property
    def loss_function(self) -> Loss | None:
        return None if self.loss is None else Loss.of(self.loss)

    def engine_for(self, task: Task, given: Conditions) -> Engine:
        if self.loss and task.section == "environment":
            raise InputError(f"a loss is for a data set, and {task.name} is an environment")
        return task.engine(given.engine, given.use_cuda, self.loss_function)


def require_split(task: Task, split: RowsName) -> None:
    """For a search to select on."""
    datasets = [task] if isinstance(task, Dataset) else getattr(task, "datasets", ())
    if any(split not in (*data.splits, "held_out") for data in datasets):
        raise InputError(f"the search scores on the {split} split, but {split}_fraction is 0")
