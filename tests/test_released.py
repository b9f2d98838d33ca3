"""Files that released versions wrote must open whole. `released/version1` is from 92b721c.

Its run folders name their data by a relative path, where that release wrote an absolute one.
"""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import search
import wann
from tests.builders import ROOT

FOLDER = ROOT / "tests/released/version1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture(autouse=True)
def copied(cli, tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)


def read(path):
    return json.loads(Path(path).read_text())


def arrays(path):
    with h5py.File(path) as file:
        return {name: file[name][()] for name in file}


def test_every_network_keeps_all_that_its_file_holds():
    paths = [*Path().glob("*-network.json"), *Path().glob("*/champion.json")]
    for path in [*paths, *Path().glob("*/front/*.json")]:
        wann.Network.load(path).save("again.json")
        assert read("again.json") | {"version": 1} == read(path)
    assert len(paths) == 3


def test_networks_predict_as_they_did():
    rows = pd.read_csv("plants.csv")[:4]
    outputs = wann.predict(wann.Network.load("table-run/champion.json"), rows)
    np.testing.assert_allclose(outputs, EXPECTED["table_outputs"], atol=1e-5)
    labels = wann.predict_labels(wann.Network.load("digits-network.json"), load_digits().data[:40])
    assert labels.tolist() == EXPECTED["digit_labels"]


def test_a_tables_champion_meets_the_splits_that_it_did(cli):
    now = json.loads(cli("evaluate", "table-run/champion.json", "--json").out)["splits"]
    for name, then in read("table-run/summary.json")["champion"]["splits"].items():
        assert {key: now[name][key] for key in then} == pytest.approx(then, rel=1e-5)


@pytest.mark.parametrize("run", ["table-run", "swingup-run"])
def test_a_search_is_reported_and_goes_on(cli, run):
    before = arrays(f"{run}/history.h5")
    cli("report", run)
    cli("resume", run, "--generations=6")
    after = arrays(f"{run}/history.h5")
    for name, column in before.items():
        np.testing.assert_array_equal(after[name][: len(column)], column)
    assert after["generation"].tolist() == [1, 2, 3, 4, 5, 6]
    assert read(f"{run}/summary.json")["changes"] == []


def test_a_saved_search_opens_whole_and_breeds_on():
    evolution, stored = search.Search.load("search.json"), read("search.json")
    pairs = [record["connections"] for record in stored["population"]]
    assert [network.connections.tolist() for network in evolution.ask()] == pairs
    evolution.tell([float(network.num_connections) for network in evolution.ask()])
    assert evolution.generation == stored["generation"] + 1
    assert evolution.best.reward >= max(map(len, pairs))


def test_a_continual_run_is_reported_and_goes_on(cli, digits):
    learner = wann.Learner.load("continual-run/learner.h5")
    outputs = [learner.predict(digits.test.x[:2], task) for task in (0, 1)]
    np.testing.assert_allclose(outputs, EXPECTED["learner_outputs"], atol=1e-5)
    before = read("continual-run/summary.json")
    cli("report", "continual-run")
    cli("resume", "continual-run", "--set=tasks.num_tasks=3")
    after = read("continual-run/summary.json")
    assert after["accuracy"][:2] == before["accuracy"] and after["tasks_learnt"] == 3
    assert after["baseline"]["accuracy"][:2] == before["baseline"]["accuracy"]


def test_a_continual_run_on_a_table_keeps_its_scaling_and_notices_other_rows(cli):
    """Its first column has an outlier, which today's runs would take the logarithm for."""
    before, rows = read("continual-table-run/summary.json"), pd.read_csv("spiky.csv")
    labels = cli("predict", "continual-table-run/learner.h5", "spiky.csv", "--task=1").out.split()
    assert labels[1:] == EXPECTED["spiky_labels"]
    cli("resume", "continual-table-run", "--set=tasks.num_tasks=3")
    assert read("continual-table-run/summary.json")["accuracy"][:2] == before["accuracy"]
    shutil.rmtree("continual-table-run")
    shutil.copytree(FOLDER / "continual-table-run", "run")
    rows.assign(b=-rows.b).to_csv("spiky.csv", index=False)
    assert "not those that this run began with" in cli("resume", "run", status=2).err
