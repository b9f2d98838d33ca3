"""Scaling, resizing and deskewing of images, as in the published MNIST experiments."""

import math

import numpy as np

from wann.encoding.operations import Array, Operations
from wann.encoding.pictures import Pictures


def prepared(
    ops: Operations, pictures: Pictures, x: Array, shape: tuple[int, int], is_whole: bool = False
) -> Array:
    """From rows of pixels that have the `shape`, to rows of size² in [0, 1].

    `is_whole` says that they come in a type for whole numbers.
    """
    size, images = pictures.size, ops.single(ops.shaped(x, *shape))
    one, white = (ops.single(ops.constant(value)) for value in (1, pictures.white))
    is_raw = ops.largest(images) > one
    if pictures.has_whole_pixels or is_whole:
        is_raw = is_raw | (ops.largest(images - ops.apply("floor", images)) == one - one)
    images = resized(ops, images / ops.apply("where", is_raw, white, one), shape, size)
    if pictures.deskew:
        upright = deskewed(ops, images, size)
        # A scaled picture of the network's own size is an input already, as a `Dataset`'s are.
        is_as_raw = pictures.has_whole_pixels and shape == pictures.raw_shape
        may_be_input = shape == (size, size) and not is_as_raw
        images = ops.apply("where", is_raw, upright, images) if may_be_input else upright
    return ops.shaped(images, size * size)


def resized(ops: Operations, images: Array, shape: tuple[int, int], size: int) -> Array:
    """Bilinear, without antialiasing.

    Elementwise, since a matrix product's rounding would depend on the machine's BLAS.
    """
    for axis, length in enumerate(shape, 1):
        position = np.clip((np.arange(size) + 0.5) * length / size - 0.5, 0, length - 1)
        before = position.astype(int)
        share = (position - before).astype(np.float32).reshape((-1, 1) if axis == 1 else -1)
        first, second = (
            ops.taken(images, places.tolist(), axis) * ops.single(ops.constant(weight))
            for places, weight in ((before, 1 - share), (np.minimum(before + 1, length - 1), share))
        )
        images = first + second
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
