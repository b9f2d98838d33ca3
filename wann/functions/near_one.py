"""Rewriting a formula so that single precision keeps the digits of values that are close to 1.

`log1p`, `expm1`, `sinh` and their kin are stored as `log(1 + x)`, `exp(x) - 1` and so on, and users
write them that way too. Near x = 0 such a value is better held as its distance from 1. Far below
1 it is the distance that loses digits, so quotients and differences use it only close by.
"""

import functools
from collections.abc import Sequence
from typing import Any

from wann.functions.formula import Formula, Table
from wann.functions.symbols import Symbol
from wann.functions.trace import RECORDING, Trace, apply, is_number, operands_of

_NEAR, _DEPTH = 1 / 16, 4
_EXP_SERIES, _LOG_SERIES = (1, 1 / 2, 1 / 6, 1 / 24, 1 / 120), (1, -1 / 2, 1 / 3, -1 / 4, 1 / 5)


@functools.lru_cache(maxsize=1024)
def without_cancellation(formula: Formula) -> Formula:
    if not any(step[0] in ("exp", "log", "power") for step in formula.steps):
        return formula
    trace = Trace(Symbol)
    variables = trace.variables(formula.variables)
    table: Table = {**RECORDING, "log": _log, "subtract": _subtract, "add": _add}
    return trace.formula(variables, formula.run(table, variables.values()))


def _log(x: Any) -> Any:
    plain, distance = apply("log", x), _from_one(x)
    return plain if distance is None else _near_zero(distance, _LOG_SERIES, plain)


def _subtract(a: Any, b: Any) -> Any:
    plain = apply("subtract", a, b)
    if not (_is_exponential(a) or _is_exponential(b)):
        return plain
    first, second = _from_one(a), _from_one(b)
    if first is None or second is None:
        return plain
    if is_number(a, 1) or is_number(b, 1):
        return first - second
    return apply("where", abs(first) < _NEAR, first - second, plain)


def _add(a: Any, b: Any) -> Any:
    return _subtract(a, 1.0) if is_number(b, -1) and _is_exponential(a) else apply("add", a, b)


def _is_exponential(value: Any) -> bool:
    return bool(operands_of(value, "exp") or operands_of(value, "power"))


def _from_one(value: Any, depth: int = _DEPTH) -> Any:
    """The value less 1, or None if its steps do not show a better way to that than subtracting."""
    if not isinstance(value, Symbol):
        return 0.0 if value == 1 else None
    if value.operation == "exp":
        return _near_zero(value.operands[0], _EXP_SERIES, value - 1)
    if value.operation == "power":
        return _near_zero(value.operands[1] * _log(value.operands[0]), _EXP_SERIES, value - 1)
    if not depth or value.operation not in ("add", "subtract", "divide", "sqrt"):
        return None
    a, b = value.operands[0], value.operands[-1]
    first, second = _from_one(a, depth - 1), _from_one(b, depth - 1)
    if value.operation == "add" and second is not None and (first is None or is_number(b, 1)):
        return a + second
    if first is None or (value.operation == "divide" and second is None):
        return None
    if value.operation == "divide":
        return apply("where", abs(second) < _NEAR, (first - second) / b, value - 1)
    return first / (value + 1) if value.operation == "sqrt" else apply(value.operation, first, b)


def _near_zero(x: Any, series: Sequence[float], otherwise: Any) -> Any:
    """The series never sees a large x, whose overflow would make torch's gradient NaN."""
    is_near = apply("less", abs(x), _NEAR)
    small = apply("where", is_near, x, 0)
    total = small * functools.reduce(lambda rest, own: rest * small + own, series[::-1])
    return apply("where", is_near, total, otherwise)
