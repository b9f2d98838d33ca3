"""Keeping compiled kernels on disk. Whatever is wrong with the cache only costs a compilation."""

import contextlib
import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

# The modules whose constants are compiled into every engine's kernels.
_CONSTANTS = "activations.py", "control/swingup.py", "engines/rules.py"


def digest_of(sources: Iterable[Path]) -> str:
    """For a kernel's name: Numba watches only the kernel's own file, and not its pieces'."""
    paths = [*sorted(sources), *(Path(__file__).parents[1] / name for name in _CONSTANTS)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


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
