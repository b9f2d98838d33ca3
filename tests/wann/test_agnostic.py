import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from search import Evolution
from tests.builders import ACTIVATIONS, mutants, networks, random_data, random_network
from tests.wann.contract import DEFINITION
from wann import BIAS, InputError, Network, WeightAgnostic
from wann.engines.cpu import sharing
from wann.scoring.measures import Measurer

# A step would turn a rounding error in its sum into a whole unit.
CONTINUOUS = [name for name in ACTIVATIONS if name not in ("step", "squared")]


def overflowing(num_inputs, num_outputs):
    """Eight squarings of the weight: finite up to 1, and beyond float32 at 2."""
    first = num_inputs + num_outputs
    chain = [BIAS, *range(first, first + 8), num_inputs]
    names = ["linear"] * num_outputs + ["squared"] * 8
    return Network(num_inputs, num_outputs, list(itertools.pairwise(chain)), names)


@given(networks(CONTINUOUS))
def test_engines_agree_on_random_networks(contender, network):
    data = random_data(0, 300, network.num_inputs, network.num_outputs)
    scoring = WeightAgnostic(weight_values=(-1, -0.3, 0.5), num_samples=150)
    ours, definition = (
        wann.evaluate([network], data, scoring, 1, *e)[0] for e in (contender, DEFINITION)
    )
    np.testing.assert_allclose(ours.rewards, definition.rewards, rtol=1e-3, atol=1e-4)


def test_rewards_and_outputs_match_the_original_code(shared, engine):
    case = json.loads((shared / "reference/agnostic.json").read_text())
    network, data = (
        Network(**case["network"]),
        wann.Dataset(**np.load(shared / "reference/digits.npz")),
    )
    [score] = wann.evaluate([network], data, WeightAgnostic(), engine=engine)
    np.testing.assert_allclose(score.rewards, case["rewards"], atol=5e-3)
    assert score.reward == pytest.approx(np.mean(case["rewards"]), abs=5e-3)
    assert score.best_reward == max(score.rewards)
    outputs = [wann.predict(network, data.x[:5], w, engine) for w in case["weight_values"]]
    np.testing.assert_allclose(outputs, case["outputs_for_first_five_rows"], atol=1e-3)


def test_a_shared_weight_replaces_the_networks_own(digits):
    network = random_network(0)
    [shared] = wann.evaluate(
        [network], digits, WeightAgnostic(weight_values=[0.5], num_samples=None)
    )
    halves = network.with_weights(np.full(network.num_connections, 0.5))
    [own] = wann.evaluate([halves], digits, wann.FixedWeights())
    assert (shared.reward, shared.accuracy) == pytest.approx((own.reward, own.accuracy))


def test_jitter_moves_each_weight_within_its_octaves_and_only_by_the_seed():
    # With one row of class 0 and the outputs (0, w), the loss log(1 + exp(w)) gives w away.
    data, network = wann.Dataset([[1]], [0], num_classes=2), Network(1, 2, [[0, 2]])
    scoring = WeightAgnostic(weight_values=(-1, 2), weight_jitter=0.5)
    rewards = [wann.evaluate([network], data, scoring, seed)[0].rewards for seed in [0, *range(50)]]
    octaves = np.log2(np.log(np.expm1(-np.array(rewards))) / (-1, 2))
    assert rewards[0] == rewards[1]
    assert (octaves.min(), octaves.max()) == pytest.approx((-0.5, 0.5), abs=0.05)


def test_the_seed_alone_picks_the_rows(digits):
    network, scoring = random_network(0), WeightAgnostic(num_samples=50)
    first, _, last = wann.evaluate([network, random_network(1), network], digits, scoring, seed=1)
    assert first.rewards == last.rewards == wann.evaluate([network], digits, scoring, 1)[0].rewards
    assert first.rewards != wann.evaluate([network], digits, scoring, 2)[0].rewards


@pytest.mark.parametrize("name", ["digits", "swingup", "CartPole-v1"])
def test_an_overflow_fails_its_network_alone(digits, engine, name):
    task = {"digits": digits, "swingup": wann.SwingUp(20)}.get(name) or wann.GymTask(name)
    sizes = task.num_inputs, task.num_outputs
    failed, fine = wann.evaluate(
        [overflowing(*sizes), Network(*sizes)], task, WeightAgnostic(), 0, engine
    )
    assert failed.failure.startswith("overflow at weight -2, 2")
    assert (failed.reward, fine.succeeded) == (-np.inf, True)


def test_the_measures_of_a_network_that_is_right_at_positive_weights():
    x, y = np.tile(np.eye(2), (50, 1)), np.tile([0, 1], 50)
    data = wann.Dataset(x, y, test=(x, y))
    scoring = wann.WeightAgnostic(weight_values=(0.1, 1.5))
    measurer = Measurer.of(
        data, lambda nets, *how: wann.evaluate(nets, data, *how), scoring, 100, 0
    )
    report = measurer.measure(Network(2, 2, [[0, 2], [1, 3]]))
    assert all(row["mean"] == (row["weight"] > 0) for row in report["sweep"])
    assert report["tuned_shared"] == {"weight": 2, "mean": 1, "spread": 0}
    assert report["ensemble"]["mean"] == 1
    assert report["random_shared"] == pytest.approx({"mean": 0.5, "spread": 0.5}, abs=1e-6)
    assert report["random_weights"] == pytest.approx({"mean": 0.5, "spread": 0.35}, abs=0.1)

    # The tuned weight follows the training rows, even where the test rows want the opposite.
    data.splits["test"] = data.test._replace(y=1 - data.test.y)
    assert measurer.measure(Network(2, 2, [[0, 2], [1, 3]]))["tuned_shared"]["mean"] == 0


# The constant, two inputs (the second unused), a hidden neuron and an output.
TABLE = "0,0,0,1.5,0,1\n0,0,0,-2,nan,1\n0,0,0,0,0,1\n0,0,0,0,1,3\n0,0,0,0,0,5\n"


@pytest.mark.parametrize("text", [TABLE, "\ufeff" + TABLE.replace("\n", "\r\n") + " \r\n"])
def test_a_wann_table_loads(tmp_path, text):
    (tmp_path / "net.out").write_bytes(text.encode())
    expected = Network(2, 1, [[BIAS, 3], [0, 3], [3, 2]], ["tanh", "sine"])
    assert Network.load(tmp_path / "net.out") == expected
    overridden = Network.load(tmp_path / "net.out", num_inputs=1)
    assert (overridden.num_inputs, overridden.activations) == (1, ("tanh", "linear", "sine"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE[:-5], "truncated"),
        (TABLE[:-12], "4 x 6"),
        ("", "must be N x"),
        (TABLE.replace(",3\n", ",12\n"), "12 is not an activation id"),
        ("0,0,0,1\n" * 3, "state the numbers of inputs and outputs"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, text, message):
    (tmp_path / "net.out").write_text(text)
    with pytest.raises(InputError, match=message):
        Network.load(tmp_path / "net.out")


@pytest.mark.parametrize(("name", "sizes"), [("swing", (5, 1, 52)), ("biped", (24, 4, 210))])
def test_the_released_champions_load(shared, name, sizes):
    network = Network.load(shared / f"reference/champions/{name}.out")
    assert (network.num_inputs, network.num_outputs, network.num_connections) == sizes


@given(st.integers(0, 999), st.booleans(), st.sampled_from([1, 30, 768]))
def test_relatives_score_to_the_bit_as_each_does_alone(seed, has_weights, sums_per_group):
    rng, data = np.random.default_rng(seed), random_data(seed, 150, 16, 3)
    settings = Evolution(activations=ACTIVATIONS, p_change_activation=1, p_remove_connection=0.2)
    family = [random_network(seed, 16, 3, 12, 0.3, ACTIVATIONS)] * 4
    while len(family) < 40:
        family += mutants(family[rng.integers(len(family))], settings, rng.integers(2**32))
    family[5] = family[0].with_weights(family[0].weights * 2)
    scoring = wann.FixedWeights() if has_weights else wann.WeightAgnostic()
    family[6] = family[0].with_weights(family[0].weights * 100)  # Its softmax needs a shift.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sharing, "_INPUT_SUMS_PER_GROUP", sums_per_group)
        scores = wann.evaluate(family, data, scoring)
    for network, score in zip(family, scores, strict=True):
        [alone] = wann.evaluate([network], data, scoring)
        assert (score.rewards, score.accuracies) == (alone.rewards, alone.accuracies)


def test_relatives_keep_their_last_layers_apart_and_share_the_rest(digits):
    parent = random_network(0, num_hidden=20).with_weights(None)
    family, training = (
        mutants(parent, Evolution(), 0, 30),
        wann.Training(learning_rule="last_layer"),
    )
    for network, score in zip(family, wann.evaluate(family, digits, training), strict=True):
        [single] = wann.evaluate([network], digits, training)
        assert (score.reward, score.network) == (single.reward, single.network)


def test_own_weights_that_overflow_in_an_environment_fail_their_network_alone():
    networks = [Network(3, 1, [[2, 4], [4, 3]], ["linear", "squared"], [w, w]) for w in (1e30, 1)]
    failed, fine = wann.evaluate(networks, wann.Pendulum(), wann.FixedWeights())
    assert (failed.failure, fine.succeeded) == ("overflow: a result is not finite", True)
