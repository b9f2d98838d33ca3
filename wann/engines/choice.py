"""Which engine does a piece of work. Making one imports it, and with it torch or Numba."""

import functools
import importlib.util
import logging
from typing import get_args

from wann.engines import gpu
from wann.engines.contract import NO_CONTINUAL_ON_CUDA, Engine, EngineName
from wann.errors import InputError, unknown
from wann.functions.losses import Loss


def check_engine(name: str, use_cuda: bool) -> None:
    if name not in get_args(EngineName):
        raise unknown("engine", name, get_args(EngineName))
    if name == "cpu" and use_cuda:
        raise InputError("the cpu engine cannot use CUDA; choose the engine 'auto'")


def choose_engine(name: str = "auto", use_cuda: bool = False, loss: Loss | None = None) -> Engine:
    check_engine(name, use_cuda)
    if name == "auto":
        name = _best_on(gpu.chosen()) if use_cuda else "cpu"
    if name == "cuda":
        if not importlib.util.find_spec("numba_cuda"):
            raise InputError("the cuda engine needs an extra: pip install -e '.[cuda]'")
        from wann.engines.cuda.engine import CudaEngine

        return CudaEngine(loss)
    if name == "torch":
        from wann.engines.torch.engine import TorchEngine

        return TorchEngine(use_cuda, loss)
    from wann.engines.cpu.engine import CpuEngine

    return CpuEngine(loss)


def engine_for_small_steps(name: str, use_cuda: bool, loss: Loss | None = None) -> Engine:
    """One on the CPU, for work that on a GPU would be a launch for each step or candidate."""
    check_engine(name, use_cuda)
    if use_cuda and name != "cuda":
        gpu.chosen()  # A missing GPU is refused whatever the work.
    return choose_engine("torch" if name == "torch" else "cpu", False, loss)


def engine_for_continual(name: str, use_cuda: bool) -> Engine:
    check_engine(name, use_cuda)
    if name == "cuda":
        raise InputError(NO_CONTINUAL_ON_CUDA)
    return choose_engine("torch" if use_cuda else name, use_cuda)


@functools.cache
def _best_on(card: int) -> str:
    from wann.engines.trial import first_difference

    try:
        fault = first_difference(choose_engine("cuda"), choose_engine("cpu"))
    except Exception as error:  # A compiler or driver that does not fit can raise anything.
        fault = f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"
    if fault is None:
        return "cuda"
    logging.getLogger("wann").warning(
        "The cuda engine failed its trial on GPU %d (%s). The much slower torch engine takes its"
        " place; the CPU may be faster than that.",
        *(card, fault),
    )
    return "torch"
