"""What a drawing calls a network's inputs and outputs."""

import math
from typing import NamedTuple

from wann import Network
from wann.data.named import NAMES
from wann.environments.built_in import BUILT_IN, TWINS
from wann.errors import unknown
from wann.export.program import is_policy


class Names(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    image_shape: tuple[int, int] | None = None


def names_of(network: Network, task: str | None = None) -> Names:
    """`task` is for a file that does not say what it was found on."""
    if task is not None and task not in (*BUILT_IN, *NAMES):
        raise unknown("task to draw for", task, [*BUILT_IN, *NAMES])
    sizes, metadata = (network.num_inputs, network.num_outputs), network.metadata
    for section, key in ("environment", "id"), ("given", "name"):
        if isinstance(described := metadata.get(section), dict):
            task = task or str(described.get(key))
    if dynamics := (BUILT_IN | TWINS).get(task or ""):
        names = Names(list(dynamics.observation_names), list(dynamics.action_names))
        if sizes == (len(names.inputs), len(names.outputs)) and not _has_columns(network):
            return names
    inputs = [f"input {i}" for i in range(network.num_inputs)]
    outputs = [f"output {i}" for i in range(network.num_outputs)]
    if known := network.preprocessing:
        outputs = list(map(str, known.classes or known.target_names or outputs))
        return Names(list(known.input_names or inputs), outputs, known.image_shape)
    side = math.isqrt(network.num_inputs)
    # Rieke's files are all for ten classes of square images.
    is_image = side**2 == network.num_inputs and (task in NAMES or (side >= 8 and sizes[1] == 10))
    return Names(inputs, outputs, (side, side) if is_image and "tasks" not in metadata else None)


def _has_columns(network: Network) -> bool:
    return bool(network.preprocessing and network.preprocessing.columns)


def names_for_equations(network: Network) -> tuple[list[str], list[str]] | None:
    """A policy's file does not hold them."""
    inputs, outputs, _ = names_of(network)
    return (inputs, outputs) if is_policy(network) and inputs[0] != "input 0" else None
