"""A fused environment with a network's encoding traced into its step."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wann.encoding.operations import Array, Operations
from wann.encoding.policies import NEVER_CHOSEN
from wann.encoding.preprocessing import Preprocessing
from wann.functions.motion import Motion
from wann.functions.trace import RECORDING


class _Symbols(np.ndarray[Any, Any]):
    """An array of traced values, whose comparisons are traced too."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        return _on_each(ufunc, *operands)


def _on_each(function: Any, *arrays: Any) -> Any:
    each = np.frompyfunc(function, len(arrays), 1)
    return each(*(np.array(array, object) for array in arrays)).view(_Symbols)


class _Tracing(Operations):
    def apply(self, function: str, *arrays: Array) -> Array:
        return _on_each(getattr(np, function), *arrays)

    def double(self, x: Array) -> Array:
        return x * 1.0

    def joined(self, arrays: Sequence[Array]) -> Array:
        return super().joined(arrays).view(_Symbols)

    def constant(self, values: ArrayLike) -> Array:
        return super().constant(values).view(_Symbols)


@functools.lru_cache(maxsize=16)
def encoded_motion(motion: Motion, encoding: Preprocessing) -> Motion:
    """It observes the network's inputs, and its actions are the network's outputs."""
    if encoding.is_plain and encoding.classes is None:
        return motion

    def observe(state: Any) -> Any:
        features = np.array([motion.observe.run(RECORDING, state)], object).view(_Symbols)
        return list(encoding.encoded(_Tracing(), features)[0])

    def step(state: Any, outputs: Any) -> tuple[Any, Any, Any]:
        seen, action = motion.observe.run(RECORDING, state), _action(motion, encoding, outputs)
        results = motion.advance.run(RECORDING, [*state, *seen, *action])
        return results[: len(state)], results[-2], results[-1]

    return Motion.traced("the encoding", observe, step, (motion.state_size, encoding.num_outputs))


def _action(motion: Motion, encoding: Preprocessing, outputs: Sequence[Any]) -> list[Any]:
    """As `policies.actions` gives it."""
    if (classes := encoding.classes) is None:
        return list(np.array(outputs, object) * encoding.target_scale + encoding.target_shift)
    if motion.num_actions > 1:
        scores = dict(zip(classes, outputs, strict=True))
        return [scores.get(place, NEVER_CHOSEN) for place in range(motion.num_actions)]
    label, best = classes[0], outputs[0]
    for other, score in zip(classes[1:], outputs[1:], strict=True):
        label, best = np.where(score > best, other, label), np.maximum(score, best)  # type: ignore[assignment]
    return [label]
