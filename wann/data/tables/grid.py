"""From rows of text, as in a CSV file or a sheet, to a table: titles, header and ragged rows."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wann.data.tables.table import Table, numbered
from wann.encoding.numbers import is_no_number
from wann.encoding.options import GAPS
from wann.encoding.words import column_key
from wann.errors import InputError, counted, quoted
from wann.files import MAX_CELLS, MAX_COLUMNS, require_count

SAMPLED_ROWS = 100
_CELLS_AT_ONCE, _LEAST_OF_A_SCALE, _MOST_ROWS_OF_UNITS = 50_000, 8, 3
_VALUE = re.compile(
    r"[-+\u2212($€£¥ ]*[.,]?\d[-+\d.,:/'\sTZ]*(e[-+]?\d+)?[km]?[%$€£¥) ]*|true|false", re.IGNORECASE
)
_Row = tuple[int, list[str]]
"""With its number."""


def is_value(cell: str) -> bool:
    """Whether it looks like a number or a date, rather than a name."""
    return bool(_VALUE.fullmatch(cell))


def table_from(
    records: Iterable[list[str]], expected: Collection[str], may_end_early: bool = True
) -> Table:
    """`expected` holds names that the header may have. Blank lines and empty last rows go."""
    records = iter(records)
    sample = list(itertools.islice(records, SAMPLED_ROWS))
    stripped = [[cell.strip() for cell in row] for row in sample]
    header, first = _header(stripped, set(map(column_key, expected)))
    lengths = Counter(len(row) for row in sample[first:] if any(row))
    names = header or numbered(max(lengths, key=lambda n: (lengths[n], n), default=0))
    require_count(len(names), MAX_COLUMNS, "columns")
    rows: Iterable[_Row] = enumerate(itertools.chain(sample[first:], records), start=first + 1)
    skipped = list[int]()
    if header and _filled(header) > 1:
        rows = _without_headings(rows, header, _rows_of_units(stripped, first), skipped)
    columns, row_names, short = _columns(rows, names)

    is_filled = np.zeros(len(row_names), bool)
    kept = []
    for place, name in enumerate(names):
        filled = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(columns[place]), ""))
        is_filled |= filled
        if place and not name and filled.any():
            row = int(filled.argmax())
            raise _unnamed(row_names[row], columns[place][row], place)
        # A first column without a name holds row numbers, which would give away sorted labels.
        if name and (place, name) != (0, "Unnamed: 0"):
            kept.append(place)
        if not header and place == len(names) - 1 > 0 and not filled.any():
            kept.pop()  # Each line ends with a delimiter.
    named = [columns[place] for place in kept]
    table = Table([names[place] for place in kept], named.__getitem__, np.array(row_names))
    table.has_header, table.predicts_last, table.is_empty_row = bool(header), not header, ~is_filled
    if skipped:
        table.warnings.append(
            f"{counted(len(skipped), 'row')} of units, titles or the header again"
            f" {'was' if len(skipped) == 1 else 'were'} skipped, first row {skipped[0]}"
        )
    if short:
        # A program that leaves off empty cells at the end does so in every row.
        last = np.asarray(pc.equal(pc.utf8_trim_whitespace(columns[_length(names) - 1]), ""))
        if not may_end_early or (last & is_filled).sum() > len(short):
            raise InputError(
                f"row {short[0]} has too few cells, and it is unclear which it lacks; give it a"
                " delimiter for each column, and a mark such as NA for a gap"
            )
        table.warnings.append(
            f"{counted(len(short), 'row')} had too few cells, first row {short[0]}; the cells"
            " at their ends are taken for gaps"
        )
    return table.where(np.logical_or.accumulate(is_filled[::-1])[::-1])


def _rows_of_units(sample: list[list[str]], first: int) -> list[list[str]]:
    """Those right under the header that have words, and no numbers, above the numbers."""
    units = list[list[str]]()
    for at in range(first, min(first + _MOST_ROWS_OF_UNITS, len(sample) - 1)):
        if 2 * sum(map(is_value, sample[at])) > len(sample[at]):
            break
        later = [sample[at], *sample[min(at + _MOST_ROWS_OF_UNITS, len(sample) - 1) :]]
        words = [cell for cell in _above_values(later, 0) if cell != "1"]
        is_new = len(_not_repeated(later, 0)) == len(sample[at])
        # One word alone could be a mistyped number, which is a fault to be named.
        is_unit = len(later) > _LEAST_OF_A_SCALE and any(not word[0].isdigit() for word in words)
        if not (is_new and (len(words) > 1 or is_unit)) or any(map(is_value, words)):
            break
        units.append(sample[at])
    return units


def _without_headings(
    rows: Iterable[_Row], header: list[str], units: list[list[str]], skipped: list[int]
) -> Iterator[_Row]:
    """Files that were joined have their header again, with its units and perhaps a title."""
    names, place = [column_key(name) for name in header if name], _length(header) - 1
    spellings = {name.casefold() for name in header if name}
    titles, is_under_header = list[_Row](), True
    for number, row in rows:
        if is_under_header and [cell.strip() for cell in row] in units:
            skipped.append(number)
            continue
        is_under_header, last = False, row[place].strip() if place < len(row) else ""
        if last.casefold() in spellings:
            keys = [column_key(cell) for cell in row if cell.strip()]
            if is_under_header := sorted(keys) == sorted(names):
                if keys != names:
                    raise InputError(f"row {number} is the header again, in another order")
                skipped += [*(at for at, title in titles if any(title)), number]
                titles.clear()
                continue
        if not last and _filled(row) <= 1 and not any(map(is_value, row)):
            titles.append((number, row))
            continue
        if titles:
            yield from titles
            titles.clear()
        yield number, row
    yield from titles


def _columns(
    rows: Iterable[_Row], names: Sequence[str]
) -> tuple[list[pa.ChunkedArray], list[int], list[int]]:
    """Also each row's number, and the numbers of those that end early."""
    width, needed = len(names), _length(names)
    chunks: list[list[pa.Array]] = [[] for _ in names]
    cells: list[str] = []
    numbers, short = list[int](), list[int]()

    def store() -> None:
        require_count(len(numbers) * width, MAX_CELLS, "cells or more")
        flat = pa.array(cells, pa.string())
        for place, pieces in enumerate(chunks):
            pieces.append(flat.take(np.arange(place, len(flat), width)))
        cells.clear()

    for number, row in rows:
        if len(row) != width:
            if len(row) < min(2, width) and not "".join(row).strip():
                if width > 1:
                    continue
            elif (length := _length(row)) > width:
                raise _unnamed(number, row[length - 1], length - 1)
            elif length and len(row) < needed:
                short.append(number)
            row = row[:width] + [""] * (width - len(row))
        cells += row
        numbers.append(number)
        if len(cells) >= max(_CELLS_AT_ONCE, SAMPLED_ROWS * width):
            store()
    store()
    return [pa.chunked_array(pieces, pa.string()) for pieces in chunks], numbers, short


def _length(row: Sequence[str]) -> int:
    """Up to the last cell that is not empty."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def _unnamed(row: int, cell: object, place: int) -> InputError:
    return InputError(
        f"row {row} has {quoted(cell)} in column {place + 1}, which has no name in the header; name"
        " the column, remove the cell, or put quotes around a cell that holds the delimiter"
    )


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _header(sample: list[list[str]], expected: set[str]) -> tuple[list[str] | None, int]:
    """The names if there are any, and how many rows come before the data."""
    widths = Counter(_filled(row) for row in sample if _filled(row) > 1)
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    if max(map(len, sample), default=0) == 1:
        width = 1
    # Titles have fewer cells.
    full = [
        at for at, row in enumerate(sample) if any(row) and _filled(row) + (not row[0]) >= width
    ]
    if not full:
        raise InputError(f"is empty, or has no header in its first {SAMPLED_ROWS} rows")
    for at in full:
        values = [is_value(cell) for cell in sample[at] if cell]
        names = [cell for cell in _not_repeated(sample, at) if column_key(cell) in expected]
        if len(names) > all(values):
            return sample[at], at + 1
        if sum(values) > len(values) / 2:
            break
    at = full[0]
    if not _is_data(sample, at, expected):
        return sample[at], at + 1
    while at and _filled(sample[at - 1]) and _fits_below(sample, at - 1):
        at -= 1  # A first row with gaps.
    before = sample[at - 1] if at else []
    is_unique = len({row[0] for row in sample[at:] if row}) == sum(map(bool, sample[at:]))
    if _filled(before) == len(before) == len(sample[at]) - 1 > 1 and is_unique:
        return ["", *before], at  # R gives its column of row names no header.
    return None, at


def _is_gap(cell: str) -> bool:
    return cell in GAPS or is_no_number(cell)


def _below(sample: list[list[str]], at: int, place: int) -> list[str]:
    cells = (row[place] for row in sample[at + 1 :] if place < len(row))
    return [cell for cell in cells if not _is_gap(cell)]


def _not_repeated(sample: list[list[str]], at: int) -> list[str]:
    others = sample[:at] + sample[at + 1 :]
    cells = enumerate(sample[at])
    return [
        cell
        for place, cell in cells
        if _is_gap(cell) or not any(place < len(row) and row[place] == cell for row in others)
    ]


def _above_values(sample: list[list[str]], at: int) -> list[str]:
    """The row's cells, but for gaps, in the columns that hold numbers or dates."""
    return [
        cell
        for place, cell in enumerate(sample[at])
        if not _is_gap(cell)
        if sum(map(is_value, below := _below(sample, at, place))) > 0.8 * len(below)
    ]


def _fits_below(sample: list[list[str]], at: int) -> bool:
    if len(sample[at]) != len(sample[at + 1]):
        return False
    above = _above_values(sample, at)
    is_known = len(_not_repeated(sample, at)) < len(sample[at])
    return all(map(is_value, above)) and (bool(above) or is_known)


def _is_a_scale(sample: list[list[str]], at: int) -> bool:
    """Whether the row's numbers rise throughout, as years or wavelengths do, and no others'."""

    def rises(row: list[str]) -> bool:
        numbers = [float(cell) for cell in row if re.fullmatch(r"\d+(\.\d+)?", cell)]
        return len(numbers) >= _LEAST_OF_A_SCALE and all(np.diff(numbers) > 0)

    return rises(sample[at]) and not any(map(rises, sample[at + 1 :])) and len(sample) > at + 5


def _is_data(sample: list[list[str]], at: int, expected: set[str]) -> bool:
    """A header has names above numbers, and its names do not come again in their columns."""
    row = sample[at]
    counting = list(map(str, range(len(row))))  # As pandas names an array's columns.
    # Its last may be a name, which leaves too little to go by in a row of two.
    if (row == counting and len(row) > 1) or (row[:-1] == counting[:-1] and len(row) > 2):
        return bool(expected.intersection(numbered(len(row))))
    if above := _above_values(sample, at):
        return all(map(is_value, above)) and not _is_a_scale(sample, at)
    is_numbered = expected.intersection(numbered(len(row) + 1))
    return (
        bool(is_numbered)
        or 2 * len(_not_repeated(sample, at)) < len(row)
        or (not any(map(any, sample[at + 1 :])) and any(map(is_value, row)))
    )
