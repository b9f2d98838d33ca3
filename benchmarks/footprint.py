"""Run a command, and print its wall time and the memory of it and all its children.

python -m benchmarks.footprint wann search mnist-backprop --generations 100
"""

import contextlib
import subprocess
import sys
import time

import numpy as np
import psutil


def proportional_memory(root: psutil.Process) -> int:
    """Pages that several processes share, such as Ray's object store, count once."""
    total = 0
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def main() -> int:
    started, sizes = time.monotonic(), [0.0]
    command = psutil.Popen(sys.argv[1:])
    while command.poll() is None:
        with contextlib.suppress(psutil.Error):
            sizes.append(proportional_memory(command) / 1e6)
        with contextlib.suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            command.wait(timeout=1)
    peaks = ", ".join(f"{part.max(initial=0):,.0f}" for part in np.array_split(sizes, 4))
    print(f"{time.monotonic() - started:.0f} s. Peak memory in each quarter of it: {peaks} MB")
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
