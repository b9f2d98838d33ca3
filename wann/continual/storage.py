"""The learner's HDF5 file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from wann import hdf5
from wann.continual.discriminant import Discriminant
from wann.continual.elastic import ElasticState, Head
from wann.continual.methods import State
from wann.continual.penalty import Penalty
from wann.continual.replay import KeptRows
from wann.continual.wiring import in_head
from wann.errors import InputError
from wann.files import Format, gained_optional_keys
from wann.functions.activations import Activation
from wann.functions.function import as_record
from wann.functions.imports import without_imports
from wann.network.network import Network
from wann.network.numbering import by_id
from wann.network.taps import POOLS, Scanning, Tap


def _with_tasks_outputs(content: dict[str, Any]) -> dict[str, Any]:
    """Version 2 had a head for each task, and kept the split that a search scores on."""
    options = json.loads(str(content["options"]))
    options["settings"].pop("split", None)
    outputs = [list(range(int(content["num_outputs"])))] * len(content["head_num_hidden"])
    return content | {"options": json.dumps(options | {"task_outputs": outputs})}


_FORMAT = Format("wann.learner", (gained_optional_keys, _with_tasks_outputs))


_KINDS = {
    "network": ("connections", "activations", "weights", "taps", "scans"),
    "heads": ("head_weights", "head_num_connections", "head_num_hidden"),
    "penalty": ("fisher", "anchor"),
    "rows": ("kept_x", "kept_y", "kept_draws"),
    "sums": ("counts", "means", "scatter"),
}


def sizes(state: State) -> dict[str, int]:
    """The bytes of all the file's arrays, by kind."""
    totals = dict.fromkeys(_KINDS, 0)
    for name, array in _arrays(state).items():
        totals[next(kind for kind, names in _KINDS.items() if name in names)] += array.nbytes
    return {kind: total for kind, total in totals.items() if total}


def _arrays(state: State) -> dict[str, Any]:
    if state is None:
        return {}
    network = state[0]
    arrays = {"connections": network.connections, "activations": network.activation_ids}
    arrays |= {"weights": network.weights}
    if network.scans:
        arrays |= {
            "taps": network.connection_columns["tap"],
            "scans": network.neuron_columns["scan"],
        }
    if isinstance(state, Discriminant):
        half = state.scatter[np.tri(len(state.scatter), dtype=bool)]
        return arrays | {"counts": state.counts, "means": state.means, "scatter": half}
    _, penalty, heads, kept = state
    return arrays | {
        "fisher": penalty.fisher,
        "anchor": penalty.anchor,
        "head_weights": np.concatenate([np.zeros(0, np.float32), *(h.weights for h in heads)]),
        "head_num_connections": np.array([head.num_connections for head in heads], np.int64),
        "head_num_hidden": np.array([head.num_hidden for head in heads], np.int64),
        **{f"kept_{name}": array for name, array in kept._asdict().items()},
    }


def write(path: Path, state: State, options: str) -> None:
    with hdf5.writing(_FORMAT, path) as file:
        file.attrs["options"] = options
        if state is not None:
            network = state[0]
            file.attrs.update(num_inputs=network.num_inputs, num_outputs=network.num_outputs)
            file.attrs["formulas"] = json.dumps(list(map(as_record, network.own_activations)))
            file.attrs.update({"shape": network.attributes.shape} if network.scans else {})
        if isinstance(state, ElasticState):
            file.attrs["penalty_constant"] = float(state.penalty.constant)
        for name, array in _arrays(state).items():
            file.create_dataset(name, data=array)


def read(path: Path) -> tuple[State, str]:
    with hdf5.reading(path, _FORMAT) as file:
        if "connections" not in file:
            return None, str(file["options"])
        reader = _discriminant if "scatter" in file else _elastic
        return reader(file, _network(file)), str(file["options"])


def _network(file: dict[str, Any]) -> Network:
    with without_imports():
        functions = by_id(list(map(Activation.of, json.loads(file.get("formulas", "[]")))))
    scanning = None
    if "taps" in file:
        taps = [
            Tap(POOLS[pool], *rest) if pool else None for pool, *rest in file["taps"][()].tolist()
        ]
        levels = [scan - 1 if scan else None for scan in file["scans"][()].tolist()]
        scanning = Scanning(tuple(file["shape"].tolist()), levels, taps)
    return Network(
        int(file["num_inputs"]),
        int(file["num_outputs"]),
        file["connections"][()],
        [functions[number] for number in file["activations"][()].tolist()],
        file["weights"][()],
        scanning=scanning,
    )


def _discriminant(file: dict[str, Any], features: Network) -> Discriminant:
    counts, scatter = file["counts"][()], Discriminant.none(features).scatter
    is_stored = np.tri(len(scatter), dtype=bool)
    scatter[is_stored] = scatter.T[is_stored] = file["scatter"][()]
    return Discriminant(
        features, counts, file["means"][()].reshape(len(counts), len(scatter)), scatter
    )


def _elastic(file: dict[str, Any], network: Network) -> ElasticState:
    penalty = Penalty(file["fisher"][()], file["anchor"][()], float(file["penalty_constant"]))
    sizes, hidden = (file[f"head_num_{name}"][()].tolist() for name in ("connections", "hidden"))
    is_head, weights = in_head(network), file["head_weights"][()]
    lengths = [int(is_head[:size].sum()) for size in sizes]
    fits = len(penalty.fisher) == len(penalty.anchor) == network.num_connections
    if not fits or sum(lengths) != len(weights):
        raise InputError("its penalty or its heads do not fit its network")
    heads = tuple(map(Head, np.split(weights, np.cumsum(lengths, dtype=int)), sizes, hidden))
    kept = KeptRows.none(network.num_inputs)
    if "kept_x" in file:
        kept = KeptRows(*(file[f"kept_{name}"][()] for name in KeptRows._fields))
    return ElasticState(network, penalty, heads, kept)
