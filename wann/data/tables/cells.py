"""One column's cells as gaps, numbers or texts. Each different text is examined once."""

import contextlib
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.encoding.options import DecimalMark

# Among numbers these can only be gaps. Among texts they may be categories.
_GAPS_AMONG_NUMBERS = (
    *("na", "n/a", "n.a.", "nan", "null", "none", "missing", "unknown", "nd", "n.d."),
    *("-", "--", "\u2013", "\u2014", ".", "..", "#div/0!", "#value!", "#num!"),
)
_GROUPING_SPACES = " '\u00a0\u202f\u2019"
_UNITS = "[ \u00a0\u202f]?[$€£¥%][ \u00a0\u202f]?"
_SURELY_POINT = re.compile(r"(?![-+]?[1-9]\d{0,2}\.\d{3}$).*\.")


class Cells:
    """Holds either `typed` numbers per row, or `codes` per row that index the different `texts`.

    Args:
        gaps: the texts that stand for no value, besides the empty one.
        is_categorical: the source says so, whatever the cells look like.
    """

    def __init__(self, values: Any, gaps: Sequence[str], is_categorical: bool = False) -> None:
        self.is_categorical = is_categorical
        self.typed: NDArray[Any] | None = None
        kind = values.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            typed = values.cast(pa.float64(), safe=False) if values.null_count else values
            self.typed = typed.to_numpy(zero_copy_only=False)
        self._values, self._gaps = values, ["", *gaps]

    @cached_property
    def _encoded(self) -> Any:
        values = self._values
        if not pa.types.is_dictionary(values.type):
            values = pc.dictionary_encode(values)
        return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values

    @cached_property
    def texts(self) -> Any:
        """Without spaces around them. The last is empty, and is the text of null cells."""
        texts = pc.utf8_trim_whitespace(self._encoded.dictionary.cast(pa.large_string()))
        return pa.concat_arrays([texts, pa.array([""], pa.large_string())])

    @cached_property
    def codes(self) -> NDArray[np.int32]:
        indices = self._encoded.indices.cast(pa.int32())
        return np.asarray(indices.fill_null(len(self.texts) - 1))

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.codes, minlength=len(self.texts))

    @cached_property
    def is_gap(self) -> NDArray[np.bool_]:
        """Per text."""
        return _among(self.texts, [*self._gaps, *["nan"] * (self.typed is not None)])

    @cached_property
    def is_no_number(self) -> NDArray[np.bool_]:
        """Per text: whether it is a gap, if the column holds numbers."""
        return self.is_gap | _among(pc.ascii_lower(self.texts), _GAPS_AMONG_NUMBERS)

    @cached_property
    def readings(self) -> dict[DecimalMark, Doubles]:
        """Per text, its number or NaN, under each decimal mark that reads the most cells."""
        with contextlib.suppress(pa.ArrowInvalid):  # Most columns need no patterns.
            plain = _floats(self.texts, ~self.is_no_number)
            if any(map(_SURELY_POINT.match, self.texts[:100].to_pylist())):
                return {"point": plain}
            if not pc.any(pc.match_substring(self.texts, ".")).as_py():
                return {"point": plain, "comma": plain}
        texts = pc.replace_substring(pc.ascii_lower(self.texts), "\u2212", "-")
        for pattern, replacement in (
            (_UNITS, ""),
            (r"^\((.*)\)$", r"-\1"),
            (r"^([\d.,]+)-$", r"-\1"),
            ("^true$", "1"),
            ("^false$", "0"),
        ):
            texts = pc.replace_substring_regex(texts, pattern, replacement)
        both: dict[DecimalMark, Doubles] = {
            "point": _parsed(texts, ".", ",", self.is_no_number),
            "comma": _parsed(texts, ",", ".", self.is_no_number),
        }
        read = {mark: self.counts @ ~np.isnan(values) for mark, values in both.items()}
        return {mark: both[mark] for mark in both if read[mark] == max(read.values())}

    @property
    def unclear(self) -> str | None:
        """A text like 1,234 that the two marks read differently, if nothing here settles it."""
        if len(self.readings) == 1:
            return None
        point, comma = self.readings.values()
        differs = (np.abs(point - comma) > 0) & (self.counts > 0)
        return str(self.texts[int(differs.argmax())]) if differs.any() else None

    def text_at(self, row: int) -> str:
        return str(self.texts[int(self.codes[row])])


def _among(texts: Any, words: Sequence[str]) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(texts, pa.array(words, pa.large_string())))


def _floats(texts: Any, is_number: NDArray[np.bool_]) -> Doubles:
    values = np.full(len(texts), np.nan)
    values[is_number] = texts.filter(is_number).cast(pa.float64())
    return values


def _parsed(texts: Any, mark: str, other: str, is_gap: NDArray[np.bool_]) -> Doubles:
    grouping, point = f"[{_GROUPING_SPACES}{other}]", re.escape(mark)
    in_lakhs = rf"[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+|{in_lakhs})"
    number = rf"^[-+]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?|inf|infinity)$"
    is_number = np.asarray(pc.match_substring_regex(texts, number)) & ~is_gap
    plain = pc.replace_substring(pc.replace_substring_regex(texts, grouping, ""), ",", ".")
    return _floats(plain, is_number)
