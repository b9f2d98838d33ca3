"""GPUs are stood in for: by scripts named nvidia-smi, and by patches of torch.cuda."""

import os
from types import SimpleNamespace

import psutil
import pytest
import torch

import wann
from tests.builders import random_network
from wann.engines import gpu
from wann.engines.torch.engine import TorchEngine
from workers import gpus


def fake_nvidia_smi(folder, commands):
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\n{commands}\n")
    (folder / "nvidia-smi").chmod(0o755)


def line(index, uuid, load, used):
    return f"{index}, {uuid}, {load}, 1000, {used}, 0, 550.1, Card, 1, Disabled, Disabled, 40"


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return lambda commands: fake_nvidia_smi(tmp_path, commands)


@pytest.fixture
def cards(monkeypatch):
    """Makes CUDA show cards, given as the free share of each by its UUID."""

    def show(**free):
        uuids = [SimpleNamespace(uuid=uuid) for uuid in free]
        monkeypatch.setattr(gpu, "_chosen", None)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(free))
        monkeypatch.setattr(torch.cuda, "get_device_properties", uuids.__getitem__)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda i: (free[uuids[i].uuid], 1))

    return show


def test_readings_are_shares_and_a_missing_one_is_none(nvidia_smi):
    nvidia_smi(f"echo '{line(0, 'GPU-a', 30, 900)}'; echo '{line(1, 'GPU-b', '[N/A]', 0)}'")
    assert gpus.read(timeout=60) == {"GPU-a": (0.3, 0.9), "GPU-b": (None, 0)}


def test_a_missing_or_failing_nvidia_smi_gives_no_readings(nvidia_smi, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert gpus.read() == {}
    nvidia_smi("echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18")
    assert gpus.read() == {}


def test_a_hanging_nvidia_smi_is_killed(nvidia_smi, tmp_path):
    nvidia_smi(f"echo $$ > {tmp_path}/pid; exec sleep 600")
    assert gpus.read(timeout=3) == {}
    pid = int((tmp_path / "pid").read_text())
    _, alive = psutil.wait_procs([p for p in psutil.process_iter() if p.pid == pid], timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_visible_gpu_with_room_is_taken(nvidia_smi, cards):
    rows = line(0, "GPU-hidden", 0, 0), line(1, "GPU-b", 0, 700), line(2, "GPU-a", 0, 850)
    nvidia_smi("\n".join(f"echo '{row}'" for row in rows))
    cards(a=1, b=0)  # CUDA is not asked where GPUtil knows.
    assert gpus.take_free_gpu() == 1
    assert TorchEngine(use_cuda=True)._device == torch.device("cuda:1")


def test_without_readings_cuda_is_asked(nvidia_smi, cards):
    nvidia_smi("exit 1")
    cards(a=0.19, b=0.1, c=0.2)
    assert gpus.take_free_gpu() == 2
    cards(a=0.19)
    with pytest.raises(wann.InputError, match="no visible GPU has 20% of its memory free"):
        wann.train_and_evaluate(wann.Network(1, 2), ([[0.0]], [1]), None, {"use_cuda": True})


def test_a_batch_that_does_not_fit_is_split_and_only_a_giant_fails(digits, monkeypatch):
    networks = [random_network(seed, density=1 if seed == 3 else 0.2) for seed in range(7)]
    arguments = digits, wann.Training(num_epochs=1), 0, "torch"
    expected, trainer = wann.evaluate(networks, *arguments), TorchEngine.trainer

    def with_little_memory(self, batch, *rest):
        if sum(network.num_connections for network in batch) > 600:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return trainer(self, batch, *rest)

    monkeypatch.setattr(TorchEngine, "trainer", with_little_memory)
    scores = wann.evaluate(networks, *arguments)
    assert "does not fit" in scores.pop(3).failure
    del expected[3]
    assert [score.network for score in scores] == [score.network for score in expected]
