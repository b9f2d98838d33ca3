"""What a fresh shuffle in every epoch adds to a worker's share of the first MNIST generation.

The first generation has the smallest networks, so fetching rows weighs most in it.
"""

import time

import wann
from search import Search
from search.config.reading import SHIPPED, load_config

REPEATS = 7


def main() -> None:
    config = load_config(SHIPPED / "mnist-backprop.yaml")
    data = config.load_task()
    population = Search(data.num_inputs, data.num_outputs, **dict(config.evolution)).ask()
    share = population[::2]
    best = {False: float("inf"), True: float("inf")}
    for _ in range(REPEATS):
        for shuffle in best:
            started = time.process_time()
            wann.evaluate(share, data, config.training.model_copy(update={"shuffle": shuffle}))
            best[shuffle] = min(best[shuffle], time.process_time() - started)
    print(
        f"{len(share)} networks, best of {REPEATS}: {best[False]:.3f} s in order,"
        f" {best[True]:.3f} s shuffled, {best[True] / best[False] - 1:+.0%}"
    )


if __name__ == "__main__":
    main()
