"""The ways to score a network, and the score."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from wann.arrays import Doubles, Floats
from wann.files import MAX_EPOCHS, MAX_TRIALS
from wann.hints.advice import Hints
from wann.network import Network
from wann.settings import Settings

LearningRule = Literal["backprop", "feedback_alignment", "hebbian", "last_layer"]
Optimizer = Literal["sgd", "adam", "adadelta"]
EvaluationPeriod = Literal[
    "last_epoch", "last_batch", "last_ten_batches", "first_ten_batches", "integral", "validation"
]
SplitName = Literal["train", "validation", "test"]
WEIGHT_VALUES = (-2.0, -1.0, -0.5, 0.5, 1.0, 2.0)


def _none_from_text(value: Any) -> Any:
    """YAML reads `None` and `none` as text."""
    return None if value in ("None", "none") else value


class Priced(Settings):
    """By how much a connection must lower the loss, summed over the training rows, to pay."""

    direct_cost: float = Field(0.0, ge=0)
    """For one from an input or the bias to an output."""
    hidden_cost: float = Field(0.0, ge=0)
    """For one into or out of a hidden neuron."""


class Training(Priced):
    """Train the network. The reward is its negative loss over the evaluation period."""

    learning_rule: LearningRule = "backprop"
    optimizer: Annotated[Optimizer | None, BeforeValidator(_none_from_text)] = "adam"
    lr: float = Field(0.01, ge=0)
    lr_schedule: Literal["constant", "linear"] = "constant"
    weight_decay: float = Field(0.0, ge=0)
    batch_size: int = Field(256, ge=1)
    num_epochs: int = Field(5, ge=1, le=MAX_EPOCHS)
    min_steps: int = Field(0, ge=0, le=1_000_000)
    evaluation_period: EvaluationPeriod = "last_epoch"
    shuffle: bool = True

    @property
    def learns(self) -> bool:
        return self.lr > 0 and self.optimizer is not None

    @property
    def optimizes_hidden(self) -> bool:
        """Whether the optimizer trains the connections into hidden neurons too."""
        return self.learning_rule in ("backprop", "feedback_alignment")


class WeightAgnostic(Settings):
    """Give all connections each of the weight values in turn. The reward is the mean.

    Per value, it is the negative loss on `num_samples` rows of a split (None for all of them), or
    the mean return of `num_trials` episodes. The seed picks the rows or episodes.

    With a `weight_jitter` of j, the seed also multiplies each value by 2 ** U(-j, j). A search can
    then no longer find networks that work at exactly these values and nowhere between them.
    """

    weight_values: tuple[float, ...] = Field(WEIGHT_VALUES, min_length=1, max_length=10_000)
    weight_jitter: float = Field(0.0, ge=0, le=4)
    num_samples: int | None = Field(1000, ge=1)
    split: SplitName = "train"
    num_trials: int = Field(3, ge=1, le=MAX_TRIALS)


class FixedWeights(Priced):
    """Score the network with the weights it has: on every row of a split, or on episodes."""

    split: SplitName = "train"
    num_trials: int = Field(3, ge=1, le=MAX_TRIALS)


class Continual(Settings):
    """Learn a sequence of tasks by EWC with SGD, a head per task.

    The reward is the negative loss after the last task, averaged over every task's `split`.
    """

    ewc_lambda: float = Field(15.0, ge=0)
    lr: float = Field(0.1, gt=0)
    momentum: float = Field(0.0, ge=0, lt=1)
    batch_size: int = Field(100, ge=1)
    num_epochs: int = Field(1, ge=1, le=MAX_EPOCHS)
    fisher_rows: int = Field(200, ge=1)
    split: SplitName = "validation"


Scoring = Training | WeightAgnostic | FixedWeights | Continual


@dataclass(frozen=True, eq=False)
class Score:
    """How a network did. Higher is better, and a failure has a reward of minus infinity."""

    reward: float
    accuracy: float | None = None
    """For regression this, like the other accuracies, is R²."""
    network: Network | None = None
    """The network with its trained weights, if the scoring trains."""
    failure: str | None = None
    engine: str | None = None
    batch_losses: Floats | None = field(default=None, repr=False)
    """Epochs x batches, each taken before its batch's update."""
    batch_accuracies: Floats | None = field(default=None, repr=False)
    rewards: tuple[float, ...] = ()
    """One per shared weight."""
    accuracies: tuple[float, ...] = ()
    """One per shared weight, or per task of a sequence."""
    returns: Doubles | None = field(default=None, repr=False)
    """Shared weights x trials."""
    terminated: NDArray[np.bool_] | None = field(default=None, repr=False)
    """Shared weights x trials: True for an episode that terminated, False for one truncated."""
    hints: Hints | None = field(default=None, repr=False)

    @property
    def best_reward(self) -> float:
        """At the best of the shared weights."""
        return max(self.rewards, default=self.reward)

    @property
    def succeeded(self) -> bool:
        return self.failure is None and math.isfinite(self.reward)

    @classmethod
    def failed(cls, reason: str, engine: str | None = None) -> Self:
        return cls(-math.inf, failure=reason, engine=engine)
