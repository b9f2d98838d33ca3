"""Resizing and deskewing in whole numbers, as `pictures.h.jinja` does. Shares are in 256ths."""

import numpy as np

from wann.arrays import Indices
from wann.encoding.pictures import Pictures

_LEAST_SPREAD = 3
"""Of an image that is deskewed: 0.01 at a white of 255."""


def needs_preparing(pictures: Pictures) -> bool:
    return pictures.deskew or pictures.raw_shape != (pictures.size, pictures.size)


def positions(length: int, size: int) -> Indices:
    """Of the resized pixels among the raw ones."""
    return np.clip((2 * np.arange(size) + 1) * length * 128 // size - 128, 0, 256 * (length - 1))


def prepared(pictures: Pictures, raw: Indices) -> Indices:
    images, size = raw.reshape(-1, *pictures.raw_shape), pictures.size
    for axis in (2, 1):
        before, share = np.divmod(positions(images.shape[axis], size), 256)
        share = share.reshape(-1, 1) if axis == 1 else share
        images = _blend(
            images.take(before, axis), images.take(before + (share.ravel() > 0), axis), share
        )
    return (_deskewed(images, size) if pictures.deskew else images).reshape(len(raw), -1)


def _blend(first: Indices, second: Indices, share: Indices) -> Indices:
    return np.asarray(first * (256 - share) + second * share + 128 >> 8)


def _deskewed(images: Indices, size: int) -> Indices:
    places = np.arange(size)
    masses, moments = images.sum(axis=2), images @ places
    centre = 256 * (masses @ places) // np.maximum(masses.sum(axis=1), 1)
    mu11 = 256 * (moments @ places) - centre * moments.sum(axis=1)
    mu02 = 256 * (masses @ places**2) - centre * (masses @ places) >> 8
    skew = np.sign(mu11) * np.minimum(np.abs(mu11) // np.maximum(mu02, 1), 256 * size)
    shifts = (skew * (mu02 >= _LEAST_SPREAD))[:, None, None] * (2 * places[:, None] - size) >> 1
    wanted = (shifts >> 8) + np.arange(size + 1)
    rows = np.take_along_axis(images, wanted.clip(0, size - 1), 2) * (wanted >= 0) * (wanted < size)
    return _blend(rows[..., :-1], rows[..., 1:], shifts & 255)
