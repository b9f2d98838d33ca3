"""The time and the peak memory of loading large tables, each in a process of its own.

python -m benchmarks.loading
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import workload

# VmHWM starts afresh in a new program, whereas getrusage would carry this process's peak over.
LOAD = """
import re, sys, warnings, wann
with warnings.catch_warnings(record=True) as said:
    try:
        outcome = f"{wann.load_dataset(sys.argv[1]).num_inputs} inputs"
    except wann.InputError as error:
        outcome = "refused: " + str(error).partition(": ")[2]
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1000)
print("; ".join([outcome, *(str(each.message) for each in said[:1])]))
"""


def mixed(rows: int) -> pd.DataFrame:
    """Eighteen columns of numbers, some with gaps, ten of 3 to 200 categories, and two of dates."""
    rng = np.random.default_rng(0)
    columns = {f"n{i}": rng.normal(size=rows).round(6) for i in range(12)}
    columns |= {f"tail{i}": rng.lognormal(0, 3, rows).round(2) for i in range(3)}
    for i in range(3):
        columns[f"count{i}"] = pd.Series(rng.poisson(9, rows), dtype="Int64").mask(
            rng.random(rows) < 0.1
        )
    for i, count in enumerate((3, 4, 5, 8, 10, 12, 20, 30, 50, 200)):
        columns[f"c{i}"] = "category " + pd.Series(rng.zipf(1.3, rows) % count).astype(str)
    columns["day"] = pd.to_datetime(rng.integers(18_000, 20_000, rows), unit="D")
    columns["moment"] = pd.to_datetime(rng.integers(1.6e9, 1.7e9, rows), unit="s")
    return pd.DataFrame(columns | {"target": rng.choice(["yes", "no"], rows)})


def row(name: str, frame: pd.DataFrame, path: Path) -> list[str]:
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", LOAD, path], check=True, capture_output=True, text=True
    )
    seconds, (memory, outcome) = time.perf_counter() - began, done.stdout.splitlines()
    return [
        name,
        f"{path.stat().st_size / 1e6:.0f} MB",
        f"{seconds:.1f} s",
        f"{memory} MB",
        outcome,
    ]


def main() -> None:
    large = mixed(500_000)
    small = large[["n0", "n1", "target"]][:100_000]
    texts = [f"text number {i}" for i in range(len(small))]
    long_label = small.assign(target=["x" * 3000, *small.target[1:]])
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet = Path(folder, "table.csv"), Path(folder, "table.parquet")
        jobs = [
            ("500,000 rows of 30 mixed columns", large, csv),
            ("the same as Parquet", large, parquet),
            ("a feature of 100,000 different texts", small.assign(note=texts), csv),
            ("a target of 100,000 different texts", small.assign(target=texts), csv),
            ("one label of 3,000 characters in 100,000", long_label, csv),
        ]
        header = ["table", "file", "time", "peak memory", "outcome"]
        workload.print_table(header, (row(*job) for job in jobs))


if __name__ == "__main__":
    main()
