"""The two decorators that all kernels are compiled with."""

import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

from wann.engines.caching import cache_on_disk, digest_of
from wann.engines.clock import KERNEL_CLOCK

Function = TypeVar("Function", bound=Callable[..., Any])

# Callers allocate everything, so Numba's reference counting is switched off. There is no fastmath:
# it would drop NaNs, which is how divergence is noticed, and let rounding depend on the compiler.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_DIGEST = digest_of(Path(__file__).parent.glob("*.py"))


def piece(function: Function) -> Function:
    """A part of a kernel, inlined into its callers."""
    return cast(Function, njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """An entry point from Python, cached on disk and timed."""
    function.__qualname__ += f"_{_DIGEST}"
    compiled = njit(nogil=True, **_OPTIONS)(function)
    cache_on_disk(compiled)

    @functools.wraps(function)
    def timed(*arguments: Any) -> None:
        versions, began = len(compiled.overloads), time.thread_time()
        compiled(*arguments)
        if len(compiled.overloads) == versions:
            KERNEL_CLOCK.seconds += time.thread_time() - began

    return cast(Function, timed)
