"""The check that a traced function gives what its plain self does."""

import contextlib
import inspect
import pickle
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wann.arrays import Doubles
from wann.errors import InputError
from wann.functions.formula import NUMPY, Formula
from wann.functions.symbols import single
from wann.functions.trace import Value

_TOLERANCE = 1e-5  # A plain function may round to single precision.
_ADVICE = (
    "It may not draw random numbers, keep anything between calls, change an argument in place, or"
    " depend on how the last digit is rounded"
)


def sample_rows(count: int, width: int) -> Doubles:
    """Of both signs, from 0.01 to 10, and none of them round enough to lie on a threshold."""
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (count, width))
    return np.asarray(signs * 10 ** rng.uniform(-2, 1, (count, width)))


def plain_numbers(results: Sequence[Any]) -> list[float]:
    if any(isinstance(single(result), Value) for result in results):
        raise InputError(f"it keeps a value from an earlier call. {_ADVICE}")
    return [float(single(result)) for result in results]


def require_agreement(formula: Formula, rows: Doubles, plain: Sequence[Sequence[float]]) -> None:
    """`plain` holds the function's own results for each row of the formula's variables."""
    with np.errstate(all="ignore"):
        traced = np.column_stack(np.broadcast_arrays(*formula.run(NUMPY, rows.T), rows[:, 0]))
        traced, expected = traced[:, :-1], np.array(plain)
        is_finite = np.isfinite(expected)
        sizes = np.abs(np.where(is_finite, expected, 0))
        # A result near 0 may be the difference of terms of the usual size.
        margin = _TOLERANCE * (sizes + np.median(sizes, axis=0)) + 1e-12
        differs = is_finite & ~(np.abs(traced - expected) <= margin)
    for row, place in np.argwhere(differs)[:1]:
        raise InputError(
            f"on plain numbers it gives {expected[row, place]:.6g}, where its trace gives"
            f" {traced[row, place]:.6g}. {_ADVICE}"
        )


def without_draws(
    function: Callable[..., Any], *arguments: Any, through: Callable[..., Any] | None = None
) -> Any:
    """A draw that seldom matters would pass a comparison, so the generators are watched too."""
    named = list(getattr(getattr(function, "__self__", None), "__dict__", {}).values())
    if inspect.isfunction(function) or inspect.ismethod(function):
        with contextlib.suppress(ValueError):  # It refers to a name that is not yet bound.
            closure = inspect.getclosurevars(function)
            named += [*closure.globals.values(), *closure.nonlocals.values()]
    kinds = np.random.Generator, np.random.RandomState, random.Random
    generators = [each for each in named if isinstance(each, kinds)]

    def states() -> bytes:
        return pickle.dumps([generators, np.random.get_state(), random.getstate()])

    before, result = states(), (through or function)(*arguments)
    if states() != before:
        raise InputError(
            "it draws a random number, which would become one constant. Only an environment"
            " may draw, from the rng that it is given"
        )
    return result
