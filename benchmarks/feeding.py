"""How busy one driver keeps many workers, with a search on as many islands.

The workers are stand-ins. Each search first runs for real on a few islands. A stand-in then sleeps
for as long as one of those took, and hands back its real state. The driver, its checkpoints and
Ray are the real ones.

python -m benchmarks.feeding --workers 64
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import workers
from benchmarks.workload import print_table
from search.config.reading import SHIPPED, load_config
from search.run import driver
from search.run.checkpoint import Checkpoint
from search.run.folder import RunFolder
from search.run.rounds import steps
from workers.scheduling import actors

# With the number of real generations, of which the second half is replayed.
SEARCHES = {"mnist-agnostic": 64, "swingup": 256, "mnist-guided": 8}
REAL_ISLANDS = 4


class Recording(workers.WorkerPool):
    def on_workers(self, function):
        start, self.calls = super().on_workers(function), defaultdict(list)

        def recorded(seconds, assignment):
            future = start(seconds, assignment)
            its_calls = self.calls[assignment.island]
            future.add_done_callback(
                lambda ended: its_calls.append((assignment.first, *ended.result()))
            )
            return future

        return recorded


class StandIns(workers.WorkerPool):
    """The task is each real island's outcomes."""

    calls = 0

    def on_workers(self, function):
        def sleep(scorer, assignment):
            island, _, first, last = assignment[:4]
            recorded = scorer.task[island % REAL_ISLANDS]
            real = recorded[hash((island, first)) % len(recorded)]
            time.sleep(seconds := real.seconds / len(real.rows) * (last - first))
            rows = [real.rows[-1] | {"generation": at + 1} for at in range(first, last)]
            return real._replace(rows=rows, seconds=seconds, emigrants=recorded[-1].emigrants)

        start = super().on_workers(sleep)

        def counted(*arguments):
            self.calls += 1
            return start(*arguments)

        return counted


class Outcomes(list):
    is_slow = False


class Measured(Exception):
    pass


def measure(name: str, count: int, seconds: float) -> list[str]:
    def first_checkpoint(islands: int, generations: int) -> Checkpoint:
        changes = {"evolution.islands": islands, "run.generations": generations}
        return Checkpoint.first(load_config(SHIPPED / f"{name}.yaml", changes), task)

    task, length = load_config(SHIPPED / f"{name}.yaml").load_task(), SEARCHES[name]
    with Recording(task) as real:
        for _ in steps(first_checkpoint(REAL_ISLANDS, length), real):
            pass
    outcomes = Outcomes(
        [call for first, call in real.calls[island] if first >= length / 2]
        for island in range(REAL_ISLANDS)
    )
    marks = []

    def watch(checkpoint: Checkpoint) -> None:
        """From when every worker has started."""
        if marks or all(actor.has_worked for actor in pool._dispatcher.actors.all):
            marks.append((time.monotonic(), pool.busy_seconds, time.process_time(), pool.calls))
            if len(marks) > 2 and marks[-1][0] - marks[2][0] > seconds:
                raise Measured

    with StandIns(outcomes, count) as pool, tempfile.TemporaryDirectory() as folder:
        try:
            driver.drive(first_checkpoint(count, 10**9), pool, RunFolder(Path(folder)), watch)
        except Measured:
            wall, busy, of_driver, calls = (b - a for a, b in zip(marks[2], marks[-1], strict=True))
    figures = (
        f"{busy / wall / count:.1%}",
        f"{busy / calls:.2f} s",
        f"{of_driver / calls * 1e3:.1f} ms",
    )
    return [f"`{name}`", *figures, f"{busy / of_driver:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searches", nargs="*", default=list(SEARCHES))
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    # These workers only sleep, so there may be more of them than the cores could run.
    actors.MOST_WORKERS_PER_CORE = given.workers
    header = ["search", "busy", "a call", "driver's CPU for it", "workers that one core feeds"]
    print_table(header, (measure(name, given.workers, given.seconds) for name in given.searches))


if __name__ == "__main__":
    main()
