"""Resizing and deskewing of square images, as in the published MNIST experiments."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt

from wann.arrays import Floats
from wann.encoding.operations import NUMPY, Array, Operations
from wann.errors import InputError
from wann.settings import Settings

# Working in slices keeps the temporary arrays small.
_PIXELS_AT_ONCE = 2**21


class Pictures(Settings):
    """How the pixels of digits and of IDX files are brought to [0, 1] and to one size.

    Each picture is judged by itself. One of floats with no pixel over 1 is in [0, 1] already, and
    if it also has the right size it is taken to be prepared, as a `Dataset`'s are.
    """

    white: PositiveFloat
    size: int = Field(ge=1, le=1000)
    deskew: bool = False
    shape: tuple[PositiveInt, PositiveInt] | None = None
    """Of the raw pictures."""

    @property
    def raw_shape(self) -> tuple[int, int]:
        """Older files do not state a square one. It is then digits' or taken to be MNIST's."""
        return self.shape or ((28, 28) if self.white == 255 else (self.size, self.size))

    def for_images_like(self, x: NDArray[Any]) -> Self:
        return self.model_copy(update={"shape": x.shape[1:]}) if x.ndim == 3 else self

    def shape_of(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The height and width of a picture that may be flat, or have an axis for its channel."""
        sides, count = [side for side in shape if side > 1], math.prod(shape)
        if len(sides) == 2:
            return sides[0], sides[1]
        if self.shape and math.prod(self.shape) == count:
            return self.shape
        if math.isqrt(count) ** 2 != count or len(sides) > 2:
            raise InputError(f"rows of {count} values are not square images")
        return math.isqrt(count), math.isqrt(count)

    def prepared(self, x: NDArray[Any]) -> Floats:
        x = x.reshape(len(x), *self.shape_of(x.shape[1:]))
        is_raw = (x.max(axis=(1, 2)) > 1) | (x.dtype.kind in "iu")
        if is_raw.all():
            return preprocess(x, self.size, self.deskew, self.white)
        features = np.empty((len(x), self.size**2), np.float32)
        features[is_raw] = preprocess(x[is_raw], self.size, self.deskew, self.white)
        deskew = self.deskew and x.shape[1:] != (self.size, self.size)
        features[~is_raw] = preprocess(x[~is_raw], self.size, deskew, 1)
        return features


def preprocess(images: NDArray[Any], size: int, deskew: bool, white: float = 255) -> Floats:
    """Images x rows x columns in [0, white], to images x size² in [0, 1]."""
    features = np.empty((len(images), size * size), np.float32)
    step = max(1, _PIXELS_AT_ONCE // (max(size, images.shape[1]) * max(size, images.shape[2])))
    for start in range(0, len(images), step):
        part = _resized(np.divide(images[start : start + step], white, dtype=np.float32), size)
        part = deskewed(NUMPY, part, size) if deskew else part
        features[start : start + step] = part.reshape(-1, size**2)
    return features


def _resized(images: Floats, size: int) -> Floats:
    """Bilinear, without antialiasing.

    Elementwise, since a matrix product's rounding would depend on the machine's BLAS.
    """
    for axis in (1, 2):
        length = images.shape[axis]
        position = np.clip((np.arange(size) + 0.5) * length / size - 0.5, 0, length - 1)
        before = position.astype(int)
        share = (position - before).astype(np.float32).reshape((-1, 1) if axis == 1 else -1)
        after = np.minimum(before + 1, length - 1)
        images = images.take(before, axis) * (1 - share) + images.take(after, axis) * share
    return images


def deskewed(ops: Operations, images: Array, size: int) -> Array:
    """Shear each image along x so that its second moments have no cross term."""
    across, down = ops.constant(np.arange(size)), ops.constant(np.arange(size)[:, None])
    pixels = ops.double(images)
    row_mass, row_moment = ops.sum(pixels, 2), ops.sum(pixels * across, 2)
    mass = ops.apply("maximum", ops.sum(row_mass, 1), ops.constant(1e-12))
    from_centre = down - ops.sum(row_mass * down, 1) / mass
    mu11 = ops.sum(row_moment * from_centre, 1)
    mu02 = ops.sum(row_mass * (from_centre * from_centre), 1)
    skew = mu11 / ops.apply("where", ops.apply("abs", mu02) < 0.01, ops.constant(math.inf), mu02)

    shift = skew * (down - size / 2)
    whole = ops.apply("floor", shift)

    def sampled(step: float) -> Array:
        wanted = whole + across + step
        inside = ops.apply("maximum", wanted, ops.constant(0))
        inside = ops.apply("minimum", inside, ops.constant(size - 1))
        return ops.picked(images, inside) * ops.single(inside == wanted)

    share = ops.single(shift - whole)
    return sampled(0) * (ops.single(ops.constant(1)) - share) + sampled(1) * share
