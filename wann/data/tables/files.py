"""A table from a file, by its kind."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wann.data.tables import delimited
from wann.data.tables.grid import table_from
from wann.data.tables.table import Table
from wann.errors import InputError, quoted
from wann.files import MAX_CELLS, MAX_DATA_BYTES, reading, require_count, require_size

_MAX_WORKBOOK_BYTES = 500 * 10**6


def read_table(path: Path, suffix: str, expected: Collection[str], encoding: str | None) -> Table:
    """`expected` holds names that help to find a header."""
    with reading(path, MAX_DATA_BYTES):
        if suffix in (".xlsx", ".xlsm"):
            return _read_workbook(path, expected)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix == ".arff":
            return _read_arff(path, encoding)
        return delimited.read_delimited(path, expected, encoding)


@contextmanager
def _damage_as_input_error(kind: str) -> Iterator[None]:
    """These libraries raise whatever their parsers happen to meet."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot be read as {kind} ({error!s:.200})") from None


def _read_workbook(path: Path, expected: Collection[str]) -> Table:
    import openpyxl

    with _damage_as_input_error("a workbook"), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(path) as archive:
            require_size(sum(part.file_size for part in archive.infolist()), _MAX_WORKBOOK_BYTES)
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in sheets:
                sheet.reset_dimensions()  # What a file says of its size is often wrong.
            filled = [sheet for sheet in sheets if any(map(_has_several, sheet.values))] or sheets
            table = table_from(_sheet_rows(filled[0]), expected)
    if len(filled) > 1:
        table.warnings.append(
            f"{len(filled)} sheets hold tables, and only {quoted(filled[0].title)} is read"
        )
    return table


def _has_several(row: tuple[object, ...]) -> bool:
    return len(row) - row.count(None) > 1


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    """A sheet leaves out the empty cells at a row's end, and they are no fault."""
    width = 2
    for row in sheet.values:
        cells = [_as_text(value) for value in row]
        width = max(width, len(cells))
        yield cells + [""] * (width - len(cells))


def _as_text(value: object) -> str:
    text = "" if value is None else str(value)
    # With an exponent, a number of three decimals cannot be taken for thousands.
    return f"{text}e0" if isinstance(value, float) and re.search(r"\.\d{3}$", text) else text


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    with _damage_as_input_error("Parquet"):
        metadata, schema = pq.read_metadata(path), pq.read_schema(path)
        require_count(metadata.num_rows * metadata.num_columns, MAX_CELLS, "cells")
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        require_size(sum(group.total_byte_size for group in groups), MAX_DATA_BYTES)
        fields = [field for field in schema if not field.name.startswith("__index_level_")]
        # As dictionaries, a long text that many rows share is held once.
        texts = [f.name for f in fields if f.type in (pa.string(), pa.large_string())]
        file = pq.ParquetFile(path, read_dictionary=texts)

    def column_at(place: int) -> Any:
        name, kind = fields[place].name, fields[place].type
        if pa.types.is_nested(kind):
            raise InputError(f"column {quoted(name)} holds lists or records; use --ignore on it")
        with _damage_as_input_error("Parquet"):
            values = file.read([name], use_threads=False).column(0)
            values.validate(full=True)
            if len(values) != metadata.num_rows:
                raise InputError(f"is damaged: column {quoted(name)} lacks rows")
            if pa.types.is_decimal(kind) or pa.types.is_float16(kind):
                return values.cast(pa.float64())
            is_text = pa.types.is_temporal(kind) or pa.types.is_null(kind)
            is_text |= pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
            return values.cast(pa.string()) if is_text else values

    categorical = {at for at, field in enumerate(fields) if pa.types.is_dictionary(field.type)}
    names = [field.name for field in fields]
    return Table(names, column_at, np.arange(1, metadata.num_rows + 1), categorical)


def _read_arff(path: Path, encoding: str | None) -> Table:
    import arff

    # The library knows neither dates, which are read as any other text is, nor ranges.
    dates = re.compile(r"""(?i)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)date\b.*""")
    ranges = re.compile(r"(?i)^(\s*@attribute\s.*\s(?:real|integer|numeric))\s*[\[(].*")
    lines = (
        ranges.sub(r"\1", dates.sub(r"\1string", line)).replace("\t", " ") if "@" in line else line
        for line in delimited.lines_of(path, encoding)
    )
    num_lines = delimited.count_lines(path)
    with _damage_as_input_error("ARFF"):
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        names, kinds = zip(*content["attributes"], strict=True)
        require_count(num_lines * len(names), MAX_CELLS, "cells")
        columns = [pa.array(cells) for cells in zip(*content["data"], strict=True)]
    if not columns:
        raise InputError("has 0 rows")
    columns = [own.cast(pa.string()) if pa.types.is_null(own.type) else own for own in columns]
    categorical = {place for place, kind in enumerate(kinds) if isinstance(kind, list)}
    table = Table(names, columns.__getitem__, np.arange(1, len(columns[0]) + 1), categorical)
    table.predicts_last = True
    return table
