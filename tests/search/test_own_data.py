"""From a user's file to predictions and an exported network, through the commands."""

import io
import json
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine

import wann
from tests.builders import mixed_table
from tests.search.runs import results

BRIEF = "--workers=0", "--generations=3", "--set=evolution.population_size=4"
TAUGHT = *BRIEF, "--set=augmentation.teacher_effort=0.1", "--set=augmentation.num_rows=5000"
CHAMPION = "run/champion.json"


@pytest.fixture
def wine(cli):
    frame = load_wine(as_frame=True).frame
    frame["cultivar"] = np.array(["Barolo", "=1+1", "<script>"])[frame.pop("target")]
    frame.insert(0, "id", [f"{row:04}" for row in range(len(frame))])
    frame.to_csv("wine.csv", index=False)
    cli("search", "--data=wine.csv", "--target=Cultivar", "--ignore=id", "--out=run", *TAUGHT)
    return frame


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str})


def champion_in_summary():
    return json.loads(Path("run/summary.json").read_text())["champion"]


def test_a_network_needs_nothing_else_to_be_evaluated(cli, wine):
    Path(CHAMPION).rename("alone.json")
    report = json.loads(cli("evaluate", "alone.json", "--json").out)
    assert report["splits"] == champion_in_summary()["splits"]
    assert report["splits"]["test"]["rows"] == 36 and report["splits"]["test"]["accuracy"] > 0.8


def test_other_rows_are_scored_whole_with_the_saved_scaling(cli, wine):
    wine[wine.cultivar == "Barolo"].assign(ash=wine.ash + 0.01).to_csv("new.csv", index=False)
    [split] = json.loads(cli("evaluate", CHAMPION, "--data=new.csv", "--json").out)[
        "splits"
    ].values()
    assert split["rows"] == 59 and split["accuracy"] > 0.9


def test_predictions_are_labels_and_columns_match_by_name(cli, wine):
    shuffled = wine[wine.columns[-2::-1]].rename(columns=str.upper)
    shuffled.to_csv("new.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    found = table(cli("predict", CHAMPION, "new.csv", "--keep=id", "--probabilities").out)
    assert found.ID.tolist() == wine.id.astype(int).tolist()
    assert (found.prediction == wine.cultivar.replace("=1+1", "'=1+1")).mean() > 0.9
    np.testing.assert_allclose(found.filter(like="p(").sum(axis=1), 1, atol=1e-6)

    network = wann.Network.load(CHAMPION)
    used = network.preprocessing.features[network.used_inputs[0]]
    wine.drop(columns=used).to_csv("short.csv", index=False)
    assert f"missing: '{used}'" in cli("predict", CHAMPION, "short.csv", status=2).err


def test_a_run_follows_its_file_but_not_other_rows(cli, wine):
    cli("search", "run/config.yaml", "--out=whole", "--generations=5")
    wine.to_csv("moved.csv", index=False)
    wine[1:].to_csv("wine.csv", index=False)
    assert "not those that this run began with" in cli("resume", "run", status=2).err
    cli("resume", "run", "--generations=5", "--set=data.name=moved.csv")
    assert results("run")[0] == results("whole")[0]


def test_a_regression_is_predicted_and_exported_in_its_own_units(cli):
    frame = load_diabetes(as_frame=True, scaled=False).frame
    frame.to_csv("diabetes.csv", index=False)
    assert "R²" in cli("search", "--data=diabetes.csv", "--out=run", *TAUGHT).out
    predicted = table(cli("predict", CHAMPION, "diabetes.csv").out).prediction
    assert 1 - np.mean((predicted - frame.target) ** 2) / frame.target.var() > 0.4

    cli("export", CHAMPION, "--out=net.onnx")
    rows = {"input": frame.drop(columns="target").to_numpy(np.float32)}
    [outputs] = onnxruntime.InferenceSession("net.onnx").run(None, rows)
    np.testing.assert_allclose(outputs[:, 0], predicted, rtol=1e-5)
    assert "already exists" in cli("export", CHAMPION, "--out=net.onnx", status=2).err


def test_a_folder_of_idx_files(cli):
    labels = np.arange(60, dtype=np.uint8) % 2
    images = np.zeros((60, 6, 6), np.uint8)
    images[labels == 1, :3] = 255
    Path("set").mkdir()
    for name, array in (("images-idx3", images), ("labels-idx1", labels + 4)):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        Path(f"set/train-{name}-ubyte").write_bytes(header + array.tobytes())
    cli("search", "--data=set", "--out=run", "--set=data.size=4", *TAUGHT)
    found = table(cli("predict", CHAMPION, "set/train-images-idx3-ubyte").out)
    assert found.prediction.tolist() == (labels + 4).tolist()


def test_a_table_with_text_gaps_and_dates(cli):
    frame = mixed_table()
    frame.to_csv("mixed.csv.gz", index=False, na_rep="?")
    said = cli("search", "--data=mixed.csv.gz", "--target=label", "--out=run", *TAUGHT).err
    for line in (
        "log scale: income",
        "common one: colour (3)",
        "cycles: day (year",
        "own: size, colour",
    ):
        assert line in said
    predicted = table(cli("predict", CHAMPION, "mixed.csv.gz").out).prediction
    assert predicted.tolist() == wann.predict_labels(wann.Network.load(CHAMPION), frame).tolist()
    assert (predicted == frame.label).mean() > 0.8
    cli("report", "run")
    cli("resume", "run", "--generations=4")
    assert "'text' (rows x 1, text)" in cli("export", CHAMPION, "--out=net.onnx").out
    assert "cannot write .c" in cli("export", CHAMPION, "--out=net.c", status=2).err


def test_a_row_of_empty_cells_gets_its_line(cli, wine):
    lines = wine[::40].to_csv(index=False).splitlines()
    empty = "," * lines[0].count(",")
    Path("new.csv").write_text("\n".join([*lines[:3], empty, "", *lines[3:], empty]))
    result = cli("predict", CHAMPION, "new.csv", "--keep=id")
    assert table(result.out).id.fillna("").tolist() == ["0000", "0040", "", "0080", "0120", "0160"]
    assert "no cell is filled in 1 row, first row 4" in result.err


def test_a_headerless_file_may_lack_its_first_column_the_target(cli, wine):
    wine[wine.columns[:0:-1]].to_csv("bare.data", header=False, index=False)
    wine[wine.columns[-2:0:-1]].to_csv("new.data", header=False, index=False)
    cli("search", "--data=bare.data", "--target=column1", "--out=bare", *TAUGHT)
    whole, short = (cli("predict", "bare/champion.json", f).out for f in ("bare.data", "new.data"))
    assert whole == short and len(table(whole)) == len(wine)


def test_a_network_holds_no_full_path_and_still_finds_its_data(cli, wine, tmp_path, monkeypatch):
    cli("train", CHAMPION, "--out=trained.json", "--verbose=0")
    for path in (Path("trained.json"), Path(CHAMPION), *Path("run/front").iterdir()):
        assert str(tmp_path) not in path.read_text()
    Path("far/a/b/c").mkdir(parents=True)
    Path("run").rename("far/a/b/c/run")
    monkeypatch.chdir("far")
    for file in ("a/b/c/run/champion.json", "../trained.json"):
        assert json.loads(cli("evaluate", file, "--json").out)["splits"]["test"]["rows"] == 36


def test_a_test_file_is_the_test_split(cli, wine):
    wine[::3].to_csv("test.csv", index=False)
    wine.drop(wine.index[::3]).to_csv("train.csv", index=False)
    Path("run").rename("first")
    cli("search", "--data=train.csv", "--test=test.csv", "--target=cultivar", "--out=run", *TAUGHT)
    splits = champion_in_summary()["splits"]
    assert (splits["train"]["rows"], splits["test"]["rows"]) == (118, 60)
    assert json.loads(cli("evaluate", CHAMPION, "--json").out)["splits"] == splits
    wine[3::3].to_csv("test.csv", index=False)
    assert "not those that this run began with" in cli("resume", "run", status=2).err


@pytest.mark.parametrize("config", ["own-data", "digits-agnostic"])
def test_a_run_without_a_test_split_says_so(cli, wine, config):
    flags = "--data=wine.csv", "--target=cultivar", "--ignore=id", "--set=data.test_fraction=0"
    assert "There is no test split" in cli("search", config, *flags, "--out=all", *BRIEF).out
    cli("report", "all", "run", "--out=both.html")
    assert "there is none" in cli("rewire", "all/champion.json", status=2).err


def test_several_targets_give_an_output_each(cli):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    frame = frame.assign(u=frame.a + frame.b, v=1000 * (frame.a - frame.b))
    frame.to_csv("two.csv", index=False)
    cli("search", "--data=two.csv", "--target=u", "--target=v", "--out=run", *TAUGHT)
    predicted = table(cli("predict", CHAMPION, "two.csv").out)
    for own in champion_in_summary()["splits"]["test"]["targets"]:
        assert own["r2"] > 0.98
        errors = predicted[f"prediction({own['name']})"] - frame[own["name"]]
        assert errors.abs().mean() < 0.1 * frame[own["name"]].std()
    cli("report", "run")


def test_lopsided_classes_show_their_recalls_and_can_be_weighted(cli):
    rng = np.random.default_rng(0)
    is_rare = np.arange(2000) % 20 == 0
    frame = pd.DataFrame({"x": rng.normal(size=2000) + 1.5 * is_rare, "target": is_rare * 1})
    frame.to_csv("rare.csv", index=False)
    recalls = []
    for weights in ("null", "balanced"):
        flags = f"--set=data.class_weights={weights}", f"--out={weights}"
        assert "balanced accuracy" in cli("search", "--data=rare.csv", *flags, *TAUGHT).out
        train = json.loads(Path(weights, "summary.json").read_text())["champion"]["splits"]["train"]
        common, rare = (own["recall"] for own in train["classes"])
        assert train["accuracy"] == pytest.approx(0.95 * common + 0.05 * rare, abs=1e-6)
        assert train["balanced_accuracy"] == pytest.approx((common + rare) / 2)
        recalls.append(rare)
    assert recalls[0] < 0.4 and recalls[1] > 0.65


def test_a_search_with_a_budget_in_bytes_is_exported_and_explained(cli, wine):
    flags = "--data=wine.csv", "--target=cultivar", "--ignore=id", "--set=evolution.max_bytes=2200"
    said = cli("search", *flags, "--out=small", *TAUGHT, "--generations=12").out
    assert "max_connections" not in said
    said = cli("export", "small/champion.json", "--integer", "--out=model.h").out
    ours, floats = map(float, re.findall(r"([\d.]+)%", said))
    assert 1500 < int(re.search(r"([\d,]+) bytes", said)[1].replace(",", "")) <= 2200
    assert ours == pytest.approx(floats, abs=3) and ours > 80
    assert "at least" in cli("search", *flags, "--set=evolution.max_bytes=9", status=2).err
    assert "ends in .h" in cli("export", CHAMPION, "--integer", "--out=a.py", status=2).err

    said = cli("explain", CHAMPION).out
    assert "'score of Barolo' = " in said and "among the training rows" in said
    cli("report", "small")
    page = Path("small/report.html").read_text()
    assert "<h2>Equations" in page and "<h2>Columns" in page and "<script>" not in page
    Path("wine.csv").unlink()
    assert "among made-up rows" in cli("explain", CHAMPION, "--format=latex").out
    assert "--data" in cli("export", CHAMPION, "--integer", "--out=b.h", status=2).err
