"""A function, such as a user's own scoring, on its way to the workers."""

import functools
from collections.abc import Callable
from typing import Any

from wann import InputError
from workers.cluster.modules import Modules


class PickledFunction:
    """A function as it is at the time of the call, whatever its variables hold by the time it is
    sent. Only workers open it, so a service does not need its module."""

    def __init__(self, function: Callable[..., Any]) -> None:
        from ray import cloudpickle

        self._pickled: bytes = cloudpickle.dumps(function)  # type: ignore[no-untyped-call]
        self._modules = Modules.imported_here()
        while isinstance(function, functools.partial):
            function = function.func
        code = getattr(function, "__code__", None)
        self.name = str(getattr(function, "__name__", type(function).__name__))
        self.kind = (code.co_filename, code.co_firstlineno) if code else type(function).__qualname__
        """The same for functions that should take about as long."""

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    @functools.cached_property
    def _function(self) -> Callable[..., Any]:
        from ray import cloudpickle

        self._modules.make_importable()
        try:
            function: Callable[..., Any] = cloudpickle.loads(self._pickled)
        except ModuleNotFoundError as error:
            raise InputError(
                f"a worker lacks the module '{error.name}', which your function needs. Your own"
                " Python files are sent along, but packages must be installed on every node"
            ) from None
        return function
