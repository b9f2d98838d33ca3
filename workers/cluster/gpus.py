"""The load and memory of this machine's GPUs. A fault in reading them only leaves them unknown."""

import contextlib
import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

from wann.engines import gpu

_SCRIPT = Path(__file__).with_name("read_gpus.py")
_SECONDS_BETWEEN_READINGS = 5.0


class Usage(NamedTuple):
    """Shares from 0 to 1, or None where the driver does not say."""

    load: float | None
    memory: float | None


def read(timeout: float = 5.0) -> dict[str, Usage]:
    """By each GPU's UUID."""
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", _SCRIPT],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
    except OSError:
        return {}
    with process:
        try:
            readings = json.loads(process.communicate(timeout=timeout)[0])
        except ValueError:
            return {}
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # With the nvidia-smi that hangs.
            return {}
    return {
        uuid: Usage(*(share if math.isfinite(share) else None for share in shares))
        for uuid, shares in readings.items()
    }


def take_free_gpu() -> int:
    """Choose this process's GPU by GPUtil, which spares a CUDA context on each one that is full."""
    import torch

    readings = read()

    def free_share(index: int) -> float | None:
        # GPUtil ignores CUDA_VISIBLE_DEVICES and has its own numbering, so match by UUID.
        usage = readings.get(f"GPU-{torch.cuda.get_device_properties(index).uuid}")
        return None if usage is None or usage.memory is None else 1 - usage.memory

    return gpu.chosen(free_share)


class Monitor:
    """Reads in the background, so that scoring never waits for it."""

    def __init__(self) -> None:
        self._readings: dict[str, Usage] = {}
        self._next_reading = 0.0
        self.latest()

    def latest(self) -> dict[str, Usage]:
        if time.monotonic() >= self._next_reading:
            self._next_reading = math.inf
            threading.Thread(target=self._read, daemon=True).start()
        return self._readings

    def _read(self) -> None:
        self._readings = read()
        self._next_reading = time.monotonic() + _SECONDS_BETWEEN_READINGS
