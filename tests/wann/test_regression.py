import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score

import wann
from tests.builders import networks, random_amounts, random_data, random_network, random_weighted
from tests.wann.contract import AWKWARD, assert_engines_agree, assert_signals_agree
from wann import FixedWeights, Network, Training
from wann.data.split import SHARE_UNIT, Split

NETWORK, DATA = random_network(0, 3, 1, density=0.6), random_amounts(0, 150, 3)


@pytest.mark.parametrize("rule", ["backprop", "feedback_alignment", "hebbian", "last_layer"])
@given(networks(num_outputs=st.just(1)), st.sampled_from([7, 128, 129]))
def test_engines_agree(contender, rule, network, batch_size):
    data = random_amounts(0, 2 * batch_size + 3, network.num_inputs)
    training = Training(learning_rule=rule, lr=0.001, batch_size=batch_size, num_epochs=2)
    assert_engines_agree(contender, network, data, training)


def test_the_signals_for_hints_agree(contender):
    assert_signals_agree(contender, NETWORK, DATA.train)


def test_the_loss_is_the_squared_error_and_the_accuracy_r2(engine):
    for scoring, weight in [(FixedWeights(), None), (wann.WeightAgnostic(weight_values=[2]), 2)]:
        [score] = wann.evaluate([NETWORK], DATA, scoring, engine=engine)
        outputs = wann.predict(NETWORK, DATA.x, weight)[:, 0]
        assert -score.reward == pytest.approx(np.mean((outputs - DATA.y) ** 2), rel=1e-4)
        assert score.accuracy == pytest.approx(r2_score(DATA.y, outputs), rel=1e-4)


def test_training_finds_the_coefficients(engine):
    data = wann.Dataset(DATA.x, DATA.x @ [2, -1, 0] + 0.5)
    line = Network(3, 1, [[0, 3], [1, 3], [2, 3], [wann.BIAS, 3]])
    training = Training(optimizer="sgd", lr=0.1, batch_size=150, num_epochs=80)
    [score] = wann.evaluate([line], data, training, engine=engine)
    np.testing.assert_allclose(score.network.weights, [2, -1, 0, 0.5], atol=1e-3)


def test_costs_are_shared_among_the_rows():
    """AWKWARD's five connections each touch a hidden neuron."""
    priced = FixedWeights(direct_cost=1, hidden_cost=3)
    for network, data, expected in [
        (AWKWARD, random_data(0, 50, 2, 2), lambda free: free - 5 * 3 / 50),
        (Network(3, 1, [[0, 3]], weights=[1]), DATA, lambda free: free * math.exp(2 / 150)),
    ]:
        free, paid = (wann.evaluate([network], data, each)[0] for each in (FixedWeights(), priced))
        assert paid.reward == pytest.approx(expected(free.reward))
        assert paid.accuracy == free.accuracy


@pytest.mark.parametrize("rule", ["backprop", "hebbian"])
@pytest.mark.parametrize("has_classes", [False, True])
def test_engines_agree_on_weighted_rows_and_several_targets(contender, rule, has_classes):
    network, data = random_network(0, 3, 2, density=0.6), random_weighted(0, 150, has_classes)
    training = Training(learning_rule=rule, lr=0.001, batch_size=70, num_epochs=2)
    assert_engines_agree(contender, network, data, training)
    assert_signals_agree(contender, network, Split(*data.train))


@pytest.mark.parametrize("engine", ["cpu", "torch", "cuda"], indirect=True)
def test_a_soft_label_counts_as_two_weighted_rows(engine):
    network, rng = random_network(0, 3, 4, density=0.6), np.random.default_rng(0)
    x, soft = rng.normal(size=(40, 3)).astype(np.float32), rng.integers(4, size=(40, 3), dtype="i4")
    soft[:, 2] *= round(0.25 / SHARE_UNIT)
    weights = np.append(1 - soft[:, 2] * SHARE_UNIT, soft[:, 2] * SHARE_UNIT)
    doubled = wann.Dataset(np.tile(x, (2, 1)), soft.T[:2].ravel(), sample_weight=weights)
    ours, expected = (
        wann.evaluate([network], data, Training(optimizer="sgd", lr=0.1), engine=engine)[0]
        for data in (doubled.with_made_up(Split(x, soft)), doubled)
    )
    np.testing.assert_allclose(ours.network.weights, expected.network.weights, atol=1e-5)
    assert (ours.reward, ours.accuracy) == pytest.approx((expected.reward, expected.accuracy), 1e-4)


@pytest.mark.parametrize("has_classes", [False, True])
def test_a_weight_counts_as_repeating_the_row(engine, has_classes):
    network, (x, y) = (
        random_network(0, 3, 2, density=0.6),
        random_weighted(0, 40, has_classes).train,
    )
    counts = np.arange(40) % 4
    weighted, repeated = (
        wann.evaluate([network], data, Training(optimizer="sgd", lr=0.1), engine=engine)[0]
        for data in (
            wann.Dataset(x, y, sample_weight=counts),
            wann.Dataset(x.repeat(counts, 0), y.repeat(counts, 0)),
        )
    )
    np.testing.assert_allclose(weighted.network.weights, repeated.network.weights, atol=1e-5)
    assert weighted.accuracy == pytest.approx(repeated.accuracy, abs=1e-5)
