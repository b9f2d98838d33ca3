"""A moment at which scoring gives up. Long loops look at it, and so does waiting for workers."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_MOMENT = ContextVar("deadline", default=math.inf)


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


def seconds_left() -> float:
    return _MOMENT.get() - time.monotonic()


def check() -> None:
    if seconds_left() <= 0:
        raise OutOfTimeError
