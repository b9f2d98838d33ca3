"""Fitting a saved network to new data, whose columns, categories and classes go by their names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wann import BIAS, InputError, Network, Preprocessing
from wann.arrays import Doubles
from wann.encoding.words import OTHER, codes_among, column_key
from wann.errors import quoted, warn
from wann.network.weights import own_weights
from wann.using.thresholds import without_threshold

_LOG = " (log)"
_LEAST_OFFSET = 0.02
"""A neuron without a bias gains one for a larger change in its sum."""


def matched(network: Network, new: Preprocessing | None, may_add_biases: bool = True) -> Network:
    """Without its encoding. It gives the answers that it gave, as far as their inputs are there."""
    old, bare = network.preprocessing, without_threshold(network).with_preprocessing(None)
    if old is None or new is None or old.policy or new.policy:
        return bare
    if (old.classes is None) != (new.classes is None):
        raise InputError("of it and the data, one is for classes and the other for amounts")
    if old.cases and new.cases and old.cases.channel_names != new.cases.channel_names:
        was, now = (", ".join(each.channel_names) for each in (old.cases, new.cases))
        raise InputError(f"its channels are {was:.200}, and the data's are {now:.200}")
    if old.input_names and new.input_names and not (old.cases or new.cases):
        names = _spelt_as_new(old, new), _plain(new.input_names)
        bare = bare.with_inputs(inputs := _places("input", *names))
        if bare.weights is not None:
            bare = _changed(bare, *_for_inputs(bare, inputs, old, new), may_add_biases)
    if old.classes and new.classes:
        return bare.with_outputs(_places("class", old.classes, new.classes))
    outputs: list[Any] = list(range(new.num_outputs))
    if old.target_names and new.target_names and max(old.num_outputs, new.num_outputs) > 1:
        bare = bare.with_outputs(outputs := _places("target", old.target_names, new.target_names))
    if bare.weights is None or len(outputs) != bare.num_outputs:
        return bare
    return _changed(bare, *_for_outputs(bare, outputs, old, new), may_add_biases)


def _plain(names: Sequence[str]) -> list[str]:
    return [name.removesuffix(_LOG) for name in names]


def _spelt_as_new(old: Preprocessing, new: Preprocessing) -> list[str]:
    """Each old input's name, which begins with its column's."""
    names, now = _plain(old.input_names or ()), {column_key(f): f for f in new.features or ()}
    for was in old.features or ():
        if (spelt := now.get(column_key(was), was)) != was:
            starts = (f"{name} ".startswith(f"{was} ") for name in names)
            names = [spelt + n[len(was) :] if s else n for n, s in zip(names, starts, strict=True)]
    return names


def _places(kind: str, old: Sequence[object], new: Sequence[object]) -> list[Any]:
    """Of each new one among the old ones, or None."""
    places = codes_among(old, new)
    if max(places) == OTHER:
        raise InputError(f"it has no {kind} in common with the data; its first is {quoted(old[0])}")
    gained = [name for name, place in zip(new, places, strict=True) if place == OTHER]
    lost = [name for place, name in enumerate(old) if place not in places]
    warn(
        f"the network to start from {verb} the {kind} {', '.join(map(quoted, names)):.200}"
        for verb, names in (("gains", gained), ("loses", lost))
        if names
    )
    return [None if place == OTHER else place for place in places]


def _for_inputs(
    network: Network, places: list[Any], old: Preprocessing, new: Preprocessing
) -> tuple[Doubles, Doubles]:
    """An old input is a new one times a factor, plus an offset. A logarithm stays as it is."""
    factors, offsets = np.ones(network.num_neurons + 1), np.zeros(network.num_neurons + 1)
    old_names, names = old.input_names or (), new.input_names or ()
    old_shift, old_scale = (np.resize(each, len(old_names)) for each in (old.shift, old.scale))
    shift, scale = (np.resize(each, len(names)) for each in (new.shift, new.scale))
    for at, place in enumerate(places):
        if place is not None and _LOG not in old_names[place] + names[at]:
            factors[at] = scale[at] / old_scale[place]
            offsets[at] = (shift[at] - old_shift[place]) / old_scale[place]
    changes = own_weights(network) * offsets[network.sources]
    sums = np.bincount(network.targets, changes, network.num_neurons)
    return factors[network.sources], sums.astype(float)


def _for_outputs(
    network: Network, places: list[Any], old: Preprocessing, new: Preprocessing
) -> tuple[Doubles, Doubles]:
    factors, offsets = np.ones(network.num_neurons), np.zeros(network.num_neurons)
    old_shift, old_scale = np.vstack([old.target_shift, old.target_scale])
    shift, scale = np.vstack([new.target_shift, new.target_scale])
    for at, place in enumerate(places):
        if place is not None and network.activations[at] == "linear":
            factors[network.num_inputs + at] = old_scale[place] / scale[at]
            offsets[network.num_inputs + at] = (old_shift[place] - shift[at]) / scale[at]
    return factors[network.targets], offsets


def _changed(network: Network, factors: Doubles, offsets: Doubles, may_add_biases: bool) -> Network:
    """Each weight times its factor, and each bias plus its neuron's offset."""
    network = network.with_weights(own_weights(network) * factors)
    for neuron in np.flatnonzero(abs(offsets) > _LEAST_OFFSET) if may_add_biases else ():
        network = network.with_connection(BIAS, int(neuron)) or network
    is_bias = network.sources == BIAS
    return network.with_weights(own_weights(network) + is_bias * offsets[network.targets])
