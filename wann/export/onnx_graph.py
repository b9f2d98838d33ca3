"""An ONNX graph that grows as arithmetic is done on its values."""

from collections.abc import Sequence
from functools import partial, partialmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from wann.arrays import Indices
from wann.encoding.operations import Operations
from wann.functions.formula import Formula
from wann.functions.near_one import without_cancellation

_OPERATORS = {"isnan": "IsNaN", "maximum": "Max", "minimum": "Min"}
_OF_FORMULAS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "maximum": "Max",
    "minimum": "Min",
    "negative": "Neg",
    "abs": "Abs",
    "floor": "Floor",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "arctan": "Atan",
    "tanh": "Tanh",
    "erf": "Erf",
}


class Tensor:
    """A number beside it is taken in double precision."""

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    def _binary(self, operator: str, other: "Tensor | float") -> "Tensor":
        return self.graph(
            operator, self, other if isinstance(other, Tensor) else self.graph.constant(other)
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

    def __call__(
        self, operator: str, *inputs: Tensor, output: str = "", **attributes: Any
    ) -> Tensor:
        output = output or f"{operator.lower()}{len(self.nodes)}"
        names = [value.name for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return Tensor(self, output)

    def constant(self, values: ArrayLike, kind: type = np.float64) -> Tensor:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return Tensor(self, name)

    def singles(self, values: ArrayLike) -> Tensor:
        return self.constant(values, np.float32)

    def whole(self, values: ArrayLike) -> Tensor:
        return self.constant(values, np.int64)

    def formula(self, formula: Formula, *inputs: Tensor) -> Tensor:
        """In single precision, and in the first input's shape."""
        table: dict[str, Any] = {
            name: partial(self, operator) for name, operator in _OF_FORMULAS.items()
        }
        table |= {
            "less": lambda a, b: self.single(a < b),
            "less_equal": lambda a, b: self.single(self("LessOrEqual", a, b)),
            "equal": lambda a, b: self.single(a == b),
            "where": lambda condition, a, b: self("Where", condition == self.singles(0), b, a),
            # A runtime's Sigmoid is not accurate in its tail.
            "logistic": lambda x: self("Reciprocal", self("Exp", self("Neg", x)) + self.singles(1)),
            "sinpi": lambda x: self("Sin", x * self.singles(np.pi)),
            "cospi": lambda x: self("Cos", x * self.singles(np.pi)),
        }
        result: Tensor = without_cancellation(formula).run(table, inputs, self.singles)[0]
        has_shape = formula.uses(formula.variables[0])
        return result if has_shape else self("Expand", result, self("Shape", inputs[0]))

    def with_ones(self, x: Tensor) -> Tensor:
        return self("Pad", x, self.whole([0, 1, 0, 0]), self.singles(1))

    def summed(self, x: Tensor, groups: Indices, count: int) -> Tensor:
        """With a column of ones that counts for nothing, since a runtime may refuse no columns."""
        matrix = np.zeros((1 + len(groups), count))
        matrix[1 + np.arange(len(groups)), groups] = 1
        return self("MatMul", self.with_ones(x), self.singles(matrix))

    def apply(self, function: str, *arrays: Tensor) -> Tensor:
        return self(_OPERATORS.get(function, function.capitalize()), *arrays)

    def double(self, x: Tensor) -> Tensor:
        return self("Cast", x, to=TensorProto.DOUBLE)

    def single(self, x: Tensor) -> Tensor:
        return self("Cast", x, to=TensorProto.FLOAT)

    def taken(self, x: Tensor, places: Sequence[int], axis: int) -> Tensor:
        return self("Gather", x, self.whole(places), axis=axis)

    def largest(self, x: Tensor) -> Tensor:
        return self("ReduceMax", x, axes=[1, 2])

    def shaped(self, x: Tensor, *shape: int) -> Tensor:
        return self("Reshape", x, self.whole([-1, *shape]))

    def joined(self, arrays: Sequence[Tensor]) -> Tensor:
        return self("Concat", *arrays, axis=-1)

    def sum(self, x: Tensor, axis: int) -> Tensor:
        return self("ReduceSum", x, self.whole([axis]))

    def picked(self, x: Tensor, places: Tensor) -> Tensor:
        return self("GatherElements", x, self("Cast", places, to=TensorProto.INT64), axis=-1)
