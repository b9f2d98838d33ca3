"""A policy meets its environment through one saved encoding, however it is used."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from gymnasium import spaces

import search
import wann
from benchmarks import devices
from search.report.on_search import front_line
from search.report.runs import read_run
from tests.builders import random_network
from tests.environments import Follow, Shapes
from wann.export.onnx_model import to_onnx

QUICK = {"workers": 0, "settings": {"run.confirmation_trials": 20}}


def rewards_of(task, generations=40):
    evolution = search.Search.for_task(
        task, scoring := wann.FixedWeights(num_trials=1), population_size=40, num_lineages=2
    )
    for _ in range(generations):
        evolution.tell(wann.evaluate(evolution.ask(), task, scoring, evolution.scoring_seed))
    return wann.evaluate([evolution.best.network], task, wann.FixedWeights(num_trials=20))[0].reward


def test_units_make_no_difference():
    plain, *others = (
        rewards_of(wann.GymTask("Follow-v0", centre=centre, size=size))
        for centre, size in [(0, 1), (101325, 500), (1e9, 1e-3)]
    )
    assert plain > 18 and others == pytest.approx([plain] * 2, abs=0.2)
    assert rewards_of(wann.GymTask("Follow-v0", centre=101325, size=500, is_bounded=False)) > 18


class FusedFollow(wann.Dynamics):
    num_actions, max_steps = 1, 20

    def start(self, rng):
        return (rng.uniform(0, 6),)

    def observe(self, state):
        return (101325 + 500 * np.sin(state[0]),)

    def step(self, state, action):
        miss = np.clip(action[0], 15, 30) - (22 + 5 * np.sin(state[0]))
        return (state[0] + 1,), 1 - np.abs(miss) / 5, False


def played(act, environment, seed=0):
    seen, total, is_over = environment.reset(seed=seed)[0], 0, False
    while not is_over:
        seen, reward, ended, truncated, _ = environment.step(act(seen))
        total, is_over = total + float(np.sum(reward)), ended or truncated
    return total


@pytest.mark.parametrize("islands", [1, 2])
def test_a_fused_environment_is_scaled_too(tmp_path, islands):
    task = FusedFollow()
    search.evolve(task, out=tmp_path, generations=8, population_size=40, islands=islands, **QUICK)
    found = search.evolve(
        task, out=tmp_path, generations=32, population_size=40, islands=islands, **QUICK
    )
    assert found.summary["champion"]["return"]["mean"] > 18
    assert played(wann.Agent(found.champion, task).act, task.environment()) > 18
    line, _ = front_line(read_run(tmp_path))
    assert line.x.tolist() == [network.num_connections for network in found.front]


def controller(seen):
    cos, sin, spin = seen
    energy = spin**2 / 2 + 15 * (cos - 1)
    return np.clip([-10 * sin - 2 * spin if cos > 0.9 else -energy * spin], -2, 2)


@pytest.mark.parametrize("name", ["Pendulum-v1", "CartPole-v1"])
def test_a_network_that_was_fitted_to_a_log_keeps_its_encoding(cli, name):
    environment, rows = gymnasium.make(name), []

    def logged(seen):
        action = controller(seen) if "Pend" in name else int(seen[2] + seen[3] / 2 > 0)
        rows.append([*seen, np.ravel(action)[0]])
        return action

    for seed in range(15):
        played(logged, environment, seed)
    names = list("abcd")[: len(rows[0]) - 1]
    data = wann.prepare_dataset(pd.DataFrame(rows, columns=[*names, "y"]), "y")
    dense = wann.dense_network(data.num_inputs, [32], data.num_outputs)
    network = wann.evaluate([dense], data, wann.Training(min_steps=3000))[0].network
    network = network.with_metadata({"training": {}, "augmentation": {}})
    agent, seen = wann.Agent(network, environment), np.array(rows)[::50, :-1]
    expected = wann.predict_labels(network, seen).clip(-2, 2)
    np.testing.assert_allclose(np.ravel([agent.act(row) for row in seen]), expected, atol=1e-5)

    twin, once = wann.environments.built_in.TWINS[name](), wann.FixedWeights(num_trials=1)
    short = type("Short", (type(twin),), {"max_steps": 30, "start": lambda *_: START[name]})()
    fused = wann.evaluate([network], short, once)[0].reward
    assert fused == pytest.approx(played(wann.Agent(network, short).act, short.environment()), 1e-3)

    network.save("net.json")
    printed = cli("evaluate", "net.json", "--data", name, "--trials=20", "--json").out
    before = json.loads(printed)["return"]["mean"]
    assert before > (-700 if "Pend" in name else 400)
    cli("play", "net.json", "--data", name, "--out=episode.gif")
    few = "--data", name, "--workers=0"
    brief = "--set=tuning={generations: 1, population_size: 4, num_trials: 1}", "--trials=2"
    cli("tune", "net.json", *few, *brief, "--out=tuned.json")
    assert wann.Network.load("tuned.json").preprocessing.shift == network.preprocessing.shift
    few += ("--set=run.confirmation_trials=5",)
    cli("search", *few, "--start-from=net.json", "--generations=1", "--out=run")
    after = json.loads(cli("evaluate", "run/champion.json", "--trials=20", "--json").out)
    assert after["return"]["mean"] > before - 100


START = {"Pendulum-v1": (0.3, 0.0), "CartPole-v1": (0, 0, 0.03, 0)}
NESTED = spaces.Dict(
    hand=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)]),
    air=spaces.Box(900, 1100, (2,)),
)


@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        (NESTED, spaces.Discrete(3, start=5)),
        (NESTED, spaces.Box(np.float32([15, -1]), np.float32([30, 0]))),
        (spaces.Discrete(4), spaces.MultiDiscrete([2, 3], start=[1, -1])),
        (spaces.Box(0, 255, (2, 2), np.uint8), spaces.MultiBinary(3)),
        (spaces.MultiDiscrete([2, 3]), spaces.Box(0, 9, (1,), np.int64)),
    ],
)
@pytest.mark.parametrize("has_memory", [False, True])
def test_exports_take_observations_and_give_actions(observations, actions, has_memory):
    task = wann.GymTask(lambda: Shapes(observations, actions), step_limit=5)
    network = random_network(1, task.num_inputs, task.num_outputs, num_hidden=3, density=0.9)
    if has_memory:
        network = network.with_delayed_connection(0, task.num_inputs, 0.7)
    network = network.with_preprocessing(task.fitted_encoding())
    observations.seed(0)
    seen = [observations.sample() for _ in range(12)]
    agent, module = wann.Agent(network, task), {}
    expected = [agent.act(each) for each in seen]
    exec(wann.to_python(network), module)
    found = list(map(module["Policy"]().step, seen))
    assert all(map(actions.contains, [*expected, *found]))
    np.testing.assert_allclose(found, expected, 1e-4, 1e-5)

    features, flat = np.float32(list(map(task.spaces.features, seen))), np.c_[np.array(expected)]
    session = onnxruntime.InferenceSession(to_onnx(network).SerializeToString())
    state = {"state": np.zeros((1, 1), np.float32)} if has_memory else {}
    [action] = session.run(["action"], {"input": features[:1], **state})
    np.testing.assert_allclose(action, flat[:1], 1e-4, 1e-5)
    from_c = devices.run("host", wann.to_c(network), features, "-DPOLICY", "-DSELF_TEST").outputs
    if isinstance(actions, spaces.Discrete):
        from_c = actions.start + from_c.argmax(axis=1, keepdims=True)
    np.testing.assert_allclose(from_c[:, : flat.shape[1]], flat, 1e-4, 1e-5)
    if not has_memory:
        np.testing.assert_allclose(wann.predict_labels(network, features), expected, 1e-4, 1e-5)
    if isinstance(actions, spaces.Box) and actions.dtype.kind == "f":
        outputs = network.to_torch()(torch.tensor(features[:1]))
        np.testing.assert_allclose(outputs[0].detach().ravel(), flat[0], 1e-4, 1e-5)


def test_blackjack_is_exported_as_it_is_played(cli):
    cli("search", "--data=Blackjack-v1", "--generations=2", "--workers=0", "--out=run")
    wann.Network.load("run/champion.json").with_preprocessing(None).save("earlier.json")
    for name in "run/champion", "earlier":
        cli("export", f"{name}.json", f"--out={name}.py")
        exec(Path(f"{name}.py").read_text(), module := {})
        assert played(module["Policy"]().step, gymnasium.make("Blackjack-v1")) in (-1, 0, 1)
        with pytest.raises(ValueError, match="has 3 parts"):
            module["Policy"]().step(np.zeros(45))
    assert "evolved with its wiring" in cli("rewire", "run/champion.json", status=2).err


def test_an_environment_without_a_time_limit_is_truncated():
    task = wann.GymTask("CliffWalking-v1", step_limit=50)
    [score] = wann.evaluate([wann.Network(48, 4, weights=[])], task, wann.FixedWeights())
    assert (score.reward, score.terminated.any(), score.steps) == (-50, False, 150)
    assert gymnasium.make("wann/SwingUp-v0", render_mode=None).reset()[0].shape == (5,)


def test_an_environment_that_cannot_draw_is_shown_as_curves(cli, monkeypatch):
    def render(_):
        raise RuntimeError("an OpenGL platform library has not been loaded into this process")

    monkeypatch.setattr(Follow, "render_mode", "rgb_array")
    monkeypatch.setattr(Follow, "render", render)
    wann.Network(1, 1, weights=[]).save("net.json")
    assert "MUJOCO_GL" in cli("play", "net.json", "--data=Follow-v0", "--out=episode.gif").out


@pytest.mark.parametrize("actions", [spaces.MultiBinary(1), spaces.Discrete(3)])
def test_a_tables_amount_stays_the_action_when_it_is_saved_as_a_policy(actions):
    task = wann.GymTask(lambda: Shapes(spaces.Box(0, 1, (1,)), actions))
    network = wann.Network(1, 1, [[0, 1]], weights=[1]).with_preprocessing(wann.Preprocessing())
    for _ in range(2):
        network = network.with_preprocessing(task.encoding_of(network))
        assert np.ravel([wann.Agent(network, task).act([x]) for x in (0.3, 0.7)]).tolist() == [0, 1]


def test_a_dicts_parts_in_another_order_are_refused():
    parts = spaces.Dict({"speed": spaces.Box(0, 1), "angle": spaces.Box(0, 1)})
    known = wann.Preprocessing(features=tuple(parts)[::-1])
    network = wann.Network(2, 1, weights=[]).with_preprocessing(known)
    with pytest.raises(wann.InputError, match="columns in that order"):
        wann.Agent(network, Shapes(parts, spaces.Box(0, 1)))


def test_an_environment_that_raises_on_some_actions_is_still_scaled():
    class Touchy(Follow):
        def step(self, action):
            assert action < 20
            return super().step(action)

    encoding = wann.GymTask(lambda: Touchy(101325, 500, is_bounded=False)).fitted_encoding()
    assert encoding.shift[0] == pytest.approx(101325, abs=100) and 200 < encoding.scale[0] < 400
