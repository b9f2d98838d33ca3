"""Hints for a network with weights, from a quadratic model of its loss.

With slope G and curvature H, a new weight at its best value gains G² / 2H, and losing a weight w
costs w² H / 2. H is the empirical Fisher, less what the target's other weights can make up for.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from wann import deadline
from wann.arrays import Doubles, Floats, Indices
from wann.engines.contract import Engine
from wann.engines.learning import Learning
from wann.errors import InputError
from wann.functions.activations import Activation
from wann.hints import sampling
from wann.hints.advice import Hinting, Hints, by_promise
from wann.hints.scanning import hints_for_scanning
from wann.network.addition import Addition
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import own_weights

_LEAST_CHANCE = 1e-6
_CONNECTIONS_PER_TARGET, _MOST_CONNECTIONS = 8, 400
_CANDIDATE_NEURONS, _PROPOSED_NEURONS, _FAN_IN, _FAN_OUT = 64, 4, 3, 2
_PROPOSED_OF_EACH, _STEEPEST_OCTAVE = 8, 4
# The present connections whose overlap with others is worked out: per target, and in all.
_LARGEST_BLOCK, _MOST_IN_BLOCKS = 128, 4096
# Shares of the curvature that are added to it, since a few rows can make it look like none.
_DAMPING, _IRREPLACEABLE = 1e-3, 0.02


class _Candidates(NamedTuple):
    """New neurons. `sums` is neurons x rows, and the other arrays are neurons x sources."""

    sources: Indices
    weights: Floats
    activations: list[str | Activation]
    sums: Floats


class _Model:
    """The signals of the sampled rows. `slopes` and `curvatures` are targets x rows."""

    def __init__(
        self, network: Network, weights: Floats, sample: sampling.Sample, engine: Engine
    ) -> None:
        self.network, self.weights, self.shares = network, weights, sample.shares
        self.values, errors = engine.signals(network, weights, sample.rows)
        self.slopes = errors * sample.shares
        self.curvatures = errors * self.slopes
        self.squares = np.square(self.values)
        typical_square = self.squares[: network.num_inputs].mean(axis=0)
        self.damping = _DAMPING * (self.curvatures @ typical_square).astype(float) + 1e-30

    def derivatives(
        self, values: Floats, squares: Floats, targets: Indices
    ) -> tuple[Doubles, Doubles]:
        """G and H, values x targets."""
        lines = targets - self.network.num_inputs
        slope, curvature = values @ self.slopes[lines].T, squares @ self.curvatures[lines].T
        return slope.astype(float), curvature.astype(float)

    def gains(self, slope: Doubles, curvature: Doubles, targets: Indices) -> Doubles:
        damped = curvature + self.damping[targets - self.network.num_inputs]
        return np.asarray(slope**2 / (2 * damped))


def hints_for_trained(
    training: Learning,
    hinting: Hinting,
    engine: Engine,
    networks: Sequence[Network],
    scan: sampling.Scan,
    generators: Sequence[Generator],
) -> list[Hints]:
    if hinting.path_length:
        raise InputError("path_length is for shared weights")
    weights = list(map(own_weights, networks))
    plain = [network for network in networks if not network.attributes.shape]
    all_losses, hints = iter(engine.row_losses(Population.of(plain), *scan) if plain else ()), []
    for network, its_weights, rng in zip(networks, weights, generators, strict=True):
        deadline.check()
        if network.attributes.shape:
            hints.append(hints_for_scanning(network, scan, hinting, engine, rng))
            continue
        count = sampling.affordable_rows(network, hinting.num_rows)
        sample = sampling.hard_rows(scan, next(all_losses), count, _LEAST_CHANCE, rng)
        hints.append(
            _hints(_Model(network, its_weights, sample, engine), training, hinting, engine, rng)
        )
    return hints


def _hints(
    model: _Model, training: Learning, hinting: Hinting, engine: Engine, rng: Generator
) -> Hints:
    openings = sampling.Openings(model.network, hinting, rng)
    try:
        gains, importance = _gains_and_importance(model, openings, rng)
    except (FloatingPointError, np.linalg.LinAlgError):
        return Hints(np.abs(model.weights).astype(float))
    gains[~openings.absent] = 0
    is_output = openings.targets < model.network.first_hidden
    if not training.hidden_follow_errors:
        gains[:, ~is_output] = 0
    # Sources that would each help the outputs are likely to help them together.
    promise = gains[:, is_output].max(axis=1) * (openings.sources != BIAS)
    neurons = _new_neurons(model, openings, promise, training, hinting, engine, rng)
    return Hints(importance, by_promise(_best_connections(gains, openings) + neurons))


def _gains_and_importance(
    model: _Model, openings: sampling.Openings, rng: Generator
) -> tuple[Doubles, Doubles]:
    """Sources x targets, and per present connection. Raises if the signals overflow."""
    network, candidates = model.network, model.values[openings.sources]
    sources, targets = network.connections.T
    slope, curvature = model.derivatives(
        candidates, model.squares[openings.sources], openings.targets
    )
    groups = _blocks(targets, openings.targets, rng)
    own_curvature = np.zeros(len(sources))
    in_blocks = np.concatenate([np.zeros(0, np.int64), *(blocks.ravel() for _, blocks in groups)])
    if len(others := np.delete(np.arange(len(sources)), in_blocks)):
        lines = targets[others] - network.num_inputs
        squares = model.squares[sources[others]]
        own_curvature[others] = np.einsum("cr,cr->c", squares, model.curvatures[lines])
    if not np.isfinite(curvature.sum() + own_curvature.sum() + model.damping.sum()):
        raise FloatingPointError

    weighted = np.empty((len(in_blocks), len(model.shares)), np.float32)
    spans = list(pairwise(accumulate((blocks.size for _, blocks in groups), initial=0)))
    whitenings = [
        _whitening(model, blocks, weighted[start:end])
        for (_, blocks), (start, end) in zip(groups, spans, strict=True)
    ]
    # Most of the time goes here, and one large product is faster than one for each group.
    products = weighted @ candidates.T
    for (columns, blocks), (start, end), (roots, pulls) in zip(
        groups, spans, whitenings, strict=True
    ):
        own_curvature[blocks] = 1 / np.square(roots).sum(axis=1)
        overlaps = roots @ products[start:end].reshape(*blocks.shape, -1).astype(float)
        remaining = curvature[:, columns] - np.einsum("tcs,tcs->st", overlaps, overlaps)
        curvature[:, columns] = np.maximum(remaining, 0) + _IRREPLACEABLE * curvature[:, columns]
        slope[:, columns] -= (pulls.mT @ overlaps)[:, 0].T
    importance = np.square(model.weights, dtype=float) * own_curvature / 2
    return model.gains(slope, curvature, openings.targets), importance


def _whitening(model: _Model, blocks: Indices, weighted: Floats) -> tuple[Doubles, Doubles]:
    """For each target, coordinates in which its present weights do not overlap, and their slopes.

    It also fills `weighted` with each connection's source times its target's curvature.
    """
    sources, targets = model.network.connections.T
    values, lines = model.values[sources[blocks]], targets[blocks[:, 0]] - model.network.num_inputs
    weighted = np.multiply(values, model.curvatures[lines, None], weighted.reshape(values.shape))
    products = (weighted @ values.mT).astype(float)
    if not np.isfinite(products).all():
        raise FloatingPointError
    diagonal = np.einsum("tcc->tc", products)
    diagonal += model.damping[lines, None] + _DAMPING * diagonal / 10
    roots = np.linalg.inv(np.linalg.cholesky(products)).astype(float, copy=False)
    return roots, roots @ (values @ model.slopes[lines, :, None])


def _blocks(targets: Indices, examined: Indices, rng: Generator) -> list[tuple[Indices, Indices]]:
    """Targets that have equally many connections: their columns, and targets x connections."""
    by_target = np.argsort(targets, kind="stable")
    starts, ends = np.searchsorted(targets[by_target], [examined, examined + 1]).tolist()
    by_size, room = defaultdict[int, dict[int, Indices]](dict), _MOST_IN_BLOCKS
    for column in rng.permutation(len(examined)).tolist():
        incoming = by_target[starts[column] : ends[column]]
        if room and len(incoming):
            block = sampling.at_most(min(room, _LARGEST_BLOCK), incoming, rng)
            by_size[len(block)][column] = block
            room -= len(block)
    return [
        (np.array(list(of_size)), np.array(list(of_size.values()))) for of_size in by_size.values()
    ]


def _best_connections(gains: Doubles, openings: sampling.Openings) -> list[Addition]:
    count = min(_CONNECTIONS_PER_TARGET, len(gains))
    rows = np.argpartition(-gains, count - 1, axis=0)[:count].ravel()
    columns = np.tile(np.arange(gains.shape[1]), count)
    best = np.argsort(-gains[rows, columns], kind="stable")[:_MOST_CONNECTIONS]
    rows, columns = rows[best], columns[best]
    found = gains[rows, columns], openings.sources[rows], openings.targets[columns]
    return [
        Addition(gain, (source,), (target,))
        for gain, source, target in zip(*(each.tolist() for each in found), strict=True)
        if gain > 0
    ]


def _new_neurons(
    model: _Model,
    openings: sampling.Openings,
    promise: Doubles,
    training: Learning,
    hinting: Hinting,
    engine: Engine,
    rng: Generator,
) -> list[Addition]:
    """The best of some random neurons, each wired to the outputs that it would help most."""
    variance = model.squares @ model.shares - (model.values @ model.shares) ** 2
    spread, is_source = np.sqrt(np.maximum(variance[openings.sources], 0)), openings.sources != BIAS
    # Of exponential waiting times, the shortest are a weighted draw without replacement.
    rates = (promise * np.minimum(spread, 0.3) + 1e-30) * is_source
    waits = rng.standard_exponential((_CANDIDATE_NEURONS, len(rates))) / rates
    fan_in = min(_FAN_IN, int(is_source.sum()))
    drawn = np.sort(np.argpartition(waits, fan_in - 1, axis=1)[:, :fan_in], axis=1)
    # Oja's rule leads to weights of length 1, and to equal ones for inputs that rise together.
    is_hebbian = not (training.rules[0].sees_errors or training.rules[0].is_zero)
    lengths = 1.0 if is_hebbian else rng.normal(size=drawn.shape) / (spread[drawn] + 0.1)
    weights = np.broadcast_to(lengths / np.sqrt(fan_in), drawn.shape).astype(np.float32)
    names = hinting.drawn(0, _CANDIDATE_NEURONS, rng)
    sums = (weights[:, None] @ model.values[openings.sources[drawn]])[:, 0]
    candidates = _Candidates(openings.sources[drawn], weights, names, sums)
    if not hinting.thresholds or is_hebbian:
        return _best_of(candidates, _PROPOSED_NEURONS, model, openings, engine)
    kinds = candidates, _thresholds(model, openings, spread, hinting, rng)
    return [best for k in kinds for best in _best_of(k, _PROPOSED_OF_EACH, model, openings, engine)]


def _thresholds(
    model: _Model, openings: sampling.Openings, spread: Floats, hinting: Hinting, rng: Generator
) -> _Candidates:
    """Each has one input, a steep weight, and a bias that puts its sum's zero at some row."""
    is_input = (openings.sources != BIAS) & (openings.sources < model.network.num_inputs)
    drawn = rng.choice(np.flatnonzero(is_input), _CANDIDATE_NEURONS)
    values = model.values[openings.sources[drawn]]
    slopes = 2 ** rng.uniform(0, _STEEPEST_OCTAVE, len(drawn)) / (spread[drawn] + 0.1)
    biases = -slopes * values[np.arange(len(drawn)), rng.integers(values.shape[1], size=len(drawn))]
    weights = np.column_stack([slopes, biases]).astype(np.float32)
    sources = np.column_stack([openings.sources[drawn], np.full(len(drawn), BIAS)])
    sums = weights[:, :1] * values + weights[:, 1:]
    return _Candidates(sources, weights, hinting.drawn(0, len(drawn), rng), sums)


def _best_of(
    candidates: _Candidates, count: int, model: _Model, openings: sampling.Openings, engine: Engine
) -> list[Addition]:
    sources, weights, names, sums = candidates
    activity = sampling.activate(sums, names, engine)
    outputs = openings.targets[openings.targets < model.network.first_hidden]
    centred = activity - (activity @ model.shares)[:, None]
    derivatives = model.derivatives(centred, np.square(centred), outputs)
    gains = np.nan_to_num(model.gains(*derivatives, outputs), posinf=0)
    helped = np.argsort(-gains, axis=1, kind="stable")[:, :_FAN_OUT]
    totals = np.take_along_axis(gains, helped, axis=1).sum(axis=1)
    return [
        Addition(
            float(totals[i]),
            tuple(sources[i].tolist()),
            tuple(outputs[helped[i]].tolist()),
            names[i],
            tuple(weights[i].tolist()),
        )
        for i in np.argsort(-totals, kind="stable")[:count]
        if totals[i] > 0
    ]
