"""Encoded rows, as engines take them."""

from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats, Indices

SplitName = Literal["train", "validation", "test"]
RowsName = Literal[SplitName, "held_out"]
SHARE_UNIT = 2.0**-16


class _Pair(NamedTuple):
    x: Floats
    """Rows x inputs."""
    y: NDArray[Any]
    """Per row, an int32 class counted from 0 or, for regression, one or more float32 targets.

    A *soft* label is three int32: a class, a second one, and the second's share in `SHARE_UNIT`s.
    """


class Split(_Pair):
    """Unpacks as x, y."""

    weights: Floats | None = None
    """Per row, with a mean of 1 in a whole split. None if all count alike."""

    @classmethod
    def weighted(cls, x: Floats, y: NDArray[Any], weights: NDArray[Any] | None) -> Self:
        split = cls(x, y)
        if weights is not None and weights.min() < weights.max():
            shares = weights / weights.max()
            split.weights = (shares / shares.mean()).astype(np.float32)
        return split

    def at(self, rows: Indices) -> Self:
        return self.weighted(
            self.x[rows], self.y[rows], None if self.weights is None else self.weights[rows]
        )

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def is_soft(self) -> bool:
        return self.y.ndim == 2 and not self.is_regression

    @cached_property
    def has_negative_inputs(self) -> bool:
        return bool(self.x.min() < 0)

    @cached_property
    def variances(self) -> Doubles:
        """Per target."""
        y = self.y.reshape(len(self.y), -1).astype(float)
        mean = np.average(y, axis=0, weights=self.weights)
        return np.asarray(np.average(np.square(y - mean), axis=0, weights=self.weights))

    def with_r2(
        self, losses: NDArray[Any], merits: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """For regression, R² takes the squared errors' place. It is 0 for a constant target."""
        if not self.is_regression:
            return losses, merits
        variance = float(self.variances.mean())
        with np.errstate(over="ignore"):
            return losses, 1 - merits / variance if variance else np.zeros_like(losses)
