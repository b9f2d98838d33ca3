"""attach_to_service.py runs with the service's own test."""

import gymnasium
import numpy as np
import pytest

from examples.own_environment import Pendulum
from tests.builders import ROOT, run_script
from wann.functions.formula import NUMPY


def run_example(name, folder):
    return run_script((ROOT / "examples" / name).read_text(), folder)


def test_many_networks(tmp_path):
    lines = sorted(run_example("many_networks.py", tmp_path).splitlines())
    accuracies = [float(line.split()[-1].rstrip("%")) for line in lines]
    assert len(accuracies) == 16
    assert accuracies[0] < 90 < accuracies[-1]


def test_own_fitness_solves_xor(tmp_path):
    assert run_example("own_fitness.py", tmp_path).endswith("gives [0. 1. 1. 0.]\n")


def test_own_activation_is_taken_up(tmp_path):
    assert int(run_example("own_activation.py", tmp_path).split()[0]) > 0


def test_own_loss_finds_its_quantile(tmp_path):
    assert 88 < float(run_example("own_loss.py", tmp_path).split("%")[0]) < 92


def test_own_rule_learns_and_differs_from_the_built_in_one(tmp_path):
    own, oja = (float(word[:-1]) for word in run_example("own_rule.py", tmp_path).split()[1::2])
    assert 60 < own != oja


def test_own_environment_is_gymnasiums_pendulum_step_by_step():
    environment, task, rng = gymnasium.make("Pendulum-v1"), Pendulum(), np.random.default_rng(0)
    environment.reset(seed=0)
    state = environment.unwrapped.state
    for action in rng.normal(0, 2, (200, 1)):
        seen, reward, *_ = environment.step(action)
        moved = task.motion.advance.run(NUMPY, [*state, *task.observe(state), *action])
        state, *rest = task.step(state, action)
        assert moved == pytest.approx([*state, *seen, reward, 0], abs=1e-4)
        assert rest == pytest.approx([reward, False], abs=1e-4)
