"""What a network keeps, and which rows stay held out, from one way of using it to the next."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import search
import wann
from wann import InputError, Network
from wann.augmentation.given_rows import unlabelled_rows
from wann.tasks.data_source import DataSource
from wann.using.thresholds import with_threshold

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")
QUICK = "--workers=0", "--generations=2", "--set=augmentation.num_rows=0"
CLASSES = wann.Continual(scenario="class")


def patients(count=400, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"a": rng.normal(100, 10, count), "b": rng.normal(-5, 1, count)})
    rows["age"] = rng.integers(20, 60, count) * (rng.random(count) < 0.9)
    return rows.assign(y=np.where(rows.a + rng.normal(0, 3, count) > 105, "ill", "well"))


def trained(data, network=None):
    network = network or wann.dense_network(data.num_inputs, [], 2)
    return wann.evaluate([network], data, wann.Training(min_steps=600, lr=0.03))[0].network


def test_next_month_reads_the_cells_alike_and_keeps_the_threshold(cli):
    patients().to_csv("old.csv", index=False)
    pd.concat([patients(), patients(seed=1)]).to_csv("new.csv", index=False)
    first = "--data=old.csv", "--set=data.gaps=[0]", "--set=data.columns.b=linear", "--recall=0.9"
    cli("search", *first, *QUICK, "--out=old")
    cli("sweep", "--data=new.csv", "--seeds=0", "--set=run.start_from=[old]", *QUICK, "--out=new")
    network = Network.load(next(Path("new").glob("*/champion.json")))
    assert network.preprocessing.gaps == ("0",)
    assert network.metadata["data"]["columns"] == {"b": "linear"}
    assert network.preprocessing.threshold
    other = DataSource(name="new.csv", target="y").load(earlier=[network.preprocessing])
    assert other.test is None


def test_a_search_goes_on_under_another_time_limit(tmp_path):
    patients().to_csv(file := tmp_path / "rows.csv", index=False)
    for generations, seconds in (1, 30), (2, 60):
        settings = {"generations": generations, "time_limit": seconds, "workers": 0}
        rows = {"augmentation.num_rows": 0}
        found = search.evolve(file, None, tmp_path / "run", settings=rows, **settings)
    assert found.summary["generations"] == 2


def test_unlabelled_windows_neither_overlap_held_out_ones_nor_share_their_subject(tmp_path):
    def log(seed):
        rows = pd.DataFrame(np.random.default_rng(seed).normal(size=(3200, 2)), columns=["x", "z"])
        return rows.round(4).assign(who=np.repeat(list("abcdefghij"), 320))

    log(0).assign(act=np.tile(np.repeat(["sit", "run"], 160), 10)).to_csv(
        file := tmp_path / "log.csv", index=False
    )
    source = DataSource(name=str(file), target="act", window=32, hop=16, group="who")
    data = source.load()
    shifted = log(0).groupby("who").tail(315)
    windows = unlabelled_rows(shifted, data, source.model_copy(update={"group": None}))[0].usable()
    held = np.concatenate([data.features("test"), data.features("validation")])
    assert len(windows.x) == 7 * 18
    assert not np.isin(windows.rows[:, :, 0] + 1j * windows.rows[:, :, 1], held @ [1, 1j]).any()
    assert len(unlabelled_rows(log(1), data, source)[0].usable().x) == 7 * 19


def test_old_test_rows_count_as_trained_once_they_are_unlabelled_ones(tmp_path):
    for seed, name in enumerate(["old.csv", "new.csv"]):
        patients(seed=seed).to_csv(tmp_path / name, index=False)
    old, new = (
        DataSource(name=str(tmp_path / name), target="y") for name in ("old.csv", "new.csv")
    )
    data = new.load(earlier=[old.load().preprocessing])
    data, _ = wann.Augmentation().asked(data, new, patients().drop(columns="y"))
    assert old.load(data.preprocessing).test is None


def test_weights_are_not_scored_on_inputs_of_another_encoding():
    network = trained(data := wann.prepare_dataset(patients(), "y"))
    assert wann.evaluate([network], wann.Dataset(*data.test), wann.FixedWeights())[0].accuracy > 0.8
    with pytest.raises(InputError, match="not encoded as"):
        wann.evaluate([network], wann.Dataset(patients(), "y"), wann.FixedWeights())


def test_retraining_on_bare_arrays_drops_the_offsets(tmp_path):
    data = wann.prepare_dataset(patients(), "y", class_weights={"ill": 10})
    network = with_threshold(trained(data), 0, 0.05)
    rows, file = (data.x, data.y), tmp_path / "net.json"
    wann.train_and_evaluate(network, rows, None, {}, save_net=True, filename=file)
    assert network.preprocessing.score_offsets.any()
    assert not Network.load(file).preprocessing.score_offsets.any()
    bent = network.with_activation(network.num_inputs + 1, "tanh")
    with pytest.raises(InputError, match="linear outputs"):
        with_threshold(bent, 0, 0.3)


def test_a_learner_keeps_its_networks_encoding_and_records_its_rows(tmp_path):
    patients().to_csv(file := tmp_path / "rows.csv", index=False)
    source = DataSource(name=str(file), target="y")
    wann.Learner(trained(source.load()), CLASSES).save(tmp_path / "learner.h5")
    learner = wann.Learner.load(tmp_path / "learner.h5")
    with pytest.raises(InputError, match="not encoded as"):
        learner.learn(wann.prepare_dataset(patients()[["b", "age", "a", "y"]], "y"))
    learner.learn_rows(patients()[["b", "age", "a", "y"]], "y")
    assert learner.network.preprocessing.features == ("a", "b", "age")
    assert source.load(learner.network.preprocessing).test is None


def test_a_learner_of_data_sets_and_rows_takes_no_array_that_could_be_either():
    learner, data = wann.Learner(settings=CLASSES), wann.prepare_dataset(patients(), "y")
    learner.learn(data)
    learner.learn_rows(patients(seed=1), "y")
    assert learner.accuracy(data.test, 0) > 0.8
    with pytest.raises(InputError, match="could be either"):
        learner.predict(data.test.x)


def test_a_learners_encoding_cannot_be_told_to_change(cli):
    patients().to_csv("rows.csv", index=False)
    for _ in range(2):
        cli("learn", "learner.h5", "rows.csv", "--ignore=b", "--set=data.gaps=[0]")
    for flag in "--ignore=a", "--set=data.gaps=[1]", "--task=regression":
        assert "cannot change" in cli("learn", "learner.h5", "rows.csv", flag, status=2).err


def test_training_by_a_config_keeps_the_threshold(cli):
    patients().to_csv("old.csv", index=False)
    cli("search", "--data=old.csv", "--recall=0.9", *QUICK, "--out=old")
    Path("mine.yaml").write_text("data: {name: old.csv}\ntraining: {num_epochs: 2}")
    said = cli("train", "old/champion.json", "--config=mine.yaml", "--out=new.json").err
    assert "recall=0.9" in said
    assert Network.load("new.json").preprocessing.threshold
    cli("train", "new.json", "--config=mine.yaml", "--positive=well", "--out=other.json")
    metric = Network.load("other.json").metadata["training"]["metric"]
    assert (metric["recall"], metric["positive"]) == (0.9, "well")
