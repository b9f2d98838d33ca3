"""A network as one C header that computes in floating point."""

import math

import numpy as np

from wann.arrays import Doubles
from wann.engines.choice import choose_engine
from wann.engines.contract import UNSCALED
from wann.export.c_stream import as_stored, stream_values, test_features
from wann.export.c_text import interface, prefix_for, real, rendered
from wann.export.program import Input, Program
from wann.functions.formula import Formula
from wann.functions.source import Lines
from wann.network.network import Network
from wann.network.unrolling import parameters_of, unrolled
from wann.using.prediction import predict, weights_for

_IN_HALF_TURNS = "(3.14159265f * ({0} - 2.0f * floorf(0.5f * {0} + 0.5f)))"
_OPERATIONS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "power": "powf({}, {})",
    "maximum": "fmaxf({}, {})",
    "minimum": "fminf({}, {})",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
    "where": "{} != 0.0f ? {} : {}",
    "negative": "-{}",
    "abs": "fabsf({})",
    "floor": "floorf({})",
    "sqrt": "sqrtf({})",
    "exp": "expf({})",
    "log": "logf({})",
    "sinpi": f"sinf{_IN_HALF_TURNS}",
    "cospi": f"cosf{_IN_HALF_TURNS}",
    "arctan": "atanf({})",
    "tanh": "tanhf({})",
    "logistic": "1.0f / (1.0f + expf(-{}))",
    "erf": "erff({})",
}


class _Lines(Lines):
    def constant(self, number: float) -> str:
        return f"({real(number)})"


def to_c(network: Network, name: str = "model", shared_weight: float | None = None) -> str:
    """The text of a C99 header, with the encoding of the columns built in.

    Args:
        network: any network, also one with memory or with activations of your own.
        name: the prefix of everything that the header defines.
        shared_weight: one weight for all connections, in place of the network's own.

    >>> import wann
    >>> "tiny_predict" in wann.to_c(wann.Network(1, 1, [[0, 1]], weights=[2]), "tiny")
    True
    """
    program = Program.of(network, shared_weight)
    known, kinds = program.known, program.activations
    is_double = known.prefers_double or known.needs_double_outputs
    features, neurons = test_features(program), program.filters + program.neurons
    lines = dict(enumerate(program.inputs, 0 if program.stream else 1))
    return rendered(
        "floats.h.jinja",
        program,
        **interface(program, name),
        **stream_values(program, is_whole=False, prepares=bool(known.pictures)),
        is_double=is_double,
        inputs=[] if known.pictures else _statements(lines, prefix_for(name), is_double),
        activations=[_body(kind.formula) for kind in kinds],
        change=_body(program.change),
        kinds=[kinds.index(neuron.activation) for neuron in neurons],
        counts=[len(neuron.sources) for neuron in neurons],
        sources=np.concatenate([neuron.sources for neuron in neurons]).tolist(),
        weights=np.concatenate([neuron.weights for neuron in neurons]).tolist(),
        scaling=np.column_stack([known.target_scale, known.target_shift]).ravel().tolist(),
        test_features=as_stored(program, features),
        test_outputs=_expected(program, features).ravel().tolist(),
        needs_erf=any(step[0] == "erf" for kind in kinds for step in kind.formula.steps),
    )


def _body(formula: Formula) -> list[str]:
    lines = _Lines(_OPERATIONS)
    [result] = lines.run(formula, *formula.variables)
    unused = [f"(void){name};" for name in formula.variables if not formula.uses(name)]
    return [*unused, *(f"const float {line};" for line in lines), f"return {result};"]


def _statements(inputs: dict[int, Input], prefix: str, is_double: bool) -> list[str]:
    def number(value: float) -> str:
        return real(value, is_double).join("()" if value < 0 else ("", ""))

    lines, feature = [], None
    for slot, read in inputs.items():
        column, first, second = read.column, number(read.first), number(read.second)
        if read.feature != feature:
            feature = read.feature
            tests = "".join(f" || x == {number(s)}" for s in column.sentinels)
            if column.reach:
                tests += " || x < {} || x > {}".format(*map(number, column.limits))
            lines.append(
                f"x = {prefix.upper()}_FEATURE(features + {feature}); is_gap = isnan(x){tests};"
            )
            lines += [f"if (is_gap) x = {number(column.fill)};"] * (column.kind != "category")
        value = {
            "value": f"{prefix}_limited(x, {first}, {second})"
            if math.isfinite(read.first)
            else "x",
            "log": f"{prefix}_signed_log((x - {first}) / {second})",
            "wave": f"{prefix}_wave(x / {first} + {second})",
            "equals": f"(x == {first})",
            "gap": "is_gap",
        }[read.kind]
        if (read.shift, read.scale) != (0, 1):
            value = f"(({value} - {number(read.shift)}) / {number(read.scale)})"
        lines.append(f"values[{slot}] = (float){value};")
    return lines


def _expected(program: Program, features: Doubles) -> Doubles:
    """The test vectors are the steps of one episode."""
    network, known = program.network, program.known
    if program.stream:
        return known.amounts(predict(network, known.inputs(features), engine="cpu"))
    parameters = parameters_of(network, weights_for(network), UNSCALED)
    step = choose_engine("cpu").agents(unrolled(network), parameters)
    outputs = np.vstack([step(row[None]) for row in known.inputs(features)])
    return known.amounts(outputs)
