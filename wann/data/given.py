"""Rows from what a Python user holds."""

import functools
from typing import Any

from wann.data.cases import with_one_length
from wann.data.reading import signals_in, without_roles
from wann.data.rows import Rows
from wann.encoding.inputs import as_numbers, as_pair, is_frame
from wann.encoding.labels import as_labels
from wann.encoding.options import Preparation, names_in
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError


def rows_from(
    x: Any,
    y: Any,
    options: Preparation,
    known: Preprocessing | None = None,
    allow_gaps: bool = True,
) -> Rows:
    """From what a Python user holds. A DataFrame's columns are taken by the `known` names."""
    if y is None:
        x, y = as_pair(x)
    if not is_frame(x):
        named = {"ignore", "group", "time", "weight", "target"}
        for key in options.model_dump(include=named, exclude_defaults=True):
            raise InputError(f"{key} names a column, and only a DataFrame has those")
        numbers = as_numbers(with_one_length(x, bool(options.axes)), allow_gaps)
        return Rows(numbers, as_labels(y, len(numbers)))
    from wann.data.tables.labelled import labelled_rows
    from wann.data.tables.table import Table

    table = Table.of_frame(x)
    if names_columns(x, y):
        target = y if isinstance(y, str) else tuple(y)
        options = options.model_copy(update={"target": target})
        if signals := signals_in(table, options, known):
            return signals
        read = functools.partial(without_roles, x, options, names_in(target))
        return labelled_rows(table, options, known)._replace(read_frame=read)
    names = [
        str(name) for name in getattr(y, "columns", [getattr(y, "name", None)]) if name is not None
    ]
    rows = labelled_rows(table, options, known, y)
    rows = rows._replace(read_frame=functools.partial(without_roles, x, options, ()))
    return rows._replace(target=names[0] if len(names) == 1 else tuple(names) or None)


def names_columns(x: Any, y: Any) -> bool:
    if not is_frame(x) or not isinstance(y, list | tuple):
        return isinstance(y, str)
    return len(y) != len(x) and all(isinstance(name, str) for name in y)
