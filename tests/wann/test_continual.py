import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from tests.builders import alone, networks, random_data, random_network
from wann import Continual, Growth, InputError, Learner, Permuted, Training, dense_network
from wann.continual import wiring
from wann.continual.elastic import sampled_labels
from wann.continual.penalty import Penalty
from wann.data.split import Split
from wann.engines.choice import choose_engine
from wann.engines.contract import Elastic

SETTINGS = Continual(ewc_lambda=20, lr=0.1, momentum=0.5, batch_size=50, num_epochs=4)
SMALL = dense_network(64, [8, 8], 10)


@pytest.fixture(scope="module")
def tasks(digits):
    return Permuted(digits, num_tasks=3)


def taught(tasks, count, network=SMALL, settings=SETTINGS, **options):
    learner = Learner(network, settings, **options)
    for task in range(count):
        learner.learn(tasks.task(task))
    return learner


def essence(learner):
    network, penalty, heads, _ = learner.state
    return network, [np.asarray(part).tolist() for whole in (penalty, *heads) for part in whole]


def plain_penalty(tasks, weights, strength):
    """The definition: a term per task."""
    return strength / 2 * sum(np.sum(f * (weights.astype(float) - w) ** 2) for f, w in tasks)


@pytest.mark.parametrize("engine", ["cpu", "torch"])
def test_fisher_penalty_and_step_match_the_original_code(shared, engine):
    reference = json.loads((shared / "reference/ewc.json").read_text())
    x, y = wann.Dataset(**np.load(shared / "reference/digits.npz")).train
    engine, strength, step = choose_engine(engine), reference["lambda"], reference["step"]

    def flat(parameters):
        return np.concatenate([np.ravel(part) for part in parameters], dtype=np.float32)

    penalty = Penalty.none(SMALL.num_connections)
    for task in reference["tasks"]:
        rows = Split(x[slice(*task["fisher_rows"])], np.int32(task["sampled_labels"]))
        fisher = engine.fisher(SMALL, flat(task["parameters"]), rows)
        np.testing.assert_allclose(fisher, flat(task["fisher"]), rtol=1e-4, atol=1e-8)
        penalty = penalty.with_task(fisher * ~wiring.in_head(SMALL), flat(task["parameters"]))
    weights = flat(step["parameters"])
    assert penalty.value(weights, strength) == pytest.approx(step["penalty"], rel=1e-5)

    sgd = Training(optimizer="sgd", lr=reference["lr"])
    elastic = Elastic(strength * penalty.fisher, penalty.anchor, momentum=0.0)
    trainer = engine.trainer(alone(SMALL, weights), sgd, elastic=elastic)
    losses, _ = trainer.run(Split(x, y), np.arange(*step["batch_rows"])[None])
    assert losses.item() == pytest.approx(step["cross_entropy"], abs=1e-5)
    np.testing.assert_allclose(trainer.weights(), flat(step["parameters_after_step"]), atol=1e-6)


@given(st.integers(0, 999), st.integers(1, 30), st.sampled_from([0, 1000]))
def test_the_constant_memory_penalty_is_the_plain_sum(seed, num_tasks, offset):
    """Far from 0, sums of F w² and F w would cancel in float32."""
    rng, penalty, tasks = np.random.default_rng(seed), Penalty.none(20), []
    for _ in range(num_tasks):
        fisher = np.float32(rng.exponential(size=20) * (rng.random(20) < 0.5))
        tasks.append((fisher, np.float32(offset + rng.normal(size=20))))
        penalty = penalty.with_task(*tasks[-1])
    for weights in (tasks[-1][1], np.float32(offset + rng.normal(size=20))):
        assert penalty.value(weights, 3) == pytest.approx(
            plain_penalty(tasks, weights, 3), rel=1e-3
        )


@given(networks(), st.sampled_from([1, 7, 130]))
def test_the_fisher_is_the_mean_over_single_rows_on_both_engines(network, count):
    x, y = random_data(0, count, network.num_inputs, network.num_outputs).train
    cpu, torch = (choose_engine(name) for name in ("cpu", "torch"))
    gradients = []
    for row in range(count):
        trainer = cpu.trainer(alone(network), Training(optimizer="sgd", lr=64))
        trainer.run(Split(x, y), np.array([[row]]))
        gradients.append((network.weights - trainer.weights()) / 64)
    for engine in (cpu, torch):
        fisher = engine.fisher(network, network.weights, Split(x, y))
        np.testing.assert_allclose(fisher, np.square(gradients).mean(axis=0), rtol=2e-3, atol=1e-6)


def test_labels_are_sampled_from_the_model():
    outputs = np.log(np.tile(np.float32([0.7, 0.2, 0.1]), (5000, 1)))
    shares = np.bincount(sampled_labels(outputs, np.random.default_rng(0))) / 5000
    assert shares == pytest.approx([0.7, 0.2, 0.1], abs=0.02)


@pytest.mark.parametrize("network", [SMALL, random_network(0, density=0.4), wann.Network(64, 10)])
def test_engines_agree_and_a_score_is_what_a_learner_gets(tasks, network):
    settings = SETTINGS.model_copy(update={"num_epochs": 1})
    cpu, torch = (wann.evaluate([network], tasks, settings, 0, e)[0] for e in ("cpu", "torch"))
    assert cpu.reward == pytest.approx(torch.reward, abs=2e-3)
    learner = taught(tasks, 3, network, settings)
    assert cpu.accuracies == tuple(learner.accuracy(tasks.task(i).validation, i) for i in range(3))


def test_a_score_depends_on_neither_the_population_nor_the_test_split(tasks, digits):
    exploding = random_network(0, density=1, activations=["squared"])
    exploding = exploding.with_weights(100 * exploding.weights)
    failed, together = wann.evaluate([exploding, SMALL], tasks, SETTINGS)
    assert failed.failure.startswith("diverged in task 1")
    untested = Permuted(wann.Dataset(*digits.train, digits.validation), num_tasks=3)
    assert wann.evaluate([SMALL], untested, SETTINGS)[0].reward == together.reward


def test_ewc_forgets_less_than_lambda_0(tasks):
    first, network = tasks.task(0).test, dense_network(64, [16, 16], 10)
    protected, unprotected = (
        taught(tasks, 3, network, SETTINGS.model_copy(update={"ewc_lambda": strength}))
        for strength in (20, 0)
    )
    assert protected.accuracy(first, 0) > unprotected.accuracy(first, 0) + 0.1
    assert not protected.state.penalty.fisher[wiring.in_head(network)].any()


def test_growth_widens_a_dense_network_and_keeps_it_dense():
    learner = Learner(dense_network(5, [2, 3], 4))
    assert wiring.size_after_growth(learner.network, 3) == 6 * 6 + 7 * 9 + 10 * 4
    learner.grow(3)
    wide = dense_network(5, [6, 9], 4)
    fan_ins = [sorted(np.bincount(n.connections[:, 1])) for n in (learner.network, wide)]
    assert fan_ins[0] == fan_ins[1]


@given(networks(), st.integers(2, 3))
def test_each_twin_is_wired_as_its_original(network, factor):
    wider = wiring.grown(network, factor, np.random.default_rng(0))
    pairs, first = wider.connections, network.first_hidden
    originals = np.where(pairs < first, pairs, first + (pairs - first) % max(network.num_hidden, 1))
    assert set(map(tuple, originals.tolist())) == set(map(tuple, network.connections.tolist()))
    assert wider.num_connections == wiring.size_after_growth(network, factor)
    assert wider.num_hidden == factor * network.num_hidden


def test_growth_leaves_the_penalty_and_old_answers_unchanged(tasks, digits, tmp_path):
    def state(learner):
        answers = [learner.predict(digits.test.x, task).tobytes() for task in range(2)]
        return pytest.approx(learner.state.penalty.value(learner.network.weights, 1)), answers

    learner = taught(tasks, 2)
    before = state(learner)
    learner.grow()
    learner.save(tmp_path / "learner.h5")
    assert learner.network.num_hidden == 32
    assert state(learner) == before == state(Learner.load(tmp_path / "learner.h5"))


@pytest.mark.parametrize("learnt", [0, 1])
def test_a_rejected_attempt_leaves_no_trace_and_growth_stops_at_the_limit(tasks, learnt):
    rejecting, direct = taught(tasks, learnt), taught(tasks, learnt)
    rejecting.growth = Growth(accuracy_threshold=1, max_connections=4000)
    assert rejecting.learn(tasks.task(learnt)).expansions == 2
    direct.grow()
    direct.grow()
    direct.learn(tasks.task(learnt))
    assert essence(rejecting) == essence(direct)


def test_no_growth_when_the_threshold_is_met_or_there_is_nothing_to_grow(tasks):
    assert taught(tasks, 1, growth=Growth(accuracy_threshold=0.2)).network.num_hidden == 16
    linear = Learner(dense_network(64, [], 10), SETTINGS, Growth(accuracy_threshold=1))
    assert linear.learn(tasks.task(0)).expansions == 0


def test_weights_added_for_one_task_are_protected_during_the_next(tasks, tmp_path):
    learner = taught(tasks, 1)
    learner.grow()
    learner.learn(tasks.task(1))
    learner.save(tmp_path / "learner.h5")
    is_new = np.arange(learner.network.num_connections) >= SMALL.num_connections
    fisher, drift = learner.state.penalty.fisher * is_new, {}
    for strength in (0, 1000):
        later = Learner.load(tmp_path / "learner.h5")
        later.settings = SETTINGS.model_copy(update={"ewc_lambda": strength})
        later.learn(tasks.task(2))
        drift[strength] = np.sum(fisher * (later.network.weights - learner.network.weights) ** 2)
    assert 0 < drift[1000] < drift[0] / 100


@pytest.mark.parametrize("learnt", [0, 2])
def test_a_loaded_learner_learns_on_like_the_original(tasks, tmp_path, learnt):
    growth = Growth(accuracy_threshold=0.85, max_connections=4000)
    learner = taught(tasks, learnt, growth=growth, seed=3)
    learner.save(tmp_path / "learner.h5")
    loaded = Learner.load(tmp_path / "learner.h5")
    assert loaded.learn(tasks.task(learnt)) == learner.learn(tasks.task(learnt))
    assert essence(loaded) == essence(learner)


def test_the_learner_grows_only_by_its_heads(tasks, tmp_path):
    learner, sizes = Learner(SMALL), []
    for task in range(12):
        learner.learn(tasks.task(task % 3))
        learner.save(tmp_path / "learner.h5")
        sizes.append((tmp_path / "learner.h5").stat().st_size)
    assert learner.num_weights == SMALL.num_connections + 11 * 90
    assert sizes[-1] - sizes[0] < 2 * 11 * 90 * 4


def test_divergence_raises_and_keeps_the_earlier_tasks(tasks):
    learner = taught(tasks, 1)
    before, learner.settings = essence(learner), Continual(lr=1e6)
    with pytest.raises(wann.DivergenceError, match="task 2"):
        learner.learn(tasks.task(1))
    assert essence(learner) == before


def test_mistakes_are_named(tasks, digits, tmp_path):
    learner, path = taught(tasks, 1), tmp_path / "learner.h5"
    with pytest.raises(InputError, match="no task 1"):
        learner.predict(digits.x, 1)
    with pytest.raises(InputError, match="64 inputs"):
        learner.learn(random_data(0, 5, 3, 2))
    with pytest.raises(InputError, match="sequence of tasks"):
        wann.evaluate([SMALL], digits, SETTINGS)
    with pytest.raises(InputError, match="no validation split"):
        wann.evaluate([SMALL], Permuted(wann.Dataset(*digits.train)), SETTINGS)
    learner.save(path)
    whole = path.read_bytes()
    at = whole.index(learner.network.weights.tobytes())
    for damaged in (whole[:-100], whole[:at] + b"oops" + whole[at + 4 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"learner\.h5: not a whole"):
            Learner.load(path)


def test_permuted_tasks(digits):
    whole, quarter = Permuted(digits), Permuted(digits, percent=25)
    assert np.array_equal(whole.task(0).x, digits.x)
    order = whole.permutation(1)
    assert sorted(order) == list(range(64))
    for name, split in whole.task(1).splits.items():
        assert np.array_equal(split.x, digits.splits[name].x[:, order])
    assert len({tuple(whole.permutation(task, seed)) for task in (1, 2) for seed in (0, 1)}) == 4
    assert 12 <= np.sum(quarter.permutation(1) != np.arange(64)) <= 16


def test_split_and_listed_tasks(digits):
    split = wann.SplitByClass(digits)
    assert (split.num_tasks, split.num_outputs) == (5, 2)
    third = split.task(2).test
    assert np.array_equal(third.x[third.y == 1], digits.test.x[digits.test.y == 5])
    with pytest.raises(InputError, match="divisor"):
        wann.SplitByClass(digits, 3)

    listed = wann.TaskList([split.task(0), digits])
    [score] = wann.evaluate([dense_network(64, [32], 10)], listed, SETTINGS)
    assert min(score.accuracies) > 0.8
    with pytest.raises(InputError, match=r"\[64, 3\]"):
        wann.TaskList([digits, random_data(0, 5, 3, 2)])
