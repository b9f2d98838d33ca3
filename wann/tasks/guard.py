"""Keeps an environment's faults from stopping or hanging a search."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import gymnasium

STEP_TIMEOUT, _LONGEST_ALARM = 60.0, 1e8


class EpisodeError(Exception):
    """The environment let an episode down. This fails the network, and nothing else."""


class Guard:
    """Turns what the environment raises, and a call that hangs, into an `EpisodeError`."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        # Only the main thread gets signals, and an alarm that the caller has set must stand.
        self._has_alarm = (
            timeout < _LONGEST_ALARM
            and hasattr(signal, "getitimer")  # Windows has no alarms.
            and threading.current_thread() is threading.main_thread()
            and not signal.getitimer(signal.ITIMER_REAL)[0]
        )

    def __enter__(self) -> Self:
        if self._has_alarm:
            self._previous = signal.signal(signal.SIGALRM, self._time_out)
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_alarm:
            signal.signal(signal.SIGALRM, self._previous)

    @contextmanager
    def calling(self) -> Iterator[None]:
        self.set_alarm()
        try:
            yield
        except Exception as error:
            raise self.blamed(error) from error
        finally:
            self.clear_alarm()

    def blamed(self, error: Exception) -> EpisodeError:
        raised = f"the environment raised {type(error).__name__}: "
        return EpisodeError(f"{'' if isinstance(error, EpisodeError) else raised}{error}")

    def close(self, environment: gymnasium.Env[Any, Any]) -> None:
        with self.calling():
            environment.close()

    def set_alarm(self) -> None:
        if self._has_alarm:
            signal.setitimer(signal.ITIMER_REAL, self._timeout)

    def clear_alarm(self) -> None:
        if self._has_alarm:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _time_out(self, *_: object) -> None:
        raise EpisodeError(f"the environment did not answer within {self._timeout:g} s")
