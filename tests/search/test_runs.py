"""Whole runs, through the command."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import wann
from search.config.reading import SHIPPED
from tests.builders import WANN, run_wann
from tests.search.runs import QUICK, SETTINGS, contents, generations_saved, results, undisturbed


def test_workers_change_nothing_even_beside_the_users_namesakes(tmp_path):
    for name in ("search.py", "workers.py"):
        (tmp_path / name).write_text("raise RuntimeError('the wrong module')")
    arguments = "--generations=5", "--workers=2", "--out=run"
    (temporary := tmp_path / "é").mkdir()  # Which Ray could not use.
    result = run_wann("search", *SETTINGS, *arguments, cwd=tmp_path, env={"TMPDIR": str(temporary)})
    assert (result.returncode, list(temporary.iterdir())) == (0, []), result.stderr
    assert results(tmp_path / "run") == undisturbed(tmp_path / "expected", 5)


@pytest.mark.parametrize(
    ("stop", "count"), [(signal.SIGKILL, 0), (signal.SIGINT, 2), (signal.SIGTERM, 0)]
)
def test_a_stopped_run_resumes_to_the_same_result(tmp_path, cli, stop, count):
    folder = tmp_path / "my run"
    arguments = "--generations=100000", f"--workers={count}", "--out", folder
    process = psutil.Popen(
        [*WANN, "search", *SETTINGS, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        while not generations_saved(folder):
            assert process.poll() is None
            time.sleep(0.05)
        assert "another wann process" in cli("resume", folder, status=2).err
        os.killpg(process.pid, stop)  # The whole group, as a terminal does.
        message = process.communicate(timeout=60)[1]
    finally:
        if process.poll() is None:
            process.kill()
    if stop != signal.SIGKILL:
        assert process.returncode == 130
        assert f"wann resume '{folder}'" in message
        assert "Traceback" not in message
    total = generations_saved(folder) + 3
    moved = shutil.move(folder, tmp_path / "moved")
    cli("resume", moved, f"--generations={total}", "--workers=0")
    assert results(moved) == undisturbed(tmp_path / "expected", total)


def test_the_summary_is_what_the_saved_networks_score(cli):
    printed = cli("search", *QUICK, "--out=run")
    summary = json.loads(Path("run/summary.json").read_text())
    report = json.loads(cli("evaluate", "run/champion.json", "--json").out)
    assert report["splits"] == summary["champion"]["splits"]
    assert f"{report['splits']['test']['accuracy']:.2%}" in printed.out
    assert all(word in printed.err for word in ("gen 3/3", "best", "size", "nets/s", "left"))
    assert (summary["networks_scored"], summary["engine"]) == (36, "cpu")

    front = summary["front"]
    assert {Path("run", entry["file"]) for entry in front} == set(Path("run/front").iterdir())
    for entry in [summary["champion"], *front]:
        train = json.loads(cli("evaluate", f"run/{entry['file']}", "--json").out)["splits"]["train"]
        assert -train["loss"] == entry["selection_reward"]
    assert (np.diff([[e["connections"], e["selection_reward"]] for e in front], axis=0) > 0).all()
    assert results("run")[0]["champion_reward"][-1] == summary["champion"]["selection_reward"]


def test_selection_never_sees_the_test_split(tmp_path, monkeypatch):
    expected = undisturbed(tmp_path / "expected", 3)
    scrambled = wann.load_dataset(validation_fraction=0)
    scrambled.splits["test"] = scrambled.test._replace(y=scrambled.test.y[::-1].copy())
    monkeypatch.setattr("search.config.schema.Config.load_task", lambda _: scrambled)
    assert undisturbed(tmp_path / "scrambled", 3) == expected


def test_diverged_networks_are_counted(cli):
    risky = ["training.optimizer=sgd", "training.lr=30", "evolution.activations=[squared]"]
    risky += ["evolution.p_initial_split=0.005", "evolution.guided=false"]
    risky += ["training.weight_decay=0", "training.num_epochs=40"]
    printed = cli("search", *QUICK, "--out=run", *(f"--set={setting}" for setting in risky))
    failures = sum(results("run")[0]["failures"])
    assert 0 < failures < 36
    assert f"{failures} failed" in printed.out


def test_a_search_in_which_everything_diverges_stops_with_the_reason(cli):
    doomed = "--set=training.optimizer=sgd", "--set=training.lr=1e30"
    assert "The first: diverged" in cli("search", *QUICK, *doomed, "--out=run", status=1).err
    cli("resume", "run", "--set=training.lr=0.1")
    [change] = json.loads(Path("run/summary.json").read_text())["changes"]
    assert change == {"after": 0, "setting": "training.lr", "old": 1e30, "new": 0.1}


def test_a_network_keeps_the_settings_that_it_was_found_with(cli):
    cli("search", *QUICK, "--out=run")
    cli("resume", "run", "--generations=4", "--set=training.learning_rule=hebbian")
    for path in [Path("run/champion.json"), *Path("run/front").iterdir()]:
        origin = wann.Network.load(path).metadata
        rule = "hebbian" if origin["generation"] == 4 else "backprop"
        assert origin["training"]["learning_rule"] == rule


def test_the_time_limit_stops_a_run_that_can_go_on(cli):
    printed = cli("search", *QUICK, "--time-limit=0.001")
    [folder] = Path("runs").iterdir()
    assert f"wann resume {folder}" in printed.out
    assert generations_saved(folder) == 1


def test_the_checkpoint_alone_restores_the_folder(cli):
    cli("search", *QUICK, "--out=run")
    Path("bare").mkdir()
    shutil.copy("run/checkpoint.json", "bare")
    cli("resume", "bare")
    assert results("bare") == results("run")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", "--out=run"], "already holds a run"),
        (["search", "--out=run/front"], "not an empty folder"),
        (["search", "--out=run/config.yaml"], "not an empty folder"),
        (["search", "absent.yaml"], "absent.yaml: cannot be read"),
        (["search", "--set=training.num_epoch=2"], "did you mean 'num_epochs'"),
        (["search", "--data=mnist", "--set=data.root=nowhere"], "mnist is missing"),
        (["search", SHIPPED / "digits-agnostic.yaml", "--set=agnostic.split=validation"], "is 0"),
        (["search", "--address=127.0.0.1:1"], "no Ray answers at 127.0.0.1:1"),
        (["search", "--address=head"], "a Ray address is HOST:PORT"),
        (["search", "--set=run.gpus_per_worker=2"], "less than or equal to 1"),
        (["resume", "run/front"], "not a run folder"),
        (["resume", "run", "--set=seed=9"], "seed cannot change"),
        (["resume", "run", "--set=data.name=mnist"], "data.name cannot change"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cli, arguments, message):
    cli("search", *QUICK, "--out=run")
    before = contents(".")
    [line] = cli(*arguments, status=2).err.splitlines()
    assert message in line
    assert contents(".") == before
