"""Hints, the signals behind them, and the edits that follow them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from tests.builders import networks, random_data, random_network
from tests.wann.contract import assert_signals_agree
from wann import BIAS, FixedWeights, Hinting, Network, Training, WeightAgnostic
from wann.engines.cpu.engine import CpuEngine

BOUNDED = ["tanh", "relu", "sigmoid", "gaussian", "abs", "step", "cosine"]
SHARED = WeightAgnostic(weight_values=(-1, 0.5, 1), num_samples=None)


def rebuilt(net):
    return Network(net.num_inputs, net.num_outputs, net.connections, net.activations, net.weights)


def data_for(network, rows=150):
    return random_data(0, rows, network.num_inputs, network.num_outputs)


def told_by_input_3():
    """Two classes, which the fourth of six inputs tells apart."""
    x = np.random.default_rng(0).normal(size=(600, 6))
    return wann.Dataset(x, (x[:, 3] > 0).astype(int))


@given(networks(BOUNDED), st.sampled_from([1, 128, 131]))
def test_engines_agree_on_signals_and_row_losses(contender, network, rows):
    assert_signals_agree(contender, network, data_for(network, rows).train)


@given(networks())
def test_removing_dead_parts_keeps_the_function(network):
    x, alive = data_for(network, 20).x, network.without_dead_parts()
    np.testing.assert_allclose(wann.predict(alive, x), wann.predict(network, x), 1e-5, 1e-5)
    assert alive == rebuilt(alive) == alive.without_dead_parts()
    assert set(range(alive.first_hidden, alive.num_neurons)) <= set(alive.connections[:, 0])


def test_a_neuron_without_sources_is_dead_only_if_it_gives_zero():
    pairs = [[0, 1], [2, 1], [3, 1], [0, 4]]
    alive = Network(1, 1, pairs, ["linear", "relu", "gaussian", "tanh"]).without_dead_parts()
    assert alive == Network(1, 1, [[0, 1], [2, 1]], ["linear", "gaussian"])


@given(networks(BOUNDED), st.booleans())
def test_taking_every_hint_keeps_the_network_valid_and_its_function(network, biases):
    data, hinting = data_for(network), Hinting(activations=("gaussian", "relu"), biases=biases)
    [score] = wann.evaluate([network], data, FixedWeights(), hints=hinting)
    child = network.with_additions(score.hints.additions)
    assert child == rebuilt(child)
    before, after = (wann.predict(net, data.x) for net in (network, child))
    np.testing.assert_allclose(after, before, atol=1e-5)
    assert score.hints.importance.shape == (network.num_connections,)
    assert biases or BIAS not in child.connections[network.num_connections :]


@pytest.mark.parametrize("scoring", [Training(num_epochs=3), SHARED], ids=["trained", "shared"])
def test_hints_find_the_input_that_matters(engine, scoring):
    network = Network(6, 2, [[0, 6], [1, 7]])
    [score] = wann.evaluate(
        [network.with_weights([0.1, 0.1])],
        told_by_input_3(),
        scoring.model_copy(update={"weight_values": (0.5, 1)} if scoring is SHARED else {}),
        engine=engine,
        hints=Hinting(),
    )
    assert 3 in score.hints.additions[0].sources


def test_importance_follows_the_loss_that_a_removal_costs(digits):
    training = Training(num_epochs=60, lr=0.03, lr_schedule="linear")
    [score] = wann.evaluate([random_network(0, density=0.1)], digits, training, hints=Hinting())
    trained, order = score.network, np.argsort(score.hints.importance)
    fifth = len(order) // 5
    smaller = [trained.without_connections(part) for part in (order[:fifth], order[-fifth:])]
    whole, least, most = (
        -s.reward for s in wann.evaluate([trained, *smaller], digits, FixedWeights())
    )
    assert least - whole < (most - whole) / 10


def test_shared_weights_are_judged_at_all_their_values_together():
    """A direct connection helps at one sign of the weight and hurts as much at the other."""

    def direct_additions(*values):
        scoring = WeightAgnostic(weight_values=values, num_samples=None)
        [score] = wann.evaluate([Network(6, 2)], told_by_input_3(), scoring, hints=Hinting())
        return [each for each in score.hints.additions if each.activation is None]

    assert direct_additions(1)
    assert not direct_additions(-1, 1)


@pytest.mark.parametrize("scoring", [Training(num_epochs=1), SHARED], ids=["trained", "shared"])
def test_hints_change_no_score_and_do_not_depend_on_the_other_networks(digits, scoring):
    population = [random_network(seed) for seed in range(3)]
    plain = wann.evaluate(population, digits, scoring, 5)
    together = wann.evaluate(population, digits, scoring, 5, hints=Hinting())
    [alone] = wann.evaluate(population[2:], digits, scoring, 5, hints=Hinting())
    assert [score.reward for score in together] == [score.reward for score in plain]
    assert alone.hints.additions == together[2].hints.additions != ()
    assert np.array_equal(alone.hints.importance, together[2].hints.importance)


def test_a_large_network_gets_few_rows_and_few_hints(monkeypatch):
    network, seen, signals = wann.dense_network(300, [500], 4), [], CpuEngine.signals

    def counting(self, network, weights, data):
        seen.append(len(data.y))
        return signals(self, network, weights, data)

    monkeypatch.setattr(CpuEngine, "signals", counting)
    data = data_for(network, 3000)
    [score] = wann.evaluate([network], data, Training(num_epochs=1), hints=Hinting())
    assert 0 < sum(seen) <= 130
    assert 0 < len(score.hints.additions) <= 404


def test_a_failed_network_gets_no_hints_and_an_environment_refuses_them(digits):
    doomed = Training(optimizer="sgd", lr=1e30)
    assert wann.evaluate([random_network(0)], digits, doomed, hints=Hinting())[0].hints is None
    with pytest.raises(wann.InputError, match="hints need a single data set"):
        wann.evaluate([Network(5, 1)], wann.SwingUp(), WeightAgnostic(), hints=Hinting())
