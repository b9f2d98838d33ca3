"""What a search does with the settings that it is given, and with those that it is not."""

import json
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import search
import wann
from search.config.reading import SHIPPED, config_for_environment, config_for_table, load_config
from tests.builders import WANN, random_network
from tests.search.runs import results
from workers import WorkerPool

SMALL = "--set=augmentation.num_rows=0", "--workers=0"


@pytest.fixture
def table(tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 3))
    pd.DataFrame(x, columns=list("abc")).assign(target=x[:, 0] > x[:, 1]).to_csv(
        path := tmp_path / "rows.csv", index=False
    )
    return path


def test_no_default_search_is_stopped_by_the_clock():
    assert not any(load_config(path).run.time_limit for path in SHIPPED.glob("own-*.yaml"))
    for config_for in config_for_table, lambda given: config_for_environment(wann.SwingUp(), given):
        assert config_for({})[1].run.budget
        for key in "run.time_limit", "run.generations":
            assert config_for({key: 500})[1].run.budget is None


@pytest.mark.parametrize("islands", [1, 2])
def test_a_budget_ends_a_slow_and_a_fast_run_alike(cli, tmp_path, islands):
    given = {"run.budget": 0.04, "run.confirmation_trials": 2}
    options = {"workers": 0, "population_size": 20, "islands": islands, "settings": given}
    fast = search.evolve("pendulum", out="fast", **options)
    search.evolve("pendulum", out="slow", callback=lambda _: time.sleep(0.05) or True, **options)
    cli("resume", "slow")
    assert results("slow") == results("fast")
    assert fast.summary["finished"] and 0.04 <= fast.summary["work"] < 0.08
    cli("resume", "fast")
    assert json.loads(Path("fast/summary.json").read_text())["work"] >= 0.08


def test_only_what_a_scoring_sets_changes_the_defaults(table, tmp_path):
    expected = config_for_table({"training.lr": 0.03})[1]
    for name, task in ("path", table), ("object", wann.load_dataset(table)):
        few = {"generations": 1, "workers": 0, "settings": {"augmentation.teacher_effort": 0.05}}
        search.evolve(task, wann.Training(lr=0.03), tmp_path / name, **few)
        config = load_config(tmp_path / name / "config.yaml")
        assert (config.training, config.evolution) == (expected.training, expected.evolution)
        assert config.augmentation.num_rows == expected.augmentation.num_rows


def test_a_key_of_blind_search_does_not_change_the_kind(cli, digits):
    with pytest.raises(wann.InputError, match="this search is guided"):
        search.Search.for_task(digits, wann.Training(), tournament_size=4)
    Path("mine.yaml").write_text("training: {lr: 0.01}")
    printed = cli("search", "mine.yaml", "--set=evolution.p_add_node=0.5", status=2)
    assert "evolution.guided to false" in printed.err


@pytest.mark.parametrize("size", [3, 8, 15, 17])
def test_a_growing_search_has_the_population_that_was_asked_for(digits, size):
    options = {"grow": True, "population_size": size, "num_sizes": 8}
    evolution = search.Search.for_task(digits, scoring := wann.Training(num_epochs=1), **options)
    evolution.tell(
        wann.evaluate(first := evolution.ask(), digits, scoring, hints=evolution.hinting)
    )
    assert len(first) == len(evolution.ask()) == size


def test_a_run_goes_from_guided_to_blind_and_back(cli, table):
    cli("search", "--data", table, *SMALL, "--generations=2", "--out=run")
    for generations, guided in (4, "false"), (6, "true"):
        cli("resume", "run", f"--generations={generations}", f"--set=evolution.guided={guided}")
    assert json.loads(Path("run/summary.json").read_text())["generations"] == 6


def test_tell_takes_the_pairs_of_train_and_evaluate():
    evolution = search.Search(2, 2, population_size=2)
    with pytest.raises(wann.InputError, match="'high' is no score"):
        evolution.tell(["high", "low"])
    evolution.tell([(-0.5, 0.75), (-np.inf, 0.0)])
    assert (evolution.best.reward, evolution.best.accuracy) == (-0.5, 0.75)


def test_tuning_saves_when_its_terminal_closes(tmp_path):
    random_network(0).save(tmp_path / "net.json")
    command = [*WANN, "tune", "net.json", "--set=tuning.num_epochs=50000", "--out=tuned.json"]
    command.append("--set=tuning.batch_size=1")
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert "tuning" in process.stderr.readline()
        process.stderr.close()
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 130 and wann.Network.load(tmp_path / "tuned.json").weights.any()


def test_rewired_copies_train_on_the_made_up_rows_too(cli, table, monkeypatch):
    few = "--set=augmentation={num_rows: 1000, teacher_effort: 0.05}", "--workers=0"
    cli("search", "--data", table, *few, "--generations=1", "--out=run")
    sizes, start = [], WorkerPool.from_settings
    monkeypatch.setattr(
        WorkerPool,
        "from_settings",
        lambda task, *rest: sizes.append(task.learnt) or start(task, *rest),
    )
    cli("rewire", "run/champion.json", "--copies=1", "--repeats=1", "--workers=0")
    assert len(sizes[0].y) >= 1000


def test_a_blind_search_on_a_table_starts_as_the_guided_one_does():
    guided, blind = (
        config_for_table(each)[1].evolution for each in ({}, {"evolution.guided": False})
    )
    assert (blind.guided, blind.linear_start) == (False, guided.linear_start)
    assert blind.population_size == guided.population_size
