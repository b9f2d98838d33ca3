"""GPUs are stood in for: by scripts named nvidia-smi, and by patches of torch.cuda."""

import contextlib
import functools
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
import torch

import wann
from tests.builders import random_network
from wann.engines import choice, gpu
from wann.engines.cpu.engine import CpuEngine
from wann.engines.torch.engine import TorchEngine
from wann.engines.torch.training import as_tensors
from workers.cluster import gpus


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
    """Makes CUDA show cards, given as the free share of each by its UUID, or its error."""

    def show(**free):
        uuids = [SimpleNamespace(uuid=uuid) for uuid in free]
        monkeypatch.setattr(gpu, "_chosen", None)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(free))
        monkeypatch.setattr(torch.cuda, "get_device_properties", uuids.__getitem__)

        def memory(index):
            if isinstance(share := free[uuids[index].uuid], str):
                raise RuntimeError(f"CUDA error: {share}")
            return share, 1

        monkeypatch.setattr(torch.cuda, "mem_get_info", memory)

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
    cards(a=1, b=0)  # GPUtil's figure counts where it has one.
    assert gpus.take_free_gpu() == 1
    assert TorchEngine(use_cuda=True)._device == torch.device("cuda:1")


def test_without_readings_cuda_is_asked(nvidia_smi, cards):
    nvidia_smi("exit 1")
    cards(a=0.19, b=0.1, c=0.2)
    assert gpus.take_free_gpu() == 2
    cards(a=0.19)
    with pytest.raises(wann.InputError, match="no visible GPU has 20% of its memory free"):
        wann.train_and_evaluate(wann.Network(1, 2), ([[0.0]], [1]), None, {"use_cuda": True})


@pytest.mark.parametrize("reading", ["exit 1", f"echo '{line(0, 'GPU-a', 0, 10)}'"])
def test_a_card_that_admits_no_process_is_passed_over(nvidia_smi, cards, reading):
    nvidia_smi(reading)
    cards(a="device(s) is/are busy or unavailable", b="out of memory", c=1)
    assert gpus.take_free_gpu() == 2


def test_each_launch_enters_the_card_on_its_own_thread(monkeypatch):
    pytest.importorskip("numba_cuda", reason="the extra cuda is not installed")
    from wann.engines.cuda import device

    events = []

    @contextlib.contextmanager
    def entering(index):
        events.append(index)
        yield
        events.append("left")

    class Kernel:
        def __getitem__(self, _):
            return lambda: events.append("launch")

    monkeypatch.setattr(gpu, "chosen", lambda: 1)
    monkeypatch.setattr(device, "config", SimpleNamespace(ENABLE_CUDASIM=False))
    monkeypatch.setattr(device, "cuda", SimpleNamespace(gpus=[None, entering(1)]))
    monkeypatch.setattr(torch.cuda, "device", entering)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(device.Device().launch, Kernel(), 1, 0).result()
    assert events == [1, 1, "launch", "left", "left"]


class Skewed(CpuEngine):
    def row_losses(self, *arguments):
        return super().row_losses(*arguments) * 1.01


def broken(loss=None):
    raise RuntimeError("libnvvm is missing\nand more")


@pytest.mark.parametrize(
    ("stand_in", "reason"),
    [(Skewed, "a row's squared error differs from the cpu"), (broken, "libnvvm is missing)")],
)
def test_auto_says_once_why_it_falls_back_on_torch(cards, monkeypatch, caplog, stand_in, reason):
    pytest.importorskip("numba_cuda", reason="the extra cuda is not installed")
    cards(a=1)
    monkeypatch.setattr("wann.engines.cuda.engine.CudaEngine", stand_in)
    monkeypatch.setattr(choice, "_best_on", functools.cache(choice._best_on.__wrapped__))
    assert [choice.choose_engine("auto", True).name for _ in range(2)] == ["torch"] * 2
    assert caplog.text.count(reason) == 1
    # There is no card, so only the CPU can have played these.
    for name, playing in ("auto", "cpu"), ("torch", "torch"):
        arguments = wann.SwingUp(2), wann.WeightAgnostic(), 0, name, True
        assert wann.evaluate([random_network(0, 5, 1)], *arguments)[0].engine == playing


def test_the_torch_engine_keeps_the_data_on_its_device(digits):
    first, second = (as_tensors(digits.train, torch.device("meta"))[0] for _ in range(2))
    assert first is second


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
