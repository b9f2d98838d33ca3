"""Recording operations as steps, with the simplifications that every back end gains from."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wann.errors import InputError
from wann.functions.formula import NUMPY, Formula, Table

_SYMMETRIC = "add", "multiply", "maximum", "minimum"
_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}


class Value:
    """A variable, or with an `operation` the result of one on values and numbers."""

    def __init__(self, trace: "Trace", operation: str = "", operands: tuple[Any, ...] = ()) -> None:
        self.trace, self.operation, self.operands = trace, operation, operands

    @property
    def number(self) -> "Value":
        """The value that is recorded in its place."""
        return self


class Trace:
    """Equal operations give the very same value, which is made as a `kind`."""

    def __init__(self, kind: type[Value] = Value) -> None:
        self._kind, self._values = kind, dict[tuple[object, ...], Value]()

    def variables(self, names: Sequence[str]) -> dict[str, Value]:
        return {name: self._kind(self) for name in names}

    def record(self, operation: str, operands: tuple[Any, ...]) -> Value:
        key = operation, *(id(each) if isinstance(each, Value) else repr(each) for each in operands)
        if key not in self._values:
            self._values[key] = self._kind(self, operation, operands)
        return self._values[key]

    def formula(self, variables: Mapping[str, Any], results: Sequence[Any]) -> Formula:
        """The steps from these values, which may be results themselves, to those."""
        given = reversed(list(variables.items()))
        names = {id(value.number): name for name, value in given if isinstance(value, Value)}
        results = list(map(as_number, results))
        needed = set(map(id, results))
        for value in reversed(self._values.values()):
            if id(value) in needed and id(value) not in names:
                needed.update(map(id, value.operands))

        def name_of(value: Any) -> str:
            if isinstance(value, Value) and value.trace is not self:
                raise InputError("it keeps a value from an earlier call")
            return names[id(value)] if isinstance(value, Value) else repr(float(value))

        steps = []
        for value in self._values.values():
            if id(value) in needed and id(value) not in names:
                steps.append((value.operation, *map(name_of, value.operands)))
                names[id(value)] = f"t{len(steps) - 1}"
        return Formula(tuple(variables), tuple(steps), tuple(map(name_of, results)))


def as_number(value: Any) -> Any:
    return value.number if isinstance(value, Value) else float(value)


def operands_of(value: Any, operation: str) -> tuple[Any, ...]:
    """Empty unless the value is that operation's result."""
    return value.operands if isinstance(value, Value) and value.operation == operation else ()


def is_number(value: Any, number: float) -> bool:
    return not isinstance(value, Value) and bool(value == number)


def apply(operation: str, *given: Any) -> Any:
    """Recorded if an operand is a traced value, and otherwise worked out."""
    trace = next((each.trace for each in given if isinstance(each, Value)), None)
    if trace is None:
        with np.errstate(all="ignore"):
            return NUMPY[operation](*given)
    operands = tuple(map(as_number, given))
    if operation in _SYMMETRIC and not isinstance(operands[0], Value):
        operands = operands[::-1]
    first, last = operands[0], operands[-1]
    if operation in _NEUTRAL and is_number(last, _NEUTRAL[operation]):
        return first
    if operation == "negative" and (negated := operands_of(first, "negative")):
        return negated[0]
    if operation == "where" and not isinstance(first, Value):
        return operands[1] if first else last
    if operation == "divide":
        if not isinstance(last, Value) and math.frexp(last)[0] == 0.5:  # Exact, and quicker.
            return apply("multiply", first, 1 / last)
        terms = operands_of(last, "add")
        if terms and is_number(terms[1], 1) and (exponent := operands_of(terms[0], "exp")):
            # As it is written, the logistic function's derivative overflows.
            return apply("multiply", first, apply("logistic", apply("negative", *exponent)))
    return trace.record(operation, operands)


RECORDING: Table = {operation: functools.partial(apply, operation) for operation in NUMPY}


def power(base: Any, exponent: Any) -> Any:
    if is_number(exponent, 0.5):
        return apply("sqrt", base)
    if isinstance(exponent, Value) or not float(exponent).is_integer():
        return apply("power", base, exponent)
    if exponent < 0:
        return apply("divide", 1, power(base, -exponent))
    if exponent < 2:
        return base if exponent else 1.0
    root = power(base, exponent // 2)
    return apply("multiply", apply("multiply", root, root), base if exponent % 2 else 1)
