"""What hints are asked for, and what they hold."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from wann.arrays import Doubles, Indices
from wann.errors import InputError
from wann.functions.activations import Activation, AnyActivation
from wann.network.addition import Addition
from wann.settings import Settings


class Hinting(Settings):
    """What hints may propose.

    With a `path_length`, which is for shared weights, every path from an input to an output keeps
    that many connections, and odd layers keep odd activations. The weight's sign then changes no
    output and, with only linear, inverse, abs and relu neurons, its size changes no prediction.

    >>> import wann
    >>> net, data = wann.dense_network(64, [2], 10), wann.load_dataset("digits")
    >>> [score] = wann.evaluate([net], data, wann.Training(), hints=wann.Hinting(biases=False))
    >>> any(wann.BIAS in addition.sources for addition in score.hints.additions)
    False
    """

    activations: tuple[AnyActivation, ...] = Field(("relu",), min_length=1)
    """New neurons draw their activations from these."""
    biases: bool = True
    """With true, the constant may be a source."""
    thresholds: bool = False
    """With true, more neurons are proposed, and some respond to one input near one value."""
    num_rows: int = Field(2048, ge=1)
    """The hints for a network with weights come from this many rows, the hardest of many."""
    path_length: int | None = Field(None, ge=2, le=32, multiple_of=2)
    """Every path keeps this length, if it is given."""
    spares_first_output: bool = False
    """With true, nothing leads into the first output, as suits two classes."""

    @model_validator(mode="after")
    def _check_activations(self) -> Self:
        if not self.activations_in(1):
            raise InputError("path_length needs one of the odd activations, such as linear or tanh")
        return self

    def activations_in(self, layer: int) -> tuple[str | Activation, ...]:
        if self.path_length and layer % 2:
            return tuple(name for name in self.activations if Activation.of(name).is_odd)
        return self.activations

    def drawn(self, layer: int, count: int, rng: np.random.Generator) -> list[str | Activation]:
        allowed = self.activations_in(layer)
        return [allowed[place] for place in rng.choice(len(allowed), count)]


@dataclass(frozen=True, eq=False)
class Hints:
    """What a network should gain and lose, as it was scored. No choice of additions closes a cycle.

    >>> import wann
    >>> net, data = wann.dense_network(64, [2], 10), wann.load_dataset("digits")
    >>> [score] = wann.evaluate([net], data, wann.Training(), hints=wann.Hinting())
    >>> grown = score.network.with_additions(score.hints.additions[:5])
    >>> grown.num_connections > net.num_connections == len(score.hints.importance)
    True
    """

    importance: Doubles
    """Per present connection, the expected rise in the loss without it."""
    additions: tuple[Addition, ...] = ()
    """By falling gain per connection."""
    spare: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    """Present connections that have been found not worth their place."""
    are_tried: bool = False
    """True if `spare` and the additions were tried together, and False for mere estimates."""


def by_promise(additions: list[Addition]) -> tuple[Addition, ...]:
    return tuple(sorted(additions, key=lambda each: -each.gain / each.num_connections))
