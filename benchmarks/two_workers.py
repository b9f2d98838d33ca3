"""The work that two workers do on the MNIST training search, as a multiple of one worker's."""

import time
from statistics import median

from search.config.reading import SHIPPED, load_config
from search.run.checkpoint import Checkpoint
from search.run.generation import advance
from workers import WorkerPool

WARM_UP, GENERATIONS = 2, 10


def main() -> None:
    config = load_config(SHIPPED / "mnist-backprop.yaml")
    task = config.load_task()
    checkpoint, seconds = Checkpoint.first(config, task), []
    with WorkerPool(task, 1) as one, WorkerPool(task, 2) as two:
        for _ in range(WARM_UP + GENERATIONS):
            # The pools take turns at the same generation, so the machine's drift reaches both.
            times = [time.perf_counter()]
            for pool in (one, two):
                following = advance(checkpoint, pool)
                times.append(time.perf_counter())
            checkpoint = following
            seconds.append((times[1] - times[0], times[2] - times[1]))
    alone, together = map(sum, zip(*seconds[WARM_UP:], strict=True))
    ratios = [a / b for a, b in seconds[WARM_UP:]]
    print(f"{alone:.1f} s against {together:.1f} s: {alone / together:.2f} times the work")
    print(f"per generation: {min(ratios):.2f} to {max(ratios):.2f}, median {median(ratios):.2f}")


if __name__ == "__main__":
    main()
