"""The array operations that preprocessing is written in, so that every export can share it.

Besides these, an array takes + - * / | and comparisons with numbers and with its own kind.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Array = Any


class Operations:
    """NumPy's. The exporters override them."""

    def constant(self, values: ArrayLike) -> Array:
        """In double precision."""
        return np.asarray(values, float)

    def apply(self, function: str, *arrays: Array) -> Array:
        """abs, floor, isnan, log, maximum, minimum, sign, sin or where."""
        return getattr(np, function)(*arrays)

    def double(self, x: Array) -> Array:
        return x.astype(np.float64)

    def single(self, x: Array) -> Array:
        return x.astype(np.float32)

    def columns(self, x: Array, places: Sequence[int]) -> Array:
        return self.taken(x, places, 1)

    def joined(self, arrays: Sequence[Array]) -> Array:
        """Along the last axis."""
        return np.concatenate(arrays, axis=-1)

    def sum(self, x: Array, axis: int) -> Array:
        """Keeps the axis."""
        return x.sum(axis=axis, keepdims=True)

    def largest(self, x: Array) -> Array:
        """Of each image, keeping the axes."""
        return x.max(axis=(1, 2), keepdims=True)

    def taken(self, x: Array, places: Sequence[int], axis: int) -> Array:
        return x.take(places, axis=axis)

    def shaped(self, x: Array, *shape: int) -> Array:
        """With each row in that shape."""
        return x.reshape(-1, *shape)

    def picked(self, x: Array, places: Array) -> Array:
        """Along the last axis, at places that are whole floats."""
        return np.take_along_axis(x, places.astype(int), -1)


NUMPY = Operations()
