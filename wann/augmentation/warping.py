"""Copies of signals, each a little shifted, stretched and scaled."""

import numpy as np
from numpy.random import Generator

from wann.arrays import Floats
from wann.data.split import Split
from wann.network.taps import Shape

# Deviations at a strength of 1. The first three are shares of the length.
_SHIFT, _STRETCH, _BEND, _GAIN, _OFFSET = 0.04, 0.06, 0.02, 0.1, 0.05
_FOR_A_TEACHER = (0.2, False), (1.2, False), (0.7, True), (1.4, True)
"""Strengths, each with whether it stretches."""
_P_BLENDED, _P_SPLICED, _P_TURNED, _P_OTHER_LEVELS, _SEAM = 0.2, 0.6, 0.3, 0.25, 0.05
_VALUES_AT_ONCE = 2**17


def warped_copies(
    rows: Split, shape: Shape, count: int, strength: float, rng: Generator, stretches: bool = True
) -> Split:
    """Of each row as many as of any other. Unless it `stretches`, frequencies stay as they are."""
    copies = rows.at(np.resize(rng.permutation(len(rows.y)), count))
    for part in np.array_split(copies.x, 1 + copies.x.size // _VALUES_AT_ONCE):
        cases = part.reshape(len(part), shape[0], shape[2])
        cases[:] = _warped(cases, strength, stretches, rng)
    return copies


def made_up_cases(rows: Split, shape: Shape, count: int, rng: Generator) -> Floats:
    """For a teacher to label. They differ widely, so that its student learns what it goes by."""
    each = -(-count // len(_FOR_A_TEACHER))
    x = np.empty((each, len(_FOR_A_TEACHER), rows.x.shape[1]), np.float32)
    for at, (strength, stretches) in enumerate(_FOR_A_TEACHER):
        x[:, at] = warped_copies(rows, shape, each, strength, rng, stretches).x
    for part in np.array_split(x, min(each, 1 + x.size // _VALUES_AT_ONCE // 4)):
        _recombine(part.reshape(-1, shape[0], shape[2]), rng)
    return x.reshape(-1, rows.x.shape[1])[:count]


def _recombine(cases: Floats, rng: Generator) -> None:
    """Some get a part of another, its levels, or a blend with it, and some have channels mixed."""
    count, steps, channels = cases.shape

    def drawn(chance: float, most: float) -> Floats:
        shares = rng.uniform(0, most, (count, 1, 1)) * (rng.random((count, 1, 1)) < chance)
        return shares.astype(np.float32)

    cases += drawn(_P_BLENDED, 0.5) * (rng.permutation(cases) - cases)
    distance = abs(np.linspace(0, 1, steps, dtype=np.float32)[:, None] - drawn(1, 1))
    inside = ((drawn(_P_SPLICED, 0.4) - distance) / _SEAM).clip(0, 1)
    cases += inside * (rng.permutation(cases) - cases)
    levels = cases.mean(axis=1, keepdims=True)
    if channels > 1:
        mixes = rng.standard_normal((count, channels, channels), np.float32)
        cases += (cases - levels) @ (mixes * drawn(_P_TURNED, 0.5 / channels**0.5))
    cases += drawn(_P_OTHER_LEVELS, 1) * (rng.permutation(levels) - levels)


def _warped(cases: Floats, strength: float, stretches: bool, rng: Generator) -> Floats:
    """Of cases x steps x channels, in units of each channel's deviation."""
    count, steps, channels = cases.shape
    along, draws = np.linspace(-0.5, 0.5, steps), strength * rng.standard_normal((4, count, 1))
    bends = draws[2] * np.cos(np.pi * along) + draws[3] * np.sin(2 * np.pi * along) / 2
    moved = stretches * (_STRETCH * draws[1] * along + _BEND * bends) + _SHIFT * draws[0]
    moved = moved * (steps - 1) if stretches else np.rint(moved * (steps - 1))
    copies = _sampled(cases, (np.arange(steps) + moved).astype(np.float32))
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
