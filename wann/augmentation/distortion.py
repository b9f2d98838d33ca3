"""Copies of images, each a little turned, stretched, sheared and shifted."""

import numpy as np
from numpy.random import Generator

from wann.arrays import Floats
from wann.data.split import Split
from wann.encoding.images import deskewed
from wann.encoding.operations import NUMPY
from wann.tasks.dataset import Dataset

# Deviations at a strength of 1: in radians, as a factor, and as a share of half the width.
_TURN, _STRETCH, _SHIFT = 0.105, 0.06, 0.06
_PIXELS_AT_ONCE = 2**18


def with_copies(data: Dataset, count: int, strength: float, rng: Generator) -> Split:
    """The training rows, and then `count` copies.

    They are sampled from the raw pictures where there are any, as resampling twice would blur them.
    """
    known, real = data.preprocessing, data.train
    assert known.grid
    height, width, channels = known.grid
    rows = np.arange(len(real.y) + count) % len(real.y)
    x, step = real.x[rows], max(1, _PIXELS_AT_ONCE // data.num_inputs)
    shift, scale = np.array([known.shift, known.scale], np.float32)
    pictures, raw_pictures = known.pictures, data.features("train")
    for start in range(len(real.y), len(rows), step):
        chunk = rows[start : start + step]
        if pictures:
            raw = raw_pictures[chunk].reshape(-1, *pictures.raw_shape)
            copies = distorted(raw[:, None], (height, width), strength, rng, "zeros")[:, 0]
            copies /= np.float32(pictures.white)
            copies = deskewed(NUMPY, copies, pictures.size) if pictures.deskew else copies
        else:
            images = (real.x[chunk] * scale + shift).reshape(-1, height, width, channels)
            beyond = "border" if known.cases else "zeros"  # Their 0 is the channel's mean.
            copies = distorted(images.transpose(0, 3, 1, 2), (height, width), strength, rng, beyond)
            copies = copies.transpose(0, 2, 3, 1)
        x[start : start + step] = (copies.reshape(len(chunk), -1) - shift) / scale
    return Split.weighted(x, real.y[rows], None if real.weights is None else real.weights[rows])


def distorted(
    images: Floats, shape: tuple[int, int], strength: float, rng: Generator, beyond: str
) -> Floats:
    """Bilinear, of images x channels x height x width."""
    import torch

    maps = strength * rng.standard_normal((len(images), 2, 3)) * [_STRETCH, _STRETCH, _SHIFT]
    turns = strength * _TURN * rng.standard_normal((len(images), 1, 1))
    maps += np.eye(2, 3) + turns * np.array([[0, -1, 0], [1, 0, 0]])
    down, across = np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in shape), indexing="ij")
    # Elementwise, since a matrix product's rounding would depend on the machine's BLAS.
    by_across, by_down, offset = maps.astype(np.float32).transpose(2, 0, 1)[..., None, None]
    grid = by_across * np.float32(across) + by_down * np.float32(down) + offset
    tensors = torch.tensor(images).float(), torch.from_numpy(grid).permute(0, 2, 3, 1)
    return torch.nn.functional.grid_sample(*tensors, "bilinear", beyond, False).numpy()
