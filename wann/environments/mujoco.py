"""Gymnasium's own MuJoCo environments, which serve many episodes, since a reset is complete.

Making one compiles its model, which takes as long as a short episode.
"""

import contextlib
import warnings
from collections.abc import Callable
from typing import Any


def is_stock_mujoco(spec: Any) -> bool:
    """A user's subclass or wrapper might keep something from one episode for the next."""
    entry_point = str(getattr(spec, "entry_point", ""))
    return entry_point.startswith("gymnasium.envs.mujoco.") and not spec.additional_wrappers


def warn_in_python() -> None:
    """By default MuJoCo prints each warning, and writes a log in the current folder."""
    with contextlib.suppress(ImportError):  # Making the environment then says what to install.
        import mujoco

        if not mujoco.get_mju_user_warning():
            mujoco.set_mju_user_warning(warnings.warn)


class Reusing:
    """Makes environments, and gives out again those that have been closed."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make, self._idle = make, list[Any]()

    def __reduce__(self) -> tuple[Any, ...]:
        return Reusing, (self._make,)

    def __call__(self) -> "_Borrowed":
        try:
            return _Borrowed(self._idle.pop(), self._idle)
        except IndexError:
            warn_in_python()
            return _Borrowed(self._make(), self._idle)


class _Borrowed:
    def __init__(self, environment: Any, idle: list[Any]) -> None:
        self.reset, self.step = environment.reset, environment.step
        self.close = lambda: idle.append(environment)
