"""Commands among closed pipes, full disks and odd folders."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

import wann
from tests.builders import ROOT, WANN, random_network, run_wann
from tests.search.runs import QUICK, SETTINGS
from workers.cluster.scratch import scratch_folder


@pytest.fixture(autouse=True)
def files(cli, digits):
    random_network(0).save("net.json")
    np.savez("rows.npz", x=digits.x)


def shell(line):
    command = ["bash", "-o", "pipefail", "-c", line.replace("wann", *WANN)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


@pytest.mark.parametrize("command", ["train", "tune"])
@pytest.mark.parametrize("out", ["/proc/new.json", "x" * 250 + ".json"])
def test_an_out_that_cannot_be_written_is_refused_before_the_work(cli, command, out):
    endless = "--set=training.num_epochs=1000000", "--set=tuning.num_epochs=1000000"
    printed = cli(command, "net.json", *endless, f"--out={out}", status=2)
    assert (printed.out, printed.err.startswith(f"error: cannot use {out}")) == ("", True)


@pytest.mark.parametrize("ending", ["2>&1 | head -1", ">&- 2>&-"])
def test_a_search_ends_though_nobody_listens(ending):
    assert shell(f"wann search {' '.join(QUICK)} --out=run {ending}").returncode == 0
    assert json.loads(Path("run/summary.json").read_text())["finished"]


@pytest.mark.parametrize(
    ("ending", "status", "message"),
    [
        ("| true", 0, ""),
        (">&-", 2, "error: standard output is closed; name a file with --out\n"),
        ("> /dev/full", 1, "error: cannot use the standard output: No space left on device\n"),
    ],
)
def test_predictions_that_cannot_be_printed(ending, status, message):
    result = shell(f"wann predict net.json rows.npz {ending}")
    assert (result.returncode, result.stderr) == (status, message)


def test_a_full_disk_under_predictions_gives_status_1():
    result = shell("ulimit -f 1; wann predict net.json rows.npz --out=labels.csv")
    assert (result.returncode, list(Path().glob("*labels*"))) == (1, [])


@pytest.mark.parametrize("name", ["é", "x" * 120])
def test_ray_avoids_a_temporary_folder_that_cannot_hold_its_sockets(monkeypatch, name):
    monkeypatch.setattr(tempfile, "tempdir", f"/tmp/{name}")
    with scratch_folder() as folder:
        assert Path(folder).parent == Path("/tmp")
    assert not Path(folder).exists()


def test_ray_leaves_no_files_and_a_killed_runs_are_removed():
    folder = Path(f"/tmp/t{os.getpid()}")
    folder.mkdir()
    arguments, env = ("search", *SETTINGS, "--workers=1"), {"TMPDIR": str(folder)}
    try:
        endless = [*WANN, *arguments, "--generations=9999"]
        with subprocess.Popen(endless, env=os.environ | env, stderr=subprocess.PIPE) as killed:
            killed.stderr.readline()
            killed.send_signal(signal.SIGKILL)
        assert list(folder.iterdir())
        assert run_wann(*arguments, "--generations=1", env=env).returncode == 0
        assert list(folder.iterdir()) == []
    finally:
        shutil.rmtree(folder)


def test_letters_that_the_font_lacks_get_one_plain_warning(cli):
    names = wann.Preprocessing(features=("身長", "体重"))
    wann.Network(2, 1, [[0, 2], [1, 2]]).with_preprocessing(names).save("names.json")
    [line] = cli("draw", "names.json", "--out=names.png").err.splitlines()
    assert line.startswith("warning: the font lacks")
    assert not cli("draw", "names.json", "--out=names.svg").err


def test_an_environment_is_played_without_alarms(monkeypatch):
    for name in ("getitimer", "setitimer", "SIGALRM"):
        monkeypatch.delattr(signal, name)
    task = wann.GymTask("CartPole-v1")
    assert wann.evaluate([wann.Network(4, 2)], task, wann.WeightAgnostic())[0].succeeded


def test_the_packages_hold_no_links():
    paths = [path for name in ("wann", "workers", "search") for path in (ROOT / name).rglob("*")]
    assert paths and not any(path.is_symlink() for path in paths)
