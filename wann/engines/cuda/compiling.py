"""How kernels are compiled for a GPU, and how a thread sees its lane of a table."""

from collections.abc import Callable
from typing import Any

from numba import config, cuda

from wann.engines.caching import cache_on_disk
from wann.engines.compiling import Backend

LANES = 128
"""Threads in a block, and so samples in a tile."""

Array = Any
"""On the device. A table's last axis is its lanes."""


def _cached(function: Callable[..., None]) -> Any:
    compiled = cuda.jit(function)
    if not config.ENABLE_CUDASIM:
        cache_on_disk(compiled)
    return compiled


def _on_device(function: Callable[..., Any], inline: str = "never") -> Any:
    """NVIDIA's compiler inlines it, whether or not Numba has."""
    if config.ENABLE_CUDASIM:
        return function  # The simulator's wrapper would only make its threads queue for a lock.
    return cuda.jit(device=True, inline=inline)(function)


def view(function: Callable[..., Any]) -> Any:
    """A piece that gives part of an array, which Numba allows only if it does the inlining."""
    return _on_device(function, inline="always")


kernel = Backend(_on_device, _cached, {}).kernel
