"""Damaged checkpoints, a full disk, and what the history holds."""

import resource
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.builders import WANN
from tests.search.runs import QUICK, contents, generations_saved, results, undisturbed
from workers import WorkerPool
from workers.cluster.gpus import Usage

DAMAGES = {
    "not valid JSON": lambda path: path.write_bytes(path.read_bytes()[:-200]),
    "perhaps truncated": lambda path: path.write_bytes(b""),
    "cannot be read": Path.unlink,
    "checksum": lambda path: path.write_text(path.read_text().replace(",0.1", ",0.7", 1)),
}


@pytest.mark.parametrize("message", DAMAGES)
def test_a_damaged_checkpoint_gives_way_to_its_backup(cli, caplog, tmp_path, message):
    cli("search", *QUICK, "--out=run")
    DAMAGES[message](Path("run/checkpoint.json"))
    cli("resume", "run", "--generations=5")
    assert message in caplog.text
    assert "Going on from checkpoint.backup.json, at generation 3" in caplog.text
    assert Path("run/checkpoint.damaged.json").exists() == (message != "cannot be read")
    assert results("run") == undisturbed(tmp_path / "expected", 5)


def test_with_both_copies_damaged_nothing_is_touched(cli):
    cli("search", *QUICK, "--out=run")
    for name in ("checkpoint.json", "checkpoint.backup.json"):
        Path("run", name).write_text("{")
    before = contents("run")
    [line] = cli("resume", "run", status=2).err.splitlines()
    assert "Nor does its backup help" in line
    assert contents("run") == before


def test_a_run_that_runs_out_of_space_says_so_and_resumes(cli, tmp_path):
    """A limit on a file's size fails a write as a full disk does, and needs no privileges."""
    cli("search", *QUICK, "--out=run")
    room = Path("run/checkpoint.json").stat().st_size + 100
    result = subprocess.run(
        [*WANN, "resume", "run", "--generations=8"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("error: cannot write run/checkpoint.json")
    assert (generations_saved(Path("run")), list(Path("run").glob(".*.tmp"))) == (3, [])
    cli("resume", "run", "--generations=8")
    assert results("run") == undisturbed(tmp_path / "expected", 8)


def test_a_reader_of_the_history_neither_blocks_the_run_nor_is_disturbed(cli):
    cli("search", *QUICK, "--out=run")
    with h5py.File("run/history.h5") as held:
        subprocess.run([*WANN, "resume", "run", "--generations=4"], check=True)
        assert held["generation"][:].tolist() == [1, 2, 3]
    assert results("run")[0]["generation"] == [1, 2, 3, 4]


def test_the_history_has_each_gpus_load_and_memory(cli, monkeypatch):
    readings = iter([{}, {"GPU-b": Usage(0.5, None)}, {"GPU-a": Usage(1, 0.25)}, {}])
    monkeypatch.setattr(WorkerPool, "gpu_usage", property(lambda _: next(readings)))
    cli("search", *QUICK, "--out=run")
    cli("resume", "run", "--generations=4")
    with h5py.File("run/history.h5") as file:
        assert file["gpus"].asstr()[:].tolist() == ["GPU-a", "GPU-b"]
        load, memory = (np.nan_to_num(file[n], nan=-1).tolist() for n in ("gpu_load", "gpu_memory"))
    assert load == [[-1, -1], [-1, 0.5], [1, -1], [-1, -1]]
    assert memory == [[-1, -1], [-1, -1], [0.25, -1], [-1, -1]]
