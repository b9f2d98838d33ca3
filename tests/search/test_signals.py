"""Searches whose neurons scan, from a logger's file to its predictions."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

import search
import wann
from search.analysis.rewiring import rewired_copy
from search.config.reading import config_for_table
from tests.search.runs import results
from tests.wann.test_scanning import SHAPES, random_scanner
from wann.export.responses import responses_of
from wann.network.costs import multiply_adds, working_bytes

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")
SMALL = {"max_connections": 60, "population_size": 2, "num_sizes": 1, "pruning": 0.3}


def bursts(count=200, seed=0):
    """A slow or a fast burst at any time, which no weight for each step could find."""
    rng, steps = np.random.default_rng(seed), np.arange(32)
    y, middle = np.arange(count) % 2, rng.uniform(6, 26, (count, 1))
    wave = np.sin((0.7 + 1.6 * y[:, None]) * steps + rng.uniform(0, 7, (count, 1)))
    return (wave * (abs(steps - middle) < 6) + rng.normal(0, 0.1, wave.shape))[..., None], y


DATA = wann.prepare_dataset(*bursts(), axes="steps,channels")


def found(scoring, generations, **settings):
    evolution = search.Search.for_task(DATA, scoring, scan=True, **settings)
    for _ in range(generations):
        given = evolution.ask(), DATA, scoring, evolution.scoring_seed
        evolution.tell(wann.evaluate(*given, hints=evolution.hinting))
    return evolution


def test_a_loggers_file_is_searched_resumed_reported_and_predicted(cli, tmp_path):
    x, y = bursts(300)
    frame = pd.DataFrame({"ms": 20 * np.arange(x.size), "volts": 2.5 + 0.01 * x.ravel()})
    frame.assign(state=np.array(["slow", "fast"])[y].repeat(32)).to_csv("log.csv", index=False)
    flags = ["--data=log.csv", "--target=state", "--window=32", "--hop=32", "--time=ms"]
    flags += [f"--set=evolution.{key}={value}" for key, value in SMALL.items()]
    flags += ["--set=augmentation.num_rows=2000", "--set=augmentation.teacher_effort=0.05"]
    said = cli("search", *flags, "--generations=6", "--out=whole", "--workers=0")
    said = said.err + said.out
    assert "windows of 32 steps and 1 channel" in said
    assert "bytes of working memory" in said
    cli("search", *flags, "--generations=4", "--out=parts", "--workers=0")
    cli("resume", "parts", "--generations=6", "--workers=2")
    assert results("whole") == results("parts")
    summary = json.loads((tmp_path / "whole/summary.json").read_text())
    assert summary["champion"]["splits"]["test"]["accuracy"] > 0.9
    cli("report", "whole")
    assert "Not drawn" not in (tmp_path / "whole/report.html").read_text()

    frame.drop(index=range(64, 96)).to_csv("new.csv", index=False)
    cli("predict", "whole/champion.json", "new.csv", "--out=answers.csv")
    answers = pd.read_csv("answers.csv")
    assert list(answers) == ["prediction", "ms"]
    assert answers.ms[:3].tolist() == [620, 1260, 2540]
    assert ((answers.prediction == "fast") == np.delete(y, 2)).mean() > 0.9
    (tmp_path / "logs").mkdir()
    (tmp_path / "new.csv").rename(tmp_path / "logs/new.csv")
    assert cli("predict", "whole/champion.json", "logs").out.splitlines()[1].endswith("new.csv,620")
    assert "f1(t) = " in cli("explain", "whole/champion.json").out
    assert "no floating point" in cli("export", "whole/champion.json", "--integer").out
    again = cli("search", *flags, "--generations=1", "--start-from=whole", "--out=again").out
    assert "Champion" in again


@pytest.mark.parametrize("guided", [False, True])
def test_one_shared_weight_finds_a_filter(guided):
    scoring = wann.WeightAgnostic(weight_values=[1], num_samples=None)
    sizes = {"population_size": 2, "num_sizes": 1} if guided else {"population_size": 24}
    best = found(scoring, 10 if guided else 25, guided=guided, max_connections=40, **sizes).best
    assert best.network.weights is None
    assert best.network.num_connections <= 40
    assert best.score > 0.8


@pytest.mark.parametrize(
    ("key", "cost"), [("max_multiply_adds", multiply_adds), ("max_memory", working_bytes)]
)
def test_a_lineage_is_pruned_to_a_budget_and_no_network_over_it_is_kept(key, cost):
    evolution = found(
        wann.Training(batch_size=16), 16, **{key: 300, "population_size": 2}, pruning=0.1
    )
    assert evolution.front
    assert all(cost(each.network) <= 300 for each in evolution.front)
    assert evolution.best.score > 0.8
    assert min(map(cost, evolution.ask())) <= 300
    with pytest.raises(wann.InputError, match="no scanning network fits the budget: a small one"):
        found(wann.Training(), 1, **{key: 2})


def test_the_estimators_take_signals():
    (x, y), (new_x, new_y) = bursts(), bursts(seed=1)
    settings = {f"evolution.{key}": value for key, value in SMALL.items()}
    settings |= {"data.axes": "channels,steps", "augmentation.num_rows": 0}
    model = search.WannClassifier(generations=6, settings=settings).fit(x.mT, y)
    assert model.network_.scans
    assert model.score(new_x.mT, new_y) > 0.9
    assert model.feature_importances_.tolist() == [1]


def test_a_table_cannot_be_scanned(digits):
    table = wann.prepare_dataset(digits.x, digits.y)
    with pytest.raises(wann.InputError, match="needs signals or images"):
        search.Search.for_task(table, wann.Training(), scan=True)


@pytest.mark.parametrize("keeps_degrees", [False, True])
def test_a_rewired_copy_has_other_taps_and_as_much_work(keeps_degrees):
    network = random_scanner(0, SHAPES[2])
    copy = rewired_copy(network, np.random.default_rng(0), keeps_degrees)
    assert multiply_adds(copy) == multiply_adds(network)
    assert set(copy.scanning.taps) != set(network.scanning.taps)
    assert (sorted(copy.sources) == sorted(network.sources)) == keeps_degrees


def test_a_filter_shows_the_pattern_that_it_matches():
    taps = [wann.Tap(row=0), wann.Tap(row=2), wann.Tap("max", level=5)]
    scanning = wann.Scanning((32, 1, 1), [None, 0], taps)
    links = [[0, 33], [0, 33], [33, 32]]
    network = wann.Network(32, 1, links, ["linear", "relu"], [1, -1, 1], scanning=scanning)
    noise = np.random.default_rng(0).standard_normal((2000, 32), np.float32)
    [response] = responses_of(network, noise).values()
    assert response.pattern.ravel() == pytest.approx([-1.7, 0, 1.7], abs=0.15)


@pytest.mark.parametrize(
    "changes",
    [{}, {"evolution.guided": False}, {"agnostic": {}}, {"training.loss": "squared_error"}],
)
def test_signals_are_scanned_whatever_the_search(changes):
    with warnings.catch_warnings(action="error"):
        assert config_for_table(changes, DATA)[1].evolution.scan
    assert not hasattr(
        config_for_table(changes | {"evolution.scan": False}, DATA)[1].evolution, "scan"
    )


def test_islands_scan_and_an_earlier_network_with_other_inputs_is_refused(tmp_path):
    settings = {"augmentation.num_rows": 0, "evolution.migration_interval": 1}
    given = {"generations": 3, "workers": 0, "settings": settings} | SMALL
    assert search.evolve(DATA, out=tmp_path / "a", islands=2, **given).champion.scans
    x, y = bursts()
    data = wann.prepare_dataset(np.hstack([x.mT, -x.mT]), y, axes="channels,steps")
    wann.dense_network(64, [], 2).with_preprocessing(wann.Preprocessing(classes=[0, 1])).save(
        old := tmp_path / "old.json"
    )
    settings = {"run.start_from": [str(old)], "evolution.scan": False}
    with pytest.raises(wann.InputError, match="takes the array's values as they lie"):
        search.evolve(data, out=tmp_path / "b", workers=0, settings=settings)
