"""Noise, imitation, a return to stop at, and policies in whole numbers."""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import search
import wann
from benchmarks import devices
from search.strategies.weights.lineage import Lineage, Lineages
from search.strategies.weights.smoothing import Smoothing
from tests.builders import with_memory
from wann import InputError, Network
from wann.environments.mujoco import Reusing, is_stock_mujoco
from wann.export.integer.footprint import Overhead, flash_bytes, ram_bytes
from wann.export.integer.policies import returns_of

SMALL = "--set=evolution.population_size=20", "--set=evolution.num_lineages=2", "--workers=0"
CONTROLLERS = """
import numpy as np
def balance(observation):
    return int(observation @ [0.1, 0.5, 10, 2] > 0)
def wrong(observation):
    return 0.5
"""


class Gusts(wann.Dynamics):
    """Its return is the sum of what it observed, if the network passes that on."""

    num_actions, max_steps = 1, 25

    def start(self, rng):
        return (0.0,)

    def observe(self, state, rng):
        return state[0] + rng.normal(0, [2])

    def step(self, state, action, rng):
        return (rng.uniform(-3, 3) + 0 * state[0],), action[0], False


def test_noise_is_new_at_every_step_and_the_same_on_every_engine():
    network = Network(1, 1, [[0, 1]], weights=[1])
    scoring = wann.FixedWeights(num_trials=3000)
    ours, theirs = (
        wann.evaluate([network], Gusts(), scoring, engine=engine)[0].returns.ravel()
        for engine in ("cpu", "torch")
    )
    assert ours == pytest.approx(theirs, abs=1e-3)
    assert stats.kstest(ours, "norm", (0, np.sqrt(25 * 4 + 24 * 3))).pvalue > 0.01
    environment = Gusts().environment()
    seen = [environment.reset(seed=0)[0], *(environment.step([0])[0] for _ in range(3000))]
    assert (np.var(seen), len(environment.state)) == (pytest.approx(7, 0.1), 1)


def test_an_rng_says_what_it_lacks():
    class Dice(Gusts):
        def step(self, state, action, rng):
            return (rng.integers(6),), 0, False

    with pytest.raises(InputError, match="normal and uniform, and no integers"):
        Dice().num_inputs  # noqa: B018


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("device", ["host", "avr"])
def test_an_integer_policy_remembers_and_learns(device, bits):
    if missing := devices.missing_for(device):
        pytest.skip(f"{missing} is not installed")
    network, pendulum = with_memory(), wann.Pendulum()
    twin, agent = wann.quantise(network, pendulum, bits), wann.Agent(network, pendulum)
    environment = pendulum.reported.environment()
    seen, actions = [environment.reset(seed=0)[0]], []
    for _ in range(30):
        actions.append(agent.act(seen[-1]))
        seen.append(environment.step(actions[-1])[0])
    whole, state = twin.in_units(np.array(seen[:-1])), twin.first_state()
    expected = np.vstack([twin.step(state, row[None]) for row in whole])
    assert expected * twin.amounts[0].unit == pytest.approx(np.clip(actions, -2, 2), abs=0.06)
    header = wann.to_integer_c(twin)
    assert (
        devices.run(device, header, whole, "-DPOLICY", "-DSELF_TEST").outputs.tolist()
        == expected.tolist()
    )
    if device == "avr":
        result = devices.run(device, header, whole, "-DPOLICY")
        assert result.flash <= flash_bytes(twin) < 1.6 * result.flash
        assert result.ram <= ram_bytes(twin)
    if bits == 8:
        assert flash_bytes(twin) <= Overhead.of(twin.program.known).flash_for(network)
    ours, theirs = (returns_of(twin, pendulum, 8, 0, each).mean() for each in (False, True))
    assert ours == pytest.approx(theirs, 0.03)


def test_a_search_stops_at_its_return_and_fits_its_bytes(cli):
    flags = "--data=CartPole-v1", "--target-return=400", "--set=evolution.max_bytes=1800"
    flags += ("--set=run.budget=null",)
    assert "1000000" not in cli("search", *flags, *SMALL, "--out=run").err
    summary = json.loads(Path("run/summary.json").read_text())
    assert (summary["met_target"], summary["generations"] < 100) == (True, True)
    said = cli("export", "run/champion.json", "--integer", "--out=policy.h").out
    assert float(said.split("episodes: ")[1].split(",")[0]) > 350
    assert int(said.split("at most ")[1].split()[0].replace(",", "")) <= 1800


@pytest.fixture
def controllers(cli, monkeypatch):
    Path("mine.py").write_text(CONTROLLERS)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "mine", raising=False)


def test_a_controller_is_cloned_and_then_shrunk(cli, controllers):
    flags = "--data=CartPole-v1", *SMALL, "--set=run.confirmation_trials=10"
    cli("search", *flags, "--teacher=mine:balance", "--generations=2", "--out=run")
    first = json.loads(Path("run/summary.json").read_text())
    assert first["controller"]["champions_return"] >= 0.99 * first["controller"]["return"] > 490
    refused = cli("search", *flags, "--teacher=mine:wrong", status=2).err
    assert "none of the environment's choices" in refused
    Path("mine.py").unlink(), sys.modules.pop("mine")
    assert "smallest network that does as well" in cli("resume", "run", "--generations=150").out
    assert Network.load("run/champion.json").num_connections < first["champion"]["connections"]


def test_a_log_starts_a_search(tmp_path):
    seen = np.random.default_rng(0).normal(0, [0.5, 0.5, 0.05, 0.5], (2000, 4))
    log = pd.DataFrame(seen, columns=list("xvaw")).assign(push=1 * (seen @ [0.1, 0.5, 10, 2] > 0))
    log.to_csv(tmp_path / "log.csv", index=False)
    found = search.evolve(
        "CartPole-v1", out=tmp_path / "run", teacher=tmp_path / "log.csv", generations=1, workers=0
    )
    assert found.summary["champion"]["selection_reward"] > 450


class Valve(gymnasium.Env):
    """Its sensor needs double precision, and its action is a whole number."""

    observation_space = gymnasium.spaces.Box(47, 48, (1,), np.float64)
    action_space = gymnasium.spaces.Box(-20, 9, (1,), np.int32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._seen(), {}

    def step(self, action):
        reward = -abs(action[0] - self._x)
        return self._seen(), reward, self.np_random.random() < 0.1, False, {}

    def _seen(self):
        self._x = self.np_random.integers(-15, 5)
        return np.array([47.123456 + 1e-7 * self._x])


def test_fine_observations_and_whole_actions_survive_cloning_and_integers(tmp_path):
    reused = np.zeros(1)

    def teacher(observation):
        reused[:] = np.rint((observation - 47.123456) * 1e7)
        return reused

    task = wann.GymTask(Valve)
    found = search.evolve(task, out=tmp_path / "run", teacher=teacher, generations=1, workers=0)
    assert list(found.summary["controller"].values())[::2] == [0, 0]
    twin = wann.quantise(found.champion, task)
    assert (twin.amounts[0].unit, returns_of(twin, task, 8, 0).mean()) == (1, 0)
    if not devices.missing_for("host"):
        whole = twin.in_units(47.123456 + 1e-7 * np.arange(-15, 5)[:, None])
        outputs = devices.run("host", wann.to_integer_c(twin), whole, "-DPOLICY").outputs
        assert outputs.ravel().tolist() == list(range(-15, 5))


class Runner(gymnasium.Env):
    """It earns 1 for each step alive, and a little for speed, at which it may fall."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, bonus=1.0, most_action=np.inf):
        self.bonus, self.most_action = bonus, most_action

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.float32([0]), {}

    def step(self, action):
        if abs(action[0]) > self.most_action:
            raise ValueError("too hard")
        self.steps += 1
        reward = self.bonus + 0.1 * action[0] + self.np_random.normal(0, 0.01)
        return np.float32([self.steps]), reward, abs(action[0]) > 0.9, self.steps == 5, {}


def test_scores_say_which_inputs_were_visited():
    steady, falling = (Network(1, 1, [[wann.BIAS, 1]], weights=[each]) for each in (0, 1))
    first, second = wann.evaluate([steady, falling], wann.GymTask(Runner), wann.FixedWeights())
    assert (first.steps, first.visited.tolist()) == (15, [[2], [6]])
    assert (second.steps, second.visited.tolist()) == (3, [[0], [0]])


@pytest.mark.parametrize(("bonus", "ignored"), [(1, 0.97), (0.003, 0), (-1, 0)])
def test_a_gentle_explorer_ignores_only_a_steady_reward_for_surviving(bonus, ignored):
    task, scoring = wann.GymTask(Runner, bonus=bonus), wann.FixedWeights(num_trials=2)
    settings = {"noisy_rewards": True, "num_lineages": 2, "population_size": 20}
    evolution = search.Search.for_task(task, scoring, **settings)
    gentle, strong = evolution.state.lineages.all
    assert (strong.step_charge, gentle.step_charge) == (0, pytest.approx(ignored, abs=0.01))
    evolution.tell(wann.evaluate(evolution.ask(), task, scoring))
    gentle, strong = evolution.state.lineages.all
    assert gentle.episode_length > strong.episode_length
    assert (gentle.count > strong.count) == bool(ignored)
    assert strong.visited is None
    assert gentle.visited.shape == (2, 1)


def test_weights_follow_the_return_without_the_reward_for_surviving():
    line = Network(1, 1, [[wann.BIAS, 1]], weights=[0])
    samples = [line, *(line.with_weights([each]) for each in (0.5, -0.5))]
    scores = wann.Scores.of([wann.Score(r, steps=n) for r, n in [(9, 9), (6, 3), (9, 9)]])
    for reward, sign in (0, -1), (1, 1):
        lineage = Lineage.gentle(line, Lineages(all=[], survival_reward=reward), 1)
        after = lineage.after(samples, scores, worst=0)
        assert (np.sign(after.distribution.mean[0]), after.estimate()) == (sign, 9)


def test_an_environment_is_given_out_again_only_once_it_is_closed():
    reusing = Reusing(Runner)
    first, second = reusing(), reusing()
    assert first.step.__self__ is not second.step.__self__
    first.close()
    assert reusing().step.__self__ is first.step.__self__
    stock, other = map(gymnasium.spec, ["Hopper-v5", "CartPole-v1"])
    assert (is_stock_mujoco(stock), is_stock_mujoco(other)) == (True, False)


def test_a_clone_may_fail_an_episode_and_has_no_biases_if_so_told(tmp_path):
    task = wann.GymTask(Runner, most_action=0.5)
    settings = {"generations": 1, "workers": 0, "biases": "none"}
    found = search.evolve(task, None, tmp_path, teacher=lambda seen: 0.5 * (seen > 0), **settings)
    assert found.summary["controller"]["return"] == pytest.approx(5.2, abs=0.02)
    assert wann.BIAS not in found.champion.sources


def test_a_sweep_asks_the_controller_too(cli, controllers):
    flags = "--data=CartPole-v1", "--seeds=0", "--set=augmentation.teacher=mine:wrong", *SMALL
    assert "none of the environment's choices" in cli("sweep", *flags, status=2).err


def test_steps_shrink_for_an_input_that_random_actions_never_moved():
    line = Network(2, 1, [[0, 2], [1, 2]], weights=[0, 0])
    lineage = Lineage.starting(line, np.diag([1, 1, 0, 1, 0]), Smoothing)
    lineage = lineage.model_copy(update={"count": 3})
    networks = lineage.networks(np.random.default_rng(0))
    for size, expected in (3, 1), (800, 800):
        visited = np.array([[0, 0], [1, size**2]])
        scores = wann.Scores.of(wann.Score(at, steps=5, visited=visited) for at in range(3))
        deviations = lineage.after(networks, scores, 0).distribution.shape.diagonal() ** 0.5
        assert deviations[0] / deviations[1] == pytest.approx(expected, rel=0.01)


class Difference(wann.Dynamics):
    """It pays for an action of the state's sign, and shows the state twice."""

    num_actions, max_steps = 1, 10

    def start(self, rng):
        return (rng.uniform(-1, 1),)

    def observe(self, state):
        return state[0], state[0]

    def step(self, state, action):
        return state, action[0] * state[0], False


@pytest.mark.parametrize("bits", [8, 16])
def test_a_policy_that_does_worse_in_integers_is_named(cli, bits):
    Network(2, 1, [[0, 2], [1, 2]], weights=[1, -0.998]).save("policy.json")
    flags = f"--data={__name__}:Difference", "--integer", f"--bits={bits}", "--out=policy.h"
    said = cli("export", "policy.json", *flags).err
    assert ("does worse; try --bits 16" in said) == (bits == 8)
