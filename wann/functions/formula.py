"""A traced function as data: a few steps, each one operation on earlier values."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from wann.errors import InputError, quoted

Table = Mapping[str, Callable[..., Any]]
"""How a back end does each operation."""

NUMPY: Table = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "power": np.float_power,
    "maximum": np.maximum,
    "minimum": np.minimum,
    # Truth is 1 or 0, so that all values are of one kind.
    "less": lambda a, b: 1.0 * np.less(a, b),
    "less_equal": lambda a, b: 1.0 * np.less_equal(a, b),
    "equal": lambda a, b: 1.0 * np.equal(a, b),
    "where": lambda condition, a, b: np.asarray(np.where(condition, a, b))[()],
    "negative": np.negative,
    "abs": np.abs,
    "floor": np.floor,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sinpi": lambda x: np.sin(np.pi * x),
    "cospi": lambda x: np.cos(np.pi * x),
    "arctan": np.arctan,
    "tanh": np.tanh,
    "logistic": lambda x: np.exp(-np.logaddexp(0, np.negative(x))),
    "erf": lambda x: np.vectorize(math.erf, [float])(x)[()],
}
_NUM_OPERANDS = {
    name: operation.nin if isinstance(operation, np.ufunc) else operation.__code__.co_argcount
    for name, operation in NUMPY.items()
}
_STEP = re.compile(r"t(\d+) = (\w+)\((.{1,100})\)")
_NUMBER = re.compile(r"-?(\d+(\.\d+)?(e[-+]\d+)?|inf)|nan", re.ASCII)


class Formula(NamedTuple):
    """An operand is a variable, a number as text, or the result of an earlier step: t0, t1, ..."""

    variables: tuple[str, ...]
    steps: tuple[tuple[str, ...], ...]
    """Each an operation, and its operands."""
    results: tuple[str, ...]

    def run(
        self, table: Table, inputs: Iterable[Any], constant: Callable[[float], Any] = float
    ) -> list[Any]:
        values = dict(zip(self.variables, inputs, strict=True))

        def value_of(operand: str) -> Any:
            return values[operand] if operand in values else constant(float(operand))

        for number, (operation, *operands) in enumerate(self.steps):
            values[f"t{number}"] = table[operation](*map(value_of, operands))
        return list(map(value_of, self.results))

    def uses(self, variable: str) -> bool:
        return variable in self.results or any(variable in step[1:] for step in self.steps)

    def lines(self) -> list[str]:
        steps = enumerate(self.steps)
        lines = [f"t{at} = {step[0]}({', '.join(step[1:])})" for at, step in steps]
        return [*lines, f"return {', '.join(self.results)}"]

    @classmethod
    def parse(cls, variables: tuple[str, ...], lines: Sequence[str], num_results: int = 1) -> Self:
        """From a formula's `lines`. Kernels are written from what passes."""
        known, steps = set(variables), list[tuple[str, ...]]()

        def checked(operand: str) -> str:
            if operand not in known and not _NUMBER.fullmatch(operand):
                raise InputError(f"{quoted(operand)} is no number, variable or earlier step")
            return operand if operand in known else repr(float(operand))

        for line in lines[:-1]:
            found = _STEP.fullmatch(line)
            operands = found[3].split(", ") if found else []
            if not found or (found[1], _NUM_OPERANDS.get(found[2])) != (
                str(len(steps)),
                len(operands),
            ):
                raise InputError(f"{quoted(line)} is not a step like 't{len(steps)} = abs(x)'")
            steps.append((found[2], *map(checked, operands)))
            if known.isdisjoint(operands):
                raise InputError(f"{quoted(line)} has only numbers; write its result instead")
            known.add(f"t{found[1]}")
        if not lines or not lines[-1].startswith("return "):
            raise InputError("a formula ends with a line like 'return t0'")
        results = lines[-1].removeprefix("return ").split(", ", num_results - 1)
        if len(results) != num_results:
            raise InputError(f"the formula must return {num_results} values")
        return cls(variables, tuple(steps), tuple(map(checked, results)))
