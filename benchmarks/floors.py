"""Each kernel's time beside the least that this core's ceilings allow for its connections.

A floor leaves out the activations, the loss, the optimizer and the fetching of rows.
"""

import math

import numpy as np

import wann
from benchmarks import ceilings, workload
from wann.engines.clock import KERNEL_CLOCK
from wann.engines.cpu.tiles import LANES

SIZES, ROWS = (200, 600, 2400), 15_360
# Dependent operations from a sum to its neuron's value, and from the action to the next velocity.
NEURON_CHAIN, PHYSICS_CHAIN = 2, 7


def in_kernels(networks, task, scoring, repeats: int) -> float:
    """Seconds per network."""

    def work() -> None:
        wann.evaluate(networks, task, scoring, engine="cpu")

    work()  # The clock leaves out the call that compiles.
    return workload.least_seconds(work, repeats, lambda: KERNEL_CLOCK.seconds) / len(networks)


def counts(network: wann.Network) -> tuple[int, int, int]:
    """Connections from inputs, connections from hidden neurons, and neurons that are computed."""
    inner = int((network.connections[:, 0] >= network.first_hidden).sum())
    return network.num_connections - inner, inner, network.num_neurons - network.num_inputs


def tile_floor(network: wann.Network, multiply_adds: int, rows_moved: int) -> float:
    moving = rows_moved * ceilings.read(network.num_neurons)
    return max(multiply_adds * ceilings.multiply_add(), moving)


def training(connections: int) -> tuple[float, float]:
    """Each pass reads a row per connection. A neuron's row is written, read and written again."""
    networks, scoring = workload.classifiers(90, connections), wann.Training(num_epochs=1)
    outer, inner, neurons = counts(networks[0])
    floor = tile_floor(networks[0], 2 * outer + 3 * inner, 2 * (outer + inner) + 3 * neurons)
    return in_kernels(networks, workload.random_rows(ROWS), scoring, 7), floor * ROWS / LANES


def agnostic(connections: int) -> tuple[float, float]:
    """Inputs are summed once. At each weight, a neuron reads that sum and writes its value."""
    networks, scoring = workload.classifiers(240, connections), wann.WeightAgnostic()
    outer, inner, neurons = counts(networks[0])
    weights, tiles = len(scoring.weight_values), math.ceil(scoring.num_samples / LANES)
    moved = outer + neurons + weights * (inner + 2 * neurons)
    floor = tile_floor(networks[0], outer + weights * (inner + neurons), moved)
    return in_kernels(networks, workload.random_rows(1000), scoring, 15), floor * tiles


def swing_up() -> tuple[float, float]:
    """Each step waits for the last, so the longest chain of dependent operations is the floor."""
    networks, task, scoring = workload.policies(96), wann.SwingUp(), workload.TO_THE_END
    if any(score.terminated.all() for score in wann.evaluate(networks, task, scoring)):
        raise RuntimeError("all episodes of a network ended early")
    fan_in = np.bincount(networks[0].connections[:, 1])[task.num_inputs :]
    _, inner, _ = counts(networks[0])
    into_output = max(fan_in[0], fan_in[1:].max() + NEURON_CHAIN + inner)
    floor = (into_output + 1 + PHYSICS_CHAIN) * ceilings.latency() * task.max_steps
    return in_kernels(networks, task, scoring, 15), floor


def main() -> None:
    limits = [
        ["multiply-adds", f"{LANES / ceilings.multiply_add() / 1e9:.0f} billion a second"],
        ["one that waits for the last", f"{ceilings.latency() * 1e9:.2f} ns"],
    ]
    for rows in (32, 512, 8192):
        speed = ceilings.ROW_BYTES / ceilings.read(rows) / 1e9
        limits.append(
            [f"random rows of {rows * ceilings.ROW_BYTES // 1024:,} KiB", f"{speed:.0f} GB/s"]
        )
    workload.print_table(["ceiling", "one core"], limits)

    jobs = [(f"an epoch of {ROWS:,} rows", size, *training(size)) for size in SIZES]
    jobs += [("six weights on 1,000 rows", size, *agnostic(size)) for size in SIZES]
    jobs.append(("18 swing-up episodes", workload.policies(1)[0].num_connections, *swing_up()))
    workload.print_table(
        ["kernel", "connections", "time", "floor", "floor's share"],
        (
            [
                name,
                f"{size:,}",
                f"{took * 1e3:.3g} ms",
                f"{floor * 1e3:.3g} ms",
                f"{floor / took:.0%}",
            ]
            for name, size, took, floor in jobs
        ),
    )


if __name__ == "__main__":
    main()
