import json
import signal
import subprocess
import time
from pathlib import Path

import pytest

from search.sweep.plan import SweepPlan, parse_variations
from tests.builders import WANN

SMALL = [
    *("swingup", "--set=environment.arguments={max_steps: 60}"),
    *("--set=evolution.population_size=8", "--set=run.confirmation_trials=3"),
]
VARIED = "--seeds=0,1,2", "--vary=evolution.tournament_size=2,4"


def files(run):
    return {path.name: path.read_bytes() for path in [run / "champion.json", *run.glob("front/*")]}


def test_an_interrupted_sweep_on_workers_ends_as_its_single_searches_do(cli):
    command = [*WANN, "sweep", *SMALL, *VARIED, "--generations=1000000", "--workers=2", "--out=s"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while len(list(Path().glob("s/*/champion.json"))) < 6:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60)[1].endswith("wann resume s\n")
    assert process.returncode == 130
    saved = [json.loads(path.read_text()) for path in Path().glob("s/*/checkpoint.json")]
    length = f"--generations={2 + max(own['search']['generation'] for own in saved)}"

    out = cli("resume", "s", length, "--workers=0").out
    alone = "--seed=1", "--set=evolution.tournament_size=4", "--workers=0", "--out=alone"
    cli("search", *SMALL, length, *alone)
    assert files(Path("s/tournament_size-4_seed-1")) == files(Path("alone"))
    summaries = [json.loads(p.read_text()) for p in Path().glob("s/*-4_*/summary.json")]
    low, middle, high = sorted(own["champion"]["selection_reward"] for own in summaries)
    assert f"{middle:.4g} ({low:.4g} to {high:.4g})" in out.splitlines()[3]
    assert "tournament_size 4" in Path("s/report.html").read_text()


def test_a_failed_run_stops_no_other_and_the_command_can_add_seeds(cli):
    arguments = "sweep", "--generations=1", "--workers=0", "--set=training.num_epochs=1", "--out=s"
    result = cli(*arguments, "--seeds=0", "--vary=training.lr=1e30,0.01", status=1)
    assert ("0 of 1" in result.out, "1 of 1" in result.out) == (True, True)
    assert "every network of generation 1 failed" in result.err
    written = Path("s/lr-0.01_seed-0/summary.json").stat().st_mtime_ns
    assert "2 of 2" in cli(*arguments, "--seeds=0,1", "--vary=training.lr=0.01").out
    assert Path("s/lr-0.01_seed-0/summary.json").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--seeds=1,1", "repeats a value"),
        ("--seeds=a", "whole numbers"),
        ("--vary=training.lr", "section.key=first,second"),
        ("--vary=training.lr=0.1,-1", "training.lr=-1"),
        ("--vary=training.lrr=1,2", "did you mean 'lr'"),
        (f"--vary=training.min_steps={','.join(map(str, range(400)))}", "over the limit"),
    ],
)
def test_a_mistake_is_found_before_anything_is_written(cli, argument, message):
    assert message in cli("sweep", argument, "--out=s", status=2).err
    assert not Path("s").exists()


def test_any_value_gets_a_folder_of_its_own_directly_inside():
    variations = parse_variations(["data.name=../a.csv,../A.csv,a b", "x.y=[p,q],{r: 1}"])
    folders = [run.folder for run in SweepPlan.of([0], variations).runs]
    assert len(set(folders)) == 6
    assert all(Path(folder).name == folder for folder in folders)


def test_a_sweep_over_several_tasks_runs_them_all(cli):
    flags = "--seeds=0", "--generations=2", "--workers=0", "--set=evolution.population_size=8"
    flags += ("--set=run.confirmation_trials=2",)
    cli("sweep", "swingup", "--vary=environment.id=swingup,cartpole", *flags, "--out=both")
    assert len(list(Path("both").glob("*/summary.json"))) == 2
