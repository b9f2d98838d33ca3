"""One column's cells as gaps, numbers or texts. Each different text is examined once."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.encoding.dates import Dates
from wann.encoding.numbers import NO_NUMBER, SECONDS, Numbers, numbers_in

_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SURELY_POINT = re.compile(r"(?![-+]?[1-9]\d{0,2}\.\d{3}$)[-+]?\d*\.\d")
_WITHOUT_GROUPS = r"^-?(?:\d+|(?:0|\d{4,})[.,]\d+|\d+[.,](?:\d\d?|\d{4,}))(?:[eE][-+]?\d{1,3})?$"
_MAY_BE_A_NUMBER = r"(?i)^(?:[^\pL]{0,4}\d.{0,60}|P[T\d].{0,40}|true|false)$"


class Cells:
    """Holds either `typed` numbers per row, or `codes` per row that index the different `texts`.

    Args:
        gaps: the texts that stand for no value, besides the empty one.
        is_categorical: the source says so, whatever the cells look like.
    """

    def __init__(self, values: Any, gaps: Sequence[str], is_categorical: bool = False) -> None:
        self.is_categorical = is_categorical
        self.typed: NDArray[Any] | None = None
        self.ticks = _TICKS[values.type.unit] if pa.types.is_duration(values.type) else None
        """Per second, if the source holds lengths of time."""
        if self.ticks:
            values = pc.divide(values.cast(pa.int64()).cast(pa.float64(), safe=False), self.ticks)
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
        """Per text. One that no row has counts as a gap too."""
        words = pa.array([*self._gaps, *["nan"] * (self.typed is not None)], pa.large_string())
        return np.asarray(np.asarray(pc.is_in(self.texts, words)) | (self.counts == 0))

    @cached_property
    def is_no_number(self) -> NDArray[np.bool_]:
        """Per text: whether it is a gap, if the column holds numbers or dates."""
        return self.is_gap if self._plain else self.is_gap | self.matches(f"(?i)^(?:{NO_NUMBER})$")

    @cached_property
    def _plain(self) -> Numbers | None:
        """Most columns need no patterns."""
        values = np.full(len(self.texts), np.nan)
        try:
            values[~self.is_gap] = self.texts.filter(~self.is_gap).cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        if not np.isfinite(values[~self.is_gap]).all():
            return None
        if any(map(_SURELY_POINT.match, self.texts[:20].to_pylist())):
            return Numbers(values, np.full(len(values), np.nan), {})
        has_points = pc.any(pc.match_substring(self.texts, ".")).as_py()
        return None if has_points else Numbers(values, values, {})

    @cached_property
    def numbers(self) -> Numbers:
        """Per text, or per row if they are typed."""
        if self.typed is not None:
            values = self.typed.astype(float)
            return Numbers(values, values, {SECONDS: ~np.isnan(values)} if self.ticks else {})
        if self._plain:
            return self._plain
        # Arrow reads those without groups of digits, which are nearly all, as `numbers_in` would.
        is_plain = self.matches(_WITHOUT_GROUPS) & ~self.is_gap
        plain = self.texts.filter(is_plain)
        values = np.asarray(pc.replace_substring(plain, ",", ".").cast(pa.float64()))
        point, comma = np.full((2, len(self.texts)), np.nan)
        for reading, other_mark in (point, ","), (comma, "."):
            reading[is_plain] = np.where(pc.match_substring(plain, other_mark), np.nan, values)
        is_written = ~is_plain & ~self.is_gap
        is_written[is_written] = pc.match_substring_regex(
            self.texts.filter(is_written), _MAY_BE_A_NUMBER
        )
        written = numbers_in(self.texts.filter(is_written).to_pylist())
        point[is_written], comma[is_written] = written.point, written.comma
        units = {unit: np.zeros_like(is_written) for unit in written.units}
        for unit, has_it in written.units.items():
            units[unit][is_written] = has_it
        return Numbers(point, comma, units)

    @cached_property
    def dates(self) -> Dates:
        """Like the numbers."""
        if self.typed is not None:
            return Dates([""] * len(self.typed))
        return Dates(pc.if_else(self.is_gap, "", self.texts).to_pylist())

    def per_row(self, values: Doubles) -> Doubles:
        """From values that lie as the `numbers` do."""
        return values if self.typed is not None else values[self.codes]

    @property
    def is_filled(self) -> NDArray[np.bool_]:
        """Per row, if the column holds numbers or dates."""
        if self.typed is not None:
            return ~np.isnan(self.numbers.point)
        return ~self.is_no_number[self.codes]

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        """Per text."""
        return np.asarray(pc.match_substring_regex(self.texts, pattern))

    def text_at(self, row: int) -> str:
        return str(self.texts[int(self.codes[row])])
