"""Losses of one output on one row. A row's loss is their mean over the outputs."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar

from pydantic import PlainSerializer, PlainValidator

from wann.functions.function import Function, as_record


class Loss(Function):
    kind, variables = "loss", ("output", "target")
    built_in: ClassVar[dict[str, "Loss"]] = {}


def loss(function: Callable[..., Any]) -> Loss:
    """A decorator that makes a loss. A row's loss is its mean over the outputs.

    Args:
        function: of one output and its target, in NumPy's terms. A class's target is 1 or 0.

    >>> import numpy as np, wann
    >>> @wann.loss
    ... def absolute(output, target):
    ...     return np.abs(output - target)
    >>> silent, data = wann.Network(1, 1, weights=[]), wann.Dataset([[0], [1]], [-1.5, 2.5])
    >>> wann.evaluate([silent], data, wann.FixedWeights(loss=absolute))[0].reward
    -2.0
    """
    return Loss.of(function)


@Loss.register
def squared_error(output: Any, target: Any) -> Any:
    return (output - target) ** 2


AnyLoss = Annotated[str | Loss, PlainValidator(Loss.setting), PlainSerializer(as_record)]
