"""Rules that see an error, held against loops that follow the manual."""

import functools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from tests.builders import EVERY_VARIABLE, alone, random_network, random_weighted
from wann import InputError, Training
from wann.engines.cpu.online import train_online
from wann.engines.packing import pack
from wann.functions.local_rules import LocalRule
from wann.network.weights import with_starting_weights

WAYS = "symmetric", "random", "direct", "sign", "none"
DATA = random_weighted(0, 260, has_classes=True)
SIZES = DATA.num_inputs, DATA.num_outputs
NETWORK = random_network(1, *SIZES, num_hidden=5, density=0.7, activations=["tanh"])
OWN = {"learning_rule": EVERY_VARIABLE, "output_rule": EVERY_VARIABLE}


def plain_training(network, rows, way, feedback, batch_size, lr):
    """One epoch of EVERY_VARIABLE in the rows' order, on tanh neurons."""
    weights, (sources, targets) = network.weights.astype(float), network.connections.T
    outputs = slice(network.num_inputs, network.first_hidden)
    hidden = np.arange(network.num_neurons + 1) >= network.first_hidden
    traces, thresholds = np.zeros((2, len(weights)))
    for start in range(0, len(rows.y) - batch_size + 1, batch_size):
        x, y, shares = (each[start : start + batch_size] for each in (*rows, rows.weights))
        values, errors = np.zeros((2, network.num_neurons + 1, batch_size))
        for _ in range(network.num_hidden + 2):
            sums = np.zeros_like(values)
            np.add.at(sums, targets, weights[:, None] * values[sources])
            values = np.where(hidden[:, None], np.tanh(sums), sums)
            values[: network.num_inputs], values[wann.BIAS] = x.T, 1
        chances = np.exp(values[outputs]) / np.exp(values[outputs]).sum(axis=0)
        exact = chances - np.eye(network.num_outputs)[y].T
        back = {"symmetric": weights, "random": feedback}.get(way, 0 * weights)
        back = np.sign(weights) * abs(feedback) if way == "sign" else back
        for _ in range(network.num_hidden + 2):
            sent = np.zeros_like(errors)
            np.add.at(sent, sources, back[:, None] * errors[targets])
            if way == "direct":
                sent[network.num_inputs : -1] = feedback.reshape(-1, network.num_outputs) @ exact
            errors = hidden[:, None] * sent * (1 - values**2)
            errors[outputs] = exact
        pre, post, error = values[sources], values[targets], errors[targets]
        trace = 0.8 * traces[:, None] + 0.2 * pre
        threshold = 0.5 * thresholds[:, None] + 0.5 * post * trace
        change = -error * trace - 0.3 * error * errors[sources]
        change += np.tanh(weights[:, None] * pre) * threshold
        weights = weights + lr * change @ shares / batch_size
        if shares.any():
            traces, thresholds = (each @ shares / shares.sum() for each in (trace, threshold))
    return weights


@pytest.mark.parametrize("batch_size", [1, 3, 130])
@pytest.mark.parametrize("way", WAYS)
def test_a_rule_does_what_its_formula_says(engine, way, batch_size):
    rows = DATA.train.at(np.arange(max(12, 2 * batch_size)))
    data = wann.Dataset(*rows, num_classes=SIZES[1], sample_weight=rows.weights)
    settings = {"batch_size": batch_size, "num_epochs": 1, "shuffle": False, "lr": 0.05}
    training = Training(feedback=way, optimizer=None, **OWN, **settings)
    feedback = training.extras_for(alone(NETWORK), 7).feedback
    [score] = wann.evaluate([NETWORK], data, training, 7, engine)
    expected = plain_training(NETWORK, data.train, way, feedback, batch_size, 0.05)
    assert abs(expected - NETWORK.weights).max() > 1e-3
    assert score.network.weights == pytest.approx(expected, abs=3e-6)


@pytest.mark.parametrize("batch_size", [1, 32])
@pytest.mark.parametrize(
    ("name", "way"),
    [
        ("feedback_alignment", "random"),
        ("direct_feedback_alignment", "direct"),
        ("sign_symmetry", "sign"),
    ],
)
def test_the_built_in_rules_are_instances(name, way, batch_size):
    settings = {"optimizer": "sgd", "batch_size": batch_size, "num_epochs": 1}
    own = Training(learning_rule=lambda error, pre: -error * pre, feedback=way, **settings)
    built_in, ours, backprop = (
        wann.evaluate([NETWORK], DATA, each)[0].network.weights
        for each in (Training(learning_rule=name, **settings), own, Training(**settings))
    )
    assert ours == pytest.approx(built_in, abs=1e-6)
    assert abs(ours - backprop).max() > 1e-3


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=40),
    st.sampled_from([1, 2, 9]),
)
def test_no_score_depends_on_its_neighbours_in_the_lanes(entries, batch_size):
    shapes = [random_network(seed, *SIZES, density=0.5).with_weights(None) for seed in range(3)]
    kinds, seeds = zip(*entries, strict=True)
    settings = {"batch_size": batch_size, "num_samples": 20, "num_epochs": 2, "feedback": "direct"}
    settings["evaluation_period"] = "integral"
    training, rates = Training(evolve_coefficients=True, **OWN, **settings), np.arange(len(seeds))
    networks = wann.Population.of(shapes[kind] for kind in kinds)
    table = [[rate / 9, 0.3, 0.2] for rate in rates]
    together = wann.evaluate(
        networks.with_coefficients(training.all_coefficients, table), DATA, training, seeds
    )
    for at in 0, len(seeds) - 1:
        apart = Training(coefficients={"rate": rates[at] / 9}, **OWN, **settings)
        [score] = wann.evaluate([networks[at]], DATA, apart, seeds[at])
        assert (score.reward, score.network) == (together[at].reward, together[at].network)


def test_other_coefficients_compile_nothing():
    def other(pre, post, weight, error, pre_error, *, rate=5.0):
        return rate * error

    def kernel(rule):
        return train_online.using(
            pack(NETWORK).functions._replace(rules=Training(learning_rule=rule).rules)
        )

    assert kernel(other) is kernel(functools.partial(other, rate=2.0))
    assert kernel(other) is not kernel("hebbian")


def test_a_training_sees_only_its_samples():
    x = np.eye(50)
    data, training = wann.Dataset(x, np.arange(50) % 2), Training(num_samples=10, batch_size=2)
    network = wann.Network(50, 2, [[at, 50] for at in range(50)], weights=np.zeros(50))
    seen = [
        each.network.weights != 0 for each in wann.evaluate([network] * 2, data, training, [0, 1])
    ]
    assert [each.sum() for each in seen] == [10, 10]
    assert (seen[0] != seen[1]).any()


@pytest.mark.parametrize(
    ("spread", "variance"), [("he", 2 / 300), ("xavier", 2 / 400), (0.5, 0.25)]
)
def test_starting_and_feedback_weights_have_the_stated_variance(spread, variance):
    network = wann.dense_network(300, [100], 2)
    weights = with_starting_weights(alone(network), 0, None, spread)[0].weights
    training = Training(learning_rule="feedback_alignment", feedback_weights=spread)
    for drawn in weights, training.extras_for(alone(network), 0).feedback:
        assert drawn[:30_000].var() == pytest.approx(variance, rel=0.03)
    assert weights[network.sources == wann.BIAS].any() == (spread == 0.5)


def test_settings_keep_a_rule_through_json():
    training = Training(coefficients={"cross": 0}, feedback="sign", **OWN)
    again = Training(**json.loads(training.model_dump_json()))
    assert (again, hash(again)) == (training, hash(training))
    assert again.all_coefficients == {"rate": 1, "cross": 0, "memory": 0.2}


def test_coefficients_with_one_name_are_shared_only_if_their_defaults_are():
    rule = wann.local_rule(lambda pre, error, a=1.0, b=2.0: -a * error * pre + b * error)
    other = wann.local_rule(lambda pre, error, a=1.0, b=3.0: -a * error * pre + b * error)
    training = Training(learning_rule=rule, output_rule=other)
    assert training.all_coefficients == {"a": 1, "b": 2, "output_b": 3}


def test_only_factors_are_terms_and_three_arguments_may_have_any_names():
    assert Training(learning_rule=EVERY_VARIABLE).is_term == [True, True, False]
    assert wann.local_rule(lambda x, y, w: x + 10 * y + 100 * w)(1, 2, 3) == 321
    assert "symmetric" in Training(learning_rule="hebbian", output_rule="output_pool").describe()


@given(st.lists(st.sampled_from([0, 0, 1, -1, 0.25, -3]), min_size=10, max_size=10))
def test_the_equations_compute_the_rule(values):
    rule = LocalRule.of("term_pool")
    training = Training(
        learning_rule=rule, coefficients=dict(zip(dict(rule.defaults), values, strict=True))
    )
    row = {"pre": 0.3, "post": -0.7, "weight": 1.1, "error": 1.9, "pre_error": -2.3, "mean1": 0.5}
    change = rule.formula.run(wann.functions.formula.NUMPY, [*row.values(), *values])[0]
    text = "\n".join(line.strip() for line in training.equations()[1:])
    exec(text, {}, row)
    assert row["weight"] == pytest.approx(1.1 + 0.01 * change)
    assert ("mean1" in text) == bool(values[1])


def test_a_negative_number_has_whole_powers(engine):
    rule = wann.local_rule(lambda post, power=3.0: post**power)
    [ours], [plain] = (
        wann.evaluate(
            [NETWORK], DATA, Training(learning_rule=each, batch_size=1, num_samples=9), 0, engine
        )
        for each in (rule, lambda post: post**3)
    )
    assert ours.network.weights == pytest.approx(plain.network.weights, abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rule": lambda pre, post, eror: pre}, "did you mean 'error'"),
        ({"learning_rule": lambda pre: wann.running_mean(pre, 2)}, "from 0 to 1, not 2"),
        ({"learning_rule": lambda pre, a=np.inf: a}, "must be finite"),
        ({"learning_rule": "bcm", "coefficients": {"threshold": 1}}, "mean 'threshold_rate'"),
        ({"coefficients": {"rate": 1}}, "backprop has no coefficients"),
        ({"evolve_coefficients": True}, "no coefficients to evolve"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Training(**settings)


def test_what_cannot_apply_is_said():
    with pytest.warns(wann.SettingWarning, match="hebbian uses no error"):
        Training(learning_rule="hebbian", feedback="direct")
    with pytest.raises(InputError, match="plastic connection has only"):
        NETWORK.with_plasticity(np.ones(NETWORK.num_connections), "backprop")
    with pytest.raises(InputError, match="2 seeds for 1 networks"):
        wann.evaluate([NETWORK], DATA, Training(), [0, 1])
    with pytest.raises(InputError, match="has 260 rows"):
        wann.evaluate([NETWORK], DATA, Training(num_samples=261))
