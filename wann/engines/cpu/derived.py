"""The pieces that are written from formulas. All their values are vectors as wide as `like`."""

import math
from collections.abc import Callable

import numpy as np

from wann.engines.compiling import Derived, Functions
from wann.engines.cpu import functions as elementary
from wann.engines.cpu import vectors
from wann.engines.cpu.compiling import inlined
from wann.engines.source import Lines
from wann.functions.activations import IDS
from wann.functions.formula import Formula
from wann.functions.plasticity import COEFFICIENTS
from wann.network.numbering import by_id

_TABLE = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "fma": "fma({}, {}, {})",
    "power": "power(filled(like, {}), filled(like, {}))",
    "maximum": "where(filled(like, {1}) == {1}, where({0} < {1}, {1}, {0}), {1})",
    "minimum": "where(filled(like, {1}) == {1}, where({0} > {1}, {1}, {0}), {1})",
    "less": "where({} < {}, 1.0, 0.0)",
    "less_equal": "where({} <= {}, 1.0, 0.0)",
    "equal": "where({} == {}, 1.0, 0.0)",
    "where": "where(filled(like, {0}) == 0.0, {2}, {1})",
    "negative": "0.0 - {}",
    "abs": "absolute({})",
    "floor": "floor({})",
    "sqrt": "square_root({})",
    "exp": "any_exp({})",
    "log": "any_log({})",
    "sinpi": "sin_pi({})",
    "cospi": "cos_pi({})",
    "arctan": "arctan({})",
    "tanh": "tanh({})",
    "logistic": "1.0 / (1.0 + exp(0.0 - {}))",
    "erf": "erf({})",
}
_SCOPE = vars(vectors) | vars(elementary) | {"inf": math.inf, "nan": math.nan, "single": np.float32}
RELU, LINEAR = IDS["relu"], IDS["linear"]
"""The two commonest need no table of slopes, which saves a quarter of the memory traffic."""


def _derived(write: Callable[[Functions], str]) -> Derived:
    return Derived(write, _SCOPE, inlined)


def _body(like: str) -> Lines:
    lines = Lines(_TABLE)
    lines.append(f"like = {like}")
    return lines


def _give(lines: Lines, formula: Formula, *inputs: str) -> Lines:
    lines.append(f"return filled(like, {lines.run(formula, *inputs)[0]})")
    return lines


def _by_activation(formulas: dict[int, Formula], *inputs: str) -> Lines:
    lines = _body("x")
    for number, formula in formulas.items():
        lines.append(f"if activation == {number}:")
        start = len(lines)
        _give(lines, formula, *inputs).indent(start)
    lines.append("return x")
    return lines


@_derived
def activate(functions: Functions) -> str:
    each = by_id(functions.activations)
    formulas = {number: each[number].formula for number in (RELU, LINEAR, *each)}
    return _by_activation(formulas, "x").function("activate(activation, x)")


@_derived
def slope(functions: Functions) -> str:
    """The derivative at x, where `value` is the activation of x."""
    each = by_id(functions.activations)
    formulas = {number: each[number].slope for number in each if number not in (RELU, LINEAR)}
    return _by_activation(formulas, "x", "value").function("slope(activation, x, value)")


@_derived
def loss(functions: Functions) -> str:
    lines = _give(_body("output"), functions.loss.formula, "output", "target")
    return lines.function("loss(output, target)")


@_derived
def loss_slope(functions: Functions) -> str:
    lines = _body("output")
    [value] = lines.run(functions.loss.formula, "output", "target")
    _give(lines, functions.loss.slope, "output", "target", value)
    return lines.function("loss_slope(output, target)")


@_derived
def add_changes(functions: Functions) -> str:
    """For the connections into one neuron: the local rule's sum over the lanes, times `share`."""
    lines, terms, inputs = _body("post"), functions.rule.terms, ("pre", "post", "wide")
    shares = [lines.let(f"{lines.run(term.of_post, 'post')[0]} * share") for term in terms]

    def sums(is_per_neuron: bool) -> dict[int, str]:
        return {
            at: lines.let(f"dot({lines.run(term.rest, *inputs)[0]}, {shares[at]})")
            for at, term in enumerate(terms)
            if term.is_per_neuron == is_per_neuron
        }

    totals = sums(is_per_neuron=True)
    lines.append("for connection in range(first, end):")
    start = len(lines)
    lines.append("pre, weight = rows[source_row[connection]], weights[connection]")
    lines.append("wide = filled(like, weight)")
    totals |= sums(is_per_neuron=False)
    parts = (
        totals[at] + " * weight" * term.power + f" * single({term.factor})"
        for at, term in enumerate(terms)
    )
    lines.append(f"changes[connection] += {' + '.join(parts)}")
    lines.indent(start)
    return lines.function(
        "add_changes(first, end, source_row, post, share, rows, weights, changes)"
    )


@_derived
def observe(functions: Functions) -> str:
    """From the rows of `state` to the inputs' rows."""
    motion = functions.motion
    assert motion is not None
    lines = _body("rows")
    seen = lines.run(motion.observe, *(f"state[{at}]" for at in range(motion.state_size)))
    lines += [f"rows[{1 + at}] = filled(like, {own})" for at, own in enumerate(seen)]
    return lines.function("observe(state, rows)")


@_derived
def advance(functions: Functions) -> str:
    """Move `state` and the inputs on, by the outputs from row `first`. Gives reward and end."""
    motion = functions.motion
    assert motion is not None
    lines = _body("rows")
    places = [f"state[{at}]" for at in range(motion.state_size)]
    places += [f"rows[{1 + at}]" for at in range(motion.num_observed)]
    actions = [lines.let(f"rows[first + {at}]") for at in range(motion.num_actions)]
    *moved, reward, ended = lines.run(motion.advance, *list(map(lines.let, places)), *actions)
    lines += [f"{place} = filled(like, {own})" for place, own in zip(places, moved, strict=True)]
    for action in actions:  # Zero times one that is not finite makes the return NaN.
        reward = lines.let(f"fma({action}, 0.0, {reward})")
    lines.append(f"return {reward}, filled(like, {ended})")
    return lines.function("advance(state, rows, first)")


@_derived
def plastic_change(functions: Functions) -> str:
    """The coefficients are the rows of `parameters` from `first` on."""
    own = (f"parameters[first + {at}]" for at in range(len(COEFFICIENTS)))
    lines = _give(_body("pre"), functions.change, "pre", "post", "weight", *own)
    return lines.function("plastic_change(pre, post, weight, parameters, first)")
