"""What it means for an engine to agree with the definition."""

import numpy as np

import wann
from tests.builders import ACTIVATIONS, alone
from wann import Network
from wann.engines.choice import choose_engine

DEFINITION = "torch", False
# A dead end (5), a neuron without sources (6), an unconnected output (3) and an unused input.
AWKWARD = Network(
    2,
    2,
    [[0, 4], [4, 5], [6, 2], [4, 2], [wann.BIAS, 4]],
    ["linear", "linear", "relu", "tanh", "sigmoid"],
    [0.5, -0.4, 0.3, 0.2, 0.1],
)


def assert_engines_agree(contender, network, data, training):
    """The contender is an engine's name and `use_cuda`."""
    ours, definition = (
        wann.evaluate([network], data, training, 3, *engine)[0]
        for engine in (contender, DEFINITION)
    )
    assert (ours.failure, definition.failure) == (None, None)
    np.testing.assert_allclose(ours.batch_losses, definition.batch_losses, atol=1e-4, rtol=1e-4)
    changes = [score.network.weights - network.weights for score in (ours, definition)]
    tolerance = min(2e-4, 1e-6 + 0.02 * np.abs(changes[1]).max(initial=0))
    np.testing.assert_allclose(*changes, atol=tolerance)
    accuracies, slack = (ours.batch_accuracies, definition.batch_accuracies), 2e-4
    np.testing.assert_allclose(*accuracies, *((slack, slack) if data.is_regression else (0, 1e-6)))


def assert_signals_agree(contender, network, rows):
    engines = [choose_engine(*engine) for engine in (contender, DEFINITION)]
    signals = [engine.signals(network, network.weights, rows) for engine in engines]
    for got, expected in zip(*signals, strict=True):
        np.testing.assert_allclose(got, expected, atol=2e-4)
    losses = [engine.row_losses(alone(network), rows) for engine in engines]
    np.testing.assert_allclose(*losses, atol=2e-4)
    some = np.arange(len(rows.y))[::-2].copy()
    for engine, of_all in zip(engines, losses, strict=True):
        of_some = engine.row_losses(alone(network), rows, some)
        np.testing.assert_allclose(of_some, of_all[:, some], atol=2e-4)


def assert_overflows_agree(contender):
    """Every activation behind a neuron that gives infinities, NaN or huge numbers.

    A last output does not hear from that neuron, and must not feel it.
    """
    count = len(ACTIVATIONS) + 1
    up, down, wild = range(2 + count, 5 + count)
    pairs = [[0, up], [1, down], [up, wild], [down, wild]]
    pairs += [[wild, 2 + output] for output in range(count - 1)] + [[wann.BIAS, 1 + count]]
    names = [*ACTIVATIONS, "linear", "squared", "squared", "linear"]
    network = Network(2, count, pairs, names, [1, 1, 1, -1] + [1] * count)
    x = np.float32([[1e30, 0], [0, 1e30], [1e30, 1e30], [1e10, 0], [0, 3001], [1.5, 1]])
    ours, definition = (
        choose_engine(*engine).outputs(network, network.weights, x)
        for engine in (contender, DEFINITION)
    )
    np.testing.assert_allclose(ours, definition, atol=1e-6, rtol=1e-6)
    assert definition[:, ACTIVATIONS.index("step")].tolist() == [1, 0, 0, 1, 0, 1]
    assert definition[:, -1].tolist() == [1] * len(x)
