"""How kernels are compiled for the CPU."""

import time
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from wann.engines.caching import cache_on_disk
from wann.engines.clock import KERNEL_CLOCK
from wann.engines.compiling import Backend, Piece
from wann.engines.cpu import functions, vectors
from wann.engines.passes import lanes

# Callers allocate everything, so Numba's reference counting is switched off. There is no fastmath:
# it would drop NaNs, which is how divergence is noticed, and let rounding depend on the compiler.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _PieceLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A piece only ever runs inside a kernel, so optimizing and assembling it would be wasted."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # The library keeps this copy for the kernels.
        self._finalized = False
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _PieceCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _PieceLibrary(target.codegen(), "piece"), *rest)


def _inlined(function: Callable[..., Any]) -> Any:
    options = {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": _PieceCompiler}
    return njit(**options, **_OPTIONS)(function)


class _CachedAndTimed:
    def __init__(self, function: Callable[..., None]) -> None:
        self.compiled = njit(nogil=True, **_OPTIONS)(function)
        cache_on_disk(self.compiled)

    def __call__(self, *arguments: Any) -> None:
        versions, began = len(self.compiled.overloads), time.thread_time()
        self.compiled(*arguments)
        if len(self.compiled.overloads) == versions:
            spent = time.thread_time() - began  # Apart, or another thread's time could be lost.
            KERNEL_CLOCK.seconds += spent


_ON_VECTORS = vars(functions) | vars(vectors)
kernel = Backend(
    _inlined,
    _CachedAndTimed,
    {
        for_a_lane: _ON_VECTORS[name]
        for name, for_a_lane in vars(lanes).items()
        if isinstance(for_a_lane, Piece) and name in _ON_VECTORS
    },
).kernel
