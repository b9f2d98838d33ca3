"""What a drawing calls a network's inputs and outputs."""

import math
from typing import NamedTuple

from wann import Network, SwingUp
from wann.data.named import NAMES
from wann.errors import unknown

_SWING_UP = ["x", "dx/dt", "cos θ", "sin θ", "dθ/dt"], ["force"]


class Names(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    image_shape: tuple[int, int] | None = None


def names_of(network: Network, task: str | None = None) -> Names:
    """`task` is for a file that does not say what it was found on."""
    if task is not None and task not in (SwingUp.name, *NAMES):
        raise unknown("task to draw for", task, [SwingUp.name, *NAMES])
    sizes, metadata = (network.num_inputs, network.num_outputs), network.metadata
    if isinstance(environment := metadata.get("environment"), dict):
        task = task or environment.get("id")
    if task == SwingUp.name and sizes == tuple(map(len, _SWING_UP)):
        return Names(*_SWING_UP)
    inputs = [f"input {i}" for i in range(network.num_inputs)]
    outputs = [f"output {i}" for i in range(network.num_outputs)]
    if known := network.preprocessing:
        outputs = list(map(str, known.classes or known.target_names or outputs))
        return Names(list(known.input_names or inputs), outputs, known.image_shape)
    side = math.isqrt(network.num_inputs)
    # Rieke's files are all for ten classes of square images.
    is_image = side**2 == network.num_inputs and (task in NAMES or (side >= 8 and sizes[1] == 10))
    return Names(inputs, outputs, (side, side) if is_image and "tasks" not in metadata else None)
