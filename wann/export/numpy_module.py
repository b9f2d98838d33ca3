"""A network as one Python module that needs only NumPy."""

import functools
import pprint

import numpy as np

from wann.encoding.options import gaps_of
from wann.engines.source import Lines
from wann.export.c_text import rendered
from wann.export.program import Program
from wann.functions.formula import NUMPY, Formula
from wann.network.network import Network

_OPERATIONS = {
    name: f"np.{own.__name__}({', '.join(['{}'] * own.nin)})"
    for name, own in NUMPY.items()
    if isinstance(own, np.ufunc)
} | {
    "less": "1.0 * np.less({}, {})",
    "less_equal": "1.0 * np.less_equal({}, {})",
    "equal": "1.0 * np.equal({}, {})",
    "where": "np.where({}, {}, {})",
    "sinpi": "np.sin(np.pi * {})",
    "cospi": "np.cos(np.pi * {})",
    "logistic": "0.5 + 0.5 * np.tanh(0.5 * {})",
    "erf": "np.vectorize(erf, [float])({})",
}


def to_python(network: Network, shared_weight: float | None = None) -> str:
    """The text of a module with `predict` and `outputs` or, for a policy, a class `Policy`.

    Args:
        network: any network, also one with memory or with activations of your own.
        shared_weight: one weight for all connections, in place of the network's own.

    >>> import wann
    >>> module = {}
    >>> exec(wann.to_python(wann.Network(1, 1, [[0, 1]], weights=[2])), module)
    >>> module["predict"]([[3]]).tolist()
    [6.0]
    """
    program = Program.of(network, shared_weight)
    known, kinds = program.known, program.activations
    columns = {own.feature: own.column for own in program.inputs if not known.pictures}
    neurons = [
        (kinds.index(own.activation), own.sources.tolist(), own.weights.tolist())
        for own in program.neurons
    ]
    return rendered(
        "module.py.jinja",
        program,
        # A user's text only ever stands in the literals that this writes.
        literal=functools.partial(pprint.pformat, width=100, compact=True, sort_dicts=False),
        columns={
            place: (own.kind, list(own.categories), own.fill, list(own.sentinels))
            for place, own in columns.items()
        },
        inputs=[(own.feature, *own[3:]) for own in program.inputs],
        gaps=sorted({"", "nan", "None", "NaT", "<NA>", *gaps_of(known.gaps)}),
        neurons=neurons,
        plastic=list(map(tuple, program.plastic)),
        functions=[_function(f"_activation_{at}", own.formula) for at, own in enumerate(kinds)],
        change=_function("_change", program.change),
    )


def _function(name: str, formula: Formula) -> str:
    lines = Lines(_OPERATIONS)
    lines.append(f"return {lines.run(formula, *formula.variables)[0]}")
    return lines.function(f"{name}({', '.join(formula.variables)})")
