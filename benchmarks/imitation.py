"""The episodes that a search takes to reach a hand-written controller's return on Pendulum.

python -m benchmarks.imitation [--seeds 0 1 2]

It searches with the controller as the teacher, and from nothing. Every episode counts until the
champion has that return in its contest, be it the teacher's, a clone's or the search's.
"""

import argparse
import tempfile
from statistics import median
from unittest import mock

import gymnasium
import numpy as np

import search
from search.run import imitation
from wann.tasks.task import Environment


def controller(observation):
    """It pumps in energy, and near the top it balances."""
    cos, sin, speed = observation
    if cos > 0.85:
        return [np.clip(-10 * np.arctan2(sin, cos) - 2 * speed, -2, 2)]
    energy = speed**2 / 2 + 15 * (cos - 1)
    return [np.clip(-energy * np.sign(speed), -2, 2)]


def controllers_return(episodes=1000):
    environment, total = gymnasium.make("Pendulum-v1"), 0.0
    for seed in range(episodes):
        observation, is_over = environment.reset(seed=seed)[0], False
        while not is_over:
            observation, reward, _, is_over, _ = environment.step(controller(observation))
            total += reward
    return total / episodes


def episodes_to(target, teacher, seed):
    """Infinity if the default budget ends first."""
    counts, needed = [], [np.inf]
    outcomes, watched = Environment.outcomes, imitation.watched

    def counted_outcomes(task, engine, networks, scales, sampling):
        counts.append(len(networks) * len(scales) * sampling.num_trials)
        return outcomes(task, engine, networks, scales, sampling)

    def counted_watched(environment, known, played, count, first):
        counts.append(count)
        return watched(environment, known, played, count, first)

    def has_reached(progress):
        if progress.champion and progress.champion.reward >= target:
            needed.append(sum(counts))
        return len(needed) > 1

    with (
        mock.patch.object(Environment, "outcomes", counted_outcomes),
        mock.patch.object(imitation, "watched", counted_watched),
        tempfile.TemporaryDirectory() as out,
    ):
        settings = {"teacher": teacher, "seed": seed, "workers": 0, "callback": has_reached}
        search.evolve("Pendulum-v1", out=out, **settings)
    return min(needed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    seeds, target = parser.parse_args().seeds, controllers_return()
    print(f"The controller returns {target:.1f}.")
    for name, teacher in ("with it", controller), ("from nothing", None):
        counts = [episodes_to(target, teacher, seed) for seed in seeds]
        print(f"{name}: {median(counts):,} episodes, the median of {counts}", flush=True)


if __name__ == "__main__":
    main()
