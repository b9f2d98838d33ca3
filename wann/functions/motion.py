"""An environment's step as formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from wann.errors import InputError
from wann.functions.formula import Formula
from wann.functions.symbols import Symbol, single, tracing
from wann.functions.trace import Trace

_MOST_STEPS = 5_000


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
            results = step(tuple(state.values()), tuple(action.values()))
            if not isinstance(results, tuple) or len(results) != 3:
                raise InputError("it must give the state, the reward and whether it has terminated")
            if len(moved := _several(results[0])) != len(state):
                raise InputError(f"its state has {len(moved)} values, and start's {len(state)}")
            variables = state | {f"seen{at}": own for at, own in enumerate(seen)} | action
            ends = [*moved, *_several(observe(tuple(moved))), *map(single, results[1:])]
            if len((advance := trace.formula(variables, ends)).steps) > _MOST_STEPS:
                raise InputError(f"it has over {_MOST_STEPS:,} operations")
        return cls(trace.formula(state, seen), advance)

    @property
    def state_size(self) -> int:
        return len(self.observe.variables)

    @property
    def num_observed(self) -> int:
        return len(self.observe.results)

    @property
    def num_actions(self) -> int:
        return len(self.advance.variables) - self.state_size - self.num_observed


def _several(values: Any) -> list[Any]:
    return list(map(single, values if isinstance(values, tuple | list | np.ndarray) else [values]))
