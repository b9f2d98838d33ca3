"""Keeping compiled kernels on disk. Whatever is wrong with the cache only costs a compilation."""

import contextlib
import gc
import glob
import logging
from pathlib import Path
from typing import Any

from filelock import FileLock

_LONGEST_WAIT, _MOST_KEPT = 30, 500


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
    load, save, build = cache.load_overload, cache.save_overload, kernel.compile

    def load_if_whole(*arguments: Any) -> Any:
        try:
            return load(*arguments)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                cache.flush()
            return None

    def load_or_take_turn(*arguments: Any) -> Any:
        """One process compiles, and the others wait for its result."""
        if (found := load_if_whole(*arguments)) is None:
            with contextlib.suppress(OSError, NotImplementedError):
                turn.acquire()
            found = load_if_whole(*arguments)
        return found

    def save_if_possible(*arguments: Any) -> None:
        with contextlib.suppress(Exception):  # A full disk, or an index that is still damaged.
            save(*arguments)
            _remove_least_used(Path(cache.cache_path))

    def build_and_end_turn(*arguments: Any) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()  # Collecting takes a seventh of the compiler's time.
        try:
            return build(*arguments)
        finally:
            if was_collecting:
                gc.enable()
            turn.release(force=True)

    turn = FileLock(Path(cache.cache_path, f"{kernel.py_func.__qualname__}.lock"), _LONGEST_WAIT)
    cache.load_overload, cache.save_overload = load_or_take_turn, save_if_possible
    kernel.compile = build_and_end_turn


def _remove_least_used(folder: Path) -> None:
    """Each constant that a user tries in a function or an environment leaves a kernel behind."""
    indexes = sorted(folder.glob("*.nbi"), key=lambda index: index.stat().st_atime)
    for index in indexes[:-_MOST_KEPT]:
        name = index.name.partition(".")[2].rpartition("-")[0]  # Of module.name-line.py311.nbi.
        for file in [*folder.glob(f"{glob.escape(index.stem)}.*"), folder / f"{name}.lock"]:
            file.unlink(missing_ok=True)


def awaits_caching(kernel: Any) -> bool:
    """Whether a folder can hold it, and has no version of it yet."""
    folder = kernel._cache.cache_path
    return bool(folder) and not any(Path(folder).glob(f"*.{kernel.py_func.__qualname__}-*.nbi"))
