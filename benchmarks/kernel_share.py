"""The share of all cores' time that searches spent inside kernels, from their run folders.

python -m benchmarks.kernel_share RUN...
"""

import sys
from pathlib import Path

import h5py
from joblib import cpu_count

from benchmarks.workload import print_table


def row(folder: str) -> list[str]:
    with h5py.File(Path(folder) / "history.h5") as history:
        seconds, in_kernels = history["seconds"][:], history["kernel_seconds"][:]
    share = in_kernels.sum() / seconds.sum() / cpu_count()
    return [folder, f"{len(seconds):,}", f"{seconds.sum():,.0f} s", f"{share:.1%}"]


if __name__ == "__main__":
    print_table(["run", "generations", "time", "in kernels"], map(row, sys.argv[1:]))
