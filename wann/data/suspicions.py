"""Warnings of rows and columns that can be used, but would make a result misleading."""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.data.rows import Rows
from wann.encoding.columns import Column
from wann.encoding.encoder import signed_log
from wann.encoding.labels import distinct
from wann.encoding.operations import NUMPY
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.errors import counted, quoted

_LEAST_ROWS, _MOST_OF_A_KIND = 20, 5
_ID = re.compile(r"(?i:(^|[\W_])(id|index|no|nr|row)$)|[a-z]I[dD]$")


def about_training(rows: Rows, known: Preprocessing, options: Preparation) -> list[str]:
    found = [*_about_classes(rows, known)] if known.classes else []
    if known.columns is None or len(rows.y) < _LEAST_ROWS:
        return found
    with np.errstate(all="ignore"):
        totals = list(_total_rows(rows, known))
        found += totals or ([] if known.classes else _extreme_amounts(rows, known))
        return found + _capped(_about_columns(rows, known, options))


def about_new_rows(
    x: Doubles,
    known: Preprocessing,
    places: Iterable[int],
    row_name: Callable[[int], object],
    cell: Callable[[int, int], str] | None = None,
) -> list[str]:
    """On the features at `places`. `cell` gives the text at a row and a place."""
    found = []
    for place in places if known.columns else ():
        column, values = (known.columns or ())[place], x[:, place].astype(float)
        is_gap = np.isnan(values) | np.isin(values, column.sentinels)
        name = f"column {known.name_of(place)}"
        if is_gap.any() and not column.has_gaps:
            outcome = "no category" if column.kind == "category" else _shown(column, column.fill)
            found.append(
                f"{name} had no gaps in training, and has {is_gap.sum():,}, first in row"
                f" {row_name(int(is_gap.argmax()))}; a gap is taken as {outcome}"
            )
        if column.kind == "category":
            is_strange, what = (
                ~np.isin(values, column.codes),
                "that were rare or unseen in training",
            )
        else:
            low, high = (_shown(column, end) for end in column.range or (0, 0))
            is_strange, what = _is_far(column, values), f"far outside training's {low} to {high}"
        if (is_strange := is_strange & ~is_gap).any():
            row = int(is_strange.argmax())
            example = quoted(cell(row, place)) if cell else _shown(column, values[row])
            example = "" if column.is_text and not cell else f"{example} "
            found.append(
                f"{name} has values {what} in {counted(is_strange.sum(), 'row')}, first"
                f" {example}in row {row_name(row)}"
                + "; they are taken as less extreme"
                * column.is_limited
            )
    return _capped(found)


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


def _capped(messages: Iterable[str]) -> list[str]:
    found = list(messages)
    if len(found) <= _MOST_OF_A_KIND + 1:
        return found
    return [*found[:_MOST_OF_A_KIND], f"{len(found) - _MOST_OF_A_KIND:,} more such warnings"]


def _about_classes(rows: Rows, known: Preprocessing) -> Iterator[str]:
    spellings = defaultdict(list)
    for label in known.classes or ():
        spellings[" ".join(str(label).casefold().split())].append(label)
    if alike := [labels for labels in spellings.values() if len(labels) > 1]:
        yield (
            f"the classes {' and '.join(map(quoted, alike[0]))} differ only in letter case or"
            " spaces, and are kept apart; --set data.merge_case=true ignores letter case"
        )
    places = distinct(rows.y)[1]
    if len(places) >= _LEAST_ROWS and (is_alone := np.bincount(places)[places] == 1).any():
        row = int(is_alone.argmax())
        yield f"only row {rows.name_of(row)} has the class {quoted(rows.y[row])}"


def _total_rows(rows: Rows, known: Preprocessing) -> Iterator[str]:
    """A row that is the sum of the others, in most of the columns of numbers that it fills."""
    numbers = [rows.x[:, at] for at, own in enumerate(known.columns or ()) if own.kind == "number"]
    numbers += [] if known.classes else list(rows.y.reshape(len(rows.y), -1).T)
    for row in (0, len(rows.y) - 1):
        own = [values for values in numbers if values[row] == values[row] != 0]
        sums = [
            abs(np.nansum(values, dtype=float) - 2.0 * values[row])
            <= 0.002 * abs(float(values[row]))
            and np.count_nonzero(values) > _LEAST_ROWS / 2
            for values in own
        ]
        if sums and sum(sums) >= len(sums) / 2:
            yield (
                f"row {rows.name_of(row)} is the total of the other rows, and is trained on like"
                " any other; remove it"
            )


def _extreme_amounts(rows: Rows, known: Preprocessing) -> list[str]:
    found = []
    for place, amounts in enumerate(rows.y.reshape(len(rows.y), -1).T.astype(float)):
        squares = np.square(amounts - amounts.mean())
        worst = np.argsort(-squares)[: max(1, len(squares) // 50)]
        if squares[worst].sum() > 0.9 * squares.sum() and len(np.unique(amounts)) > 2:
            name = quoted(known.target_names[place]) if known.target_names else "the target"
            found.append(
                f"a few extreme values of {name}, such as {amounts[worst[0]]:.10g} in row"
                f" {rows.name_of(worst[0])}, make up over 90% of its variance and will decide the"
                " fit; remove them, name them in data.gaps, or predict its logarithm"
            )
    return found


def _about_columns(rows: Rows, known: Preprocessing, options: Preparation) -> Iterator[str]:
    classes = distinct(rows.y)[1] if known.classes else None
    for place, column in enumerate(known.columns or ()):
        values, name = rows.x[:, place].astype(float), known.name_of(place)
        feature = known.features[place] if known.features else ""
        advice = f"leave it out with --ignore {name}" if feature else "leave it out"
        if column.kind == "category":
            share = np.mean(~np.isin(values, column.codes) & ~np.isnan(values))
            if not column.categories:
                yield f"column {name} is of no use: no category of it has three training rows"
            elif share > 0.2:
                yield (
                    f"column {name} has an input for {len(column.categories)} categories, and"
                    f" {share:.0%} of the rows have a rarer one; see data.max_categories"
                )
        is_time = feature.casefold() == (options.time or "").casefold() != ""
        if column.kind == "number" and not is_time and _is_id(values, feature):
            yield (
                f"column {name} looks like a row number or an id, from which a network can learn"
                f" the order of the rows; {advice}, or split by it with --time"
            )
        elif len(known.columns or ()) > 1 and _gives_away(values, rows, classes):
            yield f"column {name} gives the target away; unless new rows will have it, {advice}"


def _is_id(values: Doubles, name: str) -> bool:
    steps = np.diff(values)
    if np.mean(np.abs(steps) == 1) > 0.9 and abs(np.sign(steps).mean()) == 1:
        return True
    return bool(_ID.search(name)) and len(np.unique(values)) > 0.9 * len(values)


def _gives_away(values: Doubles, rows: Rows, classes: Indices | None) -> bool:
    """Whether it is the target under another name or in another unit."""
    if classes is None:
        amounts = rows.y.reshape(len(rows.y), -1)[:, 0].astype(float)
        x, y = values - values.mean(), amounts - amounts.mean()
        return bool(np.square((x * y).sum()) > 0.999_999 * (x * x).sum() * (y * y).sum())
    of_class = np.empty(classes.max() + 1)
    of_class[classes] = values
    return bool((of_class[classes] == values).all()) and len(set(of_class)) == len(of_class)
