"""The memory of a search's driver, its workers and Ray's own processes, as the generations pass.

python benchmarks/memory.py configs/digits.yaml --generations 2100
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import h5py
import psutil

GENERATIONS_BETWEEN_ROWS = 250


def private_megabytes(driver: psutil.Process) -> Counter:
    sizes = Counter(driver=driver.memory_full_info().uss / 1e6)
    for process in driver.children(recursive=True):
        kind = "workers" if "".join(process.cmdline()).startswith("ray::Worker") else "Ray"
        sizes[kind] += process.memory_full_info().uss / 1e6
    return sizes


def main() -> int:
    print("| generation | driver, MB | workers, MB | Ray, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        command = Path(sys.executable).with_name("wann"), "search", *sys.argv[1:], f"--out={folder}"
        driver, due = psutil.Popen(command, stdout=subprocess.DEVNULL), 20
        while driver.poll() is None:
            time.sleep(0.5)
            with contextlib.suppress(FileNotFoundError, psutil.Error):
                with h5py.File(Path(folder, "history.h5")) as history:
                    generation = len(history["generation"])
                if generation >= due:
                    sizes = private_megabytes(driver)
                    cells = [f"{sizes[kind]:.0f}" for kind in ("driver", "workers", "Ray")]
                    print(f"| {generation} | {' | '.join(cells)} |", flush=True)
                    due = (generation // GENERATIONS_BETWEEN_ROWS + 1) * GENERATIONS_BETWEEN_ROWS
    return driver.returncode


if __name__ == "__main__":
    sys.exit(main())
