"""Run a command, and print its wall time and the peak memory of it and all its children.

python benchmarks/footprint.py wann search configs/mnist-backprop.yaml --generations 100
"""

import contextlib
import subprocess
import sys
import time

import psutil


def proportional_memory(root: psutil.Process) -> int:
    """Pages that several processes share, such as Ray's object store, count once."""
    total = 0
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def main() -> int:
    started, peak = time.monotonic(), 0
    command = psutil.Popen(sys.argv[1:])
    while command.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, proportional_memory(command))
        with contextlib.suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            command.wait(timeout=1)
    print(f"{time.monotonic() - started:.0f} s, peak memory {peak / 1e9:.2f} GB")
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
