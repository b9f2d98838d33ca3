"""Adding hints to scores."""

import dataclasses
import zlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from wann.network.network import Network
from wann.randomness import Stream, generator
from wann.scoring.hints.advice import Hints
from wann.scoring.hints.sampling import Scan, scanned_rows
from wann.scoring.score import Score
from wann.scoring.scoring import Conditions
from wann.tasks.dataset import Dataset
from wann.threads import one_blas_thread

# Bounds the table of every network's loss on every row.
_NETWORKS_AT_ONCE = 64


Advisor = Callable[[list[Network], Scan, list[Generator]], list[Hints]]
"""Gives each network's hints, from the rows and a generator for each."""


def with_hints(
    scores: list[Score],
    networks: Sequence[Network],
    data: Dataset,
    given: Conditions,
    advise: Advisor,
) -> list[Score]:
    """Hints come from the training rows alone. A failed score gets none."""
    assert given.hints is not None
    seed = given.seed
    scan = scanned_rows(data.learnt, given.hints, generator(seed, Stream.HINTS))
    hinted = list(scores)
    succeeded = [i for i, score in enumerate(scores) if score.succeeded]
    with one_blas_thread(), np.errstate(all="ignore"):
        for start in range(0, len(succeeded), _NETWORKS_AT_ONCE):
            chunk = succeeded[start : start + _NETWORKS_AT_ONCE]
            scored = [scores[i].network or networks[i] for i in chunk]
            # Relatives then try different candidates.
            rngs = [generator(seed, Stream.HINTS, _fingerprint(net)) for net in scored]
            for i, own in zip(chunk, advise(scored, scan, rngs), strict=True):
                hinted[i] = dataclasses.replace(scores[i], hints=own)
    return hinted


def _fingerprint(network: Network) -> int:
    return zlib.crc32(network.connections.tobytes())
