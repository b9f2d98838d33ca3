"""A user's own scoring function, on its way to the workers."""

import functools
import sys
from typing import Any

from wann import InputError, Network, Score
from wann.scoring.fitness import FitnessFunction


class PickledFunction:
    """A function as it is at the time of the call, whatever its variables hold by the time it is
    sent. Only workers open it, so a service does not need its module."""

    def __init__(self, function: FitnessFunction) -> None:
        from ray import cloudpickle

        self._pickled: bytes = cloudpickle.dumps(function)  # type: ignore[no-untyped-call]
        self._path = list(sys.path)
        while isinstance(function, functools.partial):
            function = function.func
        code = getattr(function, "__code__", None)
        self.kind = (code.co_filename, code.co_firstlineno) if code else type(function).__qualname__
        """The same for functions that should take about as long."""

    def __call__(self, network: Network, task: Any, seed: int) -> Score | float:
        return self._function(network, task, seed)

    @functools.cached_property
    def _function(self) -> FitnessFunction:
        from ray import cloudpickle

        extend_path(self._path)
        try:
            function: FitnessFunction = cloudpickle.loads(self._pickled)
        except ModuleNotFoundError as error:
            raise InputError(
                f"a worker lacks the scoring function's module '{error.name}'. Install it on every"
                " node, or define the function in the script itself"
            ) from None
        return function


def extend_path(folders: list[str]) -> None:
    """For a user's own modules. Last, so that they hide nothing."""
    sys.path += [folder for folder in folders if folder not in sys.path]
