"""The check that single precision can follow an environment's steps."""

import functools
from typing import Any

import numpy as np

from wann.arrays import Doubles
from wann.functions.formula import NUMPY, Formula
from wann.functions.near_one import without_cancellation

_MOST_LOST, _LEAST_CHANGE = 0.1, 1e-12
_DECISIONS = "less", "less_equal", "equal", "floor"
_ADVICE = "avoid differences of nearly equal numbers, and terms below 1e-38"


def what_is_lost(
    found: Doubles, ends: Doubles, states: Doubles, least_step: float = _LEAST_CHANGE
) -> str | None:
    """A large state does not move by a small step, and terms may cancel or vanish.

    `ends` are the right results of a `Motion`'s `advance` from the `states`, and `found` those in
    single precision. A state that never moves by more than `least_step` is not judged.
    """
    before, state_size = np.zeros_like(ends), states.shape[1]
    before[:, :state_size] = states
    with np.errstate(all="ignore"):
        lost = np.abs(found - before.astype(np.float32) - (ends - before))
        # What is not finite fails its network, and so is noticed.
        lost, changes = (np.where(np.isfinite(lost), x, 0) for x in (lost, np.abs(ends - before)))
    # A change of a few last digits is the plain function's own rounding.
    least = np.where(np.arange(ends.shape[1]) < state_size, least_step, _LEAST_CHANGE)
    is_lost = changes.max(axis=0) > np.maximum(least, 1e-14 * np.abs(before).max(axis=0))
    is_lost &= lost.sum(axis=0) > _MOST_LOST * changes.sum(axis=0)
    if not is_lost[:-1].any():
        return None
    usual = changes[:, place := int(is_lost.argmax())].mean()
    if place < state_size:
        return (
            f"state[{place}] is about {before[0, place]:.6g} and changes by about {usual:.2g} a"
            f" step, which single precision loses. Keep it as its distance from that, and {_ADVICE}"
        )
    name = "the reward" if place == len(is_lost) - 2 else f"observation[{place - state_size}]"
    return f"{name} is about {usual:.2g}, which single precision loses; {_ADVICE}"


def in_single(formula: Formula, rows: Doubles) -> Doubles:
    """Rows x results, about as the kernels work them out.

    Double precision makes the decisions, since a clock that wraps a step later has lost nothing.
    """

    def in_both(name: str, *pairs: tuple[Any, Any]) -> tuple[Any, Any]:
        double, single = (NUMPY[name](*operands) for operands in zip(*pairs, strict=True))
        return double, np.asarray(double if name in _DECISIONS else single, np.float32)

    table = {name: functools.partial(in_both, name) for name in NUMPY}
    with np.errstate(all="ignore"):
        inputs = zip(rows.T, rows.T.astype(np.float32), strict=True)
        results = without_cancellation(formula).run(table, inputs, lambda x: (x, np.float32(x)))
    return np.column_stack([np.broadcast_to(single, len(rows)) for _, single in results])
