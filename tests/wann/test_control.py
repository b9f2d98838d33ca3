import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import wann
from tests.builders import ACTIVATIONS, alone, random_network
from tests.environments import Probe
from tests.wann.contract import DEFINITION
from wann import BIAS, GymTask, InputError, Network, SwingUp, WeightAgnostic
from wann.engines.choice import choose_engine
from wann.environments.built_in import TWINS
from wann.functions.formula import NUMPY
from wann.tasks.spaces import Spaces

AT_ONE = WeightAgnostic(weight_values=[1], num_trials=2)
PUSHES, PULLS = (Network(2, 1, [[source, 2]]) for source in (0, 1))


@pytest.fixture
def champion(shared):
    reference = json.loads((shared / "reference/swingup.json").read_text())
    return Network.load(shared / "reference/champions/swing.out"), reference


def test_the_first_100_steps_match_the_original_code(champion, engine):
    network, reference = champion
    start, steps = reference["start_states"][0], reference["first_steps_at_weight_1"]
    environment = gymnasium.make("wann/SwingUp-v0")
    seen, _ = environment.reset(options={"state": start})
    for step in steps:
        [action] = wann.predict(network, [seen], shared_weight=1, engine=engine)
        seen, reward, *_ = environment.step(action)
        got = [*action, *environment.unwrapped.state, reward]
        assert got == pytest.approx([step["action"], *step["state"], step["reward"]], abs=1e-3)

    ones = np.ones(52, np.float32)
    for count in (1, 10, 50, 100):
        played = choose_engine(engine).play(
            wann.SwingUp().motion, alone(network, ones), ones[:1], np.array([start]), count
        )
        expected = sum(step["reward"] for step in steps[:count])
        assert played.returns.item() == pytest.approx(expected, rel=1e-4)


def test_mean_returns_match_the_original_code(champion, engine):
    network, reference = champion
    starts, expected = reference["start_states"], np.array(list(reference["returns"].values()))
    scales = np.repeat(np.float32(list(reference["returns"])), len(starts))
    played = choose_engine(engine).play(
        wann.SwingUp().motion,
        alone(network, np.ones(52, np.float32)),
        scales,
        np.tile(starts, (6, 1)),
        1000,
    )
    error = np.abs(played.returns.reshape(6, -1).mean(axis=1) - expected.mean(axis=1))
    assert (error < 2 + 0.5 * expected.std(axis=1)).all()


def test_engines_agree_on_short_episodes_that_fill_several_vectors(contender):
    population = [random_network(seed, 5, 1, 4, 0.5, ["tanh", "gaussian"]) for seed in range(4)]
    arguments = population, SwingUp(max_steps=80), WeightAgnostic(num_trials=7), 3
    ours, definition = (wann.evaluate(*arguments, *engine) for engine in (contender, DEFINITION))
    for one, other in zip(ours, definition, strict=True):
        np.testing.assert_allclose(one.returns, other.returns, atol=0.02)
        assert np.array_equal(one.terminated, other.terminated)
    assert 0 < np.mean([score.terminated for score in ours]) < 1


class Drift(wann.Dynamics):
    """Two actions, and episodes that end at very different times."""

    num_actions, max_steps = 2, 60

    def start(self, rng):
        return rng.normal(size=2)

    def observe(self, state):
        return state

    def step(self, state, action):
        x, y = state[0] + 0.1 * action[0], state[1] + 0.1 * action[1]
        return (x, y), x * y, np.abs(x) + np.abs(y) > 3


@given(st.integers(0, 99), st.sampled_from([1, 3, 9, 16, 35]))
def test_networks_that_play_side_by_side_return_to_the_bit_what_each_does_alone(seed, trials):
    networks = [random_network(seed + at, 2, 2, at % 7, 0.5, ACTIVATIONS) for at in range(20)]
    how = Drift(), wann.WeightAgnostic(weight_values=(-1, 2), num_trials=trials), seed
    for network, score in zip(networks, wann.evaluate(networks, *how), strict=True):
        [single] = wann.evaluate([network], *how)
        np.testing.assert_array_equal(score.returns, single.returns)
        np.testing.assert_array_equal(score.terminated, single.terminated)


def test_all_networks_and_weights_meet_the_same_episodes():
    for task in (SwingUp(100), GymTask("Pendulum-v1")):
        idle = Network(task.num_inputs, 1)
        first, second = wann.evaluate([idle, idle], task, WeightAgnostic(), seed=1)
        assert np.array_equal(first.returns, second.returns)
        assert (first.returns == first.returns[0]).all()
        assert len(set(first.returns[0])) == 3
        assert wann.evaluate([idle], task, WeightAgnostic(), seed=2)[0].reward != first.reward


def test_the_swingup_environment_keeps_gymnasiums_contract():
    check_env(gymnasium.make("wann/SwingUp-v0").unwrapped)
    task, full_push = GymTask("wann/SwingUp-v0"), Network(5, 1, [[BIAS, 5]])
    idle, pushed = wann.evaluate([Network(5, 1), full_push], task, AT_ONE)
    assert (idle.terminated.any(), pushed.terminated.all()) == (False, True)


@pytest.mark.parametrize(
    ("space", "outputs", "action"),
    [
        (spaces.Box(-1, 2, (2, 1)), [5, -0.5], [[2], [-0.5]]),
        (spaces.Discrete(3, start=-1), [0, 1, 2], 1),
        (spaces.MultiDiscrete([2, 3]), [1, 0, 0, 5, 4], [0, 1]),
        (spaces.Box(-3, 3, (2,), np.int16), [1.7, -0.6], [2, -1]),
        (spaces.MultiDiscrete([2], np.int8), [0, 1], [1]),
        (spaces.MultiBinary(2), [-1, 1], [0, 1]),
    ],
)
def test_outputs_become_actions_of_the_space(space, outputs, action):
    seen, count = [], len(outputs)
    task = GymTask(Probe, actions=space, seen=seen)
    network = Network(2, count, [[BIAS, 2 + i] for i in range(count)], weights=outputs)
    assert wann.evaluate([network], task, wann.FixedWeights(num_trials=40))[0].reward == 3
    assert len(seen) == 120
    assert np.array_equal(seen[0], action)


def test_a_discrete_observation_is_one_hot():
    task = GymTask("FrozenLake-v1", is_slippery=False)
    # Down from cells 0, 4 and 9, and right from 8, 13 and 14, leads to the goal.
    pairs = [[cell, 17] for cell in (0, 4, 9)] + [[cell, 18] for cell in (8, 13, 14)]
    assert wann.evaluate([Network(16, 4, pairs)], task, AT_ONE)[0].reward == 1


def test_terminated_is_told_from_truncated():
    truncated, terminated = wann.evaluate(
        [PUSHES, PULLS], GymTask(Probe, fault="truncates"), AT_ONE
    )
    assert (truncated.reward, truncated.terminated.tolist()) == (3, [[False, False]])
    assert (terminated.reward, terminated.terminated.tolist()) == (3, [[True, True]])


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("raises", "raised RuntimeError: the robot fell"),
        ("hangs", "did not answer within 1 s"),
        ("pays nan", "reward that is not finite"),
        ("shows nan", "observation that is not finite"),
    ],
)
def test_a_faulty_environment_fails_only_the_network_that_meets_the_fault(fault, reason):
    task = GymTask(Probe, step_limit=50, step_timeout=1, fault=fault)
    failed, fine = wann.evaluate([PUSHES, PULLS], task, AT_ONE)
    assert reason in failed.failure
    assert (failed.reward, fine.reward) == (-np.inf, 3)


def test_mistakes_are_named():
    with pytest.raises(InputError, match="BipedalWalker-v3"):
        GymTask("BipedalWalker-v2")
    with pytest.raises(InputError, match="Did you mean: `CartPole`"):
        GymTask("CartPol-v1")
    with pytest.raises(InputError, match="must be Box, Discrete"):
        GymTask(Probe, actions=spaces.Text(3))
    with pytest.raises(InputError, match="Training needs a data set"):
        wann.evaluate([Network(5, 1)], SwingUp(), wann.Training())


def test_the_released_biped_walks(shared):
    pytest.importorskip("Box2D", reason="the extra box2d is not installed")
    network, task = (
        Network.load(shared / "reference/champions/biped.out"),
        GymTask("BipedalWalker-v3"),
    )
    scoring = WeightAgnostic(weight_values=[-1.5], num_trials=3)
    first, again = wann.evaluate([network, network], task, scoring)
    assert first.reward == again.reward > 150


@pytest.mark.parametrize("name", TWINS)
def test_a_twin_takes_gymnasiums_steps(name):
    task, environment, rng = TWINS[name](), gymnasium.make(name), np.random.default_rng(0)
    assert task.max_steps == environment.spec.max_episode_steps
    environment.reset(seed=0)
    spaces, ends = Spaces(environment, name), 0
    for _ in range(1500):
        state = np.array(environment.unwrapped.state, float)
        outputs = rng.normal(size=task.num_actions).astype(np.float32)
        outputs[-1] += 2 * np.sign(state[-1])  # Swinging along reaches the limits and the goals.
        seen, reward, ended, _, _ = environment.step(spaces.plain.answers(outputs[None])[0])
        moved = task.motion.advance.run(NUMPY, [*state, *task.observe(state), *outputs])
        assert moved[len(state) :] == pytest.approx([*seen, reward, 1 * ended], abs=1e-4)
        if ended:
            environment.reset()
            ends += 1
    assert ends or name == "Pendulum-v1"


def test_the_double_pole_pays_gruaus_fitness():
    task, network = wann.DoublePole(), Network(3, 1, [[1, 3]], weights=[1])
    state, steps, has_fallen = task.start(None), 0, False
    while not has_fallen:
        state, _, has_fallen = task.step(state, [state[2]])
        steps += 1
    assert steps < 100
    [score] = wann.evaluate([network], task, wann.FixedWeights(num_trials=1))
    assert score.reward == pytest.approx(0.1 * steps / 1000)
    last = (0, 0, 0, 0, 0, 0, 999, 7, *[0.5] * 99)
    assert task.step(last, [0])[1] == pytest.approx(0.1 / 1000 + 0.9 * 0.75 / (99 * 0.5))


def test_an_entry_point_may_wrap_another_environment():
    [score] = wann.evaluate([Network(2, 2)], GymTask("Wrapped-v0"), AT_ONE)
    assert score.reward > 5


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_vector_environments(mode):
    task = GymTask("CartPole-v1", num_envs=4, vectorization_mode=mode, max_episode_steps=100)
    idle, good = Network(4, 2, [[2, 4]]), Network(4, 2, [[2, 5], [3, 5]])
    scoring = WeightAgnostic(weight_values=[1], num_trials=6)
    scores = wann.evaluate([idle, good, idle], task, scoring)
    assert scores[0].reward == scores[2].reward < 20
    assert (scores[1].reward, scores[1].terminated.any(), scores[0].terminated.all()) == (100, 0, 1)


class Steady(wann.Dynamics):
    num_actions, max_steps = 1, 10**6

    def __init__(self):
        self.sizes = {"observed": 1}

    def start(self, rng):
        return (0.0,)

    def observe(self, state):
        return state * self.sizes["observed"]

    def step(self, state, action):
        penalty = np.maximum(action[0], 0.8) - 0.8
        return (np.clip(action[0], 0, 1) + np.clip(action[0], -2, 0),), 0.1 - penalty, False


def test_a_long_episode_loses_nothing_to_rounding():
    [score] = wann.evaluate([Network(1, 1, [[0, 1]])], Steady(), AT_ONE)
    assert score.reward == pytest.approx(10**5, rel=1e-6)


def test_an_actions_bounds_span_its_clips_and_ignore_a_penalty():
    assert Steady().motion.action_bounds().tolist() == [[-2], [1]]

    class BySide(Steady):
        def step(self, state, action):
            a = action[0]
            return (np.where(a > 0, np.minimum(a, 300), np.maximum(a, -300)),), 0, False

    assert BySide().motion.action_bounds().tolist() == [[-300], [300]]
    limits = [task.motion.saturating_actions.ravel().tolist() for task in (Steady(), BySide())]
    assert limits == [[-2, np.inf], [-np.inf, np.inf]]


def test_an_environment_that_comes_to_observe_more_is_refused():
    (task := Steady()).require_fit(network := Network(1, 1, [[0, 1]]))
    task.sizes["observed"] = 12
    with pytest.raises(InputError, match="12 inputs"):
        wann.evaluate([network] * 3, task, AT_ONE)


def test_a_subclass_of_a_built_in_environment_is_an_environment_of_its_own():
    class Blind(SwingUp):
        def observe(self, state):
            return state[:2]

    class Heavy(wann.Pendulum):
        pass

    assert (Blind().num_inputs, type(Heavy().reported)) == (2, Heavy)
