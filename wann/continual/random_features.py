"""Random neurons and filters, with thresholds that lie among the rows at hand."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from wann.arrays import Doubles, Floats
from wann.continual.features import chosen, with_outputs_at
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.taps import MAX, MEAN, Scanning, Shape, Tap, size_at, top_level

_SOURCES, _PATCHES = 8, 2000
_LONGEST_SIDE, _POOLS_A_SIDE, _SIDES = 32, 4, (5, 7)
"""An image is scanned at the first level that is no larger, and pooled to so many positions."""
_TAPS, _MOST_CHANNELS, _POOLS_OF_A_SIGNAL = 9, 3, 6


def random_neurons(x: Floats, count: int, rng: Generator) -> Network:
    """Each is a ReLU of a few inputs, whose bend goes through one of the rows."""
    width, pairs, weights = x.shape[1], list[Any](), list[Any]()
    for neuron in range(width + 1, width + 1 + count):
        size = _SOURCES if width > 6 * _SOURCES else rng.integers(2, _SOURCES + 1)
        sources = rng.choice(width, min(size, width), replace=False)
        drawn = rng.normal(0, len(sources) ** -0.5, len(sources))
        pairs += [(source, neuron) for source in (*sources, BIAS)]
        weights += [*drawn, -drawn @ x[rng.integers(len(x)), sources]]
    network = Network(width, 1, pairs, ["linear", *["relu"] * count], weights)
    return with_outputs_at(network, network.first_hidden + np.arange(count))


def random_filters(x: Floats, shape: Shape, count: int, rng: Generator) -> Network:
    """`count` pools of as few filters as that takes."""
    is_image, pools = shape[1] > 1, _pools(shape)
    grids = [x[rng.permutation(len(x))[: 1 + 2**20 // x.shape[1]]].reshape(-1, *shape)]
    while len(grids) <= top_level(shape):
        grids.append(_halved(grids[-1]))
    first, links, reads = x.shape[1] + 1, list[Any](), list[Any]()
    weights, names, levels = list[float](), list[str](), list[int]()
    while len(reads) < count:
        neuron = first + len(levels)
        level, offsets = (_square if is_image else _line)(shape, rng)
        patches = _patches(grids[level], offsets, rng)
        drawn = _like_a_patch(patches, rng) if is_image else _waves(offsets, rng)
        sums = patches @ drawn
        spread = sums.std() or 1
        name = "relu" if is_image else str(rng.choice(["relu", "sigmoid"]))
        threshold = rng.random() * spread if is_image else np.quantile(sums, rng.uniform(0.1, 0.9))
        gain = (4 if name == "sigmoid" else 1) / spread
        links += [(c, neuron, Tap("mean", level, row, column)) for row, column, c in offsets]
        links += [(BIAS, neuron, None)]
        weights += [*gain * drawn, -gain * threshold]
        names.append(name)
        levels.append(level)
        usable = pools[pools[:, 1] >= level]
        usable = usable[usable[:, 0] == MEAN] if name == "sigmoid" else usable
        if not is_image:  # The mean of the whole signal comes first, and is always read.
            usable = usable[[0, *1 + rng.permutation(len(usable) - 1)[: _POOLS_OF_A_SIGNAL - 1]]]
        reads += [(neuron, *pool) for pool in usable]
    scanning = Scanning(shape, [None, *levels], [link[2] for link in links])
    pairs = [link[:2] for link in links]
    bank = Network(x.shape[1], 1, pairs, ["linear", *names], weights, scanning=scanning)
    table = np.array(reads)
    return chosen(with_outputs_at(bank, table[:, 0], table[:, 1:]), np.arange(count))


def _pools(shape: Shape) -> Any:
    """As lines of a tap's entries."""
    levels = range(top_level(shape) + 1)
    finest = next(at for at in levels if max(size_at(shape, at)) <= _POOLS_A_SIDE)
    if shape[1] > 1:
        return np.array([(MEAN, finest, *place) for place in np.ndindex(size_at(shape, finest))])
    means = [(MEAN, at, *place) for at in levels[::-1] for place in np.ndindex(size_at(shape, at))]
    return np.array([*(mean for mean in means if mean[1] >= finest), (MAX, levels[-1], 0, 0)])


def _square(shape: Shape, rng: Generator) -> tuple[int, Any]:
    """A level, and each tap's row, column and channel."""
    level = max(0, math.ceil(math.log2(max(shape[:2]) / _LONGEST_SIDE)))
    side = min(int(rng.choice(_SIDES)), max(2, min(size_at(shape, level)) // 4 + 1))
    channels = rng.permutation(shape[2])[:_MOST_CHANNELS].tolist()
    return level, [(r, c - side // 2, at) for r, c in np.ndindex(side, side) for at in channels]


def _line(shape: Shape, rng: Generator) -> tuple[int, Any]:
    level = int(rng.integers(max(1, top_level(shape) - 2)))
    steps = size_at(shape, level)[0]
    gap = int(rng.integers(1, 3)) if steps >= 2 * _TAPS else 1
    channels = rng.permutation(shape[2])[: rng.integers(1, _MOST_CHANNELS + 1)].tolist()
    return level, [(row * gap, 0, at) for row in range(min(_TAPS, steps)) for at in channels]


def _halved(grid: Any) -> Any:
    for axis in 1, 2:
        if (size := grid.shape[axis]) > 1:
            grid = np.add.reduceat(grid, np.arange(0, size, 2), axis) / 2
    return grid


def _patches(grid: Any, offsets: Any, rng: Generator) -> Doubles:
    """What the taps read at random positions."""
    case, row, column = (rng.integers(size, size=(_PATCHES, 1)) for size in grid.shape[:3])
    before, left, channel = np.transpose(offsets)
    rows, columns = row - before, column - left
    is_inside = (rows >= 0) & (columns >= 0) & (columns < grid.shape[2])
    return np.where(is_inside, grid[case, rows, columns % grid.shape[2], channel], 0.0)


def _like_a_patch(patches: Doubles, rng: Generator) -> Doubles:
    """A lively one, partly whitened, after Coates and others (2011). Or else noise."""
    patches = patches - patches.mean(axis=1, keepdims=True)
    energies = np.square(patches, dtype=float).sum(axis=1)
    if rng.random() < 0.25 or not energies.any():
        noise = rng.standard_normal(patches.shape[1])
        return np.asarray(noise - noise.mean() * (rng.random() < 0.5))
    values, vectors = np.linalg.eigh(patches.T @ patches)
    patch = patches[rng.choice(len(patches), p=energies / energies.sum())]
    return np.asarray(patch @ (vectors / np.sqrt(values + values.mean())) @ vectors.T)


def _waves(offsets: Any, rng: Generator) -> Doubles:
    """Most sum to 0 on each channel, and so respond to detail beside slow swings."""
    drawn = rng.standard_normal(len(offsets)).reshape(-1, len({tap[2] for tap in offsets}))
    return np.asarray(drawn - drawn.mean(axis=0) * (rng.random() < 0.8)).ravel()
