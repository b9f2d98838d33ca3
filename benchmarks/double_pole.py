"""Evaluations until the default search solves the double pole without velocities.

Solved is Gruau's test: 100,000 steps from the usual start, and 1,000 steps from at least 200 of 625
others. Each generation's fittest network is tested, and the tests are not counted.

python -m benchmarks.double_pole [SEED ...]
"""

import itertools
import sys
from statistics import fmean, median

import numpy as np

import search
import wann
from search.config.reading import config_for_environment, parse_assignments
from search.run.checkpoint import Checkpoint

MOST_EVALUATIONS = 200_000
SPANS = 2.16, 1.35, np.radians(3.6), np.radians(8.6)
OTHER_STARTS = [
    (*np.multiply(shares, SPANS), 0, 0)
    for shares in itertools.product(np.linspace(-1, 1, 5), repeat=4)
]


class Balancing(wann.Dynamics):
    """The same physics from the given starts, which pays nothing."""

    num_actions = 1

    def __init__(self, starts, max_steps: int) -> None:
        self.starts, self.max_steps = itertools.cycle(starts), max_steps
        self.scoring = wann.FixedWeights(num_trials=len(starts))

    def start(self, rng):
        return next(self.starts)

    def observe(self, state):
        return state[::2]

    def step(self, state, action):
        moved, has_fallen = wann.DoublePole().moved(state, action)
        return moved, 0.0, has_fallen

    def count_balanced(self, network: wann.Network) -> int:
        [score] = wann.evaluate([network], self, self.scoring)
        return int((~score.terminated).sum()) if score.succeeded else 0


def evaluations(seed: int, changes: dict) -> tuple[int, wann.Network | None]:
    task, count = wann.DoublePole(), 0
    _, config = config_for_environment(task, changes | {"seed": seed})
    evolution = search.Search.from_state(Checkpoint.first(config, task).search)
    usual = Balancing([(0, 0, np.radians(4), 0, 0, 0)], 100_000)
    others = Balancing(OTHER_STARTS, 1000)
    while count < MOST_EVALUATIONS:
        networks = evolution.ask()
        scores = wann.evaluate(networks, task, config.scoring)
        count += len(networks)
        best = int(np.argmax([score.reward for score in scores]))
        if not scores[best].terminated.any():
            fittest = networks[best]
            if others.count_balanced(fittest) >= 200 and usual.count_balanced(fittest):
                return count, fittest
        evolution.tell(scores)
    return count, None


def main() -> None:
    seeds = [int(word) for word in sys.argv[1:] if word.isdecimal()] or range(20)
    changes = parse_assignments(word for word in sys.argv[1:] if not word.isdecimal())
    counts, networks = zip(*(evaluations(seed, changes) for seed in seeds), strict=True)
    sizes = [network.num_connections for network in networks if network]
    print(
        f"{len(sizes)} of {len(seeds)} solved. Evaluations: mean {fmean(counts):,.0f}, median"
        f" {median(counts):,.0f}, {min(counts):,} to {max(counts):,}. Connections: {sorted(sizes)}"
    )


if __name__ == "__main__":
    main()
