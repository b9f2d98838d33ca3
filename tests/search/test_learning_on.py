"""Continual learning without the task's identity, and a user's own stream."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import search
import wann
from search.continual import learner_file
from wann import InputError, Learner
from wann.continual.replay import KeptRows
from wann.data.split import Split

FEW = "--set=continual.num_features=60"
CENTRES = {"idle": (20, 0), "run": (45, 0), "jam": (300, 4000), "leak": (45, 0)}


def machines(states, count=200, seed=0):
    """A leak shows only in a site that the first files lack, and a jam far outside their range."""
    rng = np.random.default_rng(seed)
    state = rng.choice(states, count)
    heat, load = (np.array([CENTRES[each] for each in state]) + rng.normal(0, 2, (count, 2))).T
    site = np.where(state == "leak", "cellar", rng.choice(["north", "south"], count))
    heat[(state == "jam") & (rng.random(count) < 0.2)] = np.nan
    return pd.DataFrame({"heat": heat, "site": site, "load": load, "state": state})


def accuracy_after(tasks, network=None, **settings):
    learner = Learner(network, wann.Continual(**settings))
    for task in range(tasks.num_tasks):
        learner.learn(tasks.task(task))
    each = [learner.accuracy(tasks.task(task).test, task) for task in range(tasks.num_tasks)]
    return np.mean(each), learner


def test_ewc_forgets_classes_and_replay_and_the_discriminant_do_not(digits):
    tasks, sgd = wann.SplitByClass(digits, shuffle=True), {"scenario": "class", "num_epochs": 60}
    sgd["method"] = "ewc"
    assert accuracy_after(tasks, **sgd)[0] < 0.5
    score, learner = accuracy_after(tasks, **sgd, kept_rows=200)
    assert (score > 0.85, learner.kept_bytes["rows"]) == (True, 200 * (64 + 2) * 4)
    score, learner = accuracy_after(tasks, scenario="class", num_features=200)
    assert score > 0.93
    answers = wann.predict_labels(learner.network, digits.features("test"))
    assert (answers == digits.test.y).mean() == pytest.approx(score, abs=0.02)


@pytest.mark.parametrize("scenario", ["task", "domain", "class"])
@pytest.mark.parametrize("method", ["ewc", "discriminant"])
def test_a_run_resumes_and_predicts_in_each_scenario(cli, digits, scenario, method):
    more = {"kept_rows": 50 * (scenario != "task")} if method == "ewc" else {"num_features": 100}
    continual = {"scenario": scenario, "method": method, "num_epochs": 30, "lr": 0.05} | more
    tasks = {"kind": "split", "shuffle_classes": True}
    Path("c.yaml").write_text(json.dumps({"tasks": tasks, "continual": continual}))
    assert "all tasks at once" in cli("continual", "c.yaml", "--bounds", "--out=run").out
    summary = json.loads(Path("run/summary.json").read_text())
    assert summary["joint"]["mean_accuracy"] > max(0.8, summary["baseline"]["mean_accuracy"] - 0.05)
    cli("resume", "run")
    assert json.loads(Path("run/summary.json").read_text())["accuracy"] == summary["accuracy"]
    cli("report", "run")
    assert "Trained on all tasks at once" in Path("run/report.html").read_text()

    np.save("x.npy", digits.features("test"))
    cli("predict", "run/learner.h5", "x.npy", "--out=p.csv", *["--task=2"] * (scenario == "task"))
    answers = pd.read_csv("p.csv").prediction.astype(str)
    is_right = np.array([str(y) in each for y, each in zip(digits.test.y, answers, strict=True)])
    if scenario == "task":
        is_its = np.isin(digits.test.y, answers.astype(int))
        assert is_right[is_its].mean() == pytest.approx(summary["accuracy"][-1][1])
    else:
        assert is_right.mean() == pytest.approx(summary["mean_accuracy"], abs=0.02)


@given(st.lists(st.integers(1, 119), max_size=4, unique=True), st.integers(0, 99))
def test_the_order_of_the_rows_makes_no_difference(cuts, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=120)
    x, network = rng.normal(size=(120, 4)) + y[:, None], wann.dense_network(4, [6], 3)
    learners = [Learner(network, wann.Continual(scenario="class")) for _ in range(2)]
    learners[0].learn(wann.Dataset(x, y, num_classes=3))
    for part in np.split(y.argsort(), sorted(cuts)):
        learners[1].add_task(wann.Dataset(x[part], y[part], num_classes=3))
    assert learners[1].predict(x) == pytest.approx(learners[0].predict(x), abs=1e-3)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.integers(0, 40))
def test_the_classes_share_the_kept_rows(sizes, count):
    kept, rng = KeptRows.none(1), np.random.default_rng(0)
    for label, size in enumerate(sizes):
        kept = kept.with_rows(Split(np.full((size, 1), label), np.full(size, label)), count, rng)
    assert (len(kept.y), kept.x[:, 0].tolist()) == (min(count, sum(sizes)), kept.y.tolist())
    counts = np.bincount(kept.y, minlength=len(sizes))
    assert (counts >= np.minimum(sizes, count // len(sizes))).all()


def test_a_stream_gains_classes_and_categories_and_exports(cli):
    for name, states in {"a": ["idle"], "b": ["run"], "c": ["jam", "leak"]}.items():
        machines(states, seed=ord(name)).to_csv(f"{name}.csv", index=False)
    (new := machines(list(CENTRES), seed=1)).to_csv("new.csv", index=False)
    cli("learn", "l.h5", "a.csv", "--target=state", FEW)
    cli("learn", "l.h5", "b.csv")
    before = Path("l.h5").read_bytes()
    said = cli("learn", "l.h5", "c.csv", "--test=new.csv").out
    for words in "'jam', 'leak'", "'heat is missing', 'site = cellar'", "of known classes: 100.0%":
        assert words in said
    assert Path("l.previous.h5").read_bytes() == before
    assert "passed over 200 rows" in cli("learn", "l.h5", "a.csv").err
    assert Path("l.previous.h5").read_bytes() == before

    cli("predict", "l.h5", "new.csv", "--out=p.csv")
    assert (pd.read_csv("p.csv").prediction == new.state).all()
    cli("export", "l.h5", "--out=model.py")
    assert list(runpy.run_path("model.py")["predict"](new)) == list(new.state)
    assert "every class" in cli("export", "l.h5", "--integer", "--out=m.h", status=2).err
    assert "100.00%" in cli("export", "l.h5", "--integer", "--data=new.csv", "--out=m.h").out
    figures = json.loads(cli("evaluate", "l.h5", "--data=new.csv", "--json").out)
    assert figures["splits"]["all"]["accuracy"] == 1
    refused = cli("learn", "l.h5", "new.csv", "--set=continual.num_features=9", status=2).err
    assert "num_features cannot change" in refused


def test_a_damaged_learner_or_a_bad_file_loses_nothing(cli):
    for name, state in enumerate(CENTRES):
        machines([state], seed=name).to_csv(f"{name}.csv", index=False)
    cli("learn", "l.h5", "0.csv", "--target=state", FEW)
    Path("l.h5").write_bytes(Path("l.h5").read_bytes()[:-99])
    cli("learn", "l.h5", "1.csv")
    assert Path("l.damaged.h5").exists()
    whole = Path("l.h5").read_bytes()
    with learner_file.locked(Path("l.h5")):
        assert "another command" in cli("learn", "l.h5", "2.csv", status=2).err
    machines(["jam"]).drop(columns="load").to_csv("bad.csv", index=False)
    assert "load" in cli("learn", "l.h5", "bad.csv", status=2).err
    assert Path("l.h5").read_bytes() == whole
    assert Learner.load("l.h5").preprocessing.classes == ("idle", "run")


@pytest.mark.parametrize("axes", ["channels,steps", "height,width"])
def test_signals_and_images_learn_on_and_the_network_grows(cli, axes):
    def cases(speeds, seed):
        rng = np.random.default_rng(seed)
        y = np.repeat(speeds, 30)
        waves = np.sin(y[:, None, None] * np.arange(24) / 4 + 6 * rng.random((len(y), 1, 1)))
        return {"x": 900 + 50 * waves + rng.normal(0, 5, (len(y), 12, 24)), "y": y}

    np.savez("a.npz", **cases([1, 4], 0)), np.savez("b.npz", **cases([8], 1))
    few = "--set=continual.num_features=200", "--set=continual.features_per_class=15"
    cli("learn", "l.h5", "a.npz", f"--axes={axes}", *few, "--set=continual.feature_generations=1")
    cli("learn", "l.h5", "b.npz")
    old, network = (Learner.load(name).network for name in ("l.previous.h5", "l.h5"))
    read = [(each.targets == each.num_inputs).sum() - 1 for each in (old, network)]
    assert (read, network.scans) == ([30, 45], True)
    new = cases([1, 4, 8], 2)
    assert (wann.predict_labels(network, new["x"]) == new["y"]).mean() > 0.95
    cli("export", "l.h5", "--out=model.py")
    assert (runpy.run_path("model.py")["predict"](new["x"]) == new["y"]).mean() > 0.95


def test_partial_fit_goes_on_from_fit_or_from_one_row():
    def parts(rows):
        return rows.drop(columns="state"), rows.state

    settings = {"continual.num_features": 40}
    fitted = search.WannClassifier(1, config="own-data-fixed", settings=settings)
    fitted.fit(*parts(machines(["run", "idle"])))
    fresh = search.WannClassifier(settings=settings)
    fresh.partial_fit(*parts(machines(["run"], 1)), classes=list(CENTRES))
    assert fresh.predict_proba(parts(machines(["run"], 1))[0]).tolist() == [[0, 0, 0, 1]]
    fresh.partial_fit(*parts(machines(["run", "idle"])))
    x, y = parts(machines(list(CENTRES), seed=5))
    for model in fitted, fresh:
        model.partial_fit(*parts(machines(["leak", "jam"], seed=2)))
        assert (model.classes_.tolist(), model.score(x, y)) == (sorted(CENTRES), 1)
        assert (model.classes_[model.predict_proba(x).argmax(axis=1)] == y).all()


def test_a_task_in_another_encoding_is_refused():
    learner = Learner(None, wann.Continual(scenario="class", num_features=5))
    learner.learn(wann.prepare_dataset(machines(["idle", "run"]), "state"))
    with pytest.raises(InputError, match="not encoded as the learner"):
        learner.learn(wann.prepare_dataset(machines(["jam", "leak"]), "state"))
    assert learner.num_tasks == 1


def test_a_list_of_files_shares_the_first_ones_encoding(cli):
    machines(["idle", "run"]).to_csv("a.csv", index=False)
    machines(["jam", "run"], seed=1).to_csv("b.csv", index=False)
    files = [{"name": name, "target": "state"} for name in ("a.csv", "b.csv")]
    config = {"tasks": {"kind": "list", "datasets": files}, "continual": {"scenario": "class"}}
    Path("c.yaml").write_text(json.dumps(config))
    cli("continual", "c.yaml", "--out=run"), cli("resume", "run")
    (new := machines(["idle", "run", "jam"], seed=2)).to_csv("new.csv", index=False)
    cli("predict", "run/learner.h5", "new.csv", "--out=p.csv")
    assert (pd.read_csv("p.csv").prediction == new.state).mean() > 0.95


def test_only_rows_that_were_learnt_are_passed_over(cli):
    def learnt(rows, name="l.h5"):
        rows.to_csv("rows.csv", index=False)
        return int(
            cli("learn", name, "rows.csv", "--target=state", FEW).out.split("Learnt ")[1].split()[0]
        )

    first = machines(["idle", "run"]).assign(day=pd.date_range("2024", periods=200))
    assert learnt(first) == 200
    assert Learner.load("l.h5").preprocessing.features == ("heat", "site", "load")
    assert learnt(pd.concat([first[50:], machines(["jam"], 50)])) == 50
    assert learnt(first.assign(state=first.state.where(first.index > 9, "odd"))) == 10
    few = first.assign(heat=np.where(first.load > 0, "hot", "cold"))[["heat", "site", "state"]]
    assert [learnt(rows, "few.h5") for rows in (few[:80], few[80:150], few)] == [80, 70, 50]


def test_every_window_of_a_recording_is_learnt(cli):
    samples = np.random.default_rng(0).normal(size=2000)
    pd.DataFrame({"g": samples, "kind": "walk"}).to_csv("log.csv", index=False)
    said = cli("learn", "l.h5", "log.csv", "--target=kind", "--window=64", FEW)
    assert ("Learnt 61 windows" in said.out, "split" in said.err) == (True, False)


def test_a_champions_neurons_and_encoding_serve_far_classes():
    data = wann.prepare_dataset(machines(["idle", "run"]), "state")
    learner = Learner(
        wann.dense_network(data.num_inputs, [5], 2).with_preprocessing(data.preprocessing),
        wann.Continual(scenario="class"),
    )
    rows = machines(["run", "idle"], 400)
    rows = rows.assign(
        heat=rows.heat + 500 * (far := rows.index % 2), state=rows.state + far.astype(str)
    )
    learner.learn_rows(rows, "state")
    assert learner.preprocessing.input_names == data.preprocessing.input_names
    assert learner.accuracy((rows, rows.state)) == 1
    learner.settings = wann.Continual(scenario="class", features_per_class=1)
    assert (learner.network.targets == data.num_inputs).sum() == 5


def test_labels_keep_their_outputs_in_the_domain_scenario():
    learner = Learner(None, wann.Continual(scenario="domain", num_features=3))
    for labels in "ab", "cd", "bc":
        learner.learn(wann.Dataset([[0], [1]], list(labels)))
    assert learner.preprocessing.classes == ("a or c", "b or d")
    assert learner.task_outputs[2] == (1, 0)
