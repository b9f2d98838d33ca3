"""The rows, neurons and candidates that hints look at. The limits here bound their cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.contract import Engine
from wann.functions.activations import Activation
from wann.hints.advice import Hinting
from wann.network import graph
from wann.network.network import Network

_SCANNED_PER_ROW = 32
_MOST_SOURCES, _MOST_TARGETS = 768, 384
# A large network gets fewer rows, so that a table of its neurons and connections stays this small.
_MOST_ENTRIES, _FEWEST_ROWS = 2**24, 128


class Sample(NamedTuple):
    rows: Split
    shares: Floats
    """A sum over `rows` with these factors estimates a mean over all rows, without bias."""


class Scan(NamedTuple):
    """The rows that samples are drawn from. Copying them would take as long as scoring them."""

    split: Split
    rows: Indices


def scanned_rows(split: Split, hinting: Hinting, rng: Generator) -> Scan:
    return Scan(split, at_most(_SCANNED_PER_ROW * hinting.num_rows, np.arange(len(split.y)), rng))


def affordable_rows(network: Network, wanted: int) -> int:
    lines = network.num_neurons + network.num_connections
    return max(_FEWEST_ROWS, min(wanted, _MOST_ENTRIES // lines))


def hard_rows(scan: Scan, losses: Floats, count: int, floor: float, rng: Generator) -> Sample:
    """About `count` rows, each with a chance in proportion to `floor` plus its loss, up to 1.

    Nearly all of a good network's gradient comes from the few rows that it is unsure of.
    """
    split = scan.split
    weights = np.ones(len(losses)) if split.weights is None else split.weights[scan.rows]
    weights = weights / weights.mean()
    chances = (np.fmin(np.abs(losses), 1).astype(float) + floor) * weights
    for _ in range(4):  # Passes on what the certain rows cannot use.
        chances = np.minimum(1, chances * (count / chances.sum()))
    if count >= len(chances):
        chances = np.sign(chances)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + rng.random()), prepend=0))
    shares = (weights[rows] / (chances[rows] * len(chances))).astype(np.float32)
    return Sample(Split(split.x[scan.rows[rows]], split.y[scan.rows[rows]]), shares)


def at_most(count: int, items: Indices, rng: Generator) -> Indices:
    return items if len(items) <= count else np.sort(rng.choice(items, count, replace=False))


class Openings:
    """Where connections may be added: forward in one order of the neurons, drawn at random."""

    def __init__(self, network: Network, hinting: Hinting, rng: Generator) -> None:
        self._is_layered = hinting.path_length is not None
        outputs = np.arange(network.num_inputs + hinting.spares_first_output, network.first_hidden)
        hidden = np.arange(network.first_hidden, network.num_neurons)
        inputs = np.arange(graph.BIAS if hinting.biases else 0, network.num_inputs)
        some_inputs = at_most(max(_MOST_SOURCES - len(hidden), _MOST_SOURCES // 2), inputs, rng)
        some_hidden = at_most(_MOST_SOURCES - len(some_inputs), hidden, rng)
        self.sources: Indices = np.append(some_inputs, some_hidden)
        outputs = at_most(_MOST_TARGETS // 2, outputs, rng)
        self.targets: Indices = np.append(
            outputs, at_most(_MOST_TARGETS - len(outputs), hidden, rng)
        )
        # Per neuron, with a last entry for BIAS.
        if hinting.path_length:
            self.layer = network.layers(hinting.path_length)
            self._order: Doubles = self.layer.astype(float)
        else:
            self.layer = np.append(graph.depths(network.connections, network.num_neurons), 0)
            self._order = np.zeros(len(self.layer))
            self._order[hidden] = 1 + self.layer[hidden] + rng.random(len(hidden))
            self._order[network.num_inputs : network.first_hidden] = np.inf
        pairs = network.connections.astype(np.int64)
        stride = network.num_neurons
        is_present = np.isin(self.sources[:, None] * stride + self.targets, pairs @ [stride, 1])
        self.absent: NDArray[np.bool_] = self._follows(self._order[self.sources], 1) & ~is_present
        """Sources x targets."""

    def after_new_neurons(self, sources: Sequence[Indices]) -> NDArray[np.bool_]:
        """New neurons x targets, given each new neuron's sources."""
        return self._follows(np.array([self._order[group].max() for group in sources]), 2)

    def _follows(self, orders: Doubles, layers_on: int) -> NDArray[np.bool_]:
        ahead = self._order[self.targets] - orders[:, None]
        return np.asarray(ahead == layers_on if self._is_layered else ahead > 0)


def activate(sums: Floats, names: Sequence[str | Activation], engine: Engine) -> Floats:
    """Each line of `sums` through its own activation."""
    count = len(names)
    layer = Network(count, count, np.arange(2 * count).reshape(2, count).T, names)
    return engine.outputs(layer, np.ones(count, np.float32), np.ascontiguousarray(sums.T)).T
