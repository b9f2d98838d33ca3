"""Fitting a saved network to new data, whose columns, categories and classes go by their names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wann import BIAS, InputError, Network, Preprocessing
from wann.encoding.words import OTHER, codes_among
from wann.errors import quoted, warn
from wann.using.thresholds import without_threshold


def matched(network: Network, new: Preprocessing | None) -> Network:
    """Without its encoding. It gives the answers that it gave, as far as their inputs are there."""
    old, bare = network.preprocessing, without_threshold(network).with_preprocessing(None)
    if old is None or new is None or old.policy or new.policy:
        return bare
    if old.input_names and new.input_names and not (old.cases or new.cases):
        inputs = _places("input", _plain(old.input_names), _plain(new.input_names))
        bare = _with_inputs_rescaled(bare.with_inputs(inputs), inputs, old, new)
    elif old.cases and new.cases and old.cases.channel_names != new.cases.channel_names:
        was, now = (", ".join(each.channel_names) for each in (old.cases, new.cases))
        raise InputError(f"its channels are {was:.200}, and the data's are {now:.200}")
    if (old.classes is None) != (new.classes is None):
        raise InputError("of it and the data, one is for classes and the other for amounts")
    if old.classes and new.classes:
        return bare.with_outputs(_places("class", old.classes, new.classes))
    outputs: list[Any] = list(range(new.num_outputs))
    if (
        min(len(old.target_names), len(new.target_names))
        > 0
        < old.num_outputs + new.num_outputs - 2
    ):
        bare = bare.with_outputs(outputs := _places("target", old.target_names, new.target_names))
    return (
        _with_outputs_rescaled(bare, outputs, old, new)
        if len(outputs) == bare.num_outputs
        else bare
    )


def _plain(names: Sequence[str]) -> list[str]:
    return [name.removesuffix(" (log)") for name in names]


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


def _with_inputs_rescaled(
    network: Network, places: list[Any], old: Preprocessing, new: Preprocessing
) -> Network:
    """An old input is a new one times a factor, plus an offset. A logarithm stays as it is."""
    factors, offsets = np.ones(network.num_neurons + 1), np.zeros(network.num_neurons + 1)
    was, now = (
        np.resize([known.shift, known.scale], (2, len(known.shift)))
        * np.ones(len(known.input_names or ()))
        for known in (old, new)
    )
    names = old.input_names or (), new.input_names or ()
    for at, place in enumerate(places):
        if place is not None and " (log)" not in names[0][place] + names[1][at]:
            factors[at] = now[1, at] / was[1, place]
            offsets[at] = (now[0, at] - was[0, place]) / was[1, place]
    if network.weights is None:
        return network
    moved = np.bincount(
        network.targets, network.weights * offsets[network.sources], network.num_neurons
    )
    return _changed(network, factors[network.sources], moved)


def _with_outputs_rescaled(
    network: Network, places: list[Any], old: Preprocessing, new: Preprocessing
) -> Network:
    factors, offsets = np.ones(network.num_neurons), np.zeros(network.num_neurons)
    was, now = (np.vstack([known.target_shift, known.target_scale]) for known in (old, new))
    for at, place in enumerate(places):
        if place is not None and network.activations[at] == "linear":
            factors[network.num_inputs + at] = was[1, place] / now[1, at]
            offsets[network.num_inputs + at] = (was[0, place] - now[0, at]) / now[1, at]
    return (
        network if network.weights is None else _changed(network, factors[network.targets], offsets)
    )


def _changed(network: Network, factors: Any, offsets: Any) -> Network:
    """Each weight times its factor, and each bias plus its neuron's offset. No bias is added."""
    return network.with_weights(
        network.weights * factors + (network.sources == BIAS) * offsets[network.targets]
    )
