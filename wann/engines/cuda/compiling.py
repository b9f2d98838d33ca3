"""What all the kernels are compiled with."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, cuda, float32

from wann.engines.caching import cache_on_disk
from wann.engines.compiling import Kernel, digest_of_sources, noted_piece

LANES = 128
"""Threads in a block, and so samples in a tile."""

FLOAT = float32

# A Python float would turn a whole expression into double precision.
ZERO, HALF, ONE, TWO = (np.float32(value) for value in (0, 0.5, 1, 2))

Array = Any
"""On the device, and flat."""

_SOURCES = digest_of_sources(Path(__file__).parent)
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: Callable[..., None]) -> Kernel:
    return Kernel(function, _cached, _SOURCES)


def _cached(function: Callable[..., None]) -> Any:
    compiled = cuda.jit(function)
    if not config.ENABLE_CUDASIM:
        cache_on_disk(compiled)
    return compiled


def on_device(function: Callable[..., Any], inline: str = "never") -> Any:
    if config.ENABLE_CUDASIM:
        return function  # The simulator's wrapper would only make its threads queue for a lock.
    return cuda.jit(device=True, inline=inline)(function)


def piece(function: _Function) -> _Function:
    """A part of a kernel. The compiler inlines it, whether or not Numba has."""
    return cast(_Function, noted_piece(function, on_device))


def view(function: _Function) -> _Function:
    """A piece that gives part of an array, which Numba allows only if it does the inlining."""
    return cast(_Function, on_device(function, inline="always"))


@piece
def at(index: Any) -> Any:
    """Unsigned, or Numba would test every index for being negative."""
    return np.uint32(index)


@piece
def cell(row: Any, lane: Any) -> Any:
    """The index into a table of rows x lanes."""
    return at(at(row) * LANES + lane)
