"""What a column is and how it is written, from its cells alone. Only training asks this."""

import datetime
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.data.spellings import usual_spellings
from wann.data.tables.cells import Cells
from wann.data.tables.table import Table
from wann.encoding.columns import Column
from wann.encoding.dates import Dates
from wann.encoding.numbers import CURRENCIES, PERCENT, SECONDS, seconds_in_unit
from wann.encoding.options import ColumnChoice, Preparation
from wann.errors import InputError, quoted

FEW_VALUES = 20
_SAMPLED_TEXTS, _YEARS_AHEAD, _LONGEST_PLAN, _TIGHTER = 50, 10, 60, 3


def kind_of_column(cells: Cells) -> ColumnChoice:
    """A few texts among many numbers are faults to be named, and make no categories."""
    if cells.is_categorical:
        return "category"
    if cells.typed is not None:
        return "number"
    is_filled, is_number = ~cells.is_no_number, is_amount(cells)
    is_text = is_filled & ~is_number
    if is_text.any() or SECONDS in cells.numbers.units:
        some = Dates(cells.texts.filter(is_filled)[:_SAMPLED_TEXTS].to_pylist())
        # A clock that passes 24 hours, or counts days, gives lengths of time.
        is_clock = is_text.any() or np.nanmax(cells.numbers.point) < 86_400
        if is_clock and np.isfinite(next(iter(some.readings(2068).values()))).mean() > 0.8:
            return "date"
    if not is_text.any():
        is_flag = is_number.sum() <= 1 and (cells.is_no_number & ~cells.is_gap).any()
        return "category" if is_flag else "number"
    rows = cells.counts @ is_filled
    has_many_numbers = is_number.sum() > min(FEW_VALUES, rows / 3)
    is_stray = is_text.sum() <= 3 or cells.counts @ is_text <= 0.05 * rows
    return "number" if has_many_numbers and is_stray and is_number.sum() > 3 else "category"


def is_amount(cells: Cells) -> NDArray[np.bool_]:
    """Per text: whether it is a number, with no unit but the column's or a currency."""
    numbers, stated_unit = cells.numbers, _unit(cells)
    is_number = np.isfinite(numbers.under(numbers.marks[0]))
    for unit, has_it in numbers.units.items():
        is_number &= ~has_it | (unit in (stated_unit, *CURRENCIES))
    return np.asarray(is_number)


def _unit(cells: Cells) -> str:
    """The commonest. Letters after only some of the numbers are slips, or make them codes."""
    counts = {unit: has_it.sum() for unit, has_it in cells.numbers.units.items()}
    unit = max(counts, key=counts.__getitem__, default="")
    is_usual = 2 * counts.get(unit, 0) > np.isfinite(np.fmax(*cells.numbers[:2])).sum()
    return unit if is_usual or unit in (PERCENT, *CURRENCIES) else ""


def number_column(
    table: Table, name: str, cells: Cells, options: Preparation, used: Sequence[str]
) -> Column:
    """Of the other columns, only the `used` ones can settle the decimal mark."""
    numbers, unit = cells.numbers, _unit(cells)
    mark = numbers.marks[0] if len(numbers.marks) == 1 else options.decimal
    if cells.typed is not None and (np.nan_to_num(numbers.point, posinf=0, neginf=0) % 1).any():
        mark = "point"
    if mark is None and numbers.is_open.any():
        mark = _open_mark(table, name, cells, used)
    values = numbers.under(mark or "point")[numbers.units[unit]] if unit else np.zeros(0)
    values = values[np.isfinite(values)]
    # The cells that have the unit say what a bare number among them means.
    span = (values.min(), values.max()) if len(values) else None
    column = Column.model_validate({"decimal": mark, "unit": unit, "range": span})
    if unit == SECONDS and cells.typed is None:
        some = cells.texts.filter(numbers.units[unit])[:_SAMPLED_TEXTS].to_pylist()
        if len(lengths := set(map(seconds_in_unit, some))) == 1:
            return column.model_copy(update={"bare_seconds": float(lengths.pop())})
    return column


def _open_mark(table: Table, name: str, cells: Cells, used: Sequence[str]) -> str:
    numbers = cells.numbers
    example = str(cells.texts[int(numbers.is_open.argmax())])
    sure, has_point = table.decimal_marks(used), "." in example
    # Quoted cells like "1,2" may be lists, so they do not turn 1.125 beside them into 1125.
    if len(sure) == 1 and not (table.delimiter == "," and has_point and "comma" in sure):
        return next(iter(sure))
    # Decimals would not be left off the numbers under 1,000, and given to all others.
    has_small = (abs(numbers.point[numbers.point == numbers.comma]) > 0).any()
    is_grouped = has_small and numbers.is_open.sum() > FEW_VALUES
    # Commas between cells rule out decimal commas, and semicolons are there for their sake.
    usual = {",": has_point, " ": has_point, ";": not has_point}.get(table.delimiter)
    if usual and not sure and not is_grouped:
        return "point" if has_point else "comma"
    raise InputError(
        f"in column {quoted(name)}, '{example}' could have decimals or thousands; name the"
        " decimal mark, point or comma, as in --set data.decimal=point"
    )


def date_column(name: str, cells: Cells, options: Preparation) -> Column:
    readings = cells.dates.readings(2099)
    order: str | None = options.dates
    if "year-first" in readings and len(readings) > 1 and order != "year-first":
        # Days and years swap places, and the right way puts the dates in far fewer years.
        spans = {order: _span(values) for order, values in readings.items()}
        if _TIGHTER * spans.pop("year-first") >= min(spans.values()):
            del readings["year-first"]
    first, *others = readings.values()
    if order not in readings:
        for other in others:
            if (differs := np.abs(first - other) > 0).any():
                parts = ["the " + order.removesuffix("-first") for order in readings]
                raise InputError(
                    f"in column {quoted(name)}, {quoted(cells.texts[int(differs.argmax())])} could"
                    f" have {' or '.join(parts)} first; say which, as in --set"
                    f" data.dates={' or '.join(readings)}"
                )
        order = None if others else next(iter(readings))
    last_year = options.last_year or _last_year(name, cells, order or "day-first")
    return Column.model_validate({"kind": "date", "order": order, "last_year": last_year})


def _span(values: Doubles) -> float:
    filled = values[np.isfinite(values)]
    return float(np.ptp(filled)) if len(filled) else 0.0


def _last_year(name: str, cells: Cells, order: str) -> int:
    """Years of two digits are taken to lie as close together as they can, and to have come."""
    late, now = cells.dates.seconds(order, 2099), datetime.date.today().year
    is_short = late > cells.dates.seconds(order, 1999)
    moments = late[is_short if is_short.any() else np.isfinite(late)].astype("datetime64[s]")
    years = np.unique(moments.astype("datetime64[Y]").astype(int) + 1970)
    if not len(years):
        return now + _YEARS_AHEAD
    first, last = np.quantile(years, [0.02, 0.98], method="nearest").tolist()
    if is_short.any():
        gaps = np.diff(years, append=years[0] + 100)
        last = now + _YEARS_AHEAD - (now + _YEARS_AHEAD - years[gaps.argmax()]) % 100
        first = last - (100 - gaps.max())
        if first + 100 <= now + 1 and last - first < _LONGEST_PLAN:
            raise InputError(
                f"the years in column {quoted(name)} could be {first} to {last}, or a century"
                f" later; name the latest that two digits can mean, as in --set"
                f" data.last_year={last + 100}"
            )
    return int(np.clip(min(max((first + last) // 2 + 50, now), first + 99), 100, 9999))


def all_categories(cells: Cells) -> tuple[Doubles, Column]:
    """Each row's code among every text that occurs. Numbers stand for themselves if all are."""
    is_filled, numbers = ~cells.is_gap, cells.numbers
    values = numbers.under(numbers.marks[0])
    filled = values[~np.isnan(values) if cells.typed is not None else is_filled]
    distinct = np.unique(filled)
    is_exact = (np.abs(distinct) < 2**53).all() and not numbers.is_open.any() and not numbers.units
    if is_exact and (cells.typed is not None or len(distinct) == len(filled)):
        column = Column(kind="category", categories=distinct.tolist(), unit="")
        return cells.per_row(values), column
    return all_texts(cells)


def all_texts(cells: Cells) -> tuple[Doubles, Column]:
    texts = [unicodedata.normalize("NFC", text) for text in cells.texts.to_pylist()]
    filled = sorted({text for text, is_gap in zip(texts, cells.is_gap, strict=True) if not is_gap})
    places = {text: code for code, text in enumerate(filled)}
    codes = np.where(cells.is_gap, np.nan, [places.get(text, 0) for text in texts])
    return codes[cells.codes], Column.model_construct(kind="category", categories=tuple(filled))


def with_spellings_merged(
    codes: Doubles, column: Column, name: str, options: Preparation
) -> tuple[Doubles, Column]:
    texts, is_filled = list(map(str, column.categories)), ~np.isnan(codes)
    rows = Counter(
        dict(zip(texts, np.bincount(codes[is_filled].astype(int)).tolist(), strict=True))
    )
    usual = usual_spellings(rows, name, options)
    places = {text: code for code, text in enumerate(sorted(set(usual.values())))}
    table = np.array([places[usual[text]] for text in texts], float)
    merged = codes.copy()
    merged[is_filled] = table[codes[is_filled].astype(int)]
    return merged, Column.model_construct(
        kind="category",
        categories=tuple(places),
        spellings=tuple(text for text in texts if text not in places),
        keeps_case=options.keeps_case(name),
    )
