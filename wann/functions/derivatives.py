"""A formula's derivative as another formula, by carrying a slope along with each value."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wann.functions.formula import NUMPY, Formula
from wann.functions.symbols import Symbol
from wann.functions.trace import RECORDING, Trace, apply, is_number, operands_of, power

_BESIDE_ZERO = 1e-12
# From the operands and the result, each operand's factor in the chain rule.
_FACTORS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda a, b, y: (1, 1),
    "subtract": lambda a, b, y: (1, -1),
    "multiply": lambda a, b, y: (b, a),
    "divide": lambda a, b, y: (apply("divide", 1, b), -y * apply("divide", 1, b)),
    "power": lambda a, b, y: (b * power(a, b - 1), y * apply("log", a)),
    "negative": lambda x, y: (-1,),
    "sqrt": lambda x, y: (0.5 / y,),
    "exp": lambda x, y: (y,),
    "log": lambda x, y: (1 / x,),
    "sinpi": lambda x, y: (apply("cospi", x) * math.pi,),
    "cospi": lambda x, y: (apply("sinpi", x) * -math.pi,),
    "arctan": lambda x, y: (1 / (1 + x * x),),
    "tanh": lambda x, y: (1 - y * y,),
    "logistic": lambda x, y: (y * (1 - y),),
    "erf": lambda x, y: (np.exp(-x * x) * (2 / math.sqrt(math.pi)),),
    **dict.fromkeys(("less", "less_equal", "equal"), lambda a, b, y: (0, 0)),
    "floor": lambda x, y: (0,),
}
# From the operands and their slopes, the slope. The branch that is not taken cannot spoil it.
_CHOICES: dict[str, Callable[..., Any]] = {
    "where": lambda condition, a, b, _, da, db: apply("where", condition, da, db),
    "maximum": lambda a, b, da, db: apply("where", a > b, da, db),
    "minimum": lambda a, b, da, db: apply("where", a < b, da, db),
    "abs": lambda x, dx: _times(dx, np.sign(x)),
}


@functools.lru_cache(maxsize=256)
def derivative(formula: Formula) -> Formula:
    """By its first variable. It takes the formula's own result as a last one, `value`."""
    slope = _by_the_chain_rule(formula)
    if not _misses_a_smooth_zero(formula, slope):
        return slope
    trace = Trace(Symbol)
    variables = trace.variables(slope.variables)
    x, *others = variables.values()
    beside = apply("where", apply("equal", x, 0), _BESIDE_ZERO, x)
    return trace.formula(variables, slope.run(RECORDING, [beside, *others]))


def _misses_a_smooth_zero(formula: Formula, slope: Formula) -> bool:
    """Corners may cancel, as in maximum(x, 0) + log1p(exp(-abs(x))), and sums are often 0."""
    x, other = np.meshgrid(_BESIDE_ZERO * np.array([0, 1, -1, 1000]), [0, 0.3, 1], indexing="ij")
    inputs = [x, *[other] * (len(formula.variables) - 1)]
    with np.errstate(all="ignore"):
        [slopes] = slope.run(NUMPY, [*inputs, *formula.run(NUMPY, inputs)])
    # A root has equal slopes on both sides, but another one farther off.
    middle, right, *others = np.broadcast_to(slopes, x.shape)
    is_smooth = np.isfinite(middle).all() and np.allclose(others, right)
    return bool(is_smooth and not np.allclose(middle, right))


def _by_the_chain_rule(formula: Formula) -> Formula:
    trace = Trace(Symbol)
    variables = trace.variables(formula.variables)
    inputs = [(variable, float(place == 0)) for place, variable in enumerate(variables.values())]
    table = {name: functools.partial(_with_slope, name) for name in (*_FACTORS, *_CHOICES)}
    [(value, slope)] = formula.run(table, inputs, lambda number: (number, 0.0))
    return trace.formula({**variables, "value": value}, [slope])


def _with_slope(operation: str, *pairs: tuple[Any, Any]) -> tuple[Any, Any]:
    operands, slopes = zip(*pairs, strict=True)
    result = apply(operation, *operands)
    if all(is_number(slope, 0) for slope in slopes[operation == "where" :]):
        return result, 0.0
    if operation in _CHOICES:
        return result, _CHOICES[operation](*operands, *slopes)
    terms = map(_times, _FACTORS[operation](*operands, result), slopes)
    return result, functools.reduce(functools.partial(apply, "add"), terms)


def _times(factor: Any, slope: Any) -> Any:
    """0 wherever the slope is 0 by a choice, even if the factor is infinite there."""
    if is_number(slope, 0) or is_number(factor, 0):
        return 0.0
    if _may_be_zero(slope):
        condition, a, b = slope.operands
        return apply("where", condition, _times(factor, a), _times(factor, b))
    return apply("multiply", factor, slope)


def _may_be_zero(slope: Any, depth: int = 3) -> bool:
    """The depth keeps nested choices from multiplying the steps."""
    branches = operands_of(slope, "where")[1:] if depth else ()
    return any(is_number(branch, 0) or _may_be_zero(branch, depth - 1) for branch in branches)
