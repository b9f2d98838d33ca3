"""What the commands and estimators select, report and pass on."""

import io
import json
from pathlib import Path

import h5py
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import roc_auc_score

import search
import wann
from search import WannClassifier
from tests.search.runs import QUICK

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")

SMALL = {"augmentation.num_rows": 12_000, "augmentation.teacher_effort": 0.3}
FLAGS = "--workers=0", *(f"--set={key}={value}" for key, value in SMALL.items())
CHAMPION = "run/champion.json"


def read(path):
    return json.loads(Path(path).read_text())


def noisy(count, seed):
    x = np.random.default_rng(seed).normal(size=(count, 9))
    labels = np.where(x[:, 0] * x[:, 1] + x[:, 2] / 2 + 0.8 * x[:, 8] > 0, "a", "b")
    return pd.DataFrame(x[:, :8].round(2)).add_prefix("x").assign(target=labels)


def rare(count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 3))
    is_rare = rng.random(count) < 1 / (1 + np.exp(5 - 1.5 * x[:, 0] - x[:, 1]))
    return pd.DataFrame(x.round(3)).add_prefix("x").assign(target=is_rare * 1)


def test_on_noisy_rows_the_champion_is_near_the_best_of_its_front():
    y, fresh = (x := noisy(400, 0)).pop("target"), noisy(10_000, 1)
    model = WannClassifier(generations=30, settings=SMALL).fit(x, y)
    *front, champion = (
        np.mean(wann.predict_labels(own, fresh) == fresh.target)
        for own in [*model.front_, model.network_]
    )
    assert champion > max(0.7, max(front) - 0.03)


def test_no_command_calls_a_trained_row_test(cli):
    (rows := noisy(300, 0)).to_csv("rows.csv", index=False)
    cli("search", "--data=rows.csv", "--out=run", "--generations=2", *FLAGS)
    tested = read("run/summary.json")["champion"]["splits"]["test"]
    rows.sort_values("x3").to_csv("rows.csv", index=False)
    now = json.loads(cli("evaluate", CHAMPION, "--json").out)["splits"]["test"]
    assert (now["rows"], now["loss"]) == pytest.approx((tested["rows"], tested["loss"]))
    assert f"{tested['accuracy']:.2%} in floating" in cli("export", CHAMPION, "--integer").out
    cli("tune", CHAMPION, "--out=tuned.json")
    cli("train", CHAMPION, "--out=trained.json", "--set=data.split_seed=5")
    cli("search", "--data=rows.csv", "--start-from=run", "--out=next", "--generations=1", *FLAGS)
    hashes = wann.Network.load(CHAMPION).preprocessing.row_hashes
    for file in "tuned.json", "trained.json", "next/champion.json":
        assert wann.Network.load(file).preprocessing.row_hashes == hashes

    with pytest.raises(wann.InputError, match="has trained on test rows"):
        search.evolve(wann.load_dataset("rows.csv"), settings={"run.start_from": "run"})


def test_choose_says_which_rows_its_scores_are_for(cli):
    cli("search", *QUICK, "--out=run")
    said = cli("choose", "run").out
    assert "the training rows" in said and "held" not in said


def test_a_rare_class_is_judged_by_its_auc_and_keeps_its_rate_under_weights(cli):
    (rows := rare(3000)).to_csv("rows.csv", index=False)
    recalls = []
    for weights in "null", "balanced":
        flags = f"--set=data.class_weights={weights}", f"--out={weights}", "--generations=4"
        assert "test AUC" in cli("search", "--data=rows.csv", *flags, *FLAGS).out
        chosen = search.choose(weights, within=1)
        assert roc_auc_score(rows.target, wann.predict(chosen, rows) @ [-1, 1]) > 0.85
        said = cli("predict", f"{weights}/champion.json", "rows.csv", "--probabilities").out
        found = pd.read_csv(io.StringIO(said))
        assert found["p(1)"].mean() == pytest.approx(rows.target.mean(), rel=0.2)
        recalls.append(found.prediction[rows.target == 1].mean())
    assert recalls[0] < 0.3 and recalls[1] > 0.7

    cli("export", "balanced/champion.json", "--probabilities", "--out=net.onnx")
    feed = {"input": rows.drop(columns="target").to_numpy(np.float32)}
    [chances] = onnxruntime.InferenceSession("net.onnx").run(["probabilities"], feed)
    np.testing.assert_allclose(chances[:, 1], found["p(1)"], atol=1e-5)
    data, network = wann.load_dataset("rows.csv"), wann.Network.load("null/champion.json")
    expected = roc_auc_score(
        data.test.y,
        wann.predict(network, network.preprocessing.inputs(data.features("test"))) @ [-1, 1],
    )
    assert read("null/summary.json")["champion"]["splits"]["test"]["auc"] == pytest.approx(expected)
    cli("report", "null")
    assert "AUC" in Path("null/report.html").read_text()


def test_an_r2_is_not_stored_as_accuracy(cli):
    noisy(100, 0).assign(target=lambda own: own.x0 + own.x1).to_csv("rows.csv", index=False)
    cli("search", "--data=rows.csv", "--out=run", "--generations=2", *FLAGS)
    assert json.loads(cli("evaluate", CHAMPION, "--json").out)["splits"]["test"]["r2"] > 0.9
    assert not any("accuracy" in path.read_text() for path in Path("run").rglob("*.json"))
    with h5py.File("run/history.h5") as file:
        assert file["champion_r2"][-1] > 0.9 and "best_accuracy" not in file


def test_what_is_passed_on_holds_no_cell_and_no_full_path(cli, tmp_path):
    rows = noisy(120, 0).assign(email=[f"secret{at}@example.org" for at in range(120)])
    rows.assign(town=np.resize(list("pq"), 120)).to_csv("rows.csv", index=False)
    noisy(20, 1).assign(town="secret town").to_csv("test.csv", index=False)
    flags = f"--data={tmp_path}/rows.csv", "--test=test.csv", "--generations=1", *FLAGS
    cli("search", *flags, "--out=first")
    cli("search", *flags, "--start-from=first", "--out=run")
    Path("rows.csv").rename("moved.csv")
    cli("resume", "run", f"--set=data.name={tmp_path}/moved.csv")
    Path("moved.csv").unlink()
    cli("report", tmp_path / "run")
    cli("report", tmp_path / "run", tmp_path / "first")
    cli("explain", CHAMPION, "--out=equations.txt")
    for name in CHAMPION, "run/summary.json", "run/report.html", "report.html", "equations.txt":
        assert "secret" not in (text := Path(name).read_text()) and str(tmp_path) not in text


def test_an_estimator_speaks_of_the_columns_that_it_was_given():
    x = noisy(200, 0)
    x = x[["x2", "x3"]].assign(id=range(200), note=[f"n{at}" for at in range(200)], x4=x.x4)
    model = WannClassifier(generations=2, settings=SMALL).fit(x, x.x4 > 0)
    assert model.feature_importances_.argmax() == 4 and not model.feature_importances_[2:4].any()
    assert "x4" in x.columns[SelectFromModel(model, prefit=True).get_support()]

    spectra = x[["x2", "x3"]].set_axis([400, 500], axis=1)
    model = WannClassifier(generations=2, settings=SMALL).fit(spectra, x.x2 > 0)
    assert model.score(spectra[[500, 400]], x.x2 > 0) == model.score(spectra, x.x2 > 0) > 0.9
    with pytest.raises(wann.InputError, match="missing: '400'"):
        model.predict(spectra.set_axis([300, 500], axis=1))


def test_an_estimator_takes_a_class_of_one_row_and_other_spellings():
    y = np.where((x := noisy(600, 0).drop(columns="target")).x0 > 0, "yes", "no")
    y[:2] = "odd", y[1].upper()
    model = WannClassifier(generations=1, settings=SMALL).fit(x, y)
    assert model.classes_.tolist() == ["no", "odd", "yes"]
    assert model.score(x, np.char.upper(y)) > 0.9


def test_a_teacher_of_many_columns_sees_the_relevant_ones():
    x = np.random.default_rng(0).normal(size=(200, 3000))
    more = wann.Augmentation(teacher_effort=0.2).applied_to(wann.Dataset(x, x[:, 2500] > 0))
    made_up = more.learnt.at(np.arange(-1000, 0))
    assert np.mean(made_up.y[:, 0] == (made_up.x[:, 2500] > 0)) > 0.9


def test_probabilities_are_written_a_part_at_a_time(cli, monkeypatch):
    network = wann.dense_network(2, [], 50)
    network.with_weights(np.linspace(-1, 1, network.num_connections)).save("net.json")
    noisy(30, 0)[["x0", "x1"]].to_csv("rows.csv", index=False)
    arguments = "predict", "net.json", "rows.csv", "--probabilities"
    whole = cli(*arguments).out
    monkeypatch.setattr("search.cli.predictions._VALUES_AT_ONCE", 200)
    assert cli(*arguments).out == whole and len(whole.splitlines()) == 31
