"""The lines that verbose training prints."""

import time

import numpy as np

from wann.arrays import Doubles, Floats
from wann.data.dataset import Split

_LARGE_WEIGHT = 1000
_LARGE_HEBBIAN_UPDATE = 10


def result(
    name: str, split: Split, losses: Floats | Doubles, accuracies: Floats | Doubles, started: float
) -> str:
    loss, seconds = losses.mean(dtype=float), time.perf_counter() - started
    accuracy = split.with_r2(losses, accuracies)[1].mean()
    shown = f"R² {accuracy:.4f}" if split.is_regression else f"accuracy {accuracy:.2%}"
    return f"{name} loss {loss:.4f}, {shown} ({seconds:.2f} s)"


def weight_report(weights: Floats, largest_hebbian_update: float) -> str:
    finite = weights[np.isfinite(weights)].astype(float)
    lines = []
    if len(finite):
        histogram = np.histogram(finite, bins=9, range=(-1, 1))[0]
        lines += [
            f"weights: mean {finite.mean():.4g}, deviation {finite.std():.4g},"
            f" range {finite.min():.4g} to {finite.max():.4g}",
            f"histogram over [-1, 1]: {' '.join(map(str, histogram))}",
        ]
    if large := len(weights) - np.count_nonzero(np.abs(finite) <= _LARGE_WEIGHT):
        lines.append(f"warning: {large} weights are beyond {_LARGE_WEIGHT}")
    if largest_hebbian_update > _LARGE_HEBBIAN_UPDATE:
        lines.append(
            f"warning: a Hebbian update of {largest_hebbian_update:.4g} is beyond"
            f" {_LARGE_HEBBIAN_UPDATE}"
        )
    return "\n".join(f"  {line}" for line in lines)
