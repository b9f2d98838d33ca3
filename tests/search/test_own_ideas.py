"""Users' own functions in whole searches, from the command and from Python."""

import json
from pathlib import Path

import numpy as np
import pytest

import search
import wann
from examples.own_environment import Pendulum
from tests.builders import run_wann

MODULE = """
import numpy as np, wann

@wann.activation
def softsign(x):
    return x / (1 + np.abs(x))

@wann.loss
def absolute(output, target):
    return np.abs(output - target)

def biased(network, rng):
    return network.with_biases()

class Slide(wann.Dynamics):
    num_actions, max_steps = 1, 50

    def start(self, rng):
        return rng.uniform(-1, 1), 0.0

    def step(self, state, action):
        x, v = state
        v = v + 0.1 * np.clip(action[0], -1, 1)
        return (x + 0.1 * v, v), -x * x, np.abs(x) > 5
"""
SMALL = {"population_size": 16, "workers": 0, "settings": {"run.confirmation_trials": 4}}


def test_a_module_in_the_current_folder_reaches_the_workers_and_is_not_needed_later(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    changes = "evolution.activations=[mine:softsign]", "agnostic.loss=mine:absolute"
    searches = {
        "rows": [
            "digits-agnostic",
            "--workers=0",
            "--set=evolution.p_initial_split=1",
            *(f"--set={c}" for c in changes),
        ],
        "slide": ["--data", "mine:Slide", "--workers=1", "--set=evolution.mutations=[mine:biased]"],
    }
    for out, more in searches.items():
        common = "--generations=2", "--set=evolution.population_size=8"
        common += ("--set=run.confirmation_trials=2",)
        done = run_wann("search", *more, *common, "--out", out, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    (tmp_path / "mine.py").unlink()
    assert "softsign" in map(str, wann.Network.load(tmp_path / "rows/champion.json").activations)
    assert run_wann("evaluate", "rows/champion.json", cwd=tmp_path).returncode == 0


def test_evolve_can_be_stopped_and_goes_on_to_the_unbroken_result(tmp_path):
    def run(out, **more):
        return search.evolve(Pendulum(), out=tmp_path / out, generations=5, **SMALL, **more)

    assert run("a", callback=lambda now: now.generation == 2).summary["generations"] == 2
    resumed, unbroken = run("a"), run("b")
    assert (resumed.champion, resumed.front) == (unbroken.champion, unbroken.front)
    assert (resumed.folder / "report.html").exists()


def test_ask_and_tell_gives_the_commands_result(cli):
    Path("own.yaml").write_text("environment: {id: swingup}\nevolution: {population_size: 16}")
    cli("search", "own.yaml", "--generations=4", "--workers=0", "--out=run")
    task, scoring = wann.SwingUp(), wann.WeightAgnostic()
    evolution = search.Search.for_task(task, scoring, population_size=16)
    for _ in range(4):
        evolution.tell(wann.evaluate(evolution.ask(), task, scoring, evolution.scoring_seed))
    evolution.save("search.json")
    saved = json.loads(Path("run/checkpoint.json").read_text())["search"]
    assert json.loads(Path("search.json").read_text())["population"] == saved["population"]


def closeness(network, rows, seed):
    return -np.mean((wann.predict(network, rows, shared_weight=1)[:, 0] - rows[:, 0]) ** 2)


def test_own_fitness_objective_and_outputs(tmp_path):
    rows = np.random.default_rng(0).normal(0, 0.3, (50, 6))
    own = {"objective": "inputs", "output_activation": "tanh", "generations": 20, "sizes": (6, 1)}
    found = search.evolve(rows, closeness, tmp_path / "run", **own, **SMALL)
    assert (list(found.champion.used_inputs), found.champion.activations[0]) == ([0], "tanh")
    used = [len(network.used_inputs) for network in found.front]
    assert used == sorted(set(used))


def test_a_mutation_that_gives_no_network_is_named():
    evolution = search.Search(2, 1, mutations={lambda network, rng: 3: 100})
    with pytest.raises(wann.InputError, match="must give None, or a network"):
        evolution.tell([0.0] * 64)


def test_two_mutations_of_one_name_are_refused():
    with pytest.raises(wann.InputError, match="two mutations are named"):
        search.Search(2, 1, mutations=[lambda network, rng: network, lambda network, rng: None])
