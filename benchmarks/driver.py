"""What the driver costs per network, at a population of 960 with 1,000 connections each.

The networks are scored for real, on Ray, but on a single row at a single weight. The whole time of
a generation is counted, so the figure is an upper bound that includes packing on the worker.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import wann
from search import mutation
from search.config.reading import SHIPPED, load_config
from search.run import driver
from search.run.checkpoint import Checkpoint
from search.run.folder import RunFolder
from search.run.generation import generations
from workers import WorkerPool

CONNECTIONS, GENERATIONS = 1000, 100


def main() -> None:
    overrides = {"agnostic.weight_values": [1], "run.generations": 1 + GENERATIONS}
    config = load_config(SHIPPED / "mnist-agnostic.yaml", overrides)
    rng = np.random.default_rng(0)
    row = rng.random((1, 256)), [0]
    data = wann.Dataset(*row, test=row, num_classes=10)
    checkpoint = Checkpoint.first(config, data)
    ancestor = checkpoint.search.population[0]
    while ancestor.num_connections < CONNECTIONS:
        ancestor = mutation.mutate(ancestor, config.evolution, rng)
    size = config.evolution.population_size
    population = [mutation.mutate(ancestor, config.evolution, rng) for _ in range(size)]
    search = checkpoint.search.model_copy(update={"population": population})
    checkpoint = checkpoint.model_copy(update={"search": search})

    times = []
    with WorkerPool(data, num_workers=1) as pool, tempfile.TemporaryDirectory() as folder:
        checkpoint = next(generations(checkpoint, pool, deadline=0))  # Starts the worker.
        driver.drive(
            checkpoint, pool, RunFolder(Path(folder)), lambda _: times.append(time.perf_counter())
        )
    # The driver spaces its checkpoints so that they add at most this, however long the run.
    with_checkpoints = 1 + 1 / driver.WORK_PER_CHECKPOINT_TIME
    per_network = (times[-1] - times[0]) / GENERATIONS / size * with_checkpoints
    print(f"{per_network * 1e3:.3f} ms per network")


if __name__ == "__main__":
    main()
