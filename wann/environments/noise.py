"""Random numbers for `observe` and `step`, from a generator that is hidden in the state.

It is Wichmann and Hill's: three small congruential generators, whose products stay below 2 ** 24.
Single precision holds those exactly, so every engine draws the same numbers.
"""

import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from wann.errors import InputError

_FACTORS, _MODULI = (171, 172, 170), (30269, 30307, 30323)


class Draws:
    """The `rng` of a `Dynamics`. Its methods take what NumPy's do."""

    def __init__(self, standard: Callable[[str], Any]) -> None:
        self._standard = standard

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._drawn("normal", loc, scale, size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        if np.ndim(_as_objects(low)) or np.ndim(_as_objects(high)):
            low, high = _as_objects(low), _as_objects(high)
        return self._drawn("uniform", low, high - low, size)

    def _drawn(self, kind: str, shift: Any, scale: Any, size: Any) -> Any:
        shifts, scales = _as_objects(shift), _as_objects(scale)
        shape = np.broadcast_shapes(shifts.shape, scales.shape, () if size is None else size)
        pairs = zip(*(np.broadcast_to(each, shape).flat for each in (shifts, scales)), strict=True)
        values = [first + second * self._standard(kind) for first, second in pairs]
        if not shape:
            return values[0]
        is_plain = all(isinstance(value, float) for value in values)
        return np.array(values, float if is_plain else object).reshape(shape)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise InputError(f"its rng has normal and uniform, and no {name}")


def _as_objects(values: Any) -> Any:
    if isinstance(values, tuple | list | np.ndarray):
        return np.array(values, object)
    single = np.empty((), object)
    single[()] = values
    return single


class _Generator:
    def __init__(self, seeds: Any) -> None:
        self.seeds, self._spare = tuple(seeds), list[Any]()

    def __call__(self, kind: str) -> Any:
        if kind == "uniform":
            return self._uniform()
        if not self._spare:  # Box and Muller's method gives two at once.
            radius, angle = np.sqrt(-2 * np.log(self._uniform())), math.tau * self._uniform()
            self._spare = [radius * np.sin(angle), radius * np.cos(angle)]
        return self._spare.pop()

    def _uniform(self) -> Any:
        each = zip(self.seeds, _FACTORS, _MODULI, strict=True)
        first, second, third = self.seeds = tuple(_remainder(s * f, m) for s, f, m in each)
        return _remainder(first - second + third + 0.5, _MODULI[0]) / _MODULI[0]


def _remainder(value: Any, modulus: int) -> Any:
    return value - modulus * np.floor(value / modulus)


class WithNoise:
    """A `Dynamics`' three functions, as they would be written without an `rng`.

    If they name one, the state goes on with the generator, and the numbers that `observe` gets.
    """

    def __init__(self, dynamics: Any) -> None:
        self._dynamics = dynamics
        self._observes, self._steps = map(_names_rng, (dynamics.observe, dynamics.step))
        self._size, self._kinds = 0, list[str]()
        if self._observes or self._steps:
            state = tuple(np.array(dynamics.start(np.random.default_rng(0)), float).ravel())
            self._size = len(state)
            if self._observes:
                with np.errstate(all="ignore"):
                    dynamics.observe(state, rng=Draws(self._noted))

    def _noted(self, kind: str) -> float:
        self._kinds.append(kind)
        return 0.5

    def start(self, rng: np.random.Generator) -> Any:
        return self.completed(self._dynamics.start(rng), rng)

    def completed(self, state: Any, rng: np.random.Generator) -> Any:
        """From the user's own state."""
        if not self._size:
            return state
        return self._joined(np.ravel(state), _Generator(rng.integers(1, _MODULI).astype(float)))

    def visible(self, state: Any) -> Any:
        return tuple(state[: self._size]) if self._size else state

    def observe(self, state: Any) -> Any:
        if not self._observes:
            return self._dynamics.observe(self.visible(state))
        numbers: Iterator[Any] = iter(state[self._size + len(_MODULI) :])
        return self._dynamics.observe(self.visible(state), rng=Draws(lambda _: next(numbers)))

    def step(self, state: Any, action: Any) -> Any:
        if not self._size:
            return self._dynamics.step(state, action)
        generator = _Generator(state[self._size :][: len(_MODULI)])
        more = {"rng": Draws(generator)} if self._steps else {}
        results = self._dynamics.step(self.visible(state), action, **more)
        if not isinstance(results, tuple) or len(results) != 3:
            return results  # It is refused as any other step's would be.
        moved = results[0] if isinstance(results[0], tuple | list | np.ndarray) else [results[0]]
        if len(moved) != self._size:
            raise InputError(f"its state has {len(moved)} values, and start's {self._size}")
        return self._joined(moved, generator), *results[1:]

    def _joined(self, state: Any, generator: _Generator) -> tuple[Any, ...]:
        numbers = list(map(generator, self._kinds))
        return *state, *generator.seeds, *numbers


def _names_rng(function: Callable[..., Any]) -> bool:
    return "rng" in inspect.signature(function).parameters
