"""Kernels that are compiled for one engine and for the functions in use, and cached by both.

A kernel is ordinary code that calls *pieces*. To compile it, the kernel and its pieces are copied,
and each piece's name is bound to the compiled copy. On the way, a `Backend` may put its own code in
place of a piece, and a `Derived` piece is written from formulas.
"""

import dis
import functools
import hashlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar, cast

from wann.functions.activations import Activation
from wann.functions.formula import Formula
from wann.functions.local_rules import LocalRule, backprop
from wann.functions.losses import Loss, squared_error
from wann.functions.motion import Motion
from wann.functions.plasticity import weight_change

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Jit = Callable[[Callable[..., Any]], Any]
_MOST_KEPT_TOGETHER = 8
_BINDING = threading.Lock()
_sets_of_activations: list[tuple[Activation, ...]] = [()]


class Functions(NamedTuple):
    activations: tuple[Activation, ...] = ()
    """Those that are not built in."""
    loss: Loss = squared_error
    rules: tuple[LocalRule, LocalRule] = backprop, backprop
    """For the connections into hidden neurons, and into the outputs."""
    motion: Motion | None = None
    change: Formula = weight_change()
    """Of a plastic weight."""


def set_with(needed: set[Activation]) -> tuple[Activation, ...]:
    """Each set is compiled apart, so one that has served before is preferred, and grows."""
    for earlier in _sets_of_activations:
        if needed.issubset(earlier):
            return earlier
    wider = needed.union(_sets_of_activations[-1])
    chosen = wider if len(wider) <= _MOST_KEPT_TOGETHER else needed
    new = tuple(sorted(chosen, key=lambda activation: (activation.name, activation.formula)))
    _sets_of_activations.append(new)
    return new


@dataclass(frozen=True, eq=False)
class Piece:
    function: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.function.__name__} exists only inside a kernel")


def piece(function: _Function) -> _Function:
    """A part of a kernel, which is inlined into its callers."""
    return cast(_Function, Piece(function))


class Derived(Piece):
    """Its function takes the `Functions`, and gives the source of a function of the same name."""

    @functools.cache  # noqa: B019
    def source(self, functions: Functions) -> str:
        return str(self.function(functions))

    @functools.cache  # noqa: B019
    def written(self, source: str) -> Any:
        # The source holds only our own names, and numbers that `Formula` has checked.
        scope = dict(self.function.__globals__)
        exec(source, scope)
        return scope[self.function.__name__]


@dataclass(frozen=True, eq=False)
class Backend:
    jit_piece: _Jit
    jit_kernel: _Jit
    replacements: Mapping[Any, Any]

    def kernel(self, function: Callable[..., None]) -> "Kernel":
        return Kernel(function, self)


class Kernel:
    """An entry point from Python."""

    def __init__(self, function: Callable[..., None], backend: Backend) -> None:
        self._function, self._backend, self.name = function, backend, function.__name__

    @functools.cache  # noqa: B019
    def using(self, functions: Functions = Functions()) -> Any:  # noqa: B008
        """What can be called or launched."""
        used = _derived_in(self._function)
        sources = frozenset((derived, derived.source(functions)) for derived in used)
        with _BINDING:  # Two threads would each compile a copy of their own.
            return _compiled(self._function, self._backend.jit_kernel, self._backend, sources)


_Sources = frozenset[tuple[Derived, str]]


@functools.cache
def _compiled(function: Any, jit: _Jit, backend: Backend, sources: _Sources) -> Any:
    def resolved(value: Any) -> Any:
        if isinstance(value, Piece):
            value = backend.replacements.get(value, value)
        if isinstance(value, Derived):
            function = value.written(source := dict(sources)[value])
            return _compiled(function, backend.jit_piece, backend, frozenset([(value, source)]))
        if isinstance(value, Piece):
            used = frozenset(pair for pair in sources if pair[0] in _derived_in(value.function))
            return _compiled(value.function, backend.jit_piece, backend, used)
        return value

    scope = dict(function.__globals__)
    for name, value in _globals_of(function).items():
        scope[name] = ModuleType(name) if _is_ours(value) else resolved(value)
        for member, inner in _members_used(function, value).items():
            setattr(scope[name], member, resolved(inner))
    copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__)
    texts = [_digest_of_engines(), *sorted(_constants_in(function))]
    texts += sorted(source for _, source in sources)
    copy.__qualname__ += f"_{_digest(*texts)}"
    return jit(copy)


def _values_in(function: Any) -> list[Any]:
    values = list(_globals_of(function).values())
    return values + [inner for value in values for inner in _members_used(function, value).values()]


@functools.cache
def _constants_in(function: Any) -> frozenset[str]:
    """Numba freezes them into a kernel, and they may come from outside the engines' files."""
    values = _values_in(function)
    inner = (_constants_in(value.function) for value in values if type(value) is Piece)
    numbers = [repr(value) for value in values if isinstance(value, Number)]
    return frozenset([f"{function.__name__}: {sorted(numbers)}"]).union(*inner)


@functools.cache
def _derived_in(function: Any) -> frozenset[Derived]:
    values = _values_in(function)
    inner = (_derived_in(value.function) for value in values if type(value) is Piece)
    return frozenset(value for value in values if isinstance(value, Derived)).union(*inner)


def _globals_of(function: Any) -> dict[str, Any]:
    scope, steps = function.__globals__, dis.get_instructions(function)
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    return {name: scope[name] for name in names if name in scope}


def _members_used(function: Any, module: object) -> dict[str, Any]:
    members = vars(module) if _is_ours(module) else {}
    return {name: members[name] for name in function.__code__.co_names if name in members}


def _is_ours(value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__.startswith(__package__)


@functools.cache
def _digest_of_engines() -> str:
    """For a kernel's name: Numba watches only the kernel's own file, and not its pieces'."""
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    return _digest(*(path.read_text("utf-8") for path in paths if path.parent.name != "torch"))


def _digest(*texts: str) -> str:
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:12]
