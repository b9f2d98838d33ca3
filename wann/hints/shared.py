"""Hints for a shared weight, judged at all its values together.

A connection arrives at full strength, which is too large a step for a quadratic model of the loss.
So the model only draws up a shortlist, and each change on it is then tried on top of those kept.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wann import deadline
from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.contract import Engine
from wann.hints import sampling
from wann.hints.advice import Hinting, Hints, by_promise
from wann.hints.scanning import extras_for
from wann.network.addition import Addition
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.population import Population

# A whole step can spoil an easy row, so those keep a fair chance of being drawn.
_ROWS, _LEAST_CHANCE = 3072, 0.01
_TRIED_CONNECTIONS, _TRIED_NEURONS, _TRIED_REMOVALS = 32, 8, 24
_CANDIDATE_NEURONS, _FAN_IN = 96, 3
# Shuffles the shortlist a little, or a wrong estimate would hold its place for ever.
_NOISE = 0.3
# A connection is worth its place if it lowers the loss by this share of the loss per connection.
_PRICE = 0.15


class _Part(NamedTuple):
    """Each weight value has rows of its own, so more values cost no more."""

    weight: np.float32
    sample: sampling.Sample


class _Model:
    """The signals of all parts side by side, with errors scaled to a step of one connection."""

    def __init__(self, network: Network, parts: list[_Part], engine: Engine) -> None:
        ones, self._num_inputs = np.ones(network.num_connections, np.float32), network.num_inputs
        signals = [engine.signals(network, ones * w, sample.rows) for w, sample in parts]
        self.values, errors = (np.hstack(tables) for tables in zip(*signals, strict=True))
        self.weight = np.concatenate([np.full_like(sample.shares, w) for w, sample in parts])
        errors *= self.weight
        self._slopes = errors * np.concatenate([sample.shares for _, sample in parts]) / len(parts)
        self._curvatures = errors * self._slopes

    def gains(self, values: Floats, targets: Indices) -> Doubles:
        """Values x targets. Minus infinity where nothing would flow, or the model overflows."""
        lines = targets - self._num_inputs
        curvature = values**2 @ self._curvatures[lines].T
        gains = -(values @ self._slopes[lines].T) - curvature / 2
        return np.where((curvature > 0) & np.isfinite(gains), gains.astype(float), -np.inf)

    def costs(self, network: Network) -> Doubles:
        sources, targets = network.connections.T
        values, lines = self.values[sources], targets - self._num_inputs
        per_row = values * self._curvatures[lines] / 2 - self._slopes[lines]
        return np.asarray(np.nan_to_num(np.einsum("cr,cr->c", values, per_row)), float)


def hints_for_shared(
    network: Network,
    scan: sampling.Scan,
    values: Floats,
    hinting: Hinting,
    engine: Engine,
    rng: Generator,
) -> Hints:
    deadline.check()
    parts = _parts(network, scan, values, engine, rng)
    if network.attributes.shape:
        additions, importance = _for_scanning(network, parts, hinting, engine, rng)
    else:
        model, openings = _Model(network, parts, engine), sampling.Openings(network, hinting, rng)
        additions = _connections(model, openings, rng)
        additions += _neurons(model, openings, hinting, engine, rng)
        importance = model.costs(network)
    noisy = importance + np.abs(importance) * _NOISE * rng.normal(size=len(importance))
    removals = np.argsort(noisy, kind="stable")[:_TRIED_REMOVALS]
    return _try_in_turn(network, additions, removals, importance, parts, engine, rng)


def _parts(
    network: Network, scan: sampling.Scan, values: Floats, engine: Engine, rng: Generator
) -> list[_Part]:
    count = max(1, sampling.affordable_rows(network, _ROWS) // len(values))
    ones, parts = np.ones(network.num_connections, np.float32), []
    for weight in values:
        [losses] = engine.row_losses(Population.of([network]).with_weights(ones * weight), *scan)
        parts.append(_Part(weight, sampling.hard_rows(scan, losses, count, _LEAST_CHANCE, rng)))
    return parts


def _for_scanning(
    network: Network, parts: list[_Part], hinting: Hinting, engine: Engine, rng: Generator
) -> tuple[list[Addition], Doubles]:
    """The best of some random additions, and each present connection's importance."""
    drawn = extras_for(network.with_weights(None), hinting, _CANDIDATE_NEURONS // 3, rng)
    extended, switches, is_on = _with_switches(network, drawn)
    slopes, curvatures = np.zeros((2, extended.num_connections))
    for weight, (rows, shares) in parts:
        roots = np.sqrt(shares / shares.mean())  # Between what the two moments would each need.
        rows = Split.weighted(rows.x, rows.y, roots)
        moments = np.nan_to_num(engine.moments(extended.with_weights(is_on * weight), rows))
        slopes, curvatures = slopes + weight * moments[0], curvatures + weight**2 * moments[1]
    gains = np.where(curvatures > 0, -slopes - curvatures / 2, -np.inf)[switches].tolist()
    ranked = by_promise([each._replace(gain=gain) for each, gain in zip(drawn, gains, strict=True)])
    connections = [each for each in ranked if not each.activation][:_TRIED_CONNECTIONS]
    neurons = [each for each in ranked if each.activation][:_TRIED_NEURONS]
    return connections + neurons, (curvatures / 2 - slopes)[: network.num_connections] / len(parts)


def _with_switches(
    network: Network, additions: list[Addition]
) -> tuple[Network, Indices, NDArray[np.bool_]]:
    """With all of them. Each one's last connection switches it on, and is off to begin with."""
    extended = network.with_additions(additions)
    sizes = np.array([each.num_connections for each in additions], np.int64)
    lasts = network.num_connections - 1 + sizes.cumsum()
    return extended, lasts, ~np.isin(np.arange(extended.num_connections), lasts)


def _connections(model: _Model, openings: sampling.Openings, rng: Generator) -> list[Addition]:
    """The best source for each of the most promising targets."""
    gains = model.gains(model.values[openings.sources], openings.targets)
    gains[~openings.absent] = -np.inf
    best, sources = gains.max(axis=0), openings.sources[gains.argmax(axis=0)]
    order = np.argsort(-best * rng.lognormal(0, _NOISE, len(best)), kind="stable")
    return [
        Addition(best[column], (int(sources[column]),), (int(openings.targets[column]),))
        for column in order[:_TRIED_CONNECTIONS]
        if best[column] > -np.inf
    ]


def _neurons(
    model: _Model, openings: sampling.Openings, hinting: Hinting, engine: Engine, rng: Generator
) -> list[Addition]:
    """The best of some random neurons, each with its sources in one layer."""
    active = openings.sources[np.asarray(model.values.any(axis=1))[openings.sources]]
    active = active[active != BIAS]
    layers = np.unique(openings.layer[active])
    if hinting.path_length:
        layers = layers[layers <= hinting.path_length - 2]
    if not len(layers):
        return []
    members = {layer: active[openings.layer[active] == layer] for layer in layers.tolist()}
    sources, names = [], []
    for layer in rng.choice(layers, _CANDIDATE_NEURONS).tolist():
        drawn = rng.integers(len(members[layer]), size=rng.integers(1, _FAN_IN + 1))
        sources.append(members[layer][sorted(set(drawn.tolist()))])
        allowed = hinting.activations_in(layer + 1)
        names.append(allowed[rng.integers(len(allowed))])
    sums = np.stack([model.values[group].sum(axis=0) for group in sources]) * model.weight
    gains = model.gains(sampling.activate(sums, names, engine), openings.targets)
    gains[~openings.after_new_neurons(sources)] = -np.inf
    neurons = [
        Addition(row.max(), tuple(its.tolist()), (int(openings.targets[row.argmax()]),), name)
        for row, its, name in zip(gains, sources, names, strict=True)
        if row.max() > -np.inf
    ]
    return list(by_promise(neurons)[:_TRIED_NEURONS])


def _try_in_turn(
    network: Network,
    additions: list[Addition],
    removals: Indices,
    importance: Doubles,
    parts: list[_Part],
    engine: Engine,
    rng: Generator,
) -> Hints:
    """In one network that holds every candidate, a change is one weight switched on or off."""
    extended, lasts, is_on = _with_switches(network, additions)
    alone = Population.of([extended])

    def loss() -> float:
        return sum(
            float(
                engine.row_losses(alone.with_weights(is_on * weight), sample.rows)[0]
                @ sample.shares
            )
            for weight, sample in parts
        ) / len(parts)

    present, kept, spare = loss(), [], []
    price = _PRICE * present / max(network.num_connections, network.num_outputs)
    changes = [*zip(lasts, additions, strict=True), *((index, None) for index in removals)]
    for switch, addition in (changes[i] for i in rng.permutation(len(changes))):
        is_on[switch] ^= True
        gain = present - loss()
        if addition is None and np.isfinite(gain):
            importance[switch] = -gain
        if not gain > price * (addition.num_connections if addition else -1):
            is_on[switch] ^= True
            continue
        present -= gain
        if addition:
            kept.append(addition._replace(gain=gain))
        else:
            spare.append(switch)
    return Hints(importance, by_promise(kept), np.array(spare, np.int64), are_tried=True)
