"""Random connections and neurons for a scanning network, for hints to try or mutations to add."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from wann.functions.activations import Activation
from wann.network import graph
from wann.network.addition import Addition
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.taps import MEAN, NO_TAP, Shape, Tap, identities, size_at, top_level

_REACH_IN_SIGNALS, _REACH_IN_IMAGES = 9, 3
"""How many positions a neuron's taps usually span, along each axis."""
_P_FARTHER, _P_MEAN_OF_A_CHANNEL, _P_SKIP = 0.15, 0.8, 0.15
_MOST_PARTS = 16
"""An ordinary neuron usually reads a map at a level that has no more positions."""
_TAPS_OF_A_NEW_NEURON = 6


class Wirer:
    """Draws additions of which any choice is valid together.

    A scanning neuron reads only those that come before it, by level and then by depth.
    """

    def __init__(self, network: Network, rng: Generator, has_biases: bool = True) -> None:
        assert network.attributes.shape
        self.shape: Shape = network.attributes.shape
        self._network, self._rng, self._has_biases = network, rng, has_biases
        self._levels = network.levels
        self._depths = graph.depths(network.connections, network.num_neurons)
        hidden = np.arange(network.first_hidden, network.num_neurons)
        self._scanning = hidden[self._levels[hidden] >= 0]
        self._ordinary = hidden[self._levels[hidden] < 0]
        self._outputs = np.arange(network.num_inputs, network.first_hidden)
        columns = network.neuron_columns["scan"], network.connection_columns["tap"]
        lines = identities(self.shape, network.connections, *columns)
        is_pooled = (self._levels[network.targets] >= 0) & (lines[:, 3] > self._levels[lines[:, 0]])
        pools = lines[is_pooled & (lines[:, 0] != BIAS)][:, [0, 2]].tolist()
        self._is_mean: dict[int, bool] = {source: pool == MEAN for source, pool in pools}
        self._taken = set(map(tuple, lines.tolist()))

    def connection(self) -> Addition | None:
        """None if the draw is there already. Neurons with many connections get more."""
        network, rng = self._network, self._rng
        if network.num_connections and rng.random() < 0.7:
            target = int(rng.choice(network.targets))
        else:
            target = int(rng.integers(network.num_inputs, network.num_neurons))
        level = int(self._levels[target])
        if self._has_biases and rng.random() < 0.03:
            source, tap = BIAS, None
        elif level >= 0:
            source = self._source_for(level, self._depths[target])
            tap = self.tap(source, self._levels[source], level)
        elif target < network.first_hidden and len(self._ordinary) and rng.random() < 0.3:
            source, tap = int(rng.choice(self._ordinary)), None
        else:
            source = self._source_for(top_level(self.shape), graph.MAX_DEPTH, _P_SKIP)
            tap = self.pooled(int(self._levels[source]))
        return self._if_absent(source, target, tap)

    def _if_absent(self, source: int, target: int, tap: Tap | None) -> Addition | None:
        line = source, target, *(tap.as_entries if tap else NO_TAP)
        if line in self._taken:
            return None
        self._taken.add(line)
        return Addition(0.0, (source,), (target,), taps=(tap,))

    def with_tap_moved(self, connection: int) -> Network:
        """The network as it is, if the draw is there already. The weight is kept."""
        network = self._network
        source, target = network.connections[connection].tolist()
        if not (addition := self.tap_between(source, target)):
            return network
        moved = network.without_connections([connection]).with_additions([addition])
        if network.weights is None or moved.weights is None:
            return moved
        return moved.with_weights([*moved.weights[:-1], network.weights[connection]])

    def tap_between(self, source: int, target: int) -> Addition | None:
        of_source, level = self._levels[[source, target]].tolist()
        tap = self.pooled(of_source) if level < 0 else self.tap(source, of_source, level)
        return self._if_absent(source, target, tap)

    def neuron(self, activations: Sequence[str | Activation], has_weights: bool) -> Addition:
        """One that scans, mostly at a present one's level, and is read by up to two outputs."""
        rng = self._rng
        level = int(self._levels[rng.choice(self._scanning)]) if len(self._scanning) else 0
        level = int(np.clip(level + rng.choice([-1, 0, 0, 0, 1]), 0, top_level(self.shape)))
        depth = rng.integers(1, 2 + self._depths[self._scanning].max(initial=0))
        # A shared weight comes at full strength, so then a neuron must be small to be of use.
        count, fan_out = (_TAPS_OF_A_NEW_NEURON, 2) if has_weights else (int(rng.integers(1, 4)), 1)
        few = [self._source_for(level, depth) for _ in range(rng.integers(1, 4))]
        drawn = (int(source) for source in rng.choice(few, count))
        reads = list(
            dict.fromkeys(
                (source, self.tap(source, self._levels[source], level)) for source in drawn
            )
        )
        weights = rng.normal(0, np.sqrt(2 / len(reads)), len(reads)).tolist()
        targets = rng.choice(
            self._outputs, min(fan_out, len(self._outputs)), replace=False
        ).tolist()
        return Addition(
            0.0,
            tuple(source for source, _ in reads),
            tuple(targets),
            activations[int(rng.integers(len(activations)))],
            tuple(weights) if has_weights else (),
            level,
            (*(tap for _, tap in reads), *[self.pooled(level)] * len(targets)),
        )

    def _source_for(self, level: int, depth: int, p_channel: float = _P_SKIP) -> int:
        scanning = self._scanning
        earlier = scanning[(self._levels[scanning] <= level) & (self._depths[scanning] < depth)]
        if not len(earlier) or self._rng.random() < p_channel:
            return int(self._rng.integers(self.shape[2]))
        return int(self._rng.choice(earlier))

    def tap(self, source: int, of_source: int, level: int) -> Tap:
        """For a neuron that scans at that level."""
        rng, (rows, columns) = self._rng, size_at(self.shape, level)
        reach = _REACH_IN_IMAGES if self.shape[1] > 1 else _REACH_IN_SIGNALS
        reach += (rng.random() < _P_FARTHER) * (2 * reach if self.shape[1] == 1 else reach // 2)
        aside = min(columns - 1, reach // 2)
        row, column = rng.integers(min(rows, reach)), rng.integers(-aside, aside + 1)
        is_mean = level == of_source or self._takes_mean(source)
        return Tap("mean" if is_mean else "max", level, int(row), int(column))

    def _takes_mean(self, source: int) -> bool:
        """A map's taps share one pool, since each pool takes time and memory."""
        if source not in self._is_mean:
            is_image = self.shape[1] > 1
            p_mean = _P_MEAN_OF_A_CHANNEL if source < self.shape[2] else 0 if is_image else 0.5
            self._is_mean[source] = bool(self._rng.random() < p_mean)
        return self._is_mean[source]

    def pooled(self, least_level: int) -> Tap:
        """For an ordinary neuron. Each level is as likely, so whole maps are read most often."""
        rng, top = self._rng, top_level(self.shape)
        coarse = (at for at in range(top + 1) if np.prod(size_at(self.shape, at)) <= _MOST_PARTS)
        level = int(rng.integers(max(least_level, next(coarse)), top + 1))
        row, column = (int(rng.integers(size)) for size in size_at(self.shape, level))
        is_mean = level == least_level or rng.random() < 0.5
        return Tap("mean" if is_mean else "max", level, row, column)
