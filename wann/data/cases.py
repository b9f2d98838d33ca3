"""Arrays of signals or images: which way they lie, and each channel's scale."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Indices
from wann.data import gap_codes
from wann.data.fitting import moments_of
from wann.data.gap_codes import Verdict
from wann.data.rows import Rows
from wann.data.split import SplitName
from wann.encoding.cases import Cases
from wann.encoding.grids import on_grid
from wann.encoding.inputs import as_numbers
from wann.encoding.options import Axes, Preparation, numbers_among
from wann.errors import InputError
from wann.files import MAX_VALUES, require_count

_SHORTEST_SIDE, _LONGEST_ASPECT, _MOST_EXAMINED = 8, 2, 2_000_000


def as_cases(given: dict[SplitName, Rows], options: Preparation) -> dict[SplitName, Rows]:
    """Arrays with more axes than a table are cases. Other rows stay as they are."""
    train = given["train"]
    if options.window and not train.are_windows:
        raise InputError("window is for a table with a row for each sample, and a target column")
    if train.cases and options.axes not in (None, train.cases.axes):
        raise InputError(f"the file says itself how its cases lie: {','.join(train.cases.axes)}")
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


def fitted_cases(
    cases: Cases, rows: Rows, train: Indices, options: Preparation, standardises: bool
) -> Cases:
    grid, moments, sentinels = on_grid(cases, rows.x), [], []
    for channel, name in enumerate(cases.channel_names):
        values = grid[..., channel][train].ravel()
        codes = numbers_among(options.gaps)
        if cases.is_signal and options.gaps is None and not options.choice_for(name):
            found = gap_codes.codes_in(values[:: 1 + len(values) // _MOST_EXAMINED].astype(float))
            codes = [code for code, verdict in found.items() if verdict == Verdict.CODE]
        sentinels.append(gap_codes.in_both_precisions(codes))
        values = values[~(np.isnan(values) | np.isin(values, sentinels[-1]))]
        moments.append(moments_of(values) if values.size else (0.0, 1.0))
    shift, scale = zip(*moments, strict=True) if standardises else (cases.shift, cases.scale)
    ends_early = (
        cases.is_signal and not rows.are_windows and np.isnan(grid[:, -1]).all(axis=(1, 2)).any()
    )
    fitted = {"shift": shift, "scale": scale, "has_any_length": bool(ends_early)}
    return Cases(**dict(cases) | fitted | {"sentinels": sentinels if any(sentinels) else ()})


def stacked(signals: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """One array of signals that differ in their number of steps. The shorter ones end in gaps."""
    shapes = {signal.shape for signal in signals}
    if len(set(map(len, shapes))) > 1 or (np.ptp(list(shapes), axis=0) > 0).sum() > 1:
        raise InputError("the cases differ in more than their number of steps")
    shape = len(signals), *max(shapes)
    require_count(math.prod(shape), MAX_VALUES, "values, at the longest case's length")
    x = np.full(shape, np.nan)
    for case, signal in zip(x, signals, strict=True):
        case[tuple(map(slice, signal.shape))] = signal
    return x


def with_one_length(x: Any, are_signals: bool) -> Any:
    """A list of arrays is stacked, if they have channels or are said to be signals."""
    is_list = isinstance(x, list | tuple) and all(isinstance(case, np.ndarray) for case in x)
    if is_list and len({case.shape for case in x}) > 1 and (are_signals or x[0].ndim == 2):
        return stacked(x)
    return x
