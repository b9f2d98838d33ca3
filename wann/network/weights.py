"""A value for each connection: the network's own, or drawn from a seed.

Drawn ones are the start of their stream, so they do not depend on the other networks, and a child
starts where its parent did.
"""

import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat

from wann.arrays import Floats, Indices
from wann.errors import InputError
from wann.functions.local_rules import Feedback
from wann.network.first_filters import fitted_to
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.population import Population
from wann.randomness import Stream, generator

Seeds = int | Sequence[int]
"""One for all networks, or one for each."""
Spread = PositiveFloat | Literal["he", "xavier"]
"""A deviation, or a variance of 2 / fan-in or 2 / (fan-in + fan-out) with biases of 0."""
NEW_WEIGHT_DEVIATION = 0.1
_NO_WEIGHTS = "the network has no weights; train or tune it, or give a shared weight"


def own_weights(network: Network) -> Floats:
    if network.weights is None:
        raise InputError(_NO_WEIGHTS)
    return network.weights


def require_weights(networks: Population) -> None:
    if not networks.has_weights.all():
        raise InputError(_NO_WEIGHTS)


def seeds_of(networks: Population, seed: Seeds) -> list[int]:
    if not np.ndim(seed):
        return [operator.index(seed)] * len(networks)  # type: ignore[arg-type]
    if len(seeds := list(map(operator.index, seed))) != len(networks):  # type: ignore[arg-type]
        raise InputError(f"got {len(seeds)} seeds for {len(networks)} networks")
    return seeds


def with_starting_weights(
    networks: Population, seed: Seeds, x: Floats | None = None, spread: Spread | None = None
) -> Population:
    """Each network has its own weights, or new ones if it had none.

    Without a `spread`, filters are fitted to `x`.
    """
    if networks.has_weights.all():
        return networks
    seeds = seeds_of(networks, seed)
    if x is not None and spread is None and networks.scans.any():
        return Population.of(
            network.with_weights(fitted_to(network, x, generator(its_seed, Stream.WEIGHTS)))
            if network.weights is None
            else network
            for network, its_seed in zip(networks, seeds, strict=True)
        )
    drawn = _normal(networks.num_connections, seeds, Stream.WEIGHTS)
    drawn *= _deviations(networks, spread or NEW_WEIGHT_DEVIATION)
    is_kept = networks.has_weights.repeat(networks.num_connections)
    return networks.with_weights(np.where(is_kept, networks.connections["weight"], drawn))


def feedback_weights(
    networks: Population, seed: Seeds, way: Feedback, spread: Spread
) -> Floats | None:
    """As `Extras.feedback`. Direct ones count as a layer from the outputs to the hidden neurons."""
    seeds = seeds_of(networks, seed)
    if way in ("random", "sign"):
        drawn = _normal(networks.num_connections, seeds, Stream.FEEDBACK)
        return drawn * _deviations(networks, spread)
    if way != "direct":
        return None
    outputs = networks.num_computed - networks.num_hidden
    counts, fans = (
        networks.num_computed * outputs,
        outputs + (spread == "xavier") * networks.num_hidden,
    )
    deviations = np.sqrt(2 / fans).repeat(counts) if isinstance(spread, str) else spread
    return _normal(counts, seeds, Stream.FEEDBACK) * np.asarray(deviations, np.float32)


def _normal(counts: Indices, seeds: list[int], stream: Stream) -> Floats:
    most = counts.max()
    values = {
        seed: generator(seed, stream).standard_normal(most, np.float32) for seed in set(seeds)
    }
    return np.concatenate([values[seed][:count] for seed, count in zip(seeds, counts, strict=True)])


def _deviations(networks: Population, spread: Spread) -> Floats:
    if not isinstance(spread, str):
        return np.asarray(spread, np.float32)
    sources, targets = (networks.divided(networks.connections[end]) for end in ("source", "target"))
    return np.concatenate([_by_fans(*pair, spread) for pair in zip(sources, targets, strict=True)])


def _by_fans(sources: Any, targets: Any, spread: str) -> Floats:
    is_weight = sources != BIAS
    fans = np.bincount(targets, is_weight)[targets]
    if spread == "xavier":
        fans += np.bincount(sources + 1)[sources + 1]
    deviations: Floats = np.sqrt(2 * is_weight / np.maximum(fans, 1), dtype=np.float32)
    return deviations
