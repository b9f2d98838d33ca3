"""Copies of signals, each a little shifted, stretched and scaled."""

import numpy as np
from numpy.random import Generator

from wann.arrays import Floats
from wann.data.split import Split
from wann.network.taps import Shape

# Deviations at a strength of 1. The first three are shares of the length.
_SHIFT, _STRETCH, _BEND, _GAIN, _OFFSET = 0.04, 0.06, 0.02, 0.1, 0.05
_FOR_A_TEACHER, _MOST_MIXED, _VALUES_AT_ONCE = 1.0, 0.5, 2**17


def warped_copies(rows: Split, shape: Shape, count: int, strength: float, rng: Generator) -> Split:
    """Of each row as many as of any other."""
    copies = rows.at(np.resize(rng.permutation(len(rows.y)), count))
    for part in np.array_split(copies.x, 1 + copies.x.size // _VALUES_AT_ONCE):
        cases = part.reshape(len(part), shape[0], shape[2])
        cases[:] = _warped(cases, strength, rng)
    return copies


def made_up_cases(rows: Split, shape: Shape, count: int, rng: Generator) -> Floats:
    """For a teacher to label: warped copies, some of them mixed with another."""
    x = warped_copies(rows, shape, count, _FOR_A_TEACHER, rng).x
    for part in np.array_split(x, 1 + x.size // _VALUES_AT_ONCE):
        shares = rng.uniform(-_MOST_MIXED, _MOST_MIXED, (len(part), 1)).clip(0).astype(np.float32)
        part += shares * (part[rng.permutation(len(part))] - part)
    return x


def _warped(cases: Floats, strength: float, rng: Generator) -> Floats:
    """Of cases x steps x channels, in units of each channel's deviation."""
    count, steps, channels = cases.shape
    along, draws = np.linspace(-0.5, 0.5, steps), strength * rng.standard_normal((4, count, 1))
    bends = draws[2] * np.cos(np.pi * along) + draws[3] * np.sin(2 * np.pi * along) / 2
    moved = along + _SHIFT * draws[0] + _STRETCH * draws[1] * along + _BEND * bends
    copies = _sampled(cases, ((moved + 0.5) * (steps - 1)).astype(np.float32))
    # A channel's level, such as gravity's, often tells more than its swings, so it is scaled less.
    levels = copies.mean(axis=1, keepdims=True)
    gains = rng.standard_normal((count, 1, 1)) + rng.standard_normal((count, 1, channels))
    gains = np.exp(strength * _GAIN / np.sqrt(2) * gains).astype(np.float32)
    offsets = strength * _OFFSET * rng.standard_normal((count, 1, channels), np.float32)
    return np.asarray((copies - levels) * gains + (levels + offsets))


def _sampled(cases: Floats, places: Floats) -> Floats:
    """By Catmull and Rom's spline, since straight lines would damp a vibration.

    Beyond its ends, a signal is mirrored.
    """
    last, before = cases.shape[1] - 1, np.floor(places)
    t, total = (places - before)[..., None], np.zeros_like(cases)
    u = 1 - t
    shares = -t * u * u / 2, u * (1 + t - 1.5 * t * t), t * (1 + u - 1.5 * u * u), -u * t * t / 2
    for offset, share in enumerate(shares, -1):
        steps = last - abs((before.astype(int) + offset) % max(1, 2 * last) - last)
        total += share * cases[np.arange(len(cases))[:, None], steps]
    return total
