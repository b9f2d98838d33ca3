"""The pieces that are written from formulas. Their sources see this module's names."""

from math import inf, nan  # noqa: F401

from numpy import float32 as single  # noqa: F401

from wann.engines.compiling import Derived, Functions
from wann.engines.passes import lanes  # noqa: F401
from wann.engines.passes.lanes import ONE, ZERO, dot, filled, fma, where  # noqa: F401
from wann.functions.activations import IDS
from wann.functions.formula import Formula
from wann.functions.plasticity import COEFFICIENTS
from wann.functions.source import Lines
from wann.network.numbering import by_id

_TABLE = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "fma": "fma({}, {}, {})",
    "power": "lanes.power(filled(like, {}), filled(like, {}))",
    "maximum": "where(filled(like, {1}) == {1}, where({0} < {1}, {1}, {0}), {1})",
    "minimum": "where(filled(like, {1}) == {1}, where({0} > {1}, {1}, {0}), {1})",
    "less": "where({} < {}, ONE, ZERO)",
    "less_equal": "where({} <= {}, ONE, ZERO)",
    "equal": "where({} == {}, ONE, ZERO)",
    "where": "where(filled(like, {0}) == ZERO, {2}, {1})",
    "negative": "ZERO - {}",
    "abs": "lanes.absolute({})",
    "floor": "lanes.floor({})",
    "sqrt": "lanes.square_root({})",
    "exp": "lanes.exp({})",
    "log": "lanes.log({})",
    "sinpi": "lanes.sin_pi({})",
    "cospi": "lanes.cos_pi({})",
    "arctan": "lanes.arctan({})",
    "tanh": "lanes.tanh({})",
    "logistic": "lanes.logistic({})",
    "erf": "lanes.erf({})",
}
RELU, LINEAR = IDS["relu"], IDS["linear"]
"""The two commonest need no table of slopes, which saves a quarter of the memory traffic."""
FIRST_STATE = 3
"""The row of an episode's table at which its state begins."""


def _body(like: str) -> Lines:
    lines = Lines(_TABLE, "single({})")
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


@Derived
def activate(functions: Functions) -> str:
    each = by_id(functions.activations)
    formulas = {number: each[number].formula for number in (RELU, LINEAR, *each)}
    return _by_activation(formulas, "x").function("activate(activation, x)")


@Derived
def slope(functions: Functions) -> str:
    """The derivative at x, where `value` is the activation of x."""
    each = by_id(functions.activations)
    formulas = {number: each[number].slope for number in each if number not in (RELU, LINEAR)}
    return _by_activation(formulas, "x", "value").function("slope(activation, x, value)")


@Derived
def loss(functions: Functions) -> str:
    lines = _give(_body("output"), functions.loss.formula, "output", "target")
    return lines.function("loss(output, target)")


@Derived
def loss_slope(functions: Functions) -> str:
    lines = _body("output")
    [value] = lines.run(functions.loss.formula, "output", "target")
    _give(lines, functions.loss.slope, "output", "target", value)
    return lines.function("loss_slope(output, target)")


@Derived
def change(functions: Functions) -> str:
    """The local rule."""
    lines = _give(_body("pre"), functions.rule.formula, "pre", "post", "weight")
    return lines.function("change(pre, post, weight)")


@Derived
def add_changes(functions: Functions) -> str:
    """The same for the connections into one neuron, summed over the lanes by their shares.

    What does not depend on the connection is worked out once.
    """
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


@Derived
def observe(functions: Functions) -> str:
    """From an episode's state to the inputs' rows."""
    motion, lines = functions.motion, _body("inputs")
    assert motion is not None
    state = (f"episode[{FIRST_STATE + at}]" for at in range(motion.state_size))
    seen = lines.run(motion.observe, *state)
    lines += [f"inputs[{1 + at}] = filled(like, {value})" for at, value in enumerate(seen)]
    return lines.function("observe(episode, inputs)")


@Derived
def advance(functions: Functions) -> str:
    """Move the state and the inputs on, by the outputs from row `first`. Gives reward and end."""
    motion, lines = functions.motion, _body("rows")
    assert motion is not None
    places = [f"episode[{FIRST_STATE + at}]" for at in range(motion.state_size)]
    places += [f"inputs[{1 + at}]" for at in range(motion.num_observed)]
    actions = [lines.let(f"rows[first + {at}]") for at in range(motion.num_actions)]
    *moved, reward, ended = lines.run(motion.advance, *list(map(lines.let, places)), *actions)
    lines += [f"{place} = filled(like, {new})" for place, new in zip(places, moved, strict=True)]
    for action in actions:  # Zero times one that is not finite makes the return NaN.
        reward = lines.let(f"fma({action}, ZERO, {reward})")
    lines.append(f"return {reward}, filled(like, {ended})")
    return lines.function("advance(episode, inputs, rows, first)")


@Derived
def plastic_change(functions: Functions) -> str:
    """The coefficients are the rows of `parameters` from `first` on."""
    coefficients = (f"parameters[first + {at}]" for at in range(len(COEFFICIENTS)))
    lines = _give(_body("pre"), functions.change, "pre", "post", "weight", *coefficients)
    return lines.function("plastic_change(pre, post, weight, parameters, first)")
