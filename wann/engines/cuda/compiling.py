"""What all the kernels are compiled with."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, cuda, float32

from wann.engines.caching import cache_on_disk, digest_of

LANES = 128
"""Threads in a block, and so samples in a tile."""

FLOAT = float32

# A Python float would turn a whole expression into double precision.
ZERO, HALF, ONE, TWO = (np.float32(value) for value in (0, 0.5, 1, 2))

Array = Any
"""On the device, and flat."""

_DIGEST = digest_of(Path(__file__).parent.glob("*.py"))
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: Callable[..., None]) -> Any:
    function.__qualname__ += f"_{_DIGEST}"
    compiled = cuda.jit(function)
    if not config.ENABLE_CUDASIM:
        cache_on_disk(compiled)
    return compiled


def piece(function: _Function, inline: str = "never") -> _Function:
    """A part of a kernel. The compiler inlines it, whether or not Numba has."""
    if config.ENABLE_CUDASIM:
        return function  # The simulator's wrapper would only make its threads queue for a lock.
    return cast(_Function, cuda.jit(device=True, inline=inline)(function))


def view(function: _Function) -> _Function:
    """A piece that gives part of an array, which Numba allows only if it does the inlining."""
    return piece(function, inline="always")


@piece
def at(index: Any) -> Any:
    """Unsigned, or Numba would test every index for being negative."""
    return np.uint32(index)


@piece
def cell(row: Any, lane: Any) -> Any:
    """The index into a table of rows x lanes."""
    return at(at(row) * LANES + lane)
