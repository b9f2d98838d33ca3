"""A network as one Python module that needs only NumPy."""

import ast
import functools
import inspect
import pprint
from types import ModuleType
from typing import Any

import numpy as np

from wann.encoding import cells, dates, encoder, grids, images, numbers, operations, policies, words
from wann.encoding.columns import CYCLE_SECONDS, Column
from wann.encoding.options import gaps_of
from wann.export.c_text import rendered
from wann.export.program import Program
from wann.functions.formula import NUMPY, Formula
from wann.functions.source import Lines
from wann.network import maps
from wann.network.network import Network

_OPERATIONS = {
    name: f"np.{ufunc.__name__}({', '.join(['{}'] * ufunc.nin)})"
    for name, ufunc in NUMPY.items()
    if isinstance(ufunc, np.ufunc)
} | {
    "less": "1.0 * np.less({}, {})",
    "less_equal": "1.0 * np.less_equal({}, {})",
    "equal": "1.0 * np.equal({}, {})",
    "where": "np.where({}, {}, {})",
    "sinpi": "np.sin(np.pi * {})",
    "cospi": "np.cos(np.pi * {})",
    "logistic": "np.exp(-np.logaddexp(0, np.negative({})))",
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
    filters, neurons = (
        [(kinds.index(kind), slots.tolist(), weights.tolist()) for kind, slots, weights in group]
        for group in (program.filters, program.neurons)
    )
    return rendered(
        "module.py.jinja",
        program,
        # A user's text only ever stands in the literals that this writes.
        literal=functools.partial(pprint.pformat, width=100, compact=True, sort_dicts=False),
        **_encoding(program),
        gaps=sorted({"", *gaps_of(known.gaps)}),
        filters=filters,
        neurons=neurons,
        plastic=list(map(tuple, program.plastic)),
        functions=[_function(f"_activation_{at}", kind.formula) for at, kind in enumerate(kinds)],
        change=_function("_change", program.change),
    )


def _encoding(program: Program) -> dict[str, Any]:
    """The records of the features in use, and the very code with which wann reads them."""
    known, places = program.known, [read.place for read in program.inputs]
    columns = {read.feature: read.column for read in program.inputs if known.columns}
    records: dict[str, Any] = {"CYCLE_SECONDS": CYCLE_SECONDS} if columns else {}
    modules = [words, numbers, dates, cells, operations, encoder] if columns else []
    if known.pictures:
        records["_PICTURES"] = known.pictures.model_dump() | {"raw_shape": known.pictures.raw_shape}
        modules = [operations, images]
    if cases := known.cases:
        records["CHANNELS"] = cases.channel_names
        records["_CASES"] = cases.model_dump(exclude={"recording"}) | {"raw_shape": cases.raw_shape}
        modules = [operations, grids]
    if stream := program.stream:
        records["_STREAM"] = stream.sizes, list(map(tuple, stream.pools)), stream.taps
        modules.append(maps)
    if known.policy:
        records["_POLICY"] = known.policy.model_dump()
        modules.append(policies)
    if columns:
        records["_COLUMNS"] = {place: _record(column) for place, column in columns.items()}
        sources = encoder.Encoder(known.columns or ()).sources
        places = np.searchsorted(np.flatnonzero(np.isin(sources, list(columns))), places).tolist()
    inputs = [(at, read.shift, read.scale) for at, read in zip(places, program.inputs, strict=True)]
    return {"records": records, "inputs": inputs, "sources": list(map(_source, modules))}


def _record(column: Column) -> dict[str, Any]:
    derived = {key: getattr(column, key) for key in ("is_text", "codes", "limits")}
    return column.model_dump(exclude={"spellings"}) | derived


def _source(module: ModuleType) -> str:
    """Without its imports from wann, all of which the module holds."""
    tree = ast.parse(inspect.getsource(module))
    tree.body = [node for node in tree.body if not getattr(node, "module", "").startswith("wann.")]
    return ast.unparse(tree)


def _function(name: str, formula: Formula) -> str:
    lines = Lines(_OPERATIONS)
    lines.append(f"return {lines.run(formula, *formula.variables)[0]}")
    return lines.function(f"{name}({', '.join(formula.variables)})")
