"""How kernels are compiled for the CPU."""

import time
from collections.abc import Callable
from typing import Any

from numba import njit

from wann.engines.caching import cache_on_disk
from wann.engines.clock import KERNEL_CLOCK
from wann.engines.compiling import Backend, Piece
from wann.engines.cpu import functions, vectors
from wann.engines.passes import lanes

# Callers allocate everything, so Numba's reference counting is switched off. There is no fastmath:
# it would drop NaNs, which is how divergence is noticed, and let rounding depend on the compiler.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _inlined(function: Callable[..., Any]) -> Any:
    return njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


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


_ON_VECTORS = vars(functions) | vars(vectors)
kernel = Backend(
    _inlined,
    _cached_and_timed,
    {
        for_a_lane: _ON_VECTORS[name]
        for name, for_a_lane in vars(lanes).items()
        if isinstance(for_a_lane, Piece) and name in _ON_VECTORS
    },
).kernel
