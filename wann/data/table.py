"""Columns by name, and cells as numbers or labels, with messages that say where a fault is."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.data.labels import SURELY_CLASSES, as_labels
from wann.data.rows import DecimalMark, Rows
from wann.errors import InputError, unknown

USUAL_TARGETS = ("target", "label", "class", "y")
_YES_OR_NO = {"true": "1", "false": "0"}
_GROUPING_SPACES = " '\u00a0\u202f\u2019"


def loosely(name: str) -> str:
    """Names match whatever their letter case, and their spaces or underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())


class Table:
    """Messages call a row by its index. In a file, every cell was text and has a `decimal` mark."""

    def __init__(self, frame: pd.DataFrame, decimal: DecimalMark | None = None) -> None:
        self.columns = [str(name).strip() for name in frame.columns]
        self.frame, self._decimal = frame.set_axis(self.columns, axis=1), decimal
        self._alike: dict[str, list[str]] = {}
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise InputError(f"{count} columns are named '{name}'; rename or remove one")
            self._alike.setdefault(loosely(name), []).append(name)

    def has(self, name: str) -> bool:
        return loosely(name) in self._alike

    def find(self, name: str) -> str:
        alike = self._alike.get(loosely(name), [])
        if name in alike or len(alike) == 1:
            return name if name in alike else alike[0]
        if alike:
            raise InputError(f"'{name}' could be the column '{alike[0]}' or '{alike[1]}'")
        raise unknown("column", name, self.columns)

    def find_all(self, names: Sequence[str]) -> list[str]:
        if missing := [f"'{name}'" for name in names if not self.has(name)]:
            raise InputError(
                f"{len(missing)} of the network's {len(names)} columns are missing:"
                f" {', '.join(missing):.200}"
            )
        found = [self.find(name) for name in names]
        for name, count in Counter(found).most_common(1):
            if count > 1:
                raise InputError(f"'{name}' could be any of {count} of the network's columns")
        return found

    def others(self, names: Sequence[str]) -> list[str]:
        found = set(map(self.find, names))
        return [name for name in self.columns if name not in found]

    def rows(
        self, target: str | None, features: Sequence[str] | None = None, ignore: Sequence[str] = ()
    ) -> Rows:
        """Without `features`, they are all the columns but the target and those to `ignore`."""
        target = self._usual_target() if target is None else self.find(target)
        columns = self.others([target, *ignore]) if features is None else self.find_all(features)
        x, y = self.numbers(columns), self._labels(target)
        return Rows(x, y, tuple(columns), target, self.frame.index.to_numpy())

    def numbers(self, columns: Sequence[str]) -> Doubles:
        if not len(self.frame) or not columns:
            raise InputError(f"there are {len(self.frame)} rows and {len(columns)} features")
        numbers = np.empty((len(self.frame), len(columns)))
        for place, name in enumerate(columns):
            numbers[:, place] = values = self._parsed(name)
            if not np.isfinite(values).all():
                raise self._fault(name, values)
        return numbers

    def _usual_target(self) -> str:
        usual = [name for name in self.columns if loosely(name) in USUAL_TARGETS]
        if len(usual) != 1:
            raise InputError(
                f"say which column to predict, as in --target '{self.columns[-1]}'. The columns are"
                f" {', '.join(self.columns):.300}"
            )
        return usual[0]

    def _labels(self, name: str) -> NDArray[Any]:
        cells, values = self.frame[name], self._parsed(name)
        text, is_number = cells.astype(str).str.strip(), np.isfinite(values)
        if (is_empty := (cells.isna() | (text == "")).to_numpy()).any():
            raise self._fault(name, np.where(is_empty, np.nan, 0))
        if self._decimal is None:
            return as_labels(cells, len(cells))
        # A code such as 007, a long one and a word such as TRUE come back as they were written.
        if is_number.all() and not text.str.fullmatch(r"0\d+|\d{16,}|[A-Za-z]+").any():
            return values
        if not is_number.all() and len(np.unique(values[is_number])) > SURELY_CLASSES:
            raise self._fault(name, values)  # Amounts with a gap, rather than many classes.
        return text.to_numpy(str)

    def _parsed(self, name: str) -> Doubles:
        """NaN where a cell is not a number."""
        cells = self.frame[name]
        if cells.dtype.kind in "biuf":
            return cells.to_numpy(float, na_value=np.nan)
        text = cells.astype(str).str.strip().str.lower().str.replace("\u2212", "-")
        mark = "," if self._decimal == "comma" else "."
        grouping = f"[{_GROUPING_SPACES}{'.' if mark == ',' else ','}]"
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)" if self._decimal else r"\d+"
        point = re.escape(mark)
        number = rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?"
        text = text.replace(_YES_OR_NO)
        text = text.where(text.str.fullmatch(number), "nan")
        plain = text.str.replace(grouping, "", regex=True).str.replace(",", ".")
        return np.array(plain.tolist(), float)

    def _fault(self, name: str, values: Doubles) -> InputError:
        place = int(np.isfinite(values).argmin())
        cell = self.frame[name].iloc[place]
        where = f"row {self.frame.index[place]}, column '{name}'"
        if pd.isna(cell) or not str(cell).strip():
            return InputError(f"{where} is empty; fill it in, or remove the row")
        if np.isfinite(values).any() or re.fullmatch(r"[-+\d.,]+", str(cell)):
            mark = " with a decimal comma" if self._decimal == "comma" else ""
            return InputError(
                f"{where} is '{cell!s:.40}', not a finite number{mark}; correct it, or remove"
                " the row"
            )
        how = "drop it" if self._decimal is None else f"leave it out with --ignore '{name}'"
        return InputError(
            f"column '{name}' holds text, such as '{cell!s:.40}' in row {self.frame.index[place]};"
            f" turn it into numbers, with a column of 0 and 1 for each category, or {how}"
        )
