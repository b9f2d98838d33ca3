"""Keeping compiled kernels on disk. Whatever is wrong with the cache only costs a compilation."""

import contextlib
import logging
from typing import Any


def cache_on_disk(kernel: Any) -> None:
    try:
        kernel.enable_caching()
    except RuntimeError:
        logging.getLogger("wann").warning(
            "No folder can hold the kernel %s, so each process compiles it. Set NUMBA_CACHE_DIR.",
            kernel.__name__,
        )
        return
    cache = kernel._cache
    load, save = cache.load_overload, cache.save_overload

    def load_if_whole(*arguments: Any) -> Any:
        try:
            return load(*arguments)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                cache.flush()
            return None

    def save_if_possible(*arguments: Any) -> None:
        with contextlib.suppress(Exception):  # A full disk, or an index that is still damaged.
            save(*arguments)

    cache.load_overload, cache.save_overload = load_if_whole, save_if_possible
