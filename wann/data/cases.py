"""Arrays of signals or images: which way they lie, and each channel's scale."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Indices
from wann.data.fitting import moments_of
from wann.data.rows import Rows
from wann.data.split import SplitName
from wann.encoding.cases import Cases
from wann.encoding.inputs import as_numbers
from wann.encoding.options import Axes, Preparation
from wann.errors import InputError
from wann.files import MAX_VALUES, require_count

_SHORTEST_SIDE, _LONGEST_ASPECT = 8, 2


def as_cases(given: dict[SplitName, Rows], options: Preparation) -> dict[SplitName, Rows]:
    """Arrays with more axes than a table are cases. Other rows stay as they are."""
    train = given["train"]
    if train.cases or not (options.axes or train.x.ndim > 2):
        return given
    if train.columns:
        raise InputError("axes is for arrays. For a table with a row per sample, give --window")
    if not (axes := options.axes or _assumed_axes(train.x.shape[1:])):
        return {split: rows._replace(x=as_numbers(rows.x)) for split, rows in given.items()}
    cases = Cases.like(train.x, axes)
    if not options.axes:
        train = train.warning_of(
            f"the array is taken as {cases}, with the axes {','.join(axes)}. If that is wrong, give"
            " --axes"
        )
    return given | {"train": train._replace(cases=cases)}


def _assumed_axes(sides: tuple[int, ...]) -> Axes | None:
    if len(sides) == 3:
        return (
            ("channels", "height", "width")
            if sides[0] < sides[2]
            else ("height", "width", "channels")
        )
    if len(sides) != 2:
        return None
    shorter, longer = sorted(sides)
    if shorter == longer or (shorter >= _SHORTEST_SIDE and longer < _LONGEST_ASPECT * shorter):
        return "height", "width"
    return ("steps", "channels") if sides[0] > sides[1] else ("channels", "steps")


def fitted_cases(cases: Cases, rows: Rows, train: Indices, standardises: bool) -> Cases:
    grid, moments = cases.on_grid(rows.x), []
    for channel in range(cases.shape[2] * standardises):
        values = grid[..., channel][train]
        values = values[~np.isnan(values)]
        moments.append(moments_of(values) if values.size else (0.0, 1.0))
    ends_early = np.isnan(grid[:, -1]).all(axis=(1, 2)).any()
    found = {
        "has_any_length": bool(
            cases.is_signal and ends_early and not (cases.recording and cases.recording.hop)
        )
    }
    if moments:
        found |= zip(("shift", "scale"), zip(*moments, strict=True), strict=True)  # type: ignore[arg-type]
    return Cases(**dict(cases) | found)


def stacked(signals: list[NDArray[Any]]) -> NDArray[Any]:
    """Cases x steps x channels, from steps x channels. The shorter ones end in gaps."""
    shape = len(signals), max(map(len, signals)), signals[0].shape[1]
    require_count(math.prod(shape), MAX_VALUES, "values, at the longest case's length")
    x = np.full(shape, np.nan)
    for case, signal in zip(x, signals, strict=True):
        case[: len(signal)] = signal
    return x
