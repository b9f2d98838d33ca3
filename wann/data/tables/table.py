"""Columns by name, read as numbers or dates, with messages that say where a fault is."""

import contextlib
import copy
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.data.tables.cells import Cells
from wann.encoding.cells import amounts, moments
from wann.encoding.columns import Column
from wann.encoding.numbers import PERCENT
from wann.encoding.options import Preparation
from wann.encoding.words import column_key
from wann.errors import InputError, blaming, quoted, unknown
from wann.files import MAX_COLUMNS, require_count

USUAL_TARGETS = ("target", "label", "class", "y")


def numbered(count: int) -> list[str]:
    """The names of columns that have no header."""
    return [f"column{place + 1}" for place in range(count)]


def of_series(series: Any) -> Any:
    """A pandas column as numbers, lengths of time or texts."""
    series = series.sparse.to_dense() if hasattr(series, "sparse") else series
    if (
        isinstance(series.dtype, np.dtype) and not series.dtype.isnative
    ):  # As from FITS and netCDF files.
        series = series.astype(series.dtype.newbyteorder("="))
    series = (series.astype(object) if series.dtype == "category" else series).infer_objects()
    if series.dtype.name.startswith("period"):
        series = series.dt.to_timestamp()
    if series.dtype.kind == "f":
        series = series.astype(float)
    return pa.array(series if series.dtype.kind in "biufm" else series.astype("string"))


class Table:
    """Its columns are read one at a time.

    Args:
        column_at: gives a column's cells as an Arrow array, and is asked only for those in use.
        row_names: what messages call each row. A file's count from 1, as in a spreadsheet.
        categorical: the places of the columns that their source declares to be categories.
    """

    is_file, is_workbook, has_header, predicts_last, delimiter = True, False, True, False, ","
    weights: Doubles | None = None
    """Per row, if the file has them apart from its columns."""

    def __init__(
        self,
        names: Sequence[object],
        column_at: Callable[[int], Any],
        row_names: NDArray[Any],
        categorical: Collection[int] = (),
    ) -> None:
        require_count(len(names), MAX_COLUMNS, "columns")
        self._name([str(name).strip() for name in names])
        self._column_at, self._categorical = column_at, categorical
        self._kept: NDArray[np.int64] | None = None
        self._marks: dict[tuple[str, ...], set[str]] = {}
        self.row_names, self.is_empty_row = row_names, np.zeros(len(row_names), bool)
        self.warnings: list[str] = []

    @classmethod
    def of_frame(cls, frame: Any) -> Self:
        categorical = {place for place, kind in enumerate(frame.dtypes) if kind == "category"}
        # An index of texts may hold what must not appear in a report.
        rows = frame.index.to_numpy() if frame.index.dtype.kind in "iu" else np.arange(len(frame))
        table = cls(list(frame.columns), lambda at: of_series(frame.iloc[:, at]), rows, categorical)
        table.is_file = False
        return table

    def __len__(self) -> int:
        return len(self.row_names)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def where(self, is_kept: NDArray[np.bool_]) -> Self:
        if is_kept.all():
            return self
        table = copy.copy(self)
        table._kept = np.flatnonzero(is_kept) if self._kept is None else self._kept[is_kept]
        table.row_names, table.is_empty_row = self.row_names[is_kept], self.is_empty_row[is_kept]
        table.weights = None if self.weights is None else self.weights[is_kept]
        return table

    @property
    def places(self) -> NDArray[np.int64]:
        """Of its rows, among those that were read."""
        return np.arange(len(self)) if self._kept is None else self._kept

    def as_frame(self, source: Any, encoding: str | None) -> Any:
        """As pandas reads the text file `source`, spaces and all, if it finds this table there.

        Otherwise it has the types and gaps that pandas would give a clean file of these cells.
        """
        import pandas as pd

        decimal = "," if self.decimal_marks(self.columns) == {"comma"} else "."
        how: dict[str, Any] = {"decimal": decimal, "low_memory": False}
        with contextlib.suppress(ValueError):
            frame = pd.read_csv(source, sep=self.delimiter, encoding=encoding, **how)
            if (len(frame), [name.strip() for name in frame]) == (len(self), self.columns):
                return frame.reset_index(drop=True)
        cells = pa.table([self._column_at(at) for at in range(len(self.columns))], self.columns)
        text = io.StringIO(cells.to_pandas().to_csv(index=False, decimal=decimal))
        return pd.read_csv(text, skip_blank_lines=False, **how)

    def renamed(self, names: Sequence[str]) -> Self:
        table = copy.copy(self)
        table._name(names)
        return table

    def _name(self, names: Sequence[str]) -> None:
        self.columns, self._alike = list(names), dict[str, list[str]]()
        self._places = {name: place for place, name in enumerate(names)}
        for name, count in Counter(names).items():
            if count > 1:
                raise InputError(f"{count} columns are named {quoted(name)}; rename or remove one")
            self._alike.setdefault(column_key(name), []).append(name)

    def has(self, name: str) -> bool:
        return column_key(name) in self._alike

    def find(self, name: str) -> str:
        alike = self._alike.get(column_key(name), [])
        if name in alike or len(alike) == 1:
            return name if name in alike else alike[0]
        if alike:
            raise InputError(f"'{name}' could be the column '{alike[0]}' or '{alike[1]}'")
        raise unknown("column" if self.has_header else "column (no header)", name, self.columns)

    def find_all(self, names: Sequence[str]) -> list[str]:
        if missing := [quoted(name) for name in names if not self.has(name)]:
            raise InputError(
                f"{len(missing)} of the network's {len(names)} columns are missing:"
                f" {', '.join(missing):.200}" + "; this file has no header" * (not self.has_header)
            )
        found = [self.find(name) for name in names]
        for name, count in Counter(found).most_common(1):
            if count > 1:
                raise InputError(f"'{name}' could be any of {count} of the network's columns")
        return found

    def others(self, names: Sequence[str]) -> list[str]:
        found = set(map(self.find, names))
        return [name for name in self.columns if name not in found]

    def cells(self, name: str, gaps: Sequence[str] = ()) -> Cells:
        values = self._column_at(place := self._places[name])
        kept = values if self._kept is None else values.take(self._kept)
        return Cells(kept, gaps, place in self._categorical)

    def readable_cells(self, count: int) -> Iterator[Cells]:
        """Of the first columns. One that cannot be read is a fault only where it is used."""
        for name in self.columns[:count]:
            with contextlib.suppress(InputError):
                yield self.cells(name)

    def where_is(self, name: str, row: int) -> str:
        return f"row {self.row_names[row]}, column {quoted(name)}"

    def values(
        self,
        name: str,
        cells: Cells,
        column: Column,
        stated: Preparation | None = None,
        used: Sequence[str] = (),
    ) -> Doubles:
        """Numbers or Unix seconds, with NaN for a gap. The `used` columns may settle the mark."""

        def files_mark() -> str | None:
            marks = self.decimal_marks(used)
            return next(iter(marks)) if len(marks) == 1 else None

        order, mark = (stated.dates, stated.decimal) if stated else (None, None)
        # Networks that record no unit were trained on numbers as their file stored them.
        if column.unit is None and self.is_workbook and PERCENT in cells.numbers.units:
            column = column.model_copy(update={"unit": PERCENT, "range": None})
        with blaming(f"column {quoted(name)}"):
            if column.kind == "date":
                values = moments(cells.dates, cells.numbers, column, order)
            else:
                values = amounts(cells.numbers, column, files_mark, mark)
        if column.unit is None and self.is_file and cells.ticks:
            values = np.rint(values * cells.ticks)
        values = cells.per_row(values)
        if (is_fault := ~np.isfinite(values) & cells.is_filled).any():
            row = int(is_fault.argmax())
            wanted = "a date" if column.kind == "date" else "a finite number"
            unit = f" in '{column.unit}'" if column.unit else " without a unit"
            raise InputError(
                f"{self.where_is(name, row)} is {quoted(cells.text_at(row))}, not {wanted}"
                f"{unit * bool(column.kind != 'date' and cells.numbers.units)}; correct it or empty"
                " the cell. Before a search, data.gaps can name it as a gap, and data.columns can"
                " make the column a category"
            )
        return np.where(np.isnan(values), np.nan, values)  # One bit pattern, for the checksum.

    def decimal_marks(self, names: Sequence[str]) -> set[str]:
        """Those that any of these columns shows beyond doubt."""
        if (key := tuple(names)) not in self._marks:
            texts = (cells.numbers for cells in map(self.cells, names) if cells.typed is None)
            self._marks[key] = {mark for cells in texts if (mark := cells.sure_mark)}
        return self._marks[key]
