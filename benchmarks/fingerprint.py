"""A digest of each kernel's results, to compare between CPUs, and the time that it takes.

NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= python -m benchmarks.fingerprint
"""

import hashlib
from functools import partial

import numpy as np

import wann
from benchmarks import workload
from wann.engines.learning import RULE_NAMES
from wann.functions.activations import NAMES


def with_every_activation(network: wann.Network) -> wann.Network:
    outputs = network.activations[: network.num_outputs]
    hidden = np.resize(list(NAMES.values()), network.num_hidden).tolist()
    sizes = network.num_inputs, network.num_outputs
    return wann.Network(*sizes, network.connections, [*outputs, *hidden])


def row(name: str, networks, task, scoring) -> list[str]:
    work = partial(wann.evaluate, list(map(with_every_activation, networks)), task, scoring)
    results = [(score.reward, score.accuracy, score.failure) for score in work()]
    digest = hashlib.sha256(repr(results).encode()).hexdigest()[:8]
    return [name, digest, f"{workload.least_seconds(work, 5) * 1e3:.1f} ms"]


def main() -> None:
    networks, data = workload.classifiers(48, 600), workload.random_rows(1024)
    jobs = [(r, networks, data, wann.Training(learning_rule=r)) for r in RULE_NAMES]
    jobs.append(("shared weights", networks, data, wann.WeightAgnostic()))
    jobs.append(("swing-up", workload.policies(48), wann.SwingUp(), wann.WeightAgnostic()))
    workload.print_table(["48 networks", "digest", "time"], (row(*job) for job in jobs))


if __name__ == "__main__":
    main()
