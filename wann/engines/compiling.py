"""Kernels that are compiled for the functions in use, and cached by their formulas.

A kernel is ordinary code that calls pieces. A `Derived` piece has no code of its own: it is written
from formulas. For each set of functions, the kernel and the pieces on the way to a derived one are
copied, with that name bound to what was written.
"""

import functools
import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from wann.errors import InputError
from wann.functions.activations import FIRST_OWN, Activation
from wann.functions.formula import Formula
from wann.functions.local_rules import LocalRule, hebbian
from wann.functions.losses import Loss, squared_error
from wann.functions.motion import Motion
from wann.functions.plasticity import weight_change

_Jit = Callable[[Callable[..., Any]], Any]
_MOST_KEPT_TOGETHER = 8
_pieces: dict[int, tuple[Any, _Jit]] = {}
_sets_of_activations: list[tuple[Activation, ...]] = [()]


class Functions(NamedTuple):
    activations: tuple[Activation, ...] = ()
    """Those that are not built in."""
    loss: Loss = squared_error
    rule: LocalRule = hebbian
    motion: Motion | None = None
    change: Formula = weight_change()
    """Of a plastic weight."""


def set_with(needed: set[Activation]) -> tuple[Activation, ...]:
    """Each set is compiled apart, so one that has served before is preferred, and grows."""
    for earlier in _sets_of_activations:
        if needed.issubset(earlier):
            return earlier
    if len(needed) > 256 - FIRST_OWN:
        raise InputError(f"one call may have {256 - FIRST_OWN} activations that are not built in")
    wider = needed.union(_sets_of_activations[-1])
    chosen = wider if len(wider) <= _MOST_KEPT_TOGETHER else needed
    _sets_of_activations.append(tuple(sorted(chosen, key=lambda own: (own.name, own.formula))))
    return _sets_of_activations[-1]


class Derived:
    """`write` gives the source of a function of its own name, which sees the names in `scope`."""

    def __init__(self, write: Callable[[Functions], str], scope: dict[str, Any], jit: _Jit) -> None:
        self.name, self.source = write.__name__, functools.cache(write)
        self._scope, self._jit = scope, jit

    @functools.cache  # noqa: B019
    def compiled(self, source: str) -> Any:
        # The source holds only our own names, and numbers that `Formula` has checked.
        scope: dict[str, Any] = self._scope | {"__name__": __name__}
        exec(source, scope)
        scope[self.name].__qualname__ += f"_{_digest(source)}"
        return self._jit(scope[self.name])

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.name} exists only inside a kernel")


def noted_piece(function: Callable[..., Any], jit: _Jit) -> Any:
    piece = jit(function)
    _pieces[id(piece)] = function, jit
    return piece


class Kernel:
    """An entry point from Python. `jit` makes a function of it that can be called or launched."""

    def __init__(self, function: Callable[..., None], jit: _Jit, sources: str) -> None:
        self._function, self._jit, self._sources = function, jit, sources
        self._by_functions: dict[Functions, Any] = {}
        self.name = function.__name__

    def using(self, functions: Functions = Functions()) -> Any:  # noqa: B008
        if (found := self._by_functions.get(functions)) is None:
            found = _bound(
                self._function, self._jit, _written(self._function, functions), self._sources
            )
            self._by_functions[functions] = found
        return found


def digest_of_sources(folder: Path) -> str:
    """For a kernel's name: Numba watches only the kernel's own file, and not its pieces'."""
    paths = [*sorted(folder.glob("*.py")), *sorted(folder.parent.glob("*.py"))]
    return _digest(*(path.read_text("utf-8") for path in paths))


def _digest(*texts: str) -> str:
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:12]


def _named_in(function: Any, scope: Mapping[str, Any]) -> dict[str, Any]:
    return {name: scope[name] for name in function.__code__.co_names if name in scope}


def _is_ours(value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__.startswith(__package__)


@functools.cache
def _derived_in(function: Any) -> frozenset[Derived]:
    values = list(_named_in(function, function.__globals__).values())
    for module in filter(_is_ours, list(values)):
        values += _named_in(function, vars(module)).values()
    inner = (_derived_in(_pieces[id(value)][0]) for value in values if id(value) in _pieces)
    return frozenset(value for value in values if isinstance(value, Derived)).union(*inner)


def _written(function: Any, functions: Functions) -> frozenset[tuple[Derived, str]]:
    return frozenset((piece, piece.source(functions)) for piece in _derived_in(function))


@functools.cache
def _bound(function: Any, jit: _Jit, written: frozenset[tuple[Derived, str]], salt: str) -> Any:
    def resolved(value: Any) -> Any:
        if isinstance(value, Derived):
            return value.compiled(dict(written)[value])
        if id(value) in _pieces and (used := _derived_in(_pieces[id(value)][0])):
            own = frozenset(pair for pair in written if pair[0] in used)
            return _bound(*_pieces[id(value)], own, salt)
        return value

    scope = dict(function.__globals__)
    for name, value in _named_in(function, scope).items():
        scope[name] = ModuleType(name) if _is_ours(value) else resolved(value)
        for member, inner in _named_in(function, vars(value) if _is_ours(value) else {}).items():
            setattr(scope[name], member, resolved(inner))
    copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__)
    copy.__qualname__ += f"_{_digest(salt, *sorted(source for _, source in written))}"
    return jit(copy)
