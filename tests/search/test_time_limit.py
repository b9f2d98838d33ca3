"""Work that would take hours ends at its limit, and loses nothing that was finished."""

import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import wann
from search.run import time_limit
from tests.builders import random_network
from tests.search.runs import QUICK, results, undisturbed
from wann import deadline

LONG_TRAINING = "--set=training.num_epochs=500000"
SLOW = "--data=tests.environments:Slow-v0"


@pytest.fixture(autouse=True)
def counted_time(monkeypatch):
    """The clock moves only with sleep and with each look at the deadline, on any machine alike."""
    now, check = [time.monotonic()], deadline.check

    def sleep(seconds):
        now[0] += seconds

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr("tests.environments.time", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(deadline, "check", lambda: sleep(0.002) or check())
    monkeypatch.setattr(deadline, "_QUICK_SECONDS", 0)
    monkeypatch.setattr(time_limit, "SHORTEST_KEPT", 1)
    monkeypatch.setattr(time_limit, "_SECONDS_TO_EXIT", 0)
    monkeypatch.setattr(time_limit, "_LEAST_FOR_REPORT", 0.5)
    monkeypatch.setattr(time_limit, "_GRACE", 3)


def summary(folder="run"):
    return json.loads(Path(folder, "summary.json").read_text())


def test_a_generation_that_outlasts_the_limit_is_dropped_whole(cli, tmp_path):
    cli("search", *QUICK, "--out=run")
    printed = cli("resume", "run", "--generations=5", "--time-limit=2", LONG_TRAINING)
    assert "The time limit was reached" in printed.out
    assert (summary()["generations"], summary()["finished"]) == (3, False)
    cli("resume", "run", "--time-limit=9999", "--set=training.num_epochs=3")
    assert results("run") == undisturbed(tmp_path / "expected", 5)


def test_a_limit_before_the_first_generation_says_so(cli):
    printed = cli("search", *QUICK, LONG_TRAINING, "--time-limit=1", "--out=run", status=1)
    assert "passed before the first generation" in printed.err and "wann resume" in printed.err
    cli("report", "run")


@pytest.mark.parametrize(("pause", "outcome"), [(0.0002, "shortened"), (0.5, None)])
def test_the_report_takes_the_trials_that_there_is_time_for(cli, monkeypatch, pause, outcome):
    small = "--set=evolution.population_size=4", "--set=run.confirmation_trials=2", "--workers=0"
    cli("search", "cartpole", SLOW, *small, "--generations=1", "--out=run")
    monkeypatch.setattr("tests.environments.Slow.pause", pause)
    more = "--time-limit=4", "--set=run.confirmation_trials=100000"
    printed = cli("resume", "run", *more, status=0 if outcome else 1)
    if outcome:
        assert summary()["report"] == outcome and "the report was shortened" in printed.out
    else:
        assert "before the result was scored" in printed.err and Path("run/champion.json").exists()
    monkeypatch.setattr("tests.environments.Slow.pause", 0)
    cli("report", "run")


@pytest.mark.parametrize(
    ("sizes", "more"),
    [
        ((64, 10), ["--set=tuning.num_epochs=1000000"]),
        ((5, 1), ["--data=swingup", "--set=tuning.generations=100000000"]),
    ],
)
def test_tuning_keeps_its_best_weights(cli, sizes, more):
    random_network(0, *sizes).with_weights(None).save("net.json")
    printed = cli("tune", "net.json", *more, "--workers=0", "--time-limit=2", "--out=tuned.json")
    assert "The time limit was reached" in printed.out
    assert wann.Network.load("tuned.json").weights is not None


def test_a_task_that_outlasts_the_limit_is_dropped_whole(cli):
    cli("continual", "digits-continual-search", "--set=tasks.num_tasks=1", "--out=run")
    more = "--set=tasks.num_tasks=2", "--set=continual.num_epochs=300000", "--time-limit=1"
    cli("resume", "run", *more)
    assert (summary()["tasks_learnt"], summary()["finished"]) == (1, False)
