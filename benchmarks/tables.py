"""The default search on tables, beside scikit-learn's models on the same encoded rows.

python -m benchmarks.tables [FOLDER] --seeds 0 1 2 [--out RUNS]

A folder's files are named like phoneme.classification.csv.gz, and predict their column `target`.
Without one, three of scikit-learn's small data sets are used. A seed draws the search and its test
split, a quarter of the rows. Cells are medians over the seeds, and scores are in percent.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd
from sklearn import datasets, ensemble, linear_model

import wann

WANN = Path(sys.executable).with_name("wann")
SMALL = {"wine": "classification", "breast_cancer": "classification", "diabetes": "regression"}


def small_tables(folder: Path) -> Path:
    for name, task in SMALL.items():
        frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
        frame.to_csv(folder / f"{name}.{task}.csv", index=False)
    return folder


def searched(file: Path, settings: dict, out: Path) -> dict:
    flags = [f"--set=data.{key}={value}" for key, value in settings.items()]
    command = [WANN, "search", f"--data={file}", f"--seed={settings['split_seed']}", *flags]
    began = time.perf_counter()
    subprocess.run([*command, f"--out={out}"], check=True, capture_output=True)
    seconds = time.perf_counter() - began
    found = json.loads((out / "summary.json").read_text())["champion"]
    score = 100 * found["splits"]["test"][found["metric"]]
    return {"seconds": seconds, "wann": score, "connections": found["connections"]}


def rivals(file: Path, settings: dict) -> dict:
    with warnings.catch_warnings(action="ignore"):
        data = wann.load_dataset(file, validation_fraction=0, **settings)
        if data.is_regression:
            linear, boosting = linear_model.Ridge, ensemble.HistGradientBoostingRegressor
        else:
            linear = linear_model.LogisticRegression
            boosting = ensemble.HistGradientBoostingClassifier
        trees = boosting(random_state=0).fit(*data.train)
        return {
            "linear": 100 * linear(max_iter=1000).fit(*data.train).score(*data.test),
            "boosting": 100 * trees.score(*data.test),
            "nodes": sum(len(tree.nodes) for step in trees._predictors for tree in step),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--out", type=Path, help="keeps the run folders")
    given, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for file in sorted((given.folder or small_tables(Path(scratch))).glob("*.*.csv*")):
            name, task = file.name.split(".")[:2]
            for seed in given.seeds:
                settings = {
                    "task": task,
                    "target": "target",
                    "test_fraction": 0.25,
                    "split_seed": seed,
                }
                ours = searched(file, settings, (given.out or Path(scratch)) / f"{name}-{seed}")
                rows.append({"table": name, "seed": seed} | ours | rivals(file, settings))
                print(rows[-1], file=sys.stderr)
    results = pd.DataFrame(rows).eval("lead = wann - boosting")
    print(results.drop(columns="seed").groupby("table").median().round(1).to_string())
    over_tables = {"lead": ["median", "min"], "connections": "median", "nodes": "median"}
    print(results.groupby("seed").agg(over_tables | {"seconds": "max"}).round(2).to_string())


if __name__ == "__main__":
    main()
