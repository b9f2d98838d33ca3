"""Hints for a scanning network with weights.

Random candidates join it with a weight of 0, which changes no output. One pass then gives the
slope G and the empirical Fisher H of them all, and of the present connections.
"""

import numpy as np
from numpy.random import Generator

from wann.engines.contract import Engine
from wann.hints.advice import Hinting, Hints, by_promise
from wann.hints.sampling import Scan
from wann.network.addition import Addition
from wann.network.network import Network
from wann.network.scan_additions import Wirer
from wann.network.weights import own_weights

_FEWEST_CANDIDATES, _MOST_CANDIDATES, _NEURONS = 128, 768, 8
_DAMPING = 0.05
"""As a share of the median curvature, so that a source which is nearly always 0 gains little."""


def extras_for(network: Network, hinting: Hinting, neurons: int, rng: Generator) -> list[Addition]:
    wirer, has_weights = Wirer(network, rng, hinting.biases), network.weights is not None
    draws = range(int(np.clip(network.num_connections, _FEWEST_CANDIDATES, _MOST_CANDIDATES)))
    connections = filter(None, (wirer.connection() for _ in draws))
    return [*connections, *(wirer.neuron(hinting.activations, has_weights) for _ in range(neurons))]


def hints_for_scanning(
    network: Network, scan: Scan, hinting: Hinting, engine: Engine, rng: Generator
) -> Hints:
    candidates, present = extras_for(network, hinting, _NEURONS, rng), network.num_connections
    rows = scan.split.at(rng.choice(scan.rows, min(hinting.num_rows, len(scan.rows)), False))
    slopes, curvatures = np.nan_to_num(engine.moments(network.with_additions(candidates), rows))
    damped = curvatures.astype(float) + _DAMPING * np.median(curvatures) + 1e-30
    starts = np.cumsum([present, *(each.num_connections for each in candidates)])[:-1]
    gains = np.add.reduceat(np.square(slopes, dtype=float) / (2 * damped), starts)
    additions = [
        each._replace(gain=gain) for each, gain in zip(candidates, gains.tolist(), strict=True)
    ]
    importance = np.square(own_weights(network), dtype=float) * curvatures[:present] / 2
    return Hints(importance, by_promise(additions))
