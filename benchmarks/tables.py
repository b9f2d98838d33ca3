"""A default search on small CSV files, beside a standardised linear model on the same split.

python -m benchmarks.tables --seeds 0 1 2
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn import datasets
from sklearn.linear_model import LinearRegression, LogisticRegression

import wann

WANN = Path(sys.executable).with_name("wann")


def linear_score(file: Path, split_seed: int) -> float:
    data = wann.load_dataset(file, validation_fraction=0, split_seed=split_seed)
    model = LinearRegression() if data.is_regression else LogisticRegression()
    return model.fit(*data.train).score(*data.test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of the split")
    seeds = parser.parse_args().seeds
    print("| data | split | time | wann | linear | connections | hidden | inputs used |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("wine", "breast_cancer", "diabetes"):
            frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
            frame.to_csv(file := Path(folder, f"{name}.csv"), index=False)
            for seed in seeds:
                out, began = Path(folder, f"{name}-{seed}"), time.perf_counter()
                options = f"--data={file}", f"--set=data.split_seed={seed}", f"--out={out}"
                subprocess.run([WANN, "search", *options], check=True, capture_output=True)
                seconds = time.perf_counter() - began
                found = json.loads((out / "summary.json").read_text())["champion"]
                scores = found["splits"]["test"]["accuracy"], linear_score(file, seed)
                cells = [
                    *(name, seed, f"{seconds:.0f} s", *(f"{100 * each:.1f}" for each in scores)),
                    *(found["connections"], found["hidden_neurons"]),
                    f"{found['inputs_used']} of {frame.shape[1] - 1}",
                ]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
