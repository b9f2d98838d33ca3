"""Spreading the workers of one machine over its cores."""

import os


def move_to(place: int) -> None:
    """Move this thread to one of the cores that it may use, and leave it free to move on.

    Linux tends to wake workers on the core that called them, and notices only after some tens of
    milliseconds that another is idle.
    """
    if hasattr(os, "sched_setaffinity"):
        allowed = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [allowed[place % len(allowed)]])
        os.sched_setaffinity(0, allowed)
