import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import wann
from benchmarks import chaos
from search.config.reading import DEFAULT, SHIPPED
from tests.builders import WANN, mixed_table, random_network, run_wann
from tests.search.test_runs import contents, results

CONFIG = """
tasks: {num_tasks: 3}
network: {hidden: [6, 6]}
continual: {ewc_lambda: 20, batch_size: 50, num_epochs: 5}
growth: {accuracy_threshold: 0.8, max_connections: 3000}
"""


@pytest.fixture(autouse=True)
def config(cli):
    Path("config.yaml").write_text(CONFIG)


def metrics(folder):
    with h5py.File(Path(folder, "metrics.h5")) as file:
        return {name: file[name][()] for name in file if name != "seconds"}


def assert_same_run(one, other):
    np.testing.assert_equal(
        *(
            metrics(f) | {"fisher_information": list(metrics(f)["fisher_information"])}
            for f in (one, other)
        )
    )
    learners = [wann.Learner.load(Path(folder, "learner.h5")) for folder in (one, other)]
    assert learners[0].network == learners[1].network


def test_a_run_records_what_its_saved_learner_scores(cli, digits):
    printed = cli("continual", "config.yaml", "--out=run", "--baseline").out
    saved, learner = metrics("run"), wann.Learner.load("run/learner.h5")
    summary, tasks = json.loads(Path("run/summary.json").read_text()), wann.Permuted(digits)
    table = saved["accuracy"]
    assert table[-1].tolist() == [learner.accuracy(tasks.task(i).test, i) for i in range(3)]
    assert np.array_equal(np.isnan(table), np.triu(np.ones((3, 3), bool), 1))
    forgetting = np.mean(np.nanmax(table[:-1, :-1], axis=0) - table[-1, :-1])
    assert summary["forgetting"] == pytest.approx(forgetting)
    assert f"mean accuracy {table[-1].mean():.2%}" in printed
    assert "lambda 0: 3 tasks" in printed
    assert f"{metrics('run/baseline')['accuracy'][-1].mean():.2%}" in printed

    assert saved["failure"] == 0
    assert learner.network.num_hidden == 12 * 2 ** saved["expansions"].sum() > 12
    assert saved["ewc_pen"][0] == 0 < saved["ewc_pen"][1]
    assert not metrics("run/baseline")["ewc_pen"].any()
    assert saved["post_training_loss"].shape == (3,)
    for name, figure in {
        "total": np.sum,
        "average": np.mean,
        "st_dev": np.std,
        "max": np.max,
    }.items():
        expected = [figure(fisher) for fisher in saved["fisher_information"]]
        assert saved[f"fisher_{name}"] == pytest.approx(expected, rel=1e-5)


def test_a_resumed_run_equals_an_uninterrupted_one(cli):
    cli("continual", "config.yaml", "--out=whole", "--baseline")
    assert (
        "wann resume parts"
        in cli("continual", "config.yaml", "--out=parts", "--time-limit=1e-9").out
    )
    # As after a kill between the two files: the metrics are a task ahead of the learner.
    behind = Path("parts/learner.h5").read_bytes()
    cli("resume", "parts")
    Path("parts/learner.h5").write_bytes(behind)
    shutil.move("parts", "moved")
    cli("resume", "moved", "--time-limit=1000", "--set=run.baseline=true")
    assert_same_run("moved", "whole")
    assert_same_run("moved/baseline", "whole/baseline")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_without_its_starting_file(cli, stop):
    random_network(0).save("start.json")
    arguments = "continual", "config.yaml", "--baseline", "--set=network.file=start.json"
    command = [*WANN, *arguments, "--out=run", "--set=tasks.num_tasks=1000"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not Path("run/baseline/metrics.h5").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(stop)
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    total = f"--set=tasks.num_tasks={wann.Learner.load('run/learner.h5').num_tasks + 2}"
    cli(*arguments, "--out=whole", total)
    Path("start.json").unlink()
    cli("resume", "run", total)
    assert_same_run("run", "whole")
    assert_same_run("run/baseline", "whole/baseline")


def test_divergence_is_recorded_keeps_earlier_tasks_and_exits_non_zero(cli):
    cli("continual", "config.yaml", "--out=run", "--set=tasks.num_tasks=2", "--baseline")
    before = wann.Learner.load("run/learner.h5").network
    printed = cli("resume", "run", "--set=tasks.num_tasks=3", "--set=continual.lr=1e6", status=1)
    assert "diverged in task 3" in printed.err
    assert (metrics("run")["failure"], metrics("run")["accuracy"].shape) == (3, (2, 2))
    assert wann.Learner.load("run/learner.h5").network == before
    cli("resume", "run", "--set=continual.lr=0.1")
    cli("continual", "config.yaml", "--out=whole", "--baseline")
    assert_same_run("run", "whole")
    assert_same_run("run/baseline", "whole/baseline")

    cli("continual", "config.yaml", "--out=first", "--set=continual.lr=1e6", status=1)
    assert (metrics("first")["failure"], metrics("first")["ewc_pen"].shape) == (1, (0,))


@pytest.mark.parametrize(
    ("tasks", "count"),
    [("{kind: split}", 5), ("{kind: list, datasets: [{name: digits}, {standardise: true}]}", 2)],
)
def test_the_other_kinds_of_tasks(cli, tasks, count):
    Path("config.yaml").write_text(CONFIG.replace("{num_tasks: 3}", tasks))
    cli("continual", "config.yaml", "--out=run")
    assert np.diag(metrics("run")["accuracy"]).min() > 0.7
    assert len(metrics("run")["accuracy"]) == count


def test_a_continual_search_repeats_on_workers_and_its_champion_can_be_taught(cli):
    search = "search", SHIPPED / "digits-continual-search.yaml", "--generations=3"
    cli(*search, "--set=evolution.population_size=6", "--workers=0", "--out=local")
    result = run_wann(*search, "--set=evolution.population_size=6", "--workers=2", "--out=ray")
    assert result.returncode == 0, result.stderr
    assert results("ray") == results("local")
    champion = json.loads(Path("local/summary.json").read_text())["champion"]
    report = json.loads(cli("evaluate", "local/champion.json", "--json").out)
    assert report["final_accuracy"] == champion["final_accuracy"]
    cli("continual", search[1], "--set=network.file=local/champion.json", "--out=taught")
    assert wann.Learner.load("taught/learner.h5").network.num_connections == report["connections"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["continual", "config.yaml", "--out=run"], "already holds a run"),
        (["continual", DEFAULT], "no 'continual' section"),
        (["search", "config.yaml"], "are for `wann continual`"),
        (["continual", "config.yaml", "--set=continual.lambda=1"], "did you mean 'ewc_lambda'"),
        (["continual", "config.yaml", "--set=tasks.kind=split"], "num_tasks does not apply"),
        (["continual", "config.yaml", "--set=network.file=small.json"], "3 inputs"),
        (["continual", "config.yaml", "--set=network.hidden=[99999,99999]"], "at most 50,000,000"),
        (["resume", "run", "--set=tasks.percent=5"], "cannot change"),
        (["resume", "run", "--set=tasks.num_tasks=2"], "3 already learnt"),
        (["resume", "run", "--generations=5"], "has no generations"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cli, arguments, message):
    random_network(0, 3, 2).save("small.json")
    cli("continual", "config.yaml", "--out=run")
    before = contents(".")
    [line] = cli(*arguments, status=2).err.splitlines()
    assert message in line
    assert contents(".") == before


DAMAGES = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "changed": lambda path: path.write_bytes(path.read_bytes().replace(b"\0\0\0", b"\0\1\0", 300)),
    "gone": Path.unlink,
}


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        *((name, damage) for name in ("learner.h5", "metrics.h5") for damage in DAMAGES),
        ("baseline/learner.h5", "cut"),
        ("baseline/metrics.h5", "changed"),
        ("learner*.h5", "cut"),
        ("metrics*.h5", "gone"),
        ("baseline/*.h5", "cut"),
        ("**/learner*.h5", "changed"),
    ],
)
def test_damaged_files_give_way_to_their_backups_or_are_learnt_again(cli, caplog, files, damage):
    cli("continual", "config.yaml", "--out=run", "--baseline", "--set=tasks.num_tasks=2")
    for path in list(Path("run").glob(files)):
        DAMAGES[damage](path)
    cli("resume", "run", "--set=tasks.num_tasks=3")
    assert ("learnt again" if "*" in files else "Going on from") in caplog.text
    assert any(Path("run").glob("**/*.damaged.h5")) == (damage != "gone" or "*" in files)
    cli("continual", "config.yaml", "--out=whole", "--baseline")
    assert_same_run("run", "whole")
    assert_same_run("run/baseline", "whole/baseline")


def test_a_run_that_suffers_every_fault_ends_as_an_undisturbed_one(tmp_path):
    report = chaos.trial(None, ["driver in a write", "file"], [], tmp_path, seed=0)
    assert (report["different"], report["half-written files left"] > 0) == ([], True)


@pytest.mark.parametrize(
    ("command", "more"),
    [
        (["continual", "--set=tasks.num_tasks=2"], "--set=tasks.num_tasks=3"),
        (["search", "--workers=0", "--generations=1"], "--generations=2"),
    ],
)
def test_changed_rows_are_refused_and_a_moved_file_is_not(cli, command, more):
    Path("config.yaml").write_text("{tasks: {num_tasks: 2}, evolution: {population_size: 4}}")
    (table := mixed_table()).to_csv("rows.csv", index=False)
    cli(*command, "config.yaml", "--data=rows.csv", "--target=label", "--out=run")
    Path("rows.csv").rename("moved.csv")
    table.loc[3, "size"] += 0.01
    table.to_csv("rows.csv", index=False)
    before = contents("run")
    assert "not those that this run began with" in cli("resume", "run", more, status=2).err
    assert contents("run") == before
    cli("resume", "run", more, "--set=data.name=moved.csv")


@pytest.mark.parametrize(
    "tasks",
    [
        "{tasks: {num_tasks: 2}, data: {name: all.csv, test: all-test.csv}}",
        "{tasks: {kind: split}, data: {name: all.csv, test: all-test.csv}}",
        "tasks: {kind: list, datasets: [{name: all.csv}, {name: last.csv, test: last-test.csv}]}",
    ],
)
def test_a_learner_predicts_for_a_task_what_its_run_recorded(cli, tasks):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 10, (600, 4)), columns=list("abcd"))
    table["label"] = table.idxmax(axis=1)
    for name, rows in {"all": table, "last": table[table.label > "b"]}.items():
        rows[::2].to_csv(f"{name}.csv", index=False)
        rows[1::2].to_csv(f"{name}-test.csv", index=False)
    Path("config.yaml").write_text(tasks)
    cli("continual", "config.yaml", "--out=run", "--set=continual.num_epochs=40")
    file = "all-test.csv" if "num_tasks" in tasks else "last-test.csv"
    truth = pd.read_csv(file).label
    if "split" in tasks:
        truth = (rows := pd.read_csv("all-test.csv").query("label > 'b'")).label
        rows.to_csv(file, index=False)
    assert "say which one answers" in cli("predict", "run/learner.h5", file, status=2).err
    labels = cli("predict", "run/learner.h5", file, "--task=2").out.split()[1:]
    assert np.mean(labels == truth) == pytest.approx(metrics("run")["accuracy"][1, 1])
    assert np.mean(labels == truth) > 0.8
    assert "A learner holds a network for each task" in cli("draw", "run/learner.h5", status=2).err
