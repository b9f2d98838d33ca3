"""Many networks at once. Going through each one's properties would cost as much as scoring it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Indices, Ints
from wann.network import Network


class EndToEnd(NamedTuple):
    connections: Ints
    num_connections: Indices
    """Per network."""
    activation_ids: NDArray[np.uint8]
    num_activations: Indices


def end_to_end(networks: Sequence[Network]) -> EndToEnd:
    _, connections, activations, *_ = zip(*map(Network.__getstate__, networks), strict=True)
    return EndToEnd(
        np.frombuffer(b"".join(connections), np.int32).reshape(-1, 2),
        np.fromiter(map(len, connections), np.int64) // 8,
        np.frombuffer(b"".join(activations), np.uint8),
        np.fromiter(map(len, activations), np.int64),
    )


def one_of_each_shape(networks: Iterable[Network]) -> Iterable[Network]:
    """For each pair of numbers of inputs and outputs."""
    return {network.__getstate__()[0]: network for network in networks}.values()
