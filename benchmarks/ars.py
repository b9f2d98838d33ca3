"""A linear policy under Augmented Random Search (V2-t), as Mania, Guy and Recht (2018) define it.

python -m benchmarks.ars Hopper-v5 10000000 --seeds 0 1 2

It takes that many steps, and the last policy then plays 100 fresh episodes.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

import gymnasium
import numpy as np


class Tuned(NamedTuple):
    step_size: float
    noise: float
    directions: int
    kept: int
    bonus: float
    """The reward for staying alive, which training leaves out."""


# The paper's, from a grid search on each task.
TUNED = {
    "Swimmer-v5": Tuned(0.02, 0.01, 1, 1, 0),
    "Hopper-v5": Tuned(0.01, 0.025, 8, 4, 1),
    "HalfCheetah-v5": Tuned(0.02, 0.03, 32, 4, 0),
}


def episode(environment, weights, mean, deviation):
    """Its return, and the observations that it met."""
    seen, total, is_over = [environment.reset()[0]], 0.0, False
    weights = weights / deviation
    while not is_over:
        action = np.clip(weights @ (seen[-1] - mean), -1, 1)
        observation, reward, terminated, truncated, _ = environment.step(action)
        seen.append(observation)
        total, is_over = total + reward, terminated or truncated
    return total, np.array(seen[:-1])


def trained(name, num_steps, seed):
    environment, tuned, rng = gymnasium.make(name), TUNED[name], np.random.default_rng(seed)
    size = len(environment.reset(seed=seed)[0])
    weights = np.zeros((environment.action_space.shape[0], size))
    count, sums, scaling = 0, np.zeros((2, size)), (np.zeros(size), np.ones(size))
    while count < num_steps:
        directions = rng.standard_normal((tuned.directions, *weights.shape))
        returns = np.empty((tuned.directions, 2))
        for at, side in np.ndindex(returns.shape):
            tried = weights + (1 - 2 * side) * tuned.noise * directions[at]
            total, seen = episode(environment, tried, *scaling)
            returns[at, side] = total - tuned.bonus * len(seen)
            count, sums = count + len(seen), sums + np.sum([seen, seen**2], axis=1)
        best = np.argsort(-returns.max(axis=1))[: tuned.kept]
        pulls = (returns[best, 0] - returns[best, 1]) / returns[best].std() / tuned.kept
        weights = weights + tuned.step_size * np.tensordot(pulls, directions[best], 1)
        mean, square = sums / count
        scaling = mean, np.sqrt(square - mean**2) + 1e-8
    result = np.mean([episode(environment, weights, *scaling)[0] for _ in range(100)])
    print(f"seed {seed}: {result:.1f} with {weights.size} weights", file=sys.stderr)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", choices=TUNED)
    parser.add_argument("steps", type=int)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    given = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        calls = [pool.submit(trained, given.environment, given.steps, at) for at in given.seeds]
        returns = [call.result() for call in calls]
    print(f"{median(returns):.1f} ({min(returns):.1f} to {max(returns):.1f})")


if __name__ == "__main__":
    main()
