"""The default search in an environment, one seed after another.

python -m benchmarks.control Pendulum-v1 30 --seeds 0 1 2 3 4 [--set KEY=VALUE]

Returns are over 100 fresh episodes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

WANN = Path(sys.executable).with_name("wann")


def searched(name: str, seconds: float, seed: int, more: list[str]) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--data={name}", f"--time-limit={seconds}", f"--seed={seed}", f"--out={folder}"
        subprocess.run([WANN, "search", *flags, *more], check=True, capture_output=True)
        # The run's own report may have had time for fewer episodes.
        command = WANN, "evaluate", f"{folder}/champion.json", "--json"
        report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    result = report["return"]["mean"], report["connections"]
    print(f"seed {seed}: {result[0]:.1f} with {result[1]} connections", file=sys.stderr)
    return result


def row(name: str, seconds: float, results: list[tuple[float, int]]) -> str:
    returns, sizes = zip(*results, strict=True)
    return (
        f"| {name} | {seconds:g} s |"
        f" {median(returns):.1f} ({min(returns):.1f} to {max(returns):.1f}) |"
        f" {median(sizes):g} ({min(sizes)} to {max(sizes)}) |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment")
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    given, more = parser.parse_known_args()
    results = [searched(given.environment, given.seconds, seed, more) for seed in given.seeds]
    print(row(given.environment, given.seconds, results))


if __name__ == "__main__":
    main()
