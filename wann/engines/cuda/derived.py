"""The pieces that are written from formulas, for one thread's lane."""

import math
from collections.abc import Callable

from wann.engines.compiling import Derived, Functions
from wann.engines.cuda import functions as elementary
from wann.engines.cuda.compiling import ONE, cell, on_device
from wann.engines.source import Lines
from wann.functions.function import Function
from wann.functions.motion import Motion
from wann.functions.plasticity import COEFFICIENTS
from wann.network.numbering import by_id

_TABLE = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "power": "ONE if {1} == ZERO else exp({1} * log({0}))",
    "maximum": "{0} if {0} > {1} or {0} != {0} else {1}",
    "minimum": "{0} if {0} < {1} or {0} != {0} else {1}",
    "less": "ONE if {} < {} else ZERO",
    "less_equal": "ONE if {} <= {} else ZERO",
    "equal": "ONE if {} == {} else ZERO",
    "where": "{2} if {0} == ZERO else {1}",
    "negative": "-{}",
    "abs": "abs({})",
    "floor": "floor({})",
    "sqrt": "square_root({})",
    "exp": "exp({})",
    "log": "log({})",
    "sinpi": "cos_and_sin({})[1]",
    "cospi": "cos_and_sin({})[0]",
    "arctan": "np.float32(math.atan({}))",
    "tanh": "np.float32(math.tanh({}))",
    "logistic": "ONE / (ONE + exp(-{}))",
    "erf": "np.float32(math.erf({}))",
}
_SCOPE = vars(elementary) | {"inf": math.inf, "nan": math.nan, "cell": cell, "ONE": ONE}


def _derived(write: Callable[[Functions], str]) -> Derived:
    return Derived(write, _SCOPE, on_device)


def _body() -> Lines:
    return Lines(_TABLE, "np.float32({})")


def _give_with_slope(lines: Lines, function: Function) -> Lines:
    [value] = lines.run(function.formula, *function.variables)
    lines.append(f"return {value}, {lines.run(function.slope, *function.variables, value)[0]}")
    return lines


@_derived
def value_and_slope(functions: Functions) -> str:
    """A whole block takes the same branch."""
    lines = _body()
    for number, function in by_id(functions.activations).items():
        lines.append(f"if activation == {number}:")
        start = len(lines)
        _give_with_slope(lines, function).indent(start)
    lines.append("return x, ONE")
    return lines.function("value_and_slope(activation, x)")


@_derived
def loss_and_slope(functions: Functions) -> str:
    return _give_with_slope(_body(), functions.loss).function("loss_and_slope(output, target)")


@_derived
def change(functions: Functions) -> str:
    lines = _body()
    lines.append(f"return {lines.run(functions.rule.formula, 'pre', 'post', 'weight')[0]}")
    return lines.function("change(pre, post, weight)")


def _places(motion: Motion) -> tuple[list[str], list[str]]:
    """Of the state and the observation. A table has the constant, the inputs and the state."""
    places = [
        f"table[cell({1 + at}, lane)]" for at in range(motion.num_observed + motion.state_size)
    ]
    return places[motion.num_observed :], places[: motion.num_observed]


@_derived
def observe(functions: Functions) -> str:
    assert functions.motion is not None
    lines, (state, inputs) = _body(), _places(functions.motion)
    seen = lines.run(functions.motion.observe, *state)
    lines += [f"{place} = {own}" for place, own in zip(inputs, seen, strict=True)]
    return lines.function("observe(table, lane)")


@_derived
def advance(functions: Functions) -> str:
    """Move the table on, by the outputs from row `first` of `values`. Gives reward and end."""
    motion = functions.motion
    assert motion is not None
    lines, places = _body(), [place for part in _places(motion) for place in part]
    actions = [lines.let(f"values[cell(first + {at}, lane)]") for at in range(motion.num_actions)]
    *moved, reward, ended = lines.run(motion.advance, *list(map(lines.let, places)), *actions)
    lines += [f"{place} = {own}" for place, own in zip(places, moved, strict=True)]
    # Zero times an action that is not finite makes the return NaN.
    lines.append(f"return {' + ZERO * '.join([reward, *actions])}, {ended}")
    return lines.function("advance(table, values, first, lane)")


@_derived
def plastic_change(functions: Functions) -> str:
    """The coefficients are the rows of `parameters` from `first` on."""
    lines = _body()
    own = (f"parameters[cell(first + {at}, lane)]" for at in range(len(COEFFICIENTS)))
    lines.append(f"return {lines.run(functions.change, 'pre', 'post', 'weight', *own)[0]}")
    return lines.function("plastic_change(pre, post, weight, parameters, first, lane)")
