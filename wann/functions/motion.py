"""An environment's step as formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from wann.arrays import Doubles
from wann.errors import InputError
from wann.functions.agreement import plain_numbers, require_agreement, sample_rows
from wann.functions.formula import Formula
from wann.functions.single_precision import in_single, what_is_lost
from wann.functions.symbols import Symbol, single, tracing
from wann.functions.trace import Trace, Value

_MOST_STEPS, _STEPS_COMPARED, _STEPS_HELD = 5_000, 24, 2_000


@dataclass(frozen=True)
class Motion:
    observe: Formula
    """From the state to the observation."""
    advance: Formula
    """From the state, its observation and the action to the next state and observation, the reward
    and whether the episode has ended. What observing has worked out is not worked out again."""

    @classmethod
    def traced(
        cls,
        name: str,
        observe: Callable[..., Any],
        step: Callable[..., Any],
        sizes: tuple[int, int],
    ) -> Self:
        """`sizes` are the state's and the action's."""
        trace = Trace(Symbol)
        state = trace.variables([f"state{at}" for at in range(sizes[0])])
        action = trace.variables([f"action{at}" for at in range(sizes[1])])
        with tracing(f"{name}.observe"):
            seen = _several(observe(tuple(state.values())))
            if not seen:
                raise InputError("it gives nothing")
        with tracing(f"{name}.step"):
            given = tuple(state.values()), tuple(action.values())
            ends = _ends(observe, step(*given), len(state))
            variables = state | {f"seen{at}": value for at, value in enumerate(seen)} | action
            if len((advance := trace.formula(variables, ends)).steps) > _MOST_STEPS:
                raise InputError(f"it has over {_MOST_STEPS:,} operations")
        return cls(trace.formula(state, seen), advance)

    def require_agreement(
        self,
        name: str,
        observe: Callable[..., Any],
        step: Callable[..., Any],
        starts: Doubles,
        max_steps: int,
    ) -> None:
        """With the plain functions, along the first steps from these states."""

        def played(actions: Doubles) -> tuple[Doubles, Doubles]:
            """The variables of `advance` at each step, and the plain functions' results."""
            rows, ends = [], []
            for state, its_actions in zip(starts, actions, strict=True):
                for action in its_actions:
                    with tracing(f"{name}.observe"):
                        seen = plain_numbers(_several(observe(tuple(state))))
                    with tracing(f"{name}.step"):
                        results = step(tuple(state), tuple(action))
                        ends.append(plain_numbers(_ends(observe, results, len(state))))
                    rows.append([*state, *seen, *action])
                    state = np.array(ends[-1][: len(state)])
                    if ends[-1][-1] or not np.isfinite(ends[-1]).all():
                        break
            return np.array(rows), np.array(ends)

        actions, size = self._sample_actions(len(starts)), self.state_size
        rows, ends = played(actions)
        with tracing(f"{name}.observe"):
            seen = rows[:, size : size + self.num_observed]
            require_agreement(self.observe, rows[:, :size], seen.tolist())
        with tracing(f"{name}.step"):
            require_agreement(self.advance, rows, ends.tolist())
        with np.errstate(over="ignore"):
            stored = ends.astype(np.float32).astype(float)
        lost = what_is_lost(stored, ends, rows[:, :size], least_step=0)
        if not lost and what_is_lost(in_single(self.advance, rows), ends, rows[:, :size]):
            # Near a resting start all is small, so the loss must last while an action is held.
            rows, ends = played(actions[:, :1].repeat(min(max_steps, _STEPS_HELD), axis=1))
            lost = what_is_lost(in_single(self.advance, rows), ends, rows[:, :size])
        if lost:
            raise InputError(f"{name}.step cannot be traced: {lost}")

    def _sample_actions(self, num_starts: int) -> Doubles:
        """Starts x steps x actions."""
        actions = sample_rows(num_starts * _STEPS_COMPARED, self.num_actions)
        low, high = self.action_bounds()
        with np.errstate(invalid="ignore"):  # A little beyond the bounds too.
            spread = (low + high) / 2 + 0.6 * (high - low) * np.sin(100 * actions)
        actions = np.where(np.isfinite(low) & np.isfinite(high), spread, actions)
        return actions.reshape(num_starts, _STEPS_COMPARED, -1)

    def action_bounds(self) -> Doubles:
        """(low, high) x actions: they span all the constant ranges to which the step clips each.

        A clip on one side may be a penalty's threshold, so it counts only where none has two.
        """
        ranges: list[list[tuple[float, float]]] = [[] for _ in range(self.num_actions)]
        for place, low, high in self._clipped().values():
            ranges[place] += [(low, high)] * (low < high)
        bounds = np.full((2, self.num_actions), [[-np.inf], [np.inf]])
        for place, found in enumerate(ranges):
            found = [ends for ends in found if np.isfinite(ends).all()] or found
            low = min((low for low, _ in found if low > -np.inf), default=-np.inf)
            high = max((high for _, high in found if high < np.inf), default=np.inf)
            if low < high:
                bounds[:, place] = low, high
        return bounds

    @cached_property
    def saturating_actions(self) -> Doubles:
        """(low, high) x actions: beyond these, more of an action changes nothing at all."""
        clipped, limits = self._clipped(), np.full((2, self.num_actions), [[np.inf], [-np.inf]])
        others = (step for at, step in enumerate(self.advance.steps) if f"t{at}" not in clipped)
        used = set(self.advance.results).union(*others)
        for place, low, high in map(clipped.__getitem__, used & clipped.keys()):
            limits[:, place] = min(low, limits[0, place]), max(high, limits[1, place])
        return np.where(limits[0] < limits[1], limits, [[-np.inf], [np.inf]])

    def _clipped(self) -> dict[str, tuple[int, float, float]]:
        """Each value that is an action, or one clipped at constants: its place and its range."""
        clipped = {f"action{at}": (at, -np.inf, np.inf) for at in range(self.num_actions)}
        for number, (operation, first, *rest) in enumerate(self.advance.steps):
            is_constant = rest and rest[0].lstrip("-")[0].isdigit()
            if operation in ("maximum", "minimum") and first in clipped and is_constant:
                (place, low, high), end = clipped[first], float(rest[0])
                ends = (max(low, end), high) if operation == "maximum" else (low, min(high, end))
                clipped[f"t{number}"] = place, *ends
        return clipped

    @property
    def state_size(self) -> int:
        return len(self.observe.variables)

    @property
    def num_observed(self) -> int:
        return len(self.observe.results)

    @property
    def num_actions(self) -> int:
        return len(self.advance.variables) - self.state_size - self.num_observed


def _ends(observe: Callable[..., Any], results: Any, state_size: int) -> list[Any]:
    """The results of `advance`, from those of a step."""
    if not isinstance(results, tuple) or len(results) != 3:
        raise InputError("it must give the state, the reward and whether it has terminated")
    if len(moved := _several(results[0])) != state_size:
        raise InputError(f"its state has {len(moved)} values, and start's {state_size}")
    moved = [value.number if isinstance(value, Value) else np.float64(value) for value in moved]
    return [*moved, *_several(observe(tuple(moved))), *map(single, results[1:])]


def _several(values: Any) -> list[Any]:
    return list(map(single, values if isinstance(values, tuple | list | np.ndarray) else [values]))
