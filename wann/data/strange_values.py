"""Warnings of new rows whose values training has not prepared a network for."""

import datetime
import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.encoding import grids
from wann.encoding.columns import Column
from wann.encoding.encoder import signed_log
from wann.encoding.operations import NUMPY
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, counted, quoted

_MOST_OF_A_KIND, _OTHER_SCALE = 5, 10
_MOST_EXAMINED, _OTHER_UNIT, _WILD = 1_000_000, 5, 100


def about_new_rows(
    x: Doubles,
    known: Preprocessing,
    places: Iterable[int],
    row_name: Callable[[int], object],
    cell: Callable[[int, int], str] | None = None,
) -> list[str]:
    """On the features at `places`. `cell` gives the text at a row and a place.

    Without it no value is quoted, since such a warning is kept in files that are passed on.
    """
    found = []
    for place in places if known.columns else ():
        column, values = (known.columns or ())[place], x[:, place].astype(float)
        if column.kind == "unused":
            continue
        is_gap = np.isnan(values) | np.isin(values, column.sentinels)
        name = f"column {known.name_of(place)}"
        if is_gap.any() and not column.has_gaps:
            outcome = "no category" if column.kind == "category" else _shown(column, column.fill)
            found.append(
                f"{name} had no gaps in training, and has {is_gap.sum():,}, first in row"
                f" {row_name(int(is_gap.argmax()))}; a gap is taken as {outcome}"
            )
        if column.kind == "category":
            is_strange = ~np.isin(values, column.codes)
            what = "that were rare or unseen in training"
        else:
            low, high = (_shown(column, end) for end in column.bulk or column.range or (0, 0))
            is_strange, what = _is_far(column, values), f"far outside training's {low} to {high}"
        if (is_strange := is_strange & ~is_gap).any():
            row = int(is_strange.argmax())
            example = f"{quoted(cell(row, place))} " if cell else ""
            outcome = "; they are taken as less extreme" * column.is_limited
            found.append(
                f"{name} has values {what} in {counted(is_strange.sum(), 'row')}, first"
                f" {example}in row {row_name(row)}"
                + ("; they are taken for gaps" if column.reach else outcome)
            )
    return capped(found)


def about_new_cases(cases: Any, known: Preprocessing, channels: Iterable[int]) -> list[str]:
    """On those channels of some of the raw cases."""
    form = known.cases
    assert form
    some = cases[:: 1 + len(cases) * math.prod(form.shape) // _MOST_EXAMINED]
    with warnings.catch_warnings(action="ignore"):  # Encoding the cases warns of their length.
        samples = grids.flattened(form, np.asarray(some))[:, grids.feature_places(form)]
    found, is_scaled = [], len(form.scale) == form.shape[2] and form.scale != (1.0,)
    for at in channels:
        name, values = quoted(form.channel_names[at]), samples[..., at].astype(float)
        codes = form.sentinels[at] if form.sentinels else ()
        if not len(values := values[~np.isnan(values) & ~np.isin(values, codes)]):
            found.append(f"{name} has only gaps, and is taken as its mean in training")
        elif is_scaled:
            distances = abs(values - form.shift[at]) / form.scale[at]
            if (typical := np.median(distances)) > _OTHER_UNIT:
                found.append(
                    f"{name} typically lies {typical:.0f} of training's deviations from training's"
                    " mean; is it in the same unit?"
                )
            elif distances.max() > _WILD:
                found.append(
                    f"{name} has values {distances.max():.0f} of training's deviations from its"
                    " mean. If they stand for gaps, which training did not see, empty them"
                )
    return capped(found)


def require_like_training(x: NDArray[Any], known: Preprocessing) -> None:
    """Of images that are only standardised, where another scale or shape gives wrong answers."""
    sides = tuple(side for side in x.shape[1:] if side > 1)
    if known.pictures or known.columns:
        return
    if known.image_shape and not known.cases and len(sides) > 1 and sides != known.image_shape:
        raise InputError(f"the images have the shape {sides}, and not {known.image_shape}")
    if known.value_range:
        now, then = max(-float(np.nanmin(x)), float(np.nanmax(x))), max(map(abs, known.value_range))
        is_scaled_down = now <= 1 and then > _OTHER_SCALE and bool((x % 1).any())
        if is_scaled_down or (then <= 1 and now > _OTHER_SCALE * then > 0):
            raise InputError(
                f"the values reach {now:.3g}, and those of training {then:.3g}; give them on the"
                " same scale"
            )


def _is_far(column: Column, values: Doubles) -> NDArray[np.bool_]:
    low, high = column.limits
    if column.log and column.range:
        centre, width = column.log
        first, last = signed_log(NUMPY, (np.array(column.range) - centre) / width)
        # On the logarithm's scale, a value just below the range can be far from it.
        is_below = signed_log(NUMPY, (values - centre) / width) < first - (last - first) / 2
        return np.asarray(is_below | (values < low) | (values > high))
    return np.asarray((values < low) | (values > high))


def _shown(column: Column, value: float) -> str:
    if column.kind == "date" and -6e10 < value < 2e11:
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=round(value))
        return str(moment).removesuffix(" 00:00:00")
    return f"{value:.10g}"


def capped(messages: Iterable[str]) -> list[str]:
    found = list(messages)
    if len(found) <= _MOST_OF_A_KIND + 1:
        return found
    return [*found[:_MOST_OF_A_KIND], f"{len(found) - _MOST_OF_A_KIND:,} more such warnings"]
