"""Shrinking a CatBoost model, with a rare class too, and retraining after a drift.

python -m benchmarks.own_model tables FOLDER    with CatBoost as the teacher, and without one
python -m benchmarks.own_model rare FOLDER      adult, with one rich person in fifty
python -m benchmarks.own_model drift FOLDER     from the first half of a table to the second

The folder is that of `benchmarks.tables`. A quarter of each table is withheld. It needs catboost.
"""

import sys
import time
import warnings
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import train_test_split

import search

RUN = {"run.budget": 150}  # As the command has.
DRIFTS = {"california": "longitude", "adult": "age", "diamonds": "depth", "spambase": None}


class CatBoost:
    """At its defaults. It takes no gap in a column of text."""

    def __init__(self, x, y, is_regression):
        self._texts = list(x.select_dtypes(exclude="number"))
        kind = catboost.CatBoostRegressor if is_regression else catboost.CatBoostClassifier
        self._model = kind(verbose=0, cat_features=self._texts, allow_writing_files=False)
        self._model.fit(self._filled(x), y)
        if not is_regression:
            self.classes_ = self._model.classes_
            self.predict_proba = lambda x: self._model.predict_proba(self._filled(x))

    def predict(self, x):
        return self._model.predict(self._filled(x)).ravel()

    def _filled(self, x):
        return x.fillna(dict.fromkeys(self._texts, "gap"))


def parts_of(frame, is_regression):
    strata = None if is_regression else frame.target
    parts = train_test_split(frame, test_size=0.25, random_state=0, stratify=strata)
    return [(part.drop(columns="target"), part.target) for part in parts]


def score(model, x, y, is_regression):
    measure = metrics.r2_score if is_regression else metrics.accuracy_score
    return 100 * measure(y, model.predict(x))


def fitted(rows, is_regression, unlabelled=None, **settings):
    kind = search.WannRegressor if is_regression else search.WannClassifier
    began, model = time.perf_counter(), kind(workers=None, settings=RUN, **settings)
    return model.fit(*rows, unlabelled=unlabelled), time.perf_counter() - began


def tables(folder, teachers=("catboost", "none")):
    lines = []
    for file in sorted(folder.glob("*.csv.gz")):
        name, task = file.name.split(".")[:2]
        train, test = parts_of(pd.read_csv(file), is_regression := task == "regression")
        rival = CatBoost(*train, is_regression)
        for teacher in teachers:
            model, seconds = fitted(train, is_regression, teacher={"catboost": rival}.get(teacher))
            ours, theirs = (score(each, *test, is_regression) for each in (model, rival))
            lines.append({"teacher": teacher, "table": name, "wann": ours, "lead": ours - theirs})
            lines[-1] |= {"connections": model.network_.num_connections, "seconds": seconds}
            print(lines[-1], file=sys.stderr)
    results = pd.DataFrame(lines).set_index(["teacher", "table"]).sort_index()
    print(results.round(2), results.groupby("teacher").median().round(2), sep="\n")


def rare(folder):
    """Half of the rows for training have no labels."""
    frame = pd.read_csv(folder / "adult.classification.csv.gz")
    is_rich = frame.target == frame.target.value_counts().idxmin()
    kept = ~is_rich | (np.random.default_rng(0).random(len(frame)) < 0.065)
    (x, y), test = parts_of(frame[kept].assign(target=is_rich[kept]), False)
    half = len(x) // 2
    labelled, rival = (x[:half], y[:half]), CatBoost(x[:half], y[:half], False)
    area = metrics.roc_auc_score(test[1], rival.predict_proba(test[0])[:, 1])
    print(f"{y.mean():.1%} of {half:,} rows: CatBoost {area:.4f}")
    for most in 100, 50:
        model, seconds = fitted(
            labelled, False, x[half:], teacher=rival, metric="auc", max_connections=most
        )
        area = metrics.roc_auc_score(test[1], model.predict_proba(test[0])[:, 1])
        print(f"{model.network_.num_connections} connections, {seconds:.0f} s: {area:.4f}")


def drift(folder):
    """The months are the halves of a table by one column, with noise so that they overlap."""
    for name, column in DRIFTS.items():
        [file] = folder.glob(f"{name}.*.csv.gz")
        frame, is_regression = pd.read_csv(file), "regression" in file.name
        place = frame[column or frame.columns[-2]].rank(pct=True)
        is_later = place + np.random.default_rng(0).normal(0, 0.3, len(frame)) > 0.5
        before, (train, test) = frame[~is_later], parts_of(frame[is_later], is_regression)
        old, _ = fitted((before.drop(columns="target"), before.target), is_regression)
        for title, start in ("fresh", False), ("retrained", old.network_):
            model, seconds = fitted(train, is_regression, warm_start=start)
            result = score(model, *test, is_regression)
            size = model.network_.num_connections
            print(f"{name}, {title}: {result:.2f} in {seconds:.1f} s, {size} connections")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        {"tables": tables, "rare": rare, "drift": drift}[sys.argv[1]](Path(sys.argv[2]))
