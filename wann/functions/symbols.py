"""The stand-in that a user's function is called with, and the NumPy that it understands."""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from wann.errors import InputError
from wann.functions.trace import RECORDING, Value, apply, operands_of, power

_where = RECORDING["where"]
_LARGEST = float(np.finfo(np.float32).max)


def _half_turns(angle: Any) -> Any:
    """Whole turns come off these without rounding, so engines take sines of them."""
    factors = operands_of(angle, "multiply")
    if factors and not isinstance(factors[1], Value):
        return factors[0] * (factors[1] / math.pi)
    return angle * (1 / math.pi)


def _arctan2(y: Any, x: Any) -> Any:
    angle = np.arctan(y / x) + _where(x < 0, _where(y < 0, -math.pi, math.pi), 0)
    return _where(x == 0, np.sign(y) * (math.pi / 2), angle)


def _log_of_sum(larger: Any, smaller: Any) -> Any:
    return larger + np.log1p(np.exp(smaller - larger))


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for operation, bound in zip(["maximum", "minimum"] * 2, (a_min, a_max, min, max), strict=True):
        x = x if bound is None else apply(operation, x, bound)
    return x


_AS_THEY_ARE = (
    *("add", "subtract", "multiply", "divide", "negative", "maximum", "minimum", "where"),
    *("less", "less_equal", "equal", "floor", "sqrt", "exp", "log", "arctan", "tanh", "erf"),
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {name: RECORDING[name] for name in _AS_THEY_ARE} | {
    "positive": lambda x: x,
    "absolute": RECORDING["abs"],
    "sign": lambda x: _where(x > 0, 1, _where(x < 0, -1, 0)),
    "copysign": lambda x, y: _where(y < 0, -abs(x), abs(x)),
    "heaviside": lambda x, at_zero: _where(x == 0, at_zero, x > 0),
    "clip": _clip,
    "fmax": lambda a, b: _where(a != a, b, _where(b != b, a, np.maximum(a, b))),
    "fmin": lambda a, b: _where(a != a, b, _where(b != b, a, np.minimum(a, b))),
    "greater": lambda a, b: apply("less", b, a),
    "greater_equal": lambda a, b: apply("less_equal", b, a),
    "not_equal": lambda a, b: ~(a == b),
    "isnan": lambda x: x != x,
    "isfinite": lambda x: abs(x) < math.inf,
    "logical_and": lambda a, b: _where(a, _where(b, 1, 0), 0),
    "logical_or": lambda a, b: _where(a, 1, _where(b, 1, 0)),
    "logical_xor": lambda a, b: _where(a, _where(b, 0, 1), _where(b, 1, 0)),
    "logical_not": lambda a: _where(a, 0, 1),
    "ceil": lambda x: -np.floor(-x),
    "trunc": lambda x: np.sign(x) * np.floor(abs(x)),
    "rint": lambda x: np.floor(x + 0.5) - (x % 2 == 0.5),
    "round": lambda x, decimals=0: np.rint(x * 10.0**decimals) / 10.0**decimals,
    "nan_to_num": lambda x, nan=0.0: _where(x != x, nan, np.clip(x, -_LARGEST, _LARGEST)),
    "isclose": lambda a, b, rtol=1e-5, atol=1e-8: abs(a - b) <= atol + rtol * abs(b),
    "floor_divide": lambda a, b: np.floor(a / b),
    "remainder": lambda a, b: a - b * (a // b),
    "fmod": lambda a, b: a - b * np.trunc(a / b),
    "power": power,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "cbrt": lambda x: np.sign(x) * abs(x) ** (1 / 3),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "exp2": lambda x: np.exp(x * math.log(2)),
    "expm1": lambda x: np.exp(x) - 1,
    "log2": lambda x: np.log(x) * (1 / math.log(2)),
    "log10": lambda x: np.log(x) * (1 / math.log(10)),
    "log1p": lambda x: np.log(1 + x),
    "logaddexp": lambda a, b: _where(a > b, _log_of_sum(a, b), _log_of_sum(b, a)),
    "expit": RECORDING["logistic"],
    "sin": lambda x: apply("sinpi", _half_turns(x)),
    "cos": lambda x: apply("cospi", _half_turns(x)),
    "tan": lambda x: np.sin(x) / np.cos(x),
    "sinc": lambda x: _where(x == 0, 1, np.sin(math.pi * x) / (math.pi * x)),
    "arcsin": lambda x: 2 * np.arctan(x / (1 + np.sqrt(1 - x * x))),
    "arccos": lambda x: math.pi / 2 - np.arcsin(x),
    "arctan2": _arctan2,
    "sinh": lambda x: (np.exp(x) - np.exp(-x)) / 2,
    "cosh": lambda x: (np.exp(x) + np.exp(-x)) / 2,
    "arcsinh": lambda x: _where(x < 0, -np.log(np.hypot(x, 1) - x), np.log(np.hypot(x, 1) + x)),
    "arccosh": lambda x: np.log(x + np.sqrt(x * x - 1)),
    "arctanh": lambda x: np.log((1 + x) / (1 - x)) / 2,
    "deg2rad": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    "zeros_like": lambda x: 0.0,
    "ones_like": lambda x: 1.0,
    "full_like": lambda x, fill_value: fill_value,
}
_SYNONYMS = {
    "fabs": "absolute",
    "float_power": "power",
    "radians": "deg2rad",
    "degrees": "rad2deg",
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}


_GIVE_TRUTH = {
    *("less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "isnan", "isfinite"),
    *("logical_and", "logical_or", "logical_xor", "logical_not", "isclose"),
}
_KEEP_TRUTH = {"where", "absolute", "multiply", "maximum", "minimum"}


def _called(name: str, *operands: Any, **named: Any) -> Any:
    name = _SYNONYMS.get(name, name)
    if name not in _FUNCTIONS:
        raise InputError(
            f"np.{name} cannot be traced. It is given one number at a time: write it with"
            " arithmetic, comparisons, np.where, np.clip and functions such as np.exp"
        )
    values = operands[name == "where" :]
    are_truths = all(isinstance(each, _Truth | bool | np.bool_) for each in values)
    if are_truths and name == "add":
        # NumPy's `+` gives `or` and its sum of an array counts, and here they look alike.
        raise InputError(
            "it adds two comparisons. For whether either holds, write a | b, and to count them,"
            " multiply each by 1.0"
        )
    numbers = (each.number if isinstance(each, Value) else each for each in operands)
    result = _FUNCTIONS[name](*numbers, **named)
    if not isinstance(result, Value):
        return result
    is_truth = name in _GIVE_TRUTH or (are_truths and name in _KEEP_TRUTH)
    return _Truth(result.number) if is_truth else result.number


class Symbol(Value, NDArrayOperatorsMixin):
    def __array_ufunc__(
        self,
        ufunc: np.ufunc,
        method: str,
        *operands: Any,
        out: tuple[Any, ...] = (None,),
        where: Any = True,
        **others: Any,
    ) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        result = _on_each(name, *operands)
        for key in others:
            raise InputError(f"np.{name} cannot be given {key}=")
        if where is not True:
            if out[0] is None:
                raise InputError(f"np.{name} with where= needs out=, for the other values")
            result = _on_each("where", where, result, out[0])
        if isinstance(out[0], np.ndarray) and out[0].dtype.kind in "Of":
            # Floats cannot hold it. After `a += x` nobody reads them, and else NaN fails the check.
            out[0][...] = np.array(result, object) if out[0].dtype == object else np.nan
        return result

    def __array_function__(self, function: Any, _: Any, arguments: Any, named: Any) -> Any:
        return _called(function.__name__, *arguments, **named)

    def __getattr__(self, name: str) -> Any:
        """np.cos of an array of symbols calls each one's `cos`."""
        if name not in _FUNCTIONS:
            raise AttributeError(f"a traced number has no '{name}'")
        return functools.partial(_called, name, self)

    def astype(self, kind: type) -> Any:
        if np.dtype(kind).kind == "b":
            return self != 0
        return np.trunc(self) if np.dtype(kind).kind in "iu" else self.number

    def __bool__(self) -> NoReturn:
        raise InputError(
            "it branches on a value, with if, and, or, not, min or max, or by comparing a whole"
            " array. Write np.where(condition, a, b), &, |, ~, np.minimum or np.maximum, on single"
            " values"
        )

    def __float__(self) -> NoReturn:
        raise InputError(
            "it takes a value for a Python number, with float, int or the math module. Write np.sin"
            " for math.sin, and so on"
        )

    __int__ = __index__ = __float__


class _Truth(Symbol):
    """It is recorded as 1 or 0, but NumPy does not always take it for a number."""

    def __init__(self, number: Value) -> None:
        super().__init__(number.trace)
        self._number = number

    @property
    def number(self) -> Value:
        return self._number


def _on_each(name: str, *operands: Any) -> Any:
    if not any(np.ndim(each) for each in operands if not isinstance(each, Value)):
        return _called(name, *operands)
    function = np.frompyfunc(functools.partial(_called, name), len(operands), 1)
    return function(*(np.array(each, object) for each in operands))


@contextmanager
def tracing(name: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise InputError(f"{name} cannot be traced: {error}") from error
    except (TypeError, AttributeError, ValueError, IndexError) as error:
        raise InputError(
            f"{name} cannot be traced: {error}. It is given single numbers, and may use arithmetic,"
            " comparisons, NumPy's ufuncs, np.where and np.clip"
        ) from error


def single(result: Any) -> Any:
    """A traced value or a number."""
    result = result.item() if isinstance(result, np.ndarray) and result.size == 1 else result
    if not isinstance(result, Value | int | float | np.number | np.bool_):
        raise InputError(f"it gives a {type(result).__name__} where one number is expected")
    return result
