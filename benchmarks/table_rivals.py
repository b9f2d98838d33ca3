"""On a folder of tables: our front beside other models of equal size, or an ablation.

python -m benchmarks.table_rivals sizes FOLDER
python -m benchmarks.table_rivals ablation FOLDER

Files are named like phoneme.classification.csv.gz, and predict their column `target`. A quarter of
each is the test split. Scores are accuracy or R², in percent.
"""

import argparse
import itertools
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn import ensemble, tree
from threadpoolctl import threadpool_limits

import wann
from benchmarks.pruning import pruned
from search.config.reading import config_for_table
from search.run.checkpoint import Checkpoint
from search.run.rounds import steps
from search.strategies.guided import growing
from workers import WorkerPool

SIZES, GENERATIONS, SECONDS_OF_PRUNING = (35, 140, 562), 36, 6
WITHOUT = {
    "nothing": {},
    "the teacher": {"augmentation.num_rows": 0},
    "validation rows": {"data.validation_fraction": 0},
    "growth": {"evolution.max_connections": 281},
    "widening in cycles": {"_CYCLE": 10**6},
    "the charge for size": {"training.size_cost": 0},
}
_ROWS: dict[str, wann.Dataset] = {}


def searched(path: Path, changes: dict) -> tuple[wann.Dataset, Checkpoint]:
    """A key without a dot replaces something in the strategy's module."""
    source = {"name": str(path), "task": path.name.split(".")[1], "test_fraction": 0.25}
    source["target"] = "target"
    overrides = {f"data.{key}": value for key, value in source.items()}
    overrides |= {key: value for key, value in changes.items() if "." in key}
    config = config_for_table(overrides | {"run.generations": GENERATIONS})[1]
    if (alike := repr([config.data, config.augmentation])) not in _ROWS:
        _ROWS[alike] = config.with_made_up_rows(config.load_task())
    data = _ROWS[alike]
    replaced = {key: value for key, value in changes.items() if "." not in key}
    with mock.patch.dict(vars(growing), replaced), WorkerPool(data, 0) as pool:
        *_, last = steps(Checkpoint.first(config, data), pool)
    return data, last


def tested(network: wann.Network, data: wann.Dataset) -> float:
    return 100 * wann.evaluate([network], data, wann.FixedWeights(split="test"))[0].accuracy


def boosted(data: wann.Dataset, size: int) -> float:
    """The leaves of a tree and the rate are chosen on training rows that are kept aside."""
    kind = ensemble.HistGradientBoostingClassifier
    kind = ensemble.HistGradientBoostingRegressor if data.is_regression else kind
    each, cut = data.num_outputs if data.num_outputs > 2 else 1, len(data.y) * 4 // 5
    # Without the penalty, a high rate can diverge on many classes.
    fixed = {"early_stopping": False, "l2_regularization": 1.0}
    models = [
        kind(learning_rate=rate, max_iter=rounds, max_leaf_nodes=leaves, **fixed)
        for leaves, rate in itertools.product((2, 4, 8, 16), (0.2, 0.6))
        if (rounds := size // ((2 * leaves - 1) * each))
    ]
    x, y = data.train.at(np.random.default_rng(0).permutation(len(data.y)))
    best = max(models, key=lambda m: m.fit(x[:cut], y[:cut]).score(x[cut:], y[cut:]), default=None)
    return np.nan if best is None else 100 * best.fit(x, y).score(*data.test)


def at_sizes(path: Path) -> list[dict]:
    data, last = searched(path, {"evolution.max_connections": max(SIZES)})
    kind = tree.DecisionTreeRegressor if data.is_regression else tree.DecisionTreeClassifier
    rows = []
    for size in SIZES:
        ours = [found.network for found in last.search.front if found.cost <= size][-1:]
        single = kind(max_leaf_nodes=(size + 1) // 2, min_samples_leaf=3, random_state=0)
        scores = {
            "wann": tested(ours[0], data) if ours else np.nan,
            "pruning": tested(pruned(data, size, SECONDS_OF_PRUNING, 0, 4 + size // 6), data),
            "tree": 100 * single.fit(*data.train).score(*data.test),
            "boosting": boosted(data, size),
        }
        rows.append({"table": path.name.split(".")[0], "size": size} | scores)
    return rows


def ablated(path: Path) -> list[dict]:
    rows = []
    for without, changes in WITHOUT.items():
        data, last = searched(path, changes)
        champion = last.champion.network
        figures = {"score": tested(champion, data), "size": champion.num_connections}
        rows.append({"table": path.name.split(".")[0], "without": without} | figures)
        print(rows[-1], file=sys.stderr)
    return rows


def quietly() -> None:
    threadpool_limits(1)
    warnings.simplefilter("ignore", wann.DataWarning)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", choices=["sizes", "ablation"])
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    paths, is_sizes = sorted(given.folder.glob("*.*.csv*")), given.question == "sizes"
    with ProcessPoolExecutor(cpu_count(), initializer=quietly) as processes:
        parts = processes.map(at_sizes if is_sizes else ablated, paths)
        results = pd.DataFrame([row for part in parts for row in part])
    if is_sizes:
        table = results.pivot(index="table", columns="size").swaplevel(axis=1).sort_index(axis=1)
        print(table.round(1).to_string(), table.median().round(1).to_string(), sep="\n")
        return
    table = results.pivot(index="without", columns="table")
    changes = table["score"] - table["score"].loc["nothing"]
    totals = {"mean": changes.mean(axis=1), "median": changes.median(axis=1)}
    print(changes.assign(**totals, size=table["size"].median(axis=1)).round(2).to_string())


if __name__ == "__main__":
    main()
