"""Labelled rows as a user has them, before any scaling."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.data.inputs import as_numbers, as_pair, is_frame
from wann.data.labels import as_labels

DecimalMark = Literal["point", "comma"]


class Rows(NamedTuple):
    x: NDArray[Any]
    y: NDArray[Any]
    features: tuple[str, ...] | None = None
    target: str | None = None
    names: NDArray[Any] | None = None
    """What messages call each row, if not its index."""

    def at(self, chosen: NDArray[np.bool_]) -> "Rows":
        return self._replace(x=self.x[chosen], y=self.y[chosen], names=None)


def rows_from(x: Any, y: Any = None, features: Sequence[str] | None = None) -> Rows:
    """A DataFrame's columns are taken by name if there are `features`, and `y` may name one."""
    if y is None:
        x, y = as_pair(x)
    if not is_frame(x):
        numbers = as_numbers(x)
        return Rows(numbers, as_labels(y, len(numbers)))
    from wann.data.table import Table  # It imports pandas.

    table = Table(x)
    if isinstance(y, str):
        return table.rows(y, features)
    columns = table.columns if features is None else table.find_all(features)
    name = getattr(y, "name", None)
    target = None if name is None else str(name)
    return Rows(
        table.numbers(columns), as_labels(y, len(x)), tuple(columns), target, x.index.to_numpy()
    )
