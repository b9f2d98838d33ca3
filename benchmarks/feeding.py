"""How many networks a second one driver can feed, and so how many cores a search can keep busy.

Each search is first run for real, to get its networks to size and to time their scoring on a core.
Stand-in workers then only sleep, and hand back the real scores.
"""

import time

from search.config.reading import SHIPPED, load_config
from search.run.checkpoint import Checkpoint
from search.run.driver import WORK_PER_CHECKPOINT_TIME
from search.run.generation import generations
from workers import WorkerPool

# With the number of real generations.
SEARCHES = {
    "mnist-backprop": 2,
    "mnist-guided": 2,
    "digits-continual-search": 2,
    "mnist-agnostic": 20,
    "swingup": 150,
}
STAND_INS, NAP, SECONDS = 8, 1e-4, 8


class Recording(WorkerPool):
    """Keeps the latest generation's networks, their real scores, and what each cost."""

    def start(self, networks, *how, **more):
        began = time.process_time()
        scores = super().start(networks, *how, **more)()
        if "hints" in more:  # A generation, and not a confirmation.
            self.scores = dict(zip(networks, scores, strict=True))
            self.seconds_each = (time.process_time() - began) / len(scores)
        return lambda: scores


class StandIns(WorkerPool):
    """The task is a table of real scores."""

    def start(self, networks, *how, **more):
        def sleep(network, scores, seed):
            time.sleep(NAP)
            return scores.get(network) or next(iter(scores.values()))

        return super().start(networks, sleep)


def fed(checkpoint: Checkpoint, scores: dict) -> tuple[float, float]:
    """Wall time and the driver's CPU time per network, over repeats of the same generation."""
    with StandIns(scores, STAND_INS) as pool:
        for seconds in (SECONDS, SECONDS):  # The first round starts the workers.
            wall, own, count = time.monotonic(), time.process_time(), 0
            while time.monotonic() - wall < seconds:
                count += next(generations(checkpoint, pool, lambda _: False)).history[-1].networks
            spent = time.monotonic() - wall, time.process_time() - own
    # The driver spaces its checkpoints so that they add at most this.
    with_checkpoints = 1 + 1 / WORK_PER_CHECKPOINT_TIME
    return spent[0] / count * with_checkpoints, spent[1] / count * with_checkpoints


def main() -> None:
    print("| search | population | scoring | driver | networks a second | cores |")
    print("|---" * 6 + "|")
    for name, count in SEARCHES.items():
        config = load_config(SHIPPED / f"{name}.yaml")
        task, size = config.load_task(), config.evolution.population_size
        checkpoint, real = Checkpoint.first(config, task), Recording(task, 0)
        for _ in range(count):
            last, checkpoint = checkpoint, next(generations(checkpoint, real, lambda _: False))
        wall, own = fed(last, real.scores)
        cores = min(size, real.seconds_each / own)
        times = [f"{seconds * 1e3:.3g} ms" for seconds in (real.seconds_each, own)]
        print(f"| `{name}` | {size} | {' | '.join(times)} | {1 / wall:,.0f} | {cores:.0f} |")


if __name__ == "__main__":
    main()
