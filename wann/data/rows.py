"""Labelled rows as a user has them, before any scaling."""

import zlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.encoding.cases import Cases
from wann.encoding.columns import Column
from wann.encoding.inputs import as_array
from wann.errors import InputError, quoted

_ROWS_AT_ONCE = 4096


class Rows(NamedTuple):
    x: NDArray[Any]
    """From a table: numbers, seconds and the codes of categories, with NaN for a gap."""
    y: NDArray[Any]
    features: tuple[str, ...] | None = None
    target: str | tuple[str, ...] | None = None
    columns: tuple[Column, ...] | None = None
    """What each of a table's features is, with the categories that its codes count."""
    target_columns: tuple[Column, ...] = ()
    headerless_width: int | None = None
    warnings: tuple[str, ...] = ()
    names: NDArray[Any] | None = None
    """What messages call each row, if not its index."""
    weights: Doubles | None = None
    groups: Doubles | None = None
    times: Doubles | None = None
    cases: Cases | None = None
    """How the rows lie, if they are signals or images."""
    places: Indices | None = None
    """Among all the rows that the user gave."""
    read_frame: Callable[[], Any] | None = None
    """Gives all those as the user has them, if they are a table, as `without_roles` does."""

    def at(self, chosen: NDArray[Any]) -> "Rows":
        arrays = {
            key: field for key, field in self._asdict().items() if isinstance(field, np.ndarray)
        }
        return self._replace(**{key: array[chosen] for key, array in arrays.items()})

    def without(self, is_left_out: NDArray[np.bool_], reason: str) -> "Rows":
        named = self._replace(names=np.arange(len(self.y))) if self.names is None else self
        named = named._replace(places=np.arange(len(self.y))) if self.places is None else named
        return named.at(~is_left_out).warning_of(reason)

    def warning_of(self, *messages: str) -> "Rows":
        return self._replace(warnings=(*self.warnings, *messages))

    def name_of(self, row: int) -> object:
        return row if self.names is None else self.names[row]

    @property
    def are_windows(self) -> bool:
        return bool(self.cases and self.cases.recording and self.cases.recording.hop)

    @property
    def target_title(self) -> str:
        return f"column {quoted(self.target)}" if isinstance(self.target, str) else "the target"


def checked_weights(given: Any, row_names: Any) -> Doubles:
    weights = as_array(given)
    if weights.shape != (len(row_names),) or weights.dtype.kind not in "biuf":
        raise InputError(
            f"{len(row_names)} rows need as many numbers as weights, not {weights.dtype} of shape"
            f" {weights.shape}"
        )
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        row = is_valid.argmin()
        raise InputError(
            f"row {row_names[row]} has the weight {weights[row]}; it must be 0 or more"
        )
    if not weights.any():
        raise InputError("the weights are all zero")
    return weights.astype(float)


def checksum_of(splits: Mapping[Any, Rows]) -> int:
    checksum = 0
    for _, rows in sorted(splits.items()):
        for start in range(0, len(rows.x), _ROWS_AT_ONCE):
            part = np.ascontiguousarray(rows.x[start : start + _ROWS_AT_ONCE])
            checksum = zlib.crc32(part.data, checksum)
        checksum = zlib.crc32(str(rows.y.tolist()).encode(), checksum)
        for values in (rows.weights, rows.groups, rows.times):
            checksum = checksum if values is None else zlib.crc32(values.tobytes(), checksum)
    return checksum
