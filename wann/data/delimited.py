"""CSV and TSV files as people and spreadsheets save them. Rows count from 1, as in a sheet."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wann.data.rows import DecimalMark
from wann.data.table import Table, loosely
from wann.errors import InputError
from wann.files import MAX_DATA_BYTES, read_text

# A tie goes to the first, since decimal commas can make a table look comma-separated.
_DELIMITERS = "\t;,|"
_SAMPLED_ROWS = 100
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?")


class _Layout(NamedTuple):
    delimiter: str
    sample: list[list[str]]
    width: int
    """The most usual number of cells that are not empty."""
    regularity: int


def read_table(
    path: Path,
    texts: Sequence[str],
    features: Sequence[str],
    decimal: DecimalMark | None,
) -> Table:
    """The columns named in `texts` are kept as written. Both lists help to find the header.

    Without a header, the columns are column1, column2 and so on.
    """
    text = read_text(path, MAX_DATA_BYTES)
    if "\0" in text or not text.strip():
        raise InputError("is empty or not a table; save it as CSV in UTF-8")
    layout = max((_layout(text, each) for each in _DELIMITERS), key=lambda each: each.regularity)
    texts = list(map(loosely, texts))
    names, first = _header(layout, {*texts, *map(loosely, features)})
    decimal = decimal or _decimal_mark(text, layout.delimiter)
    as_text = [i for i, name in enumerate(names) if decimal == "comma" or loosely(name) in texts]
    frame = _cells(text, layout, first, as_text)

    names += [""] * (frame.shape[1] - len(names))
    for place, name in enumerate(names[1:], start=1):
        if not name and (row := frame[place].first_valid_index()) is not None:
            raise InputError(
                f"row {row!s} has '{frame[place][row]!s:.40}' in column {place + 1}, which has no"
                " name in the header; name the column, or remove the cell"
            )
    # A first column without a name holds row numbers, which would give away sorted labels.
    named = {place: name for place, name in enumerate(names) if name}
    if names[0] == "Unnamed: 0":
        del named[0]
    return Table(frame[list(named)].set_axis(list(named.values()), axis=1), decimal)


def _layout(text: str, delimiter: str) -> _Layout:
    lines = (match.group() for match in re.finditer(r"[^\n]*\n|[^\n]+", text))
    records = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        sample = [[c.strip() for c in row] for row in itertools.islice(records, _SAMPLED_ROWS)]
    except csv.Error:  # A cell of endless length, so this is not the delimiter.
        sample = []
    widths = Counter(_filled(row) for row in sample if _filled(row) > 1)
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    regularity = sum(len(row) >= width > 1 for row in sample if any(row))
    # With nothing to separate, a comma still is no delimiter if the first line has none.
    has_text = any(len(row) > 1 and not _NUMBER.fullmatch(row[0]) for row in sample)
    is_decimal = width == 2 and not has_text and sample and len(sample[0]) == 1
    return _Layout(delimiter, sample, width, 0 if is_decimal else regularity)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _header(layout: _Layout, expected: set[str]) -> tuple[list[str], int]:
    """The columns' names, and how many rows come before the data. Titles have fewer cells."""
    full = [
        (place, row)
        for place, row in enumerate(layout.sample)
        if any(row) and _filled(row) + (not row[0]) >= layout.width
    ]
    if not full:
        raise InputError(f"has no header in its first {_SAMPLED_ROWS} rows")
    for place, row in full:
        numbers = [bool(_NUMBER.fullmatch(cell)) for cell in row if cell]
        if len(expected.intersection(map(loosely, row))) > all(numbers):
            return list(row), place + 1
        if sum(numbers) > len(numbers) / 2:
            break
    place, row = full[0]
    is_counting = row == list(map(str, range(len(row))))  # As pandas names an array's columns.
    cells = [cell for cell in row if cell]
    # All numbers, or all but a label at one end.
    ends = (cells[1:], cells[:-1]) if len(cells) > 2 else (cells,)
    is_data = any(all(map(_NUMBER.fullmatch, part)) for part in ends)
    if is_data and not is_counting and row[:-1] != list(map(str, range(len(row) - 1))):
        return [f"column{number + 1}" for number in range(len(cells))], place
    return list(row), place + 1


def _cells(text: str, layout: _Layout, first: int, as_text: list[int]) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        try:
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=layout.delimiter,
                header=None,
                names=range(max(map(len, layout.sample)) + 1),
                index_col=False,
                skiprows=first,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                dtype=dict.fromkeys(as_text, str),
            )
        except pd.errors.ParserError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            raise InputError(f"has a row with too many cells or an open quote ({cause})") from None
    frame.index = frame.index + first + 1
    return frame.dropna(how="all")


def _decimal_mark(text: str, delimiter: str) -> DecimalMark:
    """Any number like 1,5 or 0.25 settles it for the file. 1,234 and 1.234 do not."""
    edge = re.escape(delimiter) + "\n"

    def find(mark: str, other: str, is_sure: bool) -> str | None:
        if mark not in text or (mark == delimiter and '"' not in text):
            return None
        own = re.escape(mark)
        grouped = rf"[-+]?[1-9]\d{{0,2}}(?:{own}\d{{3}})+(?![\deE])"
        sure = rf"(?!{grouped})[-+]?(?:\d+(?:[{other} ']\d{{3}})*)?{own}\d+(?:[eE][-+]?\d+)?"
        quote = '"' if mark == delimiter else '"?'
        cell = rf"[{edge}] *{quote} *({sure if is_sure else grouped}) *{quote} *(?![^{edge}])"
        return (match := re.search(cell, text)) and match[1]

    if find(",", ".", is_sure=True):
        return "comma"
    if find(".", "" if delimiter == "," else ",", is_sure=True):
        return "point"
    comma, point = find(",", "", False), find(".", "", False)
    if comma and not point and delimiter == ";":  # Semicolons are there for the commas' sake.
        return "comma"
    if unclear := comma or (delimiter == ";" and point):
        raise InputError(
            f"'{unclear}' could have decimals or thousands; name the decimal mark, point or comma,"
            " as in --set data.decimal=comma (for `wann predict`, --decimal comma)"
        )
    return "point"
