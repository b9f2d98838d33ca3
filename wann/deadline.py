"""A moment at which scoring gives up. Long loops look at it, and so does waiting for workers."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_QUICK_SECONDS = 0.05
_MOMENT = ContextVar("deadline", default=math.inf)
_ABANDONED = ContextVar[threading.Event | None]("abandoned", default=None)


class OutOfTimeError(Exception):
    """The work under way was dropped as a whole, so no result depends on the clock."""


@contextmanager
def at(moment: float) -> Iterator[None]:
    """On the clock of `time.monotonic`."""
    token = _MOMENT.set(min(moment, _MOMENT.get()))
    try:
        yield
    finally:
        _MOMENT.reset(token)


def end_when(abandoned: threading.Event) -> None:
    """For the work of another thread, which cannot be stopped from outside."""
    _ABANDONED.set(abandoned)


def seconds_left() -> float:
    abandoned = _ABANDONED.get()
    return 0.0 if abandoned and abandoned.is_set() else _MOMENT.get() - time.monotonic()


def check() -> None:
    if seconds_left() <= 0:
        raise OutOfTimeError


def spans(count: int, first: int = 1) -> Iterator[slice]:
    """Of `count` items, in runs that grow while they are quick, with a check before each.

    A compiled kernel notices neither the deadline nor Ctrl-C. No result may depend on the runs.
    """
    start, length = 0, first
    while start < count:
        check()
        began = time.monotonic()
        yield slice(start, min(count, start + length))
        start += length
        length *= 4 if time.monotonic() - began < _QUICK_SECONDS else 1
