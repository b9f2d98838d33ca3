"""A policy's return when it is called from its C header, beside the return that wann gets.

python -m benchmarks.exported_policy NETWORK [--episodes 100]

Both play the same fresh episodes. It needs gcc.
"""

import argparse
import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import wann
from benchmarks.devices import STRICT
from search.cli.saved import config_of, fitting_task
from wann.tasks.spaces import Spaces

FIRST_SEED = 10**6
LIBRARY = """
#include "model.h"
static model_state_t state;
void reset(void) { model_reset(&state); }
void step(const float *features, float *outputs) { STEP model_step(&state, features, outputs); }
"""


class CompiledAgent:
    def __init__(self, network: wann.Network, environment, folder: Path) -> None:
        (folder / "model.h").write_text(wann.to_c(network))
        self._form = network.preprocessing.policy
        step = "outputs[0] = (float)" if self._form.is_one_choice else ""
        (folder / "policy.c").write_text(LIBRARY.replace("STEP", step))
        command = ["gcc", *STRICT, "-O2", "-shared", "-fPIC", "policy.c", "-lm", "-o", "policy.so"]
        subprocess.run(command, cwd=folder, check=True)
        self._library = ctypes.CDLL(str(folder / "policy.so"))
        self._spaces = Spaces(environment, "the environment")

    def reset(self) -> None:
        self._library.reset()

    def act(self, observation):
        inputs = np.array(self._spaces.features(observation), np.float32)
        outputs = np.empty((1, self._spaces.num_outputs), np.float32)
        self._library.step(inputs.ctypes, outputs.ctypes)
        return outputs[0, : len(self._form.low)].reshape(self._form.shape).astype(self._form.dtype)


def played(agent, task, seed: int) -> float:
    environment, total, is_over = task.environment(), 0.0, False
    seen = environment.reset(seed=seed)[0]
    agent.reset()
    while not is_over:
        seen, reward, ended, truncated, _ = environment.step(agent.act(seen))
        total, is_over = total + reward, ended or truncated
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", type=Path)
    parser.add_argument("--episodes", type=int, default=100)
    given = parser.parse_args()
    network = wann.Network.load(given.network)
    task = fitting_task(network, given.network, config_of(network, given.network, {})).reported
    network = network.with_preprocessing(task.encoding_of(network))
    with tempfile.TemporaryDirectory() as folder:
        compiled = CompiledAgent(network, task.environment(), Path(folder))
        for name, agent in ("wann", wann.Agent(network, task)), ("C", compiled):
            returns = [played(agent, task, FIRST_SEED + at) for at in range(given.episodes)]
            error = np.std(returns, ddof=1) / len(returns) ** 0.5
            print(f"{name}: {np.mean(returns):.1f}, with a standard error of {error:.1f}")


if __name__ == "__main__":
    main()
