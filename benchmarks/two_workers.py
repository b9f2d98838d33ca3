"""The work that two workers do on the MNIST training search, as a multiple of one worker's.

Beside it stands what the machine gives two plain processes that only score half each.
"""

import multiprocessing
import time
from collections import Counter

import wann
from search.config.reading import SHIPPED, load_config
from search.run.checkpoint import Checkpoint
from search.run.generation import generations
from workers import WorkerPool

WARM_UP, GENERATIONS = 1, 16
CONFIG = load_config(SHIPPED / "mnist-backprop.yaml")
TASK = CONFIG.load_task()


def score(networks: list[wann.Network]) -> None:
    wann.evaluate(networks, TASK, CONFIG.scoring)


def main() -> None:
    checkpoint, seconds = Checkpoint.first(CONFIG, TASK), Counter()
    with multiprocessing.Pool(2) as plain, WorkerPool(TASK, 1) as one, WorkerPool(TASK, 2) as two:
        for generation in range(WARM_UP + GENERATIONS):
            # All take turns at the same generation, so the machine's drift reaches them alike.
            networks = checkpoint.search.population
            for count, pool in ((1, one), (2, two)):
                began = time.perf_counter()
                following = next(generations(checkpoint, pool, deadline=0))
                between = time.perf_counter()
                plain.map(score, [networks[start::count] for start in range(count)])
                if generation >= WARM_UP:
                    seconds["workers", count] += between - began
                    seconds["plain processes", count] += time.perf_counter() - between
            checkpoint = following
    for kind in ("workers", "plain processes"):
        alone, together = seconds[kind, 1], seconds[kind, 2]
        print(f"{kind}: {alone:.1f} s against {together:.1f} s, or {alone / together:.2f} times")


if __name__ == "__main__":
    main()
