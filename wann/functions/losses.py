"""Losses of one output on one row. A row's loss is their mean over the outputs."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar

from pydantic import PlainSerializer, PlainValidator

from wann.functions.function import Function, as_record


class Loss(Function):
    kind, variables = "loss", ("output", "target")
    built_in: ClassVar[dict[str, "Loss"]] = {}


def loss(function: Callable[..., Any]) -> Loss:
    """A decorator for a function of an output and its target. A class's target is 1 or 0."""
    return Loss.of(function)


@Loss.register
def squared_error(output: Any, target: Any) -> Any:
    return (output - target) ** 2


AnyLoss = Annotated[str | Loss, PlainValidator(Loss.setting), PlainSerializer(as_record)]
