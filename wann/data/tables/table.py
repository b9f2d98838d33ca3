"""Columns by name, read as numbers or dates, with messages that say where a fault is."""

import copy
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.data.tables.cells import Cells
from wann.data.tables.dates import seconds_of
from wann.encoding.options import DateOrder, DecimalMark
from wann.errors import InputError, quoted, unknown
from wann.files import MAX_COLUMNS, require_count

USUAL_TARGETS = ("target", "label", "class", "y")


def loosely(name: str) -> str:
    """Names match whatever their letter case, their spaces or underscores, and quotes."""
    plain = unicodedata.normalize("NFKC", name).strip("'").replace("_", " ")
    return " ".join(plain.casefold().split())


def numbered(count: int) -> list[str]:
    """The names of columns that have no header."""
    return [f"column{place + 1}" for place in range(count)]


class Table:
    """Its columns are read one at a time.

    Args:
        column_at: gives a column's cells as an Arrow array, and is asked only for those in use.
        row_names: what messages call each row. A file's count from 1, as in a spreadsheet.
        categorical: the places of the columns that their source declares to be categories.
    """

    is_file, has_header, predicts_last, delimiter = True, True, False, ","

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
        self._marks: dict[tuple[str, ...], set[DecimalMark]] = {}
        self.row_names, self.is_empty_row = row_names, np.zeros(len(row_names), bool)
        self.warnings: list[str] = []

    @classmethod
    def of_frame(cls, frame: Any) -> Self:
        def column_at(place: int) -> Any:
            series = frame.iloc[:, place]
            series = series.sparse.to_dense() if hasattr(series, "sparse") else series
            if series.dtype == "category":
                series = series.astype(object).infer_objects()
            if series.dtype.kind == "m":
                series = series.dt.total_seconds()
            if series.dtype.kind == "f":
                series = series.astype(float)
            return pa.array(series if series.dtype.kind in "biuf" else series.astype("string"))

        categorical = {place for place, kind in enumerate(frame.dtypes) if kind == "category"}
        table = cls(list(frame.columns), column_at, frame.index.to_numpy(), categorical)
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
        return table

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
            self._alike.setdefault(loosely(name), []).append(name)

    def has(self, name: str) -> bool:
        return loosely(name) in self._alike

    def find(self, name: str) -> str:
        alike = self._alike.get(loosely(name), [])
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

    def where_is(self, name: str, row: int) -> str:
        return f"row {self.row_names[row]}, column {quoted(name)}"

    def numbers(
        self, name: str, cells: Cells, decimal: DecimalMark | None, used: Sequence[str]
    ) -> Doubles:
        """NaN for a gap. Of the other columns, only the `used` ones can settle the decimal mark."""
        if cells.typed is not None:
            values = cells.typed.astype(float)
            is_fault = np.isinf(values)
            values[np.isnan(values)] = np.nan  # One bit pattern, for the checksum.
        else:
            mark = next(iter(cells.readings))
            if cells.unclear:
                mark = decimal or self._decimal_mark(name, cells.unclear, tuple(used))
            values = cells.readings[mark][cells.codes]
            is_fault = ~np.isfinite(values) & ~cells.is_no_number[cells.codes]
        self._require_none(is_fault, name, cells, "a finite number")
        return values

    def dates(
        self, name: str, cells: Cells, order: DateOrder | None
    ) -> tuple[Doubles, DateOrder | None]:
        """Seconds, with NaN for a gap, and the order of day and month if it made a difference."""
        readings, is_date = seconds_of(cells.texts), ~cells.is_no_number & (cells.counts > 0)
        day_first, month_first = (values[is_date] for values in readings.values())
        faults = {key: np.isnan(values[is_date]).sum() for key, values in readings.items()}
        if np.array_equal(day_first, month_first, equal_nan=True):
            order = None
        elif len(set(faults.values())) > 1:
            order = min(faults, key=faults.__getitem__)
        elif order is None and not any(faults.values()):
            example = cells.texts.filter(is_date)[int((day_first != month_first).argmax())]
            raise InputError(
                f"in column {quoted(name)}, {quoted(example)} could have the day or the month"
                " first; say which, as in --set data.dates=day-first or month-first (for"
                " `wann predict`, --dates day-first)"
            )
        values = readings[order or "day-first"][cells.codes]
        self._require_none(np.isnan(values) & is_date[cells.codes], name, cells, "a date")
        return np.where(is_date[cells.codes], values, np.nan), order

    def _require_none(self, is_fault: NDArray[Any], name: str, cells: Cells, wanted: str) -> None:
        if is_fault.any():
            row = int(is_fault.argmax())
            raise InputError(
                f"{self.where_is(name, row)} is {quoted(cells.text_at(row))}, not {wanted}; correct"
                " it or empty the cell. Before a search, data.gaps can name it as a gap, and"
                " data.columns can make the column a category"
            )

    def _decimal_mark(self, name: str, unclear: str, used: tuple[str, ...]) -> DecimalMark:
        if used not in self._marks:
            texts = (cells for cells in map(self.cells, used) if cells.typed is None)
            self._marks[used] = {
                mark
                for cells in texts
                for mark, values in cells.readings.items()
                if len(cells.readings) == 1 and cells.counts @ np.isfinite(values) > len(self) / 2
            }
        sure, has_point = self._marks[used], "." in unclear
        # Quoted cells like "1,2" may be lists, so they do not turn 1.125 beside them into 1125.
        if len(sure) == 1 and not (self.delimiter == "," and has_point and "comma" in sure):
            return next(iter(sure))
        # Semicolons are there for the commas' sake.
        if not sure and has_point != (self.delimiter == ";"):
            return "point" if has_point else "comma"
        raise InputError(
            f"in column {quoted(name)}, '{unclear}' could have decimals or thousands; name the"
            " decimal mark, point or comma, as in --set data.decimal=point (for `wann predict`,"
            " --decimal point)"
        )
