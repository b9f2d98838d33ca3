"""The ways to score a network, and the score."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from wann.arrays import Floats
from wann.network import Network
from wann.settings import Settings

LearningRule = Literal["backprop", "feedback_alignment", "hebbian", "last_layer"]
Optimizer = Literal["sgd", "adam", "adadelta"]
EvaluationPeriod = Literal[
    "last_epoch", "last_batch", "last_ten_batches", "first_ten_batches", "integral", "validation"
]


def _none_from_text(value: Any) -> Any:
    """YAML reads `None` and `none` as text."""
    return None if value in ("None", "none") else value


class Training(Settings):
    """Train the network. The reward is its negative loss over the evaluation period."""

    learning_rule: LearningRule = "backprop"
    optimizer: Annotated[Optimizer | None, BeforeValidator(_none_from_text)] = "adam"
    lr: float = Field(0.01, ge=0)
    batch_size: int = Field(256, ge=1)
    num_epochs: int = Field(5, ge=1)
    evaluation_period: EvaluationPeriod = "last_epoch"
    shuffle: bool = True

    @property
    def learns(self) -> bool:
        return self.lr > 0 and self.optimizer is not None


class FixedWeights(Settings):
    """Score the network with the weights it has, on every row of a split."""

    split: Literal["train", "validation", "test"] = "train"


Scoring = Training | FixedWeights


@dataclass(frozen=True, eq=False)
class Score:
    """How a network did. Higher is better, and a failure has a reward of minus infinity."""

    reward: float
    accuracy: float | None = None
    network: Network | None = None
    """The network with its trained weights, if the scoring trains."""
    failure: str | None = None
    engine: str | None = None
    batch_losses: Floats | None = field(default=None, repr=False)
    """Epochs x batches, each taken before its batch's update."""
    batch_accuracies: Floats | None = field(default=None, repr=False)

    @property
    def succeeded(self) -> bool:
        return self.failure is None and math.isfinite(self.reward)

    @classmethod
    def failed(cls, reason: str, engine: str | None = None) -> Self:
        return cls(-math.inf, failure=reason, engine=engine)
