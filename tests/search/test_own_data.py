"""From a user's file to predictions and an exported network, through the commands."""

import io
import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine

from search.config.reading import load_config
from tests.search.runs import results

BRIEF = "--workers=0", "--generations=3", "--set=evolution.population_size=4"
CHAMPION = "run/champion.json"


@pytest.fixture
def wine(cli):
    frame = load_wine(as_frame=True).frame
    frame["cultivar"] = np.array(["Barolo", "=1+1", "<script>"])[frame.pop("target")]
    frame.insert(0, "id", [f"{row:04}" for row in range(len(frame))])
    frame.to_csv("wine.csv", index=False)
    cli("search", "--data=wine.csv", "--target=Cultivar", "--ignore=id", "--out=run", *BRIEF)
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
    wine[wine.cultivar == "Barolo"].to_csv("new.csv", index=False)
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

    wine.drop(columns="proline").to_csv("short.csv", index=False)
    assert "missing: 'proline'" in cli("predict", CHAMPION, "short.csv", status=2).err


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
    assert "R²" in cli("search", "--data=diabetes.csv", "--out=run", *BRIEF).out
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
    cli("search", "--data=set", "--out=run", "--set=data.size=4", *BRIEF)
    found = table(cli("predict", CHAMPION, "set/train-images-idx3-ubyte").out)
    assert found.prediction.tolist() == (labels + 4).tolist()


@pytest.mark.parametrize(("rows", "is_cautious"), [(2_400, True), (2_600, False)])
def test_the_default_config_goes_by_the_number_of_training_rows(cli, rows, is_cautious):
    x = np.random.default_rng(0).normal(size=(rows, 3))
    np.savez("rows.npz", x=x, y=x.argmax(axis=1))
    cli("init", "--data=rows.npz")
    assert load_config(Path("wann.yaml")).evolution.linear_start == is_cautious
