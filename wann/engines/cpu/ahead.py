"""Compiling the kernel of training in another process, while this one does other work."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from wann.data.split import Split
from wann.engines.caching import awaits_caching
from wann.engines.cpu.engine import CpuEngine
from wann.engines.cpu.training import train
from wann.engines.learning import Learning
from wann.network.network import Network
from wann.network.population import Population
from wann.threads import num_cores

_NETWORKS = Population.of([Network(1, 1, [[0, 1]], weights=[1])])
_ROWS = Split(np.ones((2, 1), np.float32), np.ones(2, np.float32))


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Unless it is on disk. If that process fails, the kernel is compiled when it is needed."""
    if num_cores() == 1 or not awaits_caching(train.using().compiled):
        yield
        return
    command = sys.executable, "-P", "-m", __name__
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            CpuEngine().row_losses(_NETWORKS, _ROWS)  # The other kernels that a search needs.
            yield
            process.wait()
        finally:
            process.kill()


if __name__ == "__main__":
    CpuEngine().trainer(_NETWORKS, Learning()).run(_ROWS, np.zeros((1, 2), np.int64))
