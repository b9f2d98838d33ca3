"""Threads: ours, which run kernels side by side, and those of the linear algebra."""

import contextvars
import functools
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures import wait as wait_for
from contextlib import contextmanager
from typing import Any, TypeVar

from wann import deadline

_Result = TypeVar("_Result")
_LOCK, _limits = threading.Lock(), list[Any]()


@functools.cache
def num_cores() -> int:
    """That this process may use, in a container too."""
    from joblib import cpu_count

    return int(cpu_count())


def start_in_threads(calls: Sequence[Callable[[], _Result]]) -> Callable[[], list[_Result]]:
    """Gives a function that waits for the results. If that raises, or is dropped, the calls end."""
    abandoned = threading.Event()

    def run(call: Callable[[], _Result]) -> _Result:
        deadline.end_when(abandoned)
        return call()

    futures = [_executor().submit(contextvars.copy_context().run, run, call) for call in calls]

    def wait() -> list[_Result]:
        try:
            for future in futures:
                # The caller's deadline may be earlier than the one that the calls began under.
                while not wait_for([future], min(deadline.seconds_left(), 60)).done:
                    deadline.check()
                future.result()
            return [future.result() for future in futures]
        finally:
            abandoned.set()

    weakref.finalize(wait, abandoned.set)
    return wait


@functools.cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(num_cores(), "wann")


if hasattr(os, "register_at_fork"):  # A child process has none of its parent's threads.
    os.register_at_fork(after_in_child=_executor.cache_clear)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Threads would split a matrix product's sums, and its result would depend on the machine.

    The limit is the whole process's, so only the last thread to leave lifts it.
    """
    with _LOCK:
        _limits.append(_limits[0] if _limits else _thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _LOCK:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
