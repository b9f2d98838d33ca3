"""Ctrl-C, SIGTERM and a closed terminal stop a run at once, except while it writes its files."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

INTERRUPTED = 130
"""The exit status."""


def terminate_as_interrupt() -> AbstractContextManager[None]:
    """Enter after Ray has started, since Ray installs a SIGTERM handler of its own."""
    return _handling(signal.default_int_handler, *_endings())


@contextmanager
def uninterrupted() -> Iterator[None]:
    received: list[int] = []
    with _handling(lambda number, _: received.append(number), signal.SIGINT, *_endings()):
        yield
    if received:
        raise KeyboardInterrupt


def _endings() -> list[int]:
    """Windows has no hangup, and under `nohup` it stays ignored."""
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        return [signal.SIGTERM, signal.SIGHUP]
    return [signal.SIGTERM]


@contextmanager
def _handling(handler: Callable[[int, Any], Any], *numbers: int) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        numbers = ()  # Signals go to the main thread alone.
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
