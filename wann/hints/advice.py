"""What hints are asked for, and what they hold."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from wann.activations import ODD, activation_id
from wann.arrays import Doubles, Indices
from wann.errors import InputError
from wann.settings import Settings


class Hinting(Settings):
    """What hints may propose.

    With a `path_length`, which is for shared weights, every path from an input to an output keeps
    that many connections, and odd layers keep odd activations. The weight's sign then changes no
    output and, with only linear, inverse, abs and relu neurons, its size changes no prediction.
    """

    activations: tuple[str, ...] = Field(("relu",), min_length=1)
    biases: bool = True
    path_length: int | None = Field(None, ge=2, le=32, multiple_of=2)

    @model_validator(mode="after")
    def _check_activations(self) -> Self:
        for name in self.activations:
            activation_id(name)
        if not self.activations_in(1):
            raise InputError(f"path_length needs one of {', '.join(ODD)} among the activations")
        return self

    def activations_in(self, layer: int) -> tuple[str, ...]:
        if self.path_length and layer % 2:
            return tuple(name for name in self.activations if name in ODD)
        return self.activations


class Addition(NamedTuple):
    """An absent connection or, if it has an activation, a new neuron with its connections."""

    gain: float
    """The expected fall in the loss."""
    sources: tuple[int, ...]
    targets: tuple[int, ...]
    activation: str | None = None
    weights: tuple[float, ...] = ()
    """A new neuron's incoming weights, unless the weight is shared."""

    @property
    def num_connections(self) -> int:
        return len(self.sources) + len(self.targets) if self.activation else 1


@dataclass(frozen=True, eq=False)
class Hints:
    """For the network as it was scored. No choice among the additions closes a cycle."""

    importance: Doubles
    """Per present connection, the expected rise in the loss without it."""
    additions: tuple[Addition, ...] = ()
    """By falling gain per connection."""
    spare: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    """Present connections that were tried and found not worth their place."""
    are_tried: bool = False
    """True if `spare` and the additions were tried together, and False for mere estimates."""


def by_promise(additions: list[Addition]) -> tuple[Addition, ...]:
    return tuple(sorted(additions, key=lambda each: -each.gain / each.num_connections))
