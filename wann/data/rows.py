"""Labelled rows as a user has them, before any scaling."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.encoding.columns import Column
from wann.encoding.inputs import as_array
from wann.errors import InputError


class Rows(NamedTuple):
    x: NDArray[Any]
    """From a table: numbers, seconds and the codes of categories, with NaN for a gap."""
    y: NDArray[Any]
    features: tuple[str, ...] | None = None
    target: str | tuple[str, ...] | None = None
    columns: tuple[Column, ...] | None = None
    """What each of a table's features is, with the categories that its codes count."""
    headerless_width: int | None = None
    warnings: tuple[str, ...] = ()
    names: NDArray[Any] | None = None
    """What messages call each row, if not its index."""
    weights: Doubles | None = None
    groups: Doubles | None = None
    times: Doubles | None = None

    def at(self, chosen: NDArray[Any]) -> "Rows":
        arrays = {key: own for key, own in self._asdict().items() if isinstance(own, np.ndarray)}
        return self._replace(**{key: own[chosen] for key, own in arrays.items()})

    def name_of(self, row: int) -> object:
        return row if self.names is None else self.names[row]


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
