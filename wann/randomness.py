"""Every random draw of a scoring, made outside the engines so that they can be compared.

Each purpose has its own stream of the seed. Values per connection are the start of their stream,
so they do not depend on the other networks, and a child starts where its parent did.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np

from wann.arrays import Floats, Indices
from wann.errors import InputError
from wann.network import Network

NEW_WEIGHT_DEVIATION = 0.1


class Stream(IntEnum):
    WEIGHTS = 1
    FEEDBACK = 2
    BATCHES = 3
    FIRST_NETWORKS = 4
    BREEDING = 5
    GENERATIONS = 6
    SAMPLES = 7
    EPISODES = 8
    CONFIRMATIONS = 9
    REPORTS = 10
    TUNING = 11
    PERMUTATIONS = 12
    HEADS = 13
    FISHER = 14
    GROWTH = 15
    JITTER = 16
    HINTS = 17
    REWIRING = 18
    SPLITS = 19


def generator(seed: int, stream: Stream, *counters: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"a seed cannot be negative, and this one is {seed}")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *counters)))


def derived_seed(seed: int, stream: Stream, counter: int) -> int:
    return int(generator(seed, stream, counter).integers(2**53))  # Exact in any JSON reader.


def starting_weights(networks: Sequence[Network], seed: int) -> list[Floats]:
    """Each network's own weights, or new ones if it has none."""
    drawn = _normal_per_connection(networks, generator(seed, Stream.WEIGHTS))
    return [
        normal * np.float32(NEW_WEIGHT_DEVIATION) if network.weights is None else network.weights
        for network, normal in zip(networks, drawn, strict=True)
    ]


def feedback_weights(networks: Sequence[Network], seed: int) -> list[Floats]:
    return _normal_per_connection(networks, generator(seed, Stream.FEEDBACK))


def epochs(num_rows: int, batch_size: int, shuffle: bool, seed: int) -> Iterator[Indices]:
    """Without end, each batches x rows. An epoch drops its last partial batch."""
    batch_size = min(batch_size, num_rows)
    rng = generator(seed, Stream.BATCHES)
    while True:
        order = rng.permutation(num_rows) if shuffle else np.arange(num_rows)
        yield order[: num_rows - num_rows % batch_size].reshape(-1, batch_size)


def _normal_per_connection(networks: Sequence[Network], rng: np.random.Generator) -> list[Floats]:
    values = rng.standard_normal(max(net.num_connections for net in networks), np.float32)
    return [values[: network.num_connections] for network in networks]
