"""Adding hints to scores."""

import zlib
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from wann.hints.advice import Hints
from wann.hints.sampling import Scan, scanned_rows
from wann.network.network import Network
from wann.network.population import Population
from wann.randomness import Stream, generator
from wann.scoring.score import Scores, objects
from wann.scoring.scoring import Conditions
from wann.tasks.dataset import Dataset
from wann.threads import one_blas_thread

# Bounds the table of every network's loss on every row.
_NETWORKS_AT_ONCE = 64


Advisor = Callable[[list[Network], Scan, list[Generator]], list[Hints]]
"""Gives each network's hints, from the rows and a generator for each."""


def with_hints(
    scores: Scores, networks: Population, data: Dataset, given: Conditions, advise: Advisor
) -> Scores:
    """Hints come from the training rows alone. A failed score gets none."""
    assert given.hints is not None
    seed = given.seed
    scan = scanned_rows(data.learnt, given.hints, generator(seed, Stream.HINTS))
    hints, networks = np.full(len(scores), None), scores.as_scored(networks)
    succeeded = np.flatnonzero(np.isfinite(scores.reward)).tolist()
    with one_blas_thread(), np.errstate(all="ignore"):
        for start in range(0, len(succeeded), _NETWORKS_AT_ONCE):
            chunk = succeeded[start : start + _NETWORKS_AT_ONCE]
            scored = [networks[place] for place in chunk]
            # Relatives then try different candidates.
            rngs = [generator(seed, Stream.HINTS, _fingerprint(net)) for net in scored]
            hints[chunk] = objects(advise(scored, scan, rngs))
    return scores.changed(hints=hints)


def _fingerprint(network: Network) -> int:
    return zlib.crc32(network.connections.tobytes())
