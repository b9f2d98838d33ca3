import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import wann

# Ray must never start itself with its defaults, and no test may use the user's cluster or data.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
os.environ["WANN_MIRROR"] = "http://127.0.0.1:1"
for name in ("RAY_ADDRESS", "WANN_DATA"):
    os.environ.pop(name, None)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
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


@pytest.fixture(params=["cpu", "torch"])
def engine(request):
    return request.param
