"""The pieces that are written from formulas. Their sources see this module's names."""

import itertools
from math import inf, nan  # noqa: F401

from numpy import float32 as single  # noqa: F401

from wann.engines.compiling import Derived, Functions
from wann.engines.passes import lanes  # noqa: F401
from wann.engines.passes.lanes import ONE, ZERO, dot, filled, fma, where  # noqa: F401
from wann.functions.activations import FIRST_OWN, IDS
from wann.functions.formula import Formula
from wann.functions.local_rules import LocalRule
from wann.functions.plasticity import COEFFICIENTS
from wann.functions.rule_terms import VARIABLES, Term, names_of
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
_NUMBER = "single({})"
_FOR_BUILT_IN = _TABLE | {"exp": "lanes.small_exp({})"}
"""The one exp among the built-in activations is the Gaussian's, whose tail does not matter."""
RELU, LINEAR = IDS["relu"], IDS["linear"]
"""The two commonest need no table of slopes, which saves a quarter of the memory traffic."""
FIRST_STATE = 4
"""The row of an episode's table at which its state begins."""


def _body(like: str) -> Lines:
    lines = Lines(_TABLE, _NUMBER)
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
        own = Lines(_FOR_BUILT_IN if number < FIRST_OWN else _TABLE, _NUMBER)
        lines += _give(own, formula, *inputs)
        lines.indent(start)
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


def _coefficients(functions: Functions) -> list[list[str]]:
    """Of each rule, as items of the tuple that `coefficients_of` gives."""
    places = itertools.count()
    return [[f"values[{next(places)}]" for _ in rule.defaults] for rule in functions.rules]


def _rule_inputs(functions: Functions, is_output: int) -> list[str]:
    rule = functions.rules[is_output]
    return [*names_of(rule.num_means, 0), *_coefficients(functions)[is_output]]


def _means(rule: LocalRule) -> list[str]:
    return [f"mean{at} = means[{at} * size + connection]" for at in range(rule.num_means)]


@Derived
def coefficients_of(functions: Functions) -> str:
    """A network's, as a tuple that the compiler can keep in registers."""
    count = sum(len(rule.defaults) for rule in functions.rules)
    items = (f"filled(like, table[network * {count} + {at}]), " for at in range(count))
    return f"def coefficients_of(like, table, network):\n    return ({''.join(items)})"


@Derived
def rule_result(functions: Functions) -> str:
    """On one row. Result 0 is the change, then come the running means, and after them 1."""
    lines = _body("pre")
    for is_output, rule in enumerate(functions.rules):
        inputs = _rule_inputs(functions, is_output)
        for number, terms in enumerate(rule.terms):
            lines.append(f"if is_output == {bool(is_output)} and result == {number}:")
            start, total = len(lines), "ZERO"
            lines += _means(rule)
            lines.extend(f"mean{at} = filled(like, mean{at})" for at in range(rule.num_means))
            for term in terms:
                of_target, rest = (lines.run(each, *inputs)[0] for each in term[:2])
                of_connection = " * ".join([f"filled(like, {rest})", *term.stored])
                total = lines.let(f"fma({of_connection}, {of_target}, {total})")
            lines.append(f"return {total}")
            lines.indent(start)
    lines.append("return filled(like, ONE)")
    return lines.function(
        "rule_result(result, is_output, pre, post, weight, error, pre_error, values, means, size,"
        " connection)"
    )


@Derived
def add_rule_results(functions: Functions) -> str:
    """The same for the connections into one neuron, summed over the lanes by their shares.

    What does not depend on the connection is worked out once.
    """
    lines = _body("post")
    lines.append("size, means, sums = len(state.weights), state.means, state.sums")
    for is_output in 0, 1:
        lines.append(f"if is_output == {bool(is_output)}:")
        start = len(lines)
        _add_results(lines, functions, is_output)
        lines.indent(start)
    return lines.function(
        "add_rule_results(is_output, first, end, source_row, post, error, share, rows, errors,"
        " state, values)"
    )


def _add_results(lines: Lines, functions: Functions, is_output: int) -> None:
    rule, inputs = functions.rules[is_output], _rule_inputs(functions, is_output)
    stored = ["weight", *inputs[len(VARIABLES) :][: rule.num_means]]
    inputs = [f"filled(like, {name})" if name in stored else name for name in inputs]
    terms = list(dict.fromkeys(term for each in rule.terms for term in each))
    shares = {term: lines.let(f"share * {lines.run(term.of_target, *inputs)[0]}") for term in terms}

    def summed(term: Term) -> str:
        return lines.let(f"dot({lines.run(term.rest, *inputs)[0]}, {shares[term]})")

    totals = {term: summed(term) for term in terms if term.is_per_neuron}
    whole = lines.let("dot(share, ONE)")
    lines.append("for connection in range(first, end):")
    start = len(lines)
    lines.append("pre, pre_error = rows[source_row[connection]], errors[source_row[connection]]")
    lines += ["weight = state.weights[connection]", *_means(rule)]
    totals |= {term: summed(term) for term in terms if not term.is_per_neuron}
    change, *means = (
        " + ".join(" * ".join([totals[term], *term.stored]) for term in each) for each in rule.terms
    )
    lines.append(f"state.gradients[connection] -= {change}")
    lines += [f"sums[{at} * size + connection] += {total}" for at, total in enumerate(means)]
    if means:
        lines.append(f"sums[state.num_means * size + connection] += {whole}")
    lines.indent(start)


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
