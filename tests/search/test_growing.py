"""The default for a table: a ladder that grows, a search that stops, and a choice at its end."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import search
import wann
from search.config.reading import config_for_table
from search.strategies.guided.widening import widened
from tests.builders import random_data
from tests.search.runs import results

SMALL = {"augmentation.num_rows": 3000, "augmentation.teacher_effort": 0.1}
SMALL |= {"evolution.num_sizes": 3, "evolution.population_size": 3, "training.batch_size": 128}
FLAGS = "--data=rows.npz", "--workers=0", *(f"--set={key}={own}" for key, own in SMALL.items())


@pytest.fixture
def rows(cli):
    x = np.random.default_rng(0).uniform(-1, 1, (600, 4))
    np.savez("rows.npz", x=x, y=np.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.2 * x[:, 3] ** 3)


def summary_of(folder):
    return json.loads(Path(folder, "summary.json").read_text())


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(0, 200), st.booleans())
def test_widening_changes_no_output(seed, more, biases):
    data, hinting = random_data(seed, 60, 5, 3), wann.Hinting(biases=biases, thresholds=biases)
    [score] = wann.evaluate([wann.dense_network(5, [3], 3)], data, wann.Training(), hints=hinting)
    size = score.network.num_connections + more
    wide = widened(score.network, score.hints, size, hinting, np.random.default_rng(seed))
    assert size - 6 < wide.num_connections <= size
    np.testing.assert_allclose(
        *(wann.predict(net, data.x) for net in (wide, score.network)), 0, 1e-6
    )


@pytest.mark.parametrize("is_larger_better", [True, False])
def test_the_ladder_grows_only_while_larger_networks_do_better(is_larger_better):
    data, options = random_data(0, 60, 5, 3), {"num_sizes": 2, "population_size": 2}
    evolution = search.Search(5, 3, guided=True, grow=True, max_connections=1024, **options)
    for _ in range(10):
        scores = wann.evaluate(evolution.ask(), data, wann.Training(), hints=evolution.hinting)
        sizes = [score.network.num_connections * (is_larger_better - 0.5) for score in scores]
        pairs = zip(sizes, scores, strict=True)
        evolution.tell([wann.Score(size, network=s.network, hints=s.hints) for size, s in pairs])
    assert evolution.state.lineages.top == (1024 if is_larger_better else 256)
    assert evolution.best.network.num_connections <= 1024


def test_a_search_stops_where_it_levels_off_however_it_is_interrupted(cli, rows):
    patience = "--set=run.patience=3", "--set=run.time_limit=null"
    assert "made-up rows" in cli("search", *FLAGS, *patience, "--out=whole").out
    whole = summary_of("whole")
    assert whole["finished"] and not whole["limits_met"] and 4 <= whole["generations"] < 200
    assert whole["champion"]["splits"]["test"]["r2"] > 0.9

    assert "still gaining" in cli("search", *FLAGS, *patience, "--generations=2", "--out=run").out
    cli("resume", "run", "--generations=1000", patience[0])
    cli("sweep", *FLAGS, *patience, "--seeds=0", "--out=sweep")
    assert results("run") == results("whole") == results("sweep/seed-0")
    cli("resume", "run", f"--generations={whole['generations'] + 1}")
    assert summary_of("run")["generations"] == whole["generations"] + 1


def test_a_cap_that_binds_is_named(cli, rows):
    flags = "--generations=12", "--set=evolution.max_connections=12", "--out=run"
    assert "Try --set evolution.max_connections=" in cli("search", *FLAGS, *flags).out
    cli("report", "run")
    assert "held back by evolution.max_connections" in Path("run/report.html").read_text()


def test_a_choice_keeps_to_its_budgets_and_ignores_the_test_split(cli, rows):
    ladder = "--set=evolution.num_sizes=8", "--set=evolution.population_size=8"
    cli("search", *FLAGS, *ladder, "--generations=6", "--out=run")
    summary = summary_of("run")
    scores = {own["connections"]: 100 * own["selection_r2"] for own in summary["front"]}
    for own in summary["front"]:
        own["test_r2"] = -own["connections"]
    Path("run/summary.json").write_text(json.dumps(summary))

    assert search.choose("run") == wann.Network.load("run/champion.json")
    close = [size for size, score in scores.items() if score >= scores[max(scores)] - 5]
    assert search.choose("run", within=5).num_connections == min(close) < max(scores)
    assert search.choose("run", max_connections=20).num_connections == max(
        size for size in scores if size <= 20
    )
    cli("choose", "run", "--max-columns=2", "--out=small.json")
    assert 0 < len(wann.Network.load("small.json").used_inputs) <= 2
    Path("run/summary.json").write_text(json.dumps(summary | {"front": summary["front"][-1:]}))
    assert "fewer than" in cli("choose", "run", "--max-connections=1", status=2).err


def test_many_classes():
    rng = np.random.default_rng(0)
    labels = np.arange(1500) % 150
    x = 4 * rng.normal(size=(150, 12))[labels] + rng.normal(size=(1500, 12))
    model = search.WannClassifier(generations=4, settings=SMALL).fit(x[:1200], labels[:1200])
    assert model.score(x[1200:], labels[1200:]) > 0.97


def test_which_config_a_table_gets():
    assert config_for_table({"training.loss": "examples.own_loss:quantile"})[1].augmentation is None
    assert config_for_table({"run.time_limit": 20})[1].augmentation.teacher_effort == 0.2
    run = config_for_table({"run.generations": 9})[1].run
    assert (run.time_limit, run.patience) == (None, None)
