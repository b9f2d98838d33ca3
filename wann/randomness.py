"""Random numbers, drawn outside the engines. Each purpose has its own stream of the seed."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from wann.arrays import Indices
from wann.errors import InputError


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
    ISLANDS = 20
    MIGRATION = 21
    AUGMENTATION = 22


def generator(seed: int, stream: Stream, *counters: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"a seed cannot be negative, and this one is {seed}")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *counters)))


def derived_seed(seed: int, stream: Stream, counter: int) -> int:
    return int(generator(seed, stream, counter).integers(2**53))  # Exact in any JSON reader.


def epochs(num_rows: int, batch_size: int, shuffle: bool, seed: int) -> Iterator[Indices]:
    """Without end, each batches x rows. An epoch drops its last partial batch."""
    batch_size = min(batch_size, num_rows)
    rng = generator(seed, Stream.BATCHES)
    while True:
        order = rng.permutation(num_rows) if shuffle else np.arange(num_rows)
        yield order[: num_rows - num_rows % batch_size].reshape(-1, batch_size)
