"""The learner's HDF5 file."""

import json
from pathlib import Path

import numpy as np

from wann import hdf5
from wann.continual.penalty import Penalty
from wann.continual.state import Head, LearnerState
from wann.continual.wiring import in_head
from wann.errors import InputError
from wann.files import Format, gained_optional_keys
from wann.functions.activations import Activation
from wann.functions.function import as_record
from wann.functions.imports import without_imports
from wann.network.network import Network
from wann.network.numbering import by_id

_FORMAT = Format("wann.learner", (gained_optional_keys, gained_optional_keys))


def write(path: Path, state: LearnerState, options: str) -> None:
    network, penalty, heads = state
    arrays = {
        "connections": network.connections,
        "activations": network.activation_ids,
        "weights": network.weights,
        "fisher": penalty.fisher,
        "anchor": penalty.anchor,
        "head_weights": np.concatenate([np.zeros(0, np.float32), *(h.weights for h in heads)]),
        "head_num_connections": np.array([head.num_connections for head in heads], np.int64),
        "head_num_hidden": np.array([head.num_hidden for head in heads], np.int64),
    }
    with hdf5.writing(_FORMAT, path) as file:
        file.attrs.update(
            num_inputs=network.num_inputs,
            num_outputs=network.num_outputs,
            penalty_constant=float(penalty.constant),
            options=options,
            formulas=json.dumps(list(map(as_record, network.own_activations))),
        )
        for name, array in arrays.items():
            file.create_dataset(name, data=array)


def read(path: Path) -> tuple[LearnerState, str]:
    with hdf5.reading(path, _FORMAT) as file:
        with without_imports():
            own = list(map(Activation.of, json.loads(file.get("formulas", "[]"))))
        functions = by_id(own)
        network = Network(
            int(file["num_inputs"]),
            int(file["num_outputs"]),
            file["connections"][()],
            [functions[number] for number in file["activations"][()].tolist()],
            file["weights"][()],
        )
        constant = float(file["penalty_constant"])
        penalty = Penalty(file["fisher"][()], file["anchor"][()], constant)
        sizes, hidden = (
            file[f"head_num_{name}"][()].tolist() for name in ("connections", "hidden")
        )
        head_weights, options = file["head_weights"][()], str(file["options"])
    is_head = in_head(network)
    lengths = [int(is_head[:size].sum()) for size in sizes]
    fits = len(penalty.fisher) == len(penalty.anchor) == network.num_connections
    if not fits or sum(lengths) != len(head_weights):
        raise InputError("its penalty or its heads do not fit its network")
    heads = tuple(map(Head, np.split(head_weights, np.cumsum(lengths, dtype=int)), sizes, hidden))
    return LearnerState(network, penalty, heads), options
