import gc
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

# Idle threads of the linear algebra would spin, on cores that the other tests need.
os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_THREAD_TIMEOUT="4")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Hundreds of processes would compile the source.
gc.set_threshold(50_000)  # Collecting among torch's and Numba's objects is slow.

import wann  # noqa: E402

# Ray must never start itself with its defaults, and no test may use the user's cluster or data.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
os.environ.update(RAY_worker_niceness="0")  # At Ray's 15, they starve beside the other tests.
os.environ["WANN_MIRROR"] = "http://127.0.0.1:1"
for name in ("RAY_ADDRESS", "WANN_DATA"):
    os.environ.pop(name, None)

# A shell starts a background job deaf to Ctrl-C, and nohup to a closed terminal. Tests send both.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, lambda *_: None)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Values from the original research code, which the repository does not hold."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("the reference values are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def digits():
    return wann.load_dataset("digits")


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, which spares the imports, and in an empty folder."""
    from search.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["wann", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    return run


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="hold the GPU's engines to the contract")


def pytest_configure(config):
    if not config.getoption("--gpu"):
        os.environ["NUMBA_ENABLE_CUDASIM"] = "1"


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that all processes end together."""
    folders = ["workers", "tests", "search", "wann"]
    items.sort(key=lambda item: folders.index(item.path.parent.name))


def pytest_generate_tests(metafunc):
    """An `engine` is tested by itself, and a `contender` against the torch engine on the CPU."""
    on_gpu = metafunc.config.getoption("--gpu")
    if "engine" in metafunc.fixturenames and not _is_parametrized(metafunc, "engine"):
        names = ["cuda", "torch-on-cuda"] if on_gpu else ["cpu", "torch"]
        if not on_gpu and getattr(metafunc.module, "SUITS_THE_SIMULATOR", False):
            names.append("cuda")
        metafunc.parametrize("engine", names, indirect=True)
    if "contender" in metafunc.fixturenames:
        names = ["cuda", "torch"] if on_gpu else ["cpu"]
        metafunc.parametrize("contender", [(name, on_gpu) for name in names], ids=names)


def _is_parametrized(metafunc, name):
    return any(name in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))


@pytest.fixture
def engine(request, monkeypatch):
    if request.param == "cuda":
        pytest.importorskip("numba_cuda", reason="the extra cuda is not installed")
    if request.param != "torch-on-cuda":
        return request.param
    from wann.engines.torch.engine import TorchEngine

    build = TorchEngine.__init__
    monkeypatch.setattr(TorchEngine, "__init__", lambda self, _, *rest: build(self, True, *rest))
    return "torch"
