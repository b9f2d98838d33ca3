"""Resizing and deskewing of square images, as in the published MNIST experiments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats

# Working in slices keeps the temporary arrays small.
_SLICE = 2048


def preprocess(images: NDArray[Any], size: int, deskew: bool, white: float = 255) -> Floats:
    """Images x rows x columns in [0, white], to images x size² in [0, 1]."""
    features = np.empty((len(images), size * size), np.float32)
    for start in range(0, len(images), _SLICE):
        part = _resized(np.divide(images[start : start + _SLICE], white, dtype=np.float32), size)
        features[start : start + _SLICE] = (_deskewed(part) if deskew else part).reshape(
            -1, size**2
        )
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


def _deskewed(images: Floats) -> Floats:
    """Shear each image along x so that its second moments have no cross term."""
    size = images.shape[1]
    axis = np.arange(size, dtype=np.float64)
    row_mass, row_moment = images.sum(axis=2, dtype=np.float64), (images * axis).sum(axis=2)
    mass = np.maximum(row_mass.sum(axis=1, keepdims=True), 1e-12)
    from_centre = axis - (row_mass * axis).sum(axis=1, keepdims=True) / mass
    mu11, mu02 = (row_moment * from_centre).sum(axis=1), (row_mass * from_centre**2).sum(axis=1)
    skew = np.divide(mu11, mu02, out=np.zeros_like(mu11), where=np.abs(mu02) >= 0.01)

    shift = (skew[:, None] * (axis - size / 2))[:, :, None]
    share = (shift - np.floor(shift)).astype(np.float32)
    padded = np.pad(images, ((0, 0), (0, 0), (1, 1)))
    before = np.floor(shift).astype(int) + np.arange(1, size + 1)
    left, right = (np.take_along_axis(padded, (before + i).clip(0, size + 1), 2) for i in (0, 1))
    sheared: Floats = left * (1 - share) + right * share
    return sheared
