"""A teacher and a metric of the user's own, thresholds, and starting from last month's network."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import search
import wann
from search.strategies.matching import matched
from tests.builders import random_network
from tests.search.runs import results
from wann import InputError, Network
from wann.network.folding import folded
from wann.scoring.applied_metric import AppliedMetric
from wann.tasks.data_source import DataSource
from wann.using.thresholds import with_threshold

SMALL = {"augmentation.num_rows": 4000, "evolution.population_size": 4}
FLAGS = [*(f"--set={key}={value}" for key, value in SMALL.items()), "--workers=0"]
MODULE = """
import numpy as np
seen = []
def model(rows):
    seen.append(rows)
    risk = 3 * (rows.amount.fillna(900) - 500) / 200 + 3 * (rows.shop == " web") - 5
    return 1 - 1 / (1 + np.exp(-risk.to_numpy()))  # Of ok, which comes after fraud.
def latency(network):
    return 10.0 * network.num_connections
def errors(targets, predictions):
    return (targets != predictions).sum() + 4 * (targets < predictions).sum()
"""


def payments(count, seed=0):
    rng = np.random.default_rng(seed)
    amount = np.where(rng.random(count) < 0.03, np.nan, rng.normal(500, 200, count).round(2))
    shop = rng.choice([" web", "till", "phone"], count)
    rows = pd.DataFrame({"amount": amount, "shop": shop, "items": rng.integers(1, 30, count)})
    exec(MODULE, scope := {})
    return rows.assign(kind=np.where(rng.random(count) < scope["model"](rows), "ok", "fraud"))


@pytest.fixture
def files(cli, monkeypatch):
    Path("shop.py").write_text(MODULE)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "shop", raising=False)
    payments(1500).to_csv("march.csv", index=False)
    pd.concat([payments(500, 2), payments(100, 7)]).to_csv("labelled_later.csv", index=False)
    payments(4000, 1).assign(items=30).to_csv("new.csv", index=False)
    pd.concat([payments(500, 2), payments(1500)]).drop(columns="kind").to_csv(
        "more.csv", index=False
    )


def test_from_a_model_to_a_threshold_and_on_to_next_month(cli, files):
    flags = ["--target=kind", "--metric=auc", "--recall=0.9", *FLAGS]
    first = ["--data=march.csv", "--teacher=shop:model", "--unlabelled=more.csv", *flags]
    said = cli("search", *first, "--generations=8", "--out=whole").out
    for words in "may have seen", "R² on the teacher", "answers 'fraud'":
        assert words in said
    seen = pd.concat(sys.modules["shop"].seen)
    assert seen.dtypes.equals(pd.read_csv("more.csv").dtypes)
    assert (set(seen.shop), seen.amount.isna().any()) == ({" web", "till", "phone"}, True)
    network = Network.load("whole/champion.json")
    assert network.num_inputs not in network.targets
    test = wann.load_dataset("march.csv", target="kind", validation_fraction=0.2).test
    taught = {row.tobytes() for row in np.load("whole/teacher.npz")["x"]}
    assert np.mean([row.tobytes() in taught for row in test.x]) < 0.1

    cli("search", *first, "--generations=3", "--out=parts")
    Path("shop.py").unlink(), Path("more.csv").unlink(), sys.modules.pop("shop")
    cli("resume", "parts", "--generations=8")
    assert results("whole") == results("parts")

    cli("predict", "whole/champion.json", "new.csv", "--probabilities", "--out=p.csv")
    answers, is_fraud = pd.read_csv("p.csv"), pd.read_csv("new.csv").kind == "fraud"
    chances, threshold = answers["p(fraud)"], network.preprocessing.threshold
    assert ((answers.prediction == "fraud") == (chances > threshold)).all()
    assert (chances > threshold)[is_fraud].mean() == pytest.approx(0.9, abs=0.07)
    assert chances.mean() == pytest.approx(is_fraud.mean(), abs=0.03)
    figures = json.loads(cli("evaluate", "whole/champion.json", "--data=new.csv", "--json").out)
    assert figures["splits"]["all"]["auc"] == pytest.approx(
        metrics.roc_auc_score(is_fraud, chances)
    )
    assert figures["splits"]["all"]["loss"] == pytest.approx(
        metrics.log_loss(is_fraud, chances), 1e-3
    )
    assert "R² on the teacher" in cli("choose", "whole").out
    cli("report", "whole")
    assert "Thresholds and probabilities" in Path("whole/report.html").read_text()
    assert "score of fraud" not in cli("explain", "whole/champion.json").out
    said = cli("export", "whole/champion.json", "--integer", "--out=model.h").out
    assert "positive rows it finds" in said
    later = cli("evaluate", "whole/champion.json", "--data=labelled_later.csv", "--json").out
    assert json.loads(later)["splits"]["train"]["rows"] > 450
    cli("train", "whole/champion.json", "--out=trained.json", "--verbose=0")
    assert Network.load("trained.json").preprocessing.threshold not in (None, threshold)

    april = (
        payments(900, 3)
        .replace({"phone": "app"})
        .drop(columns="items")
        .assign(hour=np.arange(900) % 24)
    )
    april.assign(kind=april.kind.where(april.hour > 1, "refund")).to_csv("april.csv", index=False)
    again = "--data=april.csv", "--start-from=whole", "--generations=1", *FLAGS
    said = cli("search", *again, "--set=augmentation.teacher_effort=0.05").err
    for words in "gains the class 'refund'", "loses the input 'shop = phone'", "its threshold":
        assert words in said
    assert "no test split: without the column 'items'" in said


@pytest.mark.parametrize("teacher", ["shop:model", "p.csv", "chance"])
def test_labels_are_optional(cli, files, teacher):
    import shop

    rows = pd.read_csv("more.csv")
    pd.DataFrame({"p(fraud)": 1 - (ok := shop.model(rows)), "p(ok)": ok}).to_csv(
        "p.csv", index=False
    )
    rows.assign(**{"chance": ok} if teacher == "chance" else {}).to_csv("rows.csv", index=False)
    flags = "--data=rows.csv", f"--teacher={teacher}", "--task=classification", *FLAGS
    assert "labels come from the teacher" in cli("search", *flags, "--generations=5", "--out=a").out
    Path("a").rename("b"), Path("p.csv").unlink()
    cli("resume", "b", "--generations=6")
    network = Network.load("b/champion.json")
    assert network.preprocessing.features == ("amount", "shop", "items")
    assert (wann.predict(network, rows).argmax(axis=1) == (ok > 0.5)).mean() > 0.92
    if teacher == "chance":
        rows.assign(chance=ok.round(3)).to_csv("rows.csv", index=False)
        flags = "--data=rows.csv", "--target=chance", "--task=classification"
        assert "give that name as --teacher" in cli("search", *flags, status=2).err


def test_a_function_as_the_metric_and_a_budget_for_an_objective(cli, files):
    flags = ["--data=march.csv", "--target=kind", "--teacher=shop:model", "--metric=shop:errors"]
    flags += ["--set=evolution.objective=shop:latency", "--set=evolution.max_objective=200"]
    cli("search", *flags, *FLAGS, "--generations=20", "--out=run")
    summary = json.loads(Path("run/summary.json").read_text())
    assert (summary["lower_is_better"], summary["champion"]["objective"] <= 200) == (True, True)
    assert summary["champion"]["threshold"] < 0.45
    assert summary["champion"]["splits"]["test"]["own_errors"] < 80
    assert cli("choose", "run").out.splitlines()[1].split()[2:4] == ["latency", "errors"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"teacher": lambda x: 1 / 0}, "raised ZeroDivisionError"),
        ({"teacher": lambda x: np.ones(3)}, r"the shape \(3,\) for"),
        ({"teacher": lambda x: np.full((len(x), 3), 1 / 3)}, "3 classes, and the data has 2"),
        ({"teacher": lambda x: np.where(x[:, 0] > 0, "a", "b")}, "has the class 'a'"),
        ({"teacher": lambda x: np.where(x[:, 0] > 1, np.nan, 0.5)}, "gives nan for"),
        ({"teacher": lambda x: x[:, 0]}, "neither classes nor probabilities"),
        ({"teacher": lambda x: 0.5 + np.tanh(x[:, :1]) * [0.5, -0.5]}, "worse than guessing"),
        ({"teacher": LogisticRegression()}, "NotFittedError"),
        ({"teacher": "model.pkl"}, "unpickles nothing"),
        ({"metric": "mae"}, "mae does not suit classes"),
        ({"metric": "aux"}, "did you mean 'auc'"),
        ({"metric": lambda targets, predictions: 1}, "does not say which are better"),
        ({"metric": wann.Metric(positive=7)}, "'7' is not among the classes"),
    ],
)
def test_mistakes_are_named_before_the_search(settings, message):
    x = np.random.default_rng(0).normal(size=(200, 2))
    with pytest.raises(InputError, match=message):
        search.WannClassifier(**settings).fit(x, (x[:, 0] > 0).astype(int))


def test_a_torch_module_teaches_signals_in_their_own_axes_and_units():
    class Louder(torch.nn.Module):
        def forward(self, x):
            assert x.shape[1:] == (2, 16) and 900 < x[:, 1].mean() < 1100 and not self.training
            return (x[:, 1].mean(dim=1, keepdim=True) - 1000) / 10

    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2, 16)) + [[0], [1000]] + 30 * rng.normal(size=(300, 2, 1))
    settings = SMALL | {"data.axes": "channels,steps", "evolution.scan": False}
    model = search.WannClassifier(4, teacher=Louder(), settings=settings).fit(x)
    assert model.score(x, x[:, 1].mean(axis=1) > 1000) > 0.95
    assert (model.follows_teacher_[-1] > 0.9, model.teacher.training) == (True, True)


def test_pictures_reach_the_teacher_raw_and_a_clone_keeps_it(digits):
    teacher = LogisticRegression(tol=0.1).fit(digits.features("train"), digits.y)
    x, answers = wann.Augmentation(num_rows=3000, teacher=teacher).applied_to(digits).followed
    assert answers == pytest.approx(teacher.predict_proba(16 * x), abs=1e-4)
    assert clone(search.WannClassifier(teacher=teacher)).teacher is teacher


@pytest.mark.parametrize("num_classes", [2, 4])
@pytest.mark.parametrize(
    ("name", "plain"),
    [
        (
            "roc_auc",
            lambda y, p, w: metrics.roc_auc_score(y, p, multi_class="ovr", sample_weight=w),
        ),
        (
            "average precision",
            lambda y, p, w: metrics.average_precision_score(y, p, sample_weight=w),
        ),
        ("neg_log_loss", lambda y, p, w: metrics.log_loss(y, p, sample_weight=w)),
        ("f1", metrics.f1_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
    ],
)
def test_the_metrics_are_scikit_learns(name, plain, num_classes):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(num_classes, size=200), rng.random(200)
    outputs = np.float32(rng.integers(4, size=(200, num_classes)) + np.eye(num_classes)[y])
    data = wann.Dataset(outputs, y, sample_weight=weights)
    chances = data.preprocessing.probabilities(outputs)
    if plain in (metrics.f1_score, metrics.balanced_accuracy_score):
        more = {"average": "macro"} if name == "f1" and num_classes > 2 else {}
        expected = plain(y, outputs.argmax(axis=1), sample_weight=weights, **more)
    else:
        expected = plain(y, chances[:, 1] if num_classes == 2 else chances, weights)
    assert AppliedMetric(wann.Metric(name=name), data).value(outputs, data.train) == pytest.approx(
        expected
    )


def test_an_error_in_amounts_is_in_their_units():
    x = np.random.default_rng(0).normal(size=(100, 1))
    data = wann.prepare_dataset(x, 500 + 40 * x[:, 0])
    outputs = data.train.y[:, None] + np.float32(3 / data.preprocessing.target_scale)
    assert AppliedMetric(wann.Metric(name="mae"), data).value(outputs, data.train) == pytest.approx(
        3, 1e-4
    )


@given(st.integers(0, 99), st.integers(0, 1), st.floats(0.01, 0.99))
def test_folding_and_a_threshold_keep_the_probabilities(seed, positive, threshold):
    known = wann.Preprocessing(classes=("a", "b"), class_weights=(1, 3))
    network = random_network(seed, 3, 2, density=0.5).with_preprocessing(known)
    x = np.random.default_rng(0).normal(size=(50, 3))
    chances = known.probabilities(wann.predict(network, x))
    moved = with_threshold(folded(network), positive, threshold)
    assert 3 not in moved.targets
    assert moved.preprocessing.probabilities(wann.predict(moved, x)) == pytest.approx(
        chances, abs=1e-5
    )
    is_clear = abs(chances[:, positive] - threshold) > 1e-4
    is_positive = wann.predict_labels(moved, x) == "ab"[positive]
    assert (is_positive == (chances[:, positive] > threshold))[is_clear].all()


def test_an_integer_header_says_how_scores_become_probabilities():
    x = np.random.default_rng(0).normal(size=(300, 3))
    data = wann.Dataset(x, x[:, 0] > 0)
    network = with_threshold(
        folded(random_network(0, 3, 2, density=0.8)).with_preprocessing(data.preprocessing), 1, 0.2
    )
    twin = wann.quantise(network, data)
    header = wann.to_integer_c(twin)
    unit = float(header.split("MODEL_SCORE_UNIT ")[1].split()[0])
    offsets = [
        float(each)
        for each in header.split("MODEL_SCORE_OFFSETS {")[1]
        .split("}")[0]
        .replace("\\", "")
        .split(",")
    ]
    chances = 1 / (
        1 + np.exp(np.diff(offsets) - np.diff(twin.outputs(twin.features(x)))[:, 0] * unit)
    )
    expected = network.preprocessing.probabilities(wann.predict(network, x))[:, 1]
    assert chances == pytest.approx(expected, abs=0.01)


def test_a_matched_network_gives_its_old_answers_on_drifted_and_reordered_columns():
    rng = np.random.default_rng(0)
    old = pd.DataFrame(
        {"a": rng.normal(5, 2, 300), "c": rng.choice(["x", "y"], 300), "b": rng.normal(size=300)}
    )
    new = old.assign(a=6 + old.a / 2, d=rng.normal(size=300), c=old.c.where(old.b < 1, "w"))[
        list("dcba")
    ]
    was, now = (
        wann.prepare_dataset(rows, 90 * rows.a + 99 * rng.normal(size=300)) for rows in (old, new)
    )
    network = random_network(0, was.num_inputs, 1, density=0.7)
    network = network.with_preprocessing(was.preprocessing)
    with pytest.warns(wann.DataWarning):
        adopted = matched(network, now.preprocessing).with_preprocessing(now.preprocessing)
        assert wann.predict_labels(adopted, new) == pytest.approx(
            wann.predict_labels(network, new), abs=3
        )


def test_next_month_keeps_the_metric_and_knows_old_rows_under_new_columns(cli, files):
    flags = "--teacher=shop:model", "--generations=2", *FLAGS
    cli("search", "--data=march.csv", "--target=kind", "--recall=0.9", *flags, "--out=old")
    rows = pd.concat([payments(1500), payments(300, 5)]).assign(hour=np.arange(1800) % 24)
    rows[["hour", "items", "kind", "shop", "amount"]].to_csv("april.csv", index=False)
    sys.modules["shop"].seen.clear()
    no_more = "--set=augmentation.num_rows=0"
    cli(
        "search", "--data=april.csv", "--start-from=old/champion.json", *flags, no_more, "--out=new"
    )
    trained = set(sys.modules["shop"].seen[0].amount.dropna())
    old = wann.load_dataset("march.csv", target="kind", validation_fraction=0.2)
    assert np.isin(old.features("train")[:, 0], list(trained)).mean() > 0.95
    assert Network.load("new/champion.json").preprocessing.threshold < 0.5


def test_forgotten_labels_are_not_taken_for_a_feature(cli, files):
    flags = "--data=march.csv", "--teacher=shop:model", "--task=classification"
    assert "column 'kind' looks like the labels" in cli("search", *flags, status=2).err


def test_unlabelled_rows_match_by_name_and_spare_held_out_groups(cli, files):
    import shop

    rows = payments(600).assign(customer=np.arange(600) // 20, note="a")
    rows.to_csv("rows.csv", index=False)
    source = DataSource(name="rows.csv", target="kind", group="customer", ignore=["note"])
    data, more = source.load(), payments(600, 1).assign(customer=rows.customer)
    teaching = wann.Augmentation(num_rows=0, teacher=shop.model)
    x = teaching.asked(data, source, more.rename(columns=str.upper))[1].x
    assert len(x) == pytest.approx(2 * len(data.y), abs=5)
    assert pd.concat(shop.seen).amount.isna().mean() < 0.1


def test_a_rare_class_and_its_costs_need_no_labels():
    x = np.random.default_rng(0).normal(size=(4000, 2))

    def teacher(x):
        return 0.4 / (1 + np.exp(3 - 2 * x[:, 0]))

    metric = wann.Metric(miss_cost=9)
    model = search.WannClassifier(6, teacher=teacher, metric=metric, settings=SMALL).fit(x)
    assert model.network_.preprocessing.threshold == pytest.approx(0.1, abs=0.06)


def test_a_teachers_columns_and_odds_are_made_to_fit_the_data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 1))
    y = rng.random(3000) < 1 / (1 + np.exp(2 - x[:, 0]))
    teaching = wann.Augmentation(num_rows=0, teacher=lambda x: 1 / (1 + np.exp(x[:, 0] - 2)))
    with pytest.warns(wann.DataWarning, match="is the chance of 'False'"):
        x, answers = teaching.applied_to(wann.Dataset(x, y, sample_weight=1 + 6.39 * y)).followed
    assert answers[:, 1] == pytest.approx(1 / (1 + np.exp(-x[:, 0])), abs=0.05)

    data = wann.Dataset(x, pd.DataFrame({"left": x[:, 0], "right": 2 * x[:, 0]}))
    data.preprocessing = data.preprocessing.changed(target=("left", "right"))
    swapped = wann.Augmentation(
        num_rows=0, teacher=lambda x: pd.DataFrame({"Right": 2 * x[:, 0], "left": x[:, 0]})
    )
    assert swapped.applied_to(data).followed[1] == pytest.approx(data.y)
