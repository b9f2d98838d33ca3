"""Files that 372df6f wrote open whole, and its networks keep their answers.

The run folders name their data by a relative path, where that release wrote an absolute one.
"""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import search
import wann
from tests.builders import ROOT
from tests.test_released import arrays, read

FOLDER = ROOT / "tests/released/372df6f"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")


@pytest.fixture(autouse=True)
def copied(cli, tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)


def test_networks_predict_as_they_did(cli):
    """With percents as points, years up to 2068, limited dates, and 'Red' beside 'red'."""
    said = cli("predict", "table-run/champion.json", "loans-new.csv", "--probabilities").out
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(t)) for t in (said, EXPECTED["loans"])))
    network, rows = wann.Network.load("every-input-network.json"), pd.read_csv("loans-new.csv")
    exec(wann.to_python(network), module := {})
    for outputs in wann.predict(network, rows), module["outputs"](rows):
        np.testing.assert_allclose(outputs, EXPECTED["every_input"], atol=1e-5)

    waits = cli("predict", "regression-run/champion.json", "waits.parquet").out.split()[1:9]
    np.testing.assert_allclose(np.float64(waits), np.float64(EXPECTED["waits"]), 1e-5)
    network, pixels = wann.Network.load("digits-network.json"), load_digits().data[:20]
    assert wann.predict_labels(network, pixels).tolist() == EXPECTED["digit_labels"]
    assert wann.predict_labels(network, pixels / 16).tolist() == EXPECTED["scaled_digit_labels"]
    said = cli("predict", "continual-run/learner.h5", "loans.csv", "--task=2").out
    assert said.split()[1:] == EXPECTED["learner"]


@pytest.mark.parametrize(("run", "metric"), [("table-run", "accuracy"), ("regression-run", "r2")])
def test_a_champion_meets_the_splits_that_it_did(cli, run, metric):
    now = json.loads(cli("evaluate", f"{run}/champion.json", "--json").out)["splits"]
    for name, then in read(f"{run}/summary.json")["champion"]["splits"].items():
        assert now[name][metric] == pytest.approx(then["accuracy"], rel=1e-5)
    assert search.choose(run, within=100).num_connections < 70


@pytest.mark.parametrize("run", ["table-run", "regression-run", "islands-run"])
def test_a_search_is_reported_and_goes_on(cli, run):
    before = arrays(f"{run}/history.h5")
    cli("report", run)
    cli("resume", run, "--generations=4")
    after, metric = arrays(f"{run}/history.h5"), "r2" if run == "regression-run" else "accuracy"
    for name, column in before.items():
        np.testing.assert_array_equal(after[name.replace("accuracy", metric)][:3], column)
    assert len(after["generation"]) == 4 and read(f"{run}/summary.json")["changes"] == []


def test_the_other_formats_go_on(cli):
    cli("resume", "continual-run", "--set=tasks.num_tasks=3")
    assert read("continual-run/summary.json")["tasks_learnt"] == 3
    assert "1 of 1" in cli("resume", "sweep").out
    assert search.Search.load("search.json").best.reward == 4


def test_a_network_without_hashes_has_a_test_split_only_in_the_file_that_it_knows(cli):
    champion, rows = "regression-run/champion.json", pd.read_parquet("waits.parquet")
    assert "  test " in cli("tune", champion).out
    assert "no test split" in cli("tune", champion, "--set=data.split_seed=1").err
    rows[::-1].to_parquet("waits.parquet")
    assert "  test " not in cli("tune", champion, "--out=tuned.json").out
    flags = "--data=waits.parquet", "--target=cost", "--generations=1", "--workers=0", "--out=next"
    assert "no test split" in cli("search", *flags, f"--start-from={champion}").err
    assert Path("tuned.json").exists()
