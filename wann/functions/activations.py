"""Activations. Files number the built-in ones in this order, so a new one goes last."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from wann.functions.function import Function, as_record


class Activation(Function):
    kind, variables = "activation", ("x",)
    built_in: ClassVar[dict[str, "Activation"]] = {}

    @cached_property
    def is_odd(self) -> bool:
        """Whether f(-x) = -f(x)."""
        x = np.geomspace(1e-3, 30, 50)
        return self.is_zero_at_zero and bool(np.allclose(self(-x), -self(x), atol=1e-12))

    @cached_property
    def is_zero_at_zero(self) -> bool:
        return bool(self(0.0) == 0)


def activation(function: Callable[..., Any]) -> Activation:
    """A decorator that makes an activation, which is then as fast as a built-in one.

    Args:
        function: of a neuron's sum, written in NumPy's terms.

    >>> import numpy as np, wann
    >>> @wann.activation
    ... def softsign(x):
    ...     return x / (1 + np.abs(x))
    >>> wann.predict(wann.Network(1, 1, [[0, 1]], [softsign], [1]), [[3]]).tolist()
    [[0.75]]
    """
    return Activation.of(function)


@Activation.register
def linear(x: Any) -> Any:
    return x


@Activation.register
def step(x: Any) -> Any:
    return x > 0


@Activation.register
def sine(x: Any) -> Any:
    return np.sin(np.pi * x)


@Activation.register
def gaussian(x: Any) -> Any:
    return np.exp(-0.5 * x**2)


@Activation.register
def tanh(x: Any) -> Any:
    return np.tanh(x)


@Activation.register
def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


@Activation.register
def inverse(x: Any) -> Any:
    return -x


@Activation.register
def abs_(x: Any) -> Any:
    return np.abs(x)


@Activation.register
def relu(x: Any) -> Any:
    return np.maximum(x, 0)


@Activation.register
def cosine(x: Any) -> Any:
    return np.cos(np.pi * x)


@Activation.register
def squared(x: Any) -> Any:
    return x**2


NAMES = dict(enumerate(Activation.built_in, start=1))
"""By id. The first eleven are numbered as in Gaier and Ha's files."""
IDS = {name: number for number, name in NAMES.items()}
FIRST_OWN, MAX_OWN = 128, 32
"""The id of a network's first activation that is not built in, and how many it may have."""

AnyActivation = Annotated[
    str | Activation, PlainValidator(Activation.setting), PlainSerializer(as_record)
]
