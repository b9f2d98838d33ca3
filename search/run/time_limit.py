"""How a command's time is divided between its work and its closing report."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TypeVar

from wann import deadline

_Result = TypeVar("_Result")

SHORTEST_KEPT = 10.0
"""Starting can take this long. Under a shorter limit, the work under way is finished."""
_SECONDS_TO_EXIT, _FIRST_TRIALS = 2.0, 2
_LEAST_FOR_REPORT, _MOST_FOR_REPORT = 2.0, 120.0
_GRACE = 10.0
"""Seconds by which the limit is passed, where there would otherwise be no result."""


class NoResultError(RuntimeError):
    """A run has no champion, or no time to score it."""


class TimeLimit:
    """`started` is on the clock of `time.monotonic`. A report `is_slow` in Gymnasium."""

    def __init__(
        self, seconds: float | None, started: float, has_report: bool = True, is_slow: bool = False
    ) -> None:
        seconds = seconds or math.inf
        self._is_kept = seconds >= SHORTEST_KEPT
        self._ends = self.work_ends = started + seconds
        if self._is_kept:
            self._ends = started + min(seconds, 1.05 * seconds - _SECONDS_TO_EXIT)
            share = min(seconds / 5, 10 + seconds / 30) if is_slow else seconds / 20
            for_report = min(max(share, _LEAST_FOR_REPORT), _MOST_FOR_REPORT)
            self.work_ends = self._ends - has_report * for_report

    def allows(self, seconds: float) -> bool:
        """Whether to begin work that is expected to take so long."""
        return time.monotonic() + seconds * self._is_kept < self.work_ends

    def for_work(self) -> AbstractContextManager[None]:
        return deadline.at(self.work_ends if self._is_kept else math.inf)

    def for_half_the_rest(self) -> AbstractContextManager[None]:
        return deadline.at((time.monotonic() + self._ends) / 2 if self._is_kept else math.inf)

    def kept_by(self, steps: Iterator[_Result], has_result: bool) -> Iterator[_Result]:
        """Those that end in time. Until there is a result, a step may take longer."""
        while True:
            ends = self.work_ends if has_result else self._ends + _GRACE
            try:
                with deadline.at(ends if self._is_kept else math.inf):
                    result = next(steps)
            except (StopIteration, deadline.OutOfTimeError):
                return
            has_result = True
            yield result

    def fullest(self, report: Callable[[int], _Result], trials: int, varies: bool) -> _Result:
        """The report with as many of its trials as there is time for.

        `varies` says whether the trials bear on its time.
        """
        ends = self._ends if self._is_kept else time.monotonic() + SHORTEST_KEPT
        count = min(trials, _FIRST_TRIALS) if varies and ends < math.inf else trials
        began = time.monotonic()
        try:
            with deadline.at(max(ends, began) + _GRACE):
                best = report(count)
        except deadline.OutOfTimeError:
            raise NoResultError("the time limit passed before the result was scored") from None
        with contextlib.suppress(deadline.OutOfTimeError), deadline.at(ends):
            while count < trials:
                speed = count / max(time.monotonic() - began, 1e-3)
                if (affordable := 0.8 * speed * deadline.seconds_left()) < min(trials, 1.5 * count):
                    break
                count, began = int(min(trials, affordable)), time.monotonic()
                best = report(count)
        return best
