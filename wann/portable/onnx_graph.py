"""An ONNX graph that grows as arithmetic is done on its values."""

from collections.abc import Sequence
from functools import partialmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from wann.data.operations import Operations

_OPERATORS = {"isnan": "IsNaN", "maximum": "Max", "minimum": "Min"}


class Value:
    """A number beside it is taken in double precision."""

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    def _binary(self, operator: str, other: "Value | float") -> "Value":
        return self.graph(
            operator, self, other if isinstance(other, Value) else self.graph.constant(other)
        )

    __add__, __sub__ = partialmethod(_binary, "Add"), partialmethod(_binary, "Sub")
    __mul__, __truediv__ = partialmethod(_binary, "Mul"), partialmethod(_binary, "Div")
    __lt__, __gt__ = partialmethod(_binary, "Less"), partialmethod(_binary, "Greater")
    __or__ = partialmethod(_binary, "Or")
    __eq__ = partialmethod(_binary, "Equal")  # type: ignore[assignment]


class Graph(Operations):
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Value, output: str = "", **attributes: Any) -> Value:
        output = output or f"{operator.lower()}{len(self.nodes)}"
        names = [value.name for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return Value(self, output)

    def constant(self, values: ArrayLike, kind: type = np.float64) -> Value:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return Value(self, name)

    def singles(self, values: ArrayLike) -> Value:
        return self.constant(values, np.float32)

    def whole(self, values: ArrayLike) -> Value:
        return self.constant(values, np.int64)

    def apply(self, function: str, *arrays: Value) -> Value:
        return self(_OPERATORS.get(function, function.capitalize()), *arrays)

    def double(self, x: Value) -> Value:
        return self("Cast", x, to=TensorProto.DOUBLE)

    def single(self, x: Value) -> Value:
        return self("Cast", x, to=TensorProto.FLOAT)

    def columns(self, x: Value, places: Sequence[int]) -> Value:
        return self("Gather", x, self.whole(places), axis=1)

    def joined(self, arrays: Sequence[Value]) -> Value:
        return self("Concat", *arrays, axis=-1)

    def sum(self, x: Value, axis: int) -> Value:
        return self("ReduceSum", x, self.whole([axis]))

    def picked(self, x: Value, places: Value) -> Value:
        return self("GatherElements", x, self("Cast", places, to=TensorProto.INT64), axis=-1)
