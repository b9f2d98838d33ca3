"""A threshold is part of the second output's bias, so the highest output is always the answer."""

import numpy as np

from wann.errors import InputError
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.weights import own_weights


def require_linear_outputs(network: Network) -> None:
    if network.activations[1] != "linear":
        raise InputError(f"a threshold needs linear outputs, and not {network.activations[1]}")


def with_threshold(network: Network, positive: int | None, threshold: float | None) -> Network:
    """It answers the class at the place `positive` above that probability. None removes it."""
    known = network.preprocessing
    if known is None or (known.positive, known.threshold) == (positive, threshold):
        return network
    if threshold is not None:
        require_linear_outputs(network)
    changed, second = known.changed(positive=positive, threshold=threshold), network.num_inputs + 1
    biased = network.with_connection(BIAS, second) or network
    is_bias = (biased.sources == BIAS) & (biased.targets == second)
    weights = own_weights(biased) + is_bias * np.diff(changed.score_offsets - known.score_offsets)
    return biased.with_weights(weights).with_metadata(network.metadata).with_preprocessing(changed)


def without_threshold(network: Network) -> Network:
    known = network.preprocessing
    return with_threshold(network, known.positive, None) if known else network
