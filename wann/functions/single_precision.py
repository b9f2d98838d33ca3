"""The check that single precision can follow an environment's steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wann.arrays import Doubles
from wann.functions.formula import NUMPY, Formula
from wann.functions.near_one import without_cancellation

_MOST_LOST, _LEAST_CHANGE = 0.1, 1e-12
_ADVICE = "avoid differences of nearly equal numbers, and terms below 1e-38"


def what_is_lost(advance: Formula, state_size: int, rows: Doubles, ends: Doubles) -> str | None:
    """A large state does not move by a small step, and terms may cancel or vanish.

    `ends` are the right results of a `Motion`'s `advance` for each row of its variables.
    """
    before = np.zeros_like(ends)
    before[:, :state_size] = rows[:, :state_size]
    with np.errstate(all="ignore"):
        lost = np.abs(_in_single(advance, rows) - before.astype(np.float32) - (ends - before))
        # What is not finite fails its network, and so is noticed.
        lost, changes = (np.where(np.isfinite(lost), x, 0) for x in (lost, np.abs(ends - before)))
    # A change of a few last digits is the plain function's own rounding.
    is_lost = changes.max(axis=0) > np.maximum(_LEAST_CHANGE, 1e-14 * np.abs(before).max(axis=0))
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


def _in_single(formula: Formula, rows: Doubles) -> Doubles:
    """Rows x results, about as the kernels work them out."""

    def rounded(operation: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *operands: np.asarray(operation(*operands), np.float32)

    table = {name: rounded(operation) for name, operation in NUMPY.items()}
    results = without_cancellation(formula).run(table, rows.T.astype(np.float32), np.float32)
    return np.column_stack([np.broadcast_to(result, len(rows)) for result in results])
