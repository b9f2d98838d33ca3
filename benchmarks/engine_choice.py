"""Where matrix products overtake the fused kernels under `Continual`, and what "auto" picks.

Networks are 784-H-H-10 with a share of their connections, and learn one task of 10,000 rows.
"""

import numpy as np

import wann
from benchmarks.workload import least_seconds
from wann.engines.choice import engine_for_continual


def seconds(network: wann.Network, tasks: wann.Permuted, engine: str) -> float:
    scoring = wann.Continual(lr=0.01)
    return least_seconds(lambda: wann.evaluate([network], tasks, scoring, engine=engine))


def main() -> None:
    rng = np.random.default_rng(0)
    x, y = rng.random((11_000, 784)), rng.integers(10, size=11_000)
    tasks = wann.Permuted(wann.Dataset(x[1000:], y[1000:], (x[:1000], y[:1000])), num_tasks=1)
    print("| H | density | connections | cpu (s) | torch (s) | auto |\n|---|---|---|---|---|---|")
    for width in (100, 200, 300, 400, 800):
        dense = wann.dense_network(784, [width, width], 10)
        for density in (0.5, 0.75, 1):
            kept = dense.connections[rng.random(dense.num_connections) < density]
            network = wann.Network(784, 10, kept, dense.activations)
            cpu, torch = (seconds(network, tasks, engine) for engine in ("cpu", "torch"))
            auto = engine_for_continual(network, "auto", use_cuda=False)
            print(f"| {width} | {density} | {len(kept):,} | {cpu:.3f} | {torch:.3f} | {auto} |")


if __name__ == "__main__":
    main()
