"""The first table of an Excel workbook, with its cells as they are shown."""

import datetime
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from wann.data.tables.grid import table_from
from wann.data.tables.table import Table
from wann.errors import quoted
from wann.files import require_size

_MAX_BYTES = 500 * 10**6
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_SHOWN_AS_PERCENT = re.compile(r'(?:[^"\\%]|"[^"]*"|\\.)*%')


def read_workbook(path: Path, expected: Collection[str]) -> Table:
    with zipfile.ZipFile(path) as archive:
        require_size(sum(part.file_size for part in archive.infolist()), _MAX_BYTES)
    with (
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # What a file says of its size is often wrong.
        filled = [sheet for sheet in sheets if any(map(_has_several, sheet.values))] or sheets
        table = table_from(_rows(filled[0]), expected)
    table.delimiter, table.is_workbook = "", True
    if len(filled) > 1:
        table.warnings.append(
            f"{len(filled)} sheets hold tables, and only {quoted(filled[0].title)} is read"
        )
    return table


def _has_several(row: tuple[object, ...]) -> bool:
    return len(row) - row.count(None) > 1


def _rows(sheet: Any) -> Iterator[list[str]]:
    """A sheet leaves out the empty cells at a row's end, and all but the first of merged ones."""
    width, merges, carried = 2, _merges(sheet), dict[int, tuple[str, int]]()
    for number, row in enumerate(sheet.rows, 1):
        cells = [_as_text(cell) for cell in row]
        width = max(width, len(cells))
        cells += [""] * (width - len(cells))
        carried |= {at: (cells[at], last) for at, last in merges.get(number, ()) if at < width}
        for place, (text, last) in carried.items():
            cells[place] = text if number <= last and any(cells) else cells[place]
        yield cells


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By their first row, the place and the last row of cells that are merged downwards."""
    merges = defaultdict(list)
    with sheet._get_source() as source:  # Only a sheet that is loaded whole lists them.
        for found in _MERGED.findall(source.read()):
            column, first, _, last = range_boundaries(found.decode())
            merges[first].append((column - 1, last))
    return merges


def _as_text(cell: Any) -> str:
    value, unit = cell.value, ""
    if isinstance(value, datetime.timedelta):
        value, unit = value.total_seconds(), " s"
    elif type(value) in (int, float) and _SHOWN_AS_PERCENT.match(cell.number_format):
        value, unit = float(f"{100 * value:.15g}"), "%"
    text = "" if value is None else str(value).removesuffix(".0") if unit else str(value)
    # With an exponent, a number of three decimals cannot be taken for thousands.
    is_open = isinstance(value, float) and re.search(r"\.\d{3}$", text)
    return f"{text}{'e0' if is_open else ''}{unit}"
