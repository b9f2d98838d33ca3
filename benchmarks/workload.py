"""Random networks and rows in the shape of MNIST at 16x16, so that no files are needed."""

import time
from collections.abc import Callable

import numpy as np

import wann

INPUTS, OUTPUTS = 256, 10
# Random networks soon drive the cart off the track. At a weight of 0 every step is taken.
TO_THE_END = wann.WeightAgnostic(weight_values=(-2, -1, -0.5, 0, 0.5, 1))


def random_network(
    rng: np.random.Generator, connections: int, inputs: int = INPUTS, outputs: int = OUTPUTS
) -> wann.Network:
    """Like the champions of the MNIST training search: a ReLU neuron per six connections."""
    hidden = connections // 6
    direct = min(connections - 4 * hidden, inputs * outputs)
    sources, targets = np.divmod(rng.choice(inputs * outputs, direct, replace=False), outputs)
    pairs = list(zip(sources, inputs + targets, strict=True))
    for neuron in range(inputs + outputs, inputs + outputs + hidden):
        pairs += [(source, neuron) for source in rng.choice(inputs, 3, replace=False)]
        pairs.append((neuron, inputs + rng.integers(outputs)))
    return wann.Network(inputs, outputs, pairs, ["linear"] * outputs + ["relu"] * hidden)


def classifiers(count: int, connections: int) -> list[wann.Network]:
    rng = np.random.default_rng(0)
    return [random_network(rng, connections) for _ in range(count)]


def policies(count: int) -> list[wann.Network]:
    """For swing-up, with 53 connections."""
    rng = np.random.default_rng(0)
    return [random_network(rng, 72, 5, 1) for _ in range(count)]


def random_rows(count: int) -> wann.Dataset:
    """Features of both signs, so that no neuron is dead and can be skipped."""
    x = np.random.default_rng(0).standard_normal((count, INPUTS), np.float32)
    return wann.Dataset(x, np.arange(count) % OUTPUTS)


def least_seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> float:
    """The best of several runs, which leaves out compiling and most of the machine's noise."""
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def print_table(header: list[str], rows) -> None:
    print(f"| {' | '.join(header)} |\n" + "|---" * len(header) + "|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
