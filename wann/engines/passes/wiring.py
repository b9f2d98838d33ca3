"""Networks as the passes read them: end to end in flat arrays, in the order of computing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.engines.compiling import piece

# Unsigned, or Numba would test every index for being negative.
Offsets = NDArray[np.uint32]


class Wiring(NamedTuple):
    num_outputs: int
    first_neuron: Offsets
    """Per network, and one more for the end."""
    output_row: Offsets
    """Per network and output."""
    row: Offsets
    """Per neuron."""
    activation: NDArray[np.uint8]
    first_incoming: Offsets
    """Per neuron, and one more: connections are sorted by target."""
    source_row: Offsets
    """Per connection."""


class Outgoing(NamedTuple):
    """The connections that leave hidden neurons, sorted by source."""

    first: Offsets
    """Per neuron, and one more."""
    connection: Offsets
    target_row: Offsets
    end_of_inputs: Offsets
    """Per neuron: its connections from the constant and the inputs come before this one."""


NO_OUTGOING = Outgoing(*np.zeros((4, 0), np.uint32))
"""For a kernel that will not go backward."""


@piece
def neurons_of(wiring: Wiring, network: int) -> tuple[int, int, int]:
    """The first hidden neuron, the first output, and the end."""
    first, end = wiring.first_neuron[network], np.int64(wiring.first_neuron[network + 1])
    return np.int64(first), end - wiring.num_outputs, end  # type: ignore[return-value]
