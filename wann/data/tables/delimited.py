"""Text files of cells between commas, semicolons, tabs, bars or spaces, gzipped or not."""

import csv
import gzip
import itertools
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wann.data.tables.grid import SAMPLED_ROWS, is_value, table_from
from wann.data.tables.table import Table
from wann.encoding.words import column_key
from wann.errors import InputError
from wann.files import MAX_CELLS, MAX_DATA_BYTES, require_count, require_size

# A tie goes to the first, since decimal commas can make a table look comma-separated.
_DELIMITERS = "\t;,|"
_LONGEST_LINE, _END = 10_000_000, "\0"


class _Layout(NamedTuple):
    delimiter: str
    width: int
    """The most usual number of cells in a row."""
    regular_rows: int
    irregular_rows: int
    values: int


def read_delimited(path: Path, expected: Collection[str], encoding: str | None) -> Table:
    num_lines, lines = count_lines(path), lines_of(path, encoding)
    head = list(itertools.islice(lines, SAMPLED_ROWS))
    if not "".join(head).strip():
        raise InputError("is empty")
    layout = _best_layout(head, expected)
    require_count(num_lines * layout.width, MAX_CELLS, "cells")
    records = _whole_records(itertools.chain(head, lines), layout)
    # Between spaces, no cell can be empty, so it is unknown which one a short row lacks.
    table = table_from(records, expected, may_end_early=layout.delimiter != " ")
    table.delimiter = layout.delimiter
    return table


def count_lines(path: Path) -> int:
    """Also refuses a file that unpacks past the limit, without holding it."""
    count = size = 0
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            for chunk in iter(partial(file.read, 2**20), b""):
                count, size = count + chunk.count(b"\n"), size + len(chunk)
                require_size(size, MAX_DATA_BYTES)
    except (EOFError, zlib.error) as error:
        raise InputError(f"is damaged or truncated ({error})") from None
    return count


def lines_of(path: Path, encoding: str | None) -> Iterator[str]:
    opener, number = gzip.open if path.suffix.lower() == ".gz" else open, 0
    advice = (
        "save the file as UTF-8, or name its encoding, as in --set data.encoding=cp1252 or utf-16"
        " (for `wann predict`, --encoding cp1252)"
    )
    try:
        with opener(path, "rt", encoding=encoding or "utf-8") as file:
            for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
                if _END in line:
                    raise InputError(f"line {number} is not text; {advice}")
                if len(line) == _LONGEST_LINE:
                    raise InputError(f"line {number} is over the limit of {len(line):,} characters")
                yield line if number > 1 else line.removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"'{encoding}' is not the name of a text encoding") from None
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object.count(b"\n", 0, error.start)
        raise InputError(f"line {number + 1} is not {encoding or 'UTF-8'}; {advice}") from None


def _records(lines: Iterable[str], delimiter: str, has_quotes: bool = True) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting)


def _whole_records(lines: Iterable[str], layout: _Layout) -> Iterator[list[str]]:
    """An open quote would swallow the rest of the file, and with it the mark at the end."""
    number, taken = 0, list[str]()

    def noted() -> Iterator[str]:
        for line in itertools.chain(lines, [_END]):
            taken.append(line)
            yield line

    try:
        for row in _records(noted(), layout.delimiter):
            if row and row[-1].endswith(_END):
                if row == [_END]:
                    return
                break
            is_doubtful = len(taken) > 1 or (len(row) < layout.width and '"' in taken[0])
            for part in (is_doubtful and _between_stray_quotes(taken, layout)) or (row,):
                number += 1
                yield part
            taken.clear()
    except csv.Error:
        pass
    raise InputError(
        f"row {number + 1} has a quote that is never closed, or a cell of over"
        f" {csv.field_size_limit():,} characters"
    )


def _between_stray_quotes(lines: list[str], layout: _Layout) -> list[list[str]] | None:
    """What looks like one quoted cell may be rows, from one with a stray quote to the next."""
    rows = []
    for line in lines:
        [row] = _records([line.rstrip("\n")], layout.delimiter)
        is_whole = len(row) == layout.width
        rows.append(row if is_whole else next(_records([line], layout.delimiter, has_quotes=False)))
    filled = [row for row in rows if any(row)]
    # The lines of a real cell of text may hold delimiters, but hardly numbers in every one.
    like_data = sum(
        len(row) == layout.width and (len(filled) > 3 or any(map(is_value, row))) for row in filled
    )
    return rows if like_data > 0.8 * len(filled) else None


def _best_layout(head: list[str], expected: Collection[str]) -> _Layout:
    best = max((_layout(head, each) for each in _DELIMITERS), key=lambda each: each.regular_rows)
    spaced, count = _layout(head, " "), sum(bool(line.strip()) for line in head)
    is_one_name = column_key(head[0]) in map(column_key, expected)
    if best.regular_rows <= count / 2:
        if spaced.regular_rows - spaced.irregular_rows > count / 2 and not is_one_name:
            return spaced
        return best
    # Columns that are lined up with tabs and spaces together, or with several tabs.
    is_better = spaced.values > best.values or (
        best.irregular_rows and spaced.values == best.values
    )
    return spaced if best.delimiter == "\t" and not spaced.irregular_rows and is_better else best


def _layout(head: list[str], delimiter: str) -> _Layout:
    try:
        rows = [row for row in _records(head, delimiter) if "".join(row).strip()]
    except csv.Error:  # A cell of endless length, so this is not the delimiter.
        rows = []
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    # One column of numbers with decimal commas, under a header that has none.
    numbers = (re.fullmatch(r"[-+]?[\d.]+(,\d+)?", ",".join(row).strip()) for row in rows[1:])
    if delimiter == "," and width == 2 and len(rows[0]) == 1 and all(numbers):
        return _Layout(";", 1, len(rows), 0, 0)
    regular = sum(len(row) >= width > 1 for row in rows)
    values = sum(is_value(cell) and " " not in cell.strip() for row in rows for cell in row[:200])
    return _Layout(delimiter, width, regular, widths.total() - widths[width], values)
