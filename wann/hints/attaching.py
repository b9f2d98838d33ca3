"""Adding hints to scores."""

import dataclasses
import functools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from wann.data.dataset import Dataset
from wann.engines import Engine
from wann.hints.advice import Hinting
from wann.hints.sampling import scanned_rows
from wann.hints.shared import hints_for_shared
from wann.hints.trained import hints_for_trained
from wann.network import Network
from wann.randomness import Stream, generator
from wann.scoring import FixedWeights, Score, Training, WeightAgnostic
from wann.untrained import own_weights, shared_values

# Bounds the table of every network's loss on every row.
_NETWORKS_AT_ONCE = 64


def with_hints(
    scores: Sequence[Score],
    networks: Sequence[Network],
    data: Dataset,
    scoring: Training | WeightAgnostic | FixedWeights,
    hinting: Hinting,
    seed: int,
    engine: Engine,
) -> list[Score]:
    """Hints come from the training rows alone. A failed score gets none."""
    split, hinted = scanned_rows(data.train, generator(seed, Stream.HINTS)), list(scores)
    succeeded = [i for i, score in enumerate(scores) if score.succeeded]
    # Threads would split the matrix products' sums, and hints would depend on the machine's cores.
    with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        for start in range(0, len(succeeded), _NETWORKS_AT_ONCE):
            chunk = succeeded[start : start + _NETWORKS_AT_ONCE]
            scored = [scores[i].network or networks[i] for i in chunk]
            # Relatives then try different candidates.
            rngs = [generator(seed, Stream.HINTS, _fingerprint(net)) for net in scored]
            if isinstance(scoring, WeightAgnostic):
                values = shared_values(scoring, seed)
                hints = [
                    hints_for_shared(network, split, values, hinting, engine, rng)
                    for network, rng in zip(scored, rngs, strict=True)
                ]
            else:
                training = scoring if isinstance(scoring, Training) else Training()
                weights = [own_weights(network) for network in scored]
                hints = hints_for_trained(scored, weights, split, training, hinting, engine, rngs)
            for i, own in zip(chunk, hints, strict=True):
                hinted[i] = dataclasses.replace(scores[i], hints=own)
    return hinted


def _fingerprint(network: Network) -> int:
    return zlib.crc32(network.connections.tobytes())


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
