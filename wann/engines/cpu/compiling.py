"""The two decorators that all kernels are compiled with."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

from wann.engines.caching import cache_on_disk
from wann.engines.clock import KERNEL_CLOCK
from wann.engines.compiling import Kernel, digest_of_sources, noted_piece

Function = TypeVar("Function", bound=Callable[..., Any])

# Callers allocate everything, so Numba's reference counting is switched off. There is no fastmath:
# it would drop NaNs, which is how divergence is noticed, and let rounding depend on the compiler.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_SOURCES = digest_of_sources(Path(__file__).parent)


def inlined(function: Callable[..., Any]) -> Any:
    return njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def piece(function: Function) -> Function:
    """A part of a kernel, inlined into its callers."""
    return cast(Function, noted_piece(function, inlined))


def kernel(function: Callable[..., None]) -> Kernel:
    return Kernel(function, _cached_and_timed, _SOURCES)


def _cached_and_timed(function: Callable[..., None]) -> Callable[..., None]:
    compiled = njit(nogil=True, **_OPTIONS)(function)
    cache_on_disk(compiled)

    def timed(*arguments: Any) -> None:
        versions, began = len(compiled.overloads), time.thread_time()
        compiled(*arguments)
        if len(compiled.overloads) == versions:
            spent = time.thread_time() - began  # Apart, or another thread's time could be lost.
            KERNEL_CLOCK.seconds += spent

    return timed
