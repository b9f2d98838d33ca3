"""Many networks at once. Going through each one's properties would cost as much as scoring it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Indices, Ints
from wann.errors import InputError
from wann.functions.activations import FIRST_OWN, Activation
from wann.network.memory import NO_MEMORY_ON_ROWS
from wann.network.network import Network


class EndToEnd(NamedTuple):
    connections: Ints
    num_connections: Indices
    """Per network."""
    activation_ids: NDArray[np.uint8]
    num_activations: Indices


def own_activations(networks: Sequence[Network]) -> set[Activation]:
    return set().union(*(network.own_activations for network in networks))


def end_to_end(networks: Sequence[Network], own: Sequence[Activation]) -> EndToEnd:
    """The ids of the networks' own activations count in `own`, which holds them all."""
    _, connections, ids, _, _, memories, *_ = zip(*map(Network.__getstate__, networks), strict=True)
    if any(memories):
        raise InputError(NO_MEMORY_ON_ROWS)
    if own:
        ids = tuple(
            its.translate(_renumbering(n, own)) for its, n in zip(ids, networks, strict=True)
        )
    return EndToEnd(
        np.frombuffer(b"".join(connections), np.int32).reshape(-1, 2),
        np.fromiter(map(len, connections), np.int64) // 8,
        np.frombuffer(b"".join(ids), np.uint8),
        np.fromiter(map(len, ids), np.int64),
    )


def _renumbering(network: Network, own: Sequence[Activation]) -> bytes:
    new = bytes(FIRST_OWN + own.index(function) for function in network.own_activations)
    return bytes.maketrans(bytes(range(FIRST_OWN, FIRST_OWN + len(new))), new)


def by_encoding(networks: Iterable[Network]) -> list[list[int]]:
    """The places of those that share their preprocessing and their shape."""
    groups: dict[object, list[int]] = {}
    for place, network in enumerate(networks):
        sizes, *_, encoding = network.__getstate__()
        groups.setdefault((sizes, encoding), []).append(place)
    return list(groups.values())
