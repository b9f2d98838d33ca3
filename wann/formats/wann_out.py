"""Gaier and Ha's `.out` tables: N x (N + 1), a row per source with its activation id last.

Neuron 0 is the constant 1. Then come the inputs, the hidden neurons and the outputs.
"""

import warnings

import numpy as np
from numpy.typing import NDArray

from wann.errors import InputError
from wann.functions.activations import NAMES
from wann.network.graph import BIAS
from wann.network.network import Network


def from_table(content: bytes, num_inputs: int | None, num_outputs: int | None) -> Network:
    """The numbers in the table are not trained weights, so the network has none."""
    try:
        with warnings.catch_warnings(action="ignore"):  # An empty file is reported below.
            lines = map(str.strip, content.decode("utf-8-sig").splitlines())
            table = np.loadtxt(lines, delimiter=",", ndmin=2)
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise InputError(f"not a comma-separated table, or truncated ({cause})") from None
    count = len(table)
    if count < 3 or table.shape[1] != count + 1:
        raise InputError(f"the table is {count} x {table.shape[1]}, and must be N x (N + 1)")

    # A NaN is a disabled connection. It still shows which neurons can have sources and targets.
    was_wired = table[:, :-1] != 0
    if num_inputs is None:
        num_inputs = _leading_false(was_wired.any(axis=0)[1:])
    if num_outputs is None:
        num_outputs = _leading_false(was_wired.any(axis=1)[::-1])
    first_output = count - num_outputs
    if min(num_inputs, num_outputs) < 1 or first_output <= num_inputs:
        raise InputError(
            f"{num_inputs} inputs and {num_outputs} outputs do not fit its {count - 1} neurons;"
            " state the numbers of inputs and outputs"
        )

    ours = [*range(1, 1 + num_inputs), *range(first_output, count)]
    ours += range(1 + num_inputs, first_output)
    number = np.full(count, BIAS)
    number[ours] = np.arange(count - 1)
    ids = table[ours[num_inputs:], -1].tolist()
    if strange := set(ids) - set(NAMES):
        raise InputError(f"{min(strange):g} is not an activation id (1 to {len(NAMES)})")
    connections = number[np.argwhere(was_wired & ~np.isnan(table[:, :-1]))]
    return Network(num_inputs, num_outputs, connections, [NAMES[id_] for id_ in ids])


def _leading_false(flags: NDArray[np.bool_] | np.bool_) -> int:
    return int(np.append(flags, True).argmax())
