"""The cuda engine beside the torch engine with `use_cuda`, and one core of the cpu engine.

The slower engines are timed on the first few networks, since their time per network does not
depend on the number. It fails if training is not 30 times as fast as on that core.

python -m benchmarks.gpu
"""

import argparse
import sys
import time

import wann
from benchmarks import workload

LEAST_SPEEDUP = 30


def seconds_each(networks, task, scoring, engine: str, repeats: int) -> float:
    def score(batch) -> None:
        scores = wann.evaluate(batch, task, scoring, engine=engine, use_cuda=engine != "cpu")
        if failures := [score.failure for score in scores if score.failure]:
            raise RuntimeError(f"a network failed on the {engine} engine: {failures[0]}")

    score(networks[:1])  # This compiles.
    seconds = workload.least_seconds(lambda: score(networks), repeats, time.perf_counter)
    return seconds / len(networks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=1024)
    parser.add_argument("--rows", type=int, default=60_000)
    given = parser.parse_args()
    data = workload.random_rows(given.rows)
    classifiers = workload.classifiers(given.networks, 600)
    policies = workload.policies(given.networks)
    jobs = {
        "five epochs, Adam": (classifiers, data, wann.Training()),
        "six weights, 1,000 rows": (classifiers, data, wann.WeightAgnostic()),
        "18 swing-up episodes": (policies, wann.SwingUp(), workload.TO_THE_END),
    }
    print("| ms per network | `cuda` | `torch` | `cpu`, one core |\n|---|---|---|---|")
    speedups = []
    for name, (networks, task, scoring) in jobs.items():
        fused = seconds_each(networks, task, scoring, "cuda", repeats=3)
        others = (
            seconds_each(networks[:1], task, scoring, "torch", repeats=1),
            seconds_each(networks[:128], task, scoring, "cpu", repeats=2),
        )
        cells = [f"{1e3 * other:.3g} ({other / fused:.1f}x)" for other in others]
        print(f"| {name} | {1e3 * fused:.3g} | {' | '.join(cells)} |", flush=True)
        speedups.append(others[1] / fused)
    if speedups[0] < LEAST_SPEEDUP:
        sys.exit(f"training is {speedups[0]:.1f} times as fast as one core, not {LEAST_SPEEDUP}")


if __name__ == "__main__":
    main()
