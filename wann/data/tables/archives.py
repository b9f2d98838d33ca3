"""The files of the UCR and UEA archives of signals: .ts, and tables with the label first."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.data.cases import stacked
from wann.data.rows import Rows
from wann.data.tables.delimited import count_lines, lines_of
from wann.data.tables.features import known_features, lined_up
from wann.data.tables.labelled import labels_in, roles_in
from wann.data.tables.table import Table
from wann.encoding.cases import Cases
from wann.encoding.labels import as_labels
from wann.encoding.options import Preparation, names_in
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, blaming, quoted

_FEWEST_STEPS = 8


def read_ts(path: Path, encoding: str | None) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Cases x steps x channels, and the labels if it has any."""
    count_lines(path)  # Refuses a file that is too large.
    lines = enumerate(lines_of(path, encoding), start=1)
    filled = ((at, text) for at, line in lines if (text := line.strip()) and text[0] not in "#%")
    header = {}
    for _, line in filled:
        key, *values = line.split()
        header[key.lower()] = values[:1] and values[0].lower() == "true"
        if key.lower() == "@data":
            break
    else:
        raise InputError("has no line @data, so it is no .ts file of signals")
    if header.get("@timestamps"):
        raise InputError("has a time for each value, which wann cannot read; resample its signals")
    has_classes, has_amounts = header.get("@classlabel"), header.get("@targetlabel")
    signals, labels = list[NDArray[Any]](), list[Any]()
    for number, line in filled:
        parts = line.split(":")
        with blaming(f"line {number}"):
            if has_classes or has_amounts:
                label = parts.pop().strip()
                labels.append(label if has_classes else _numbers(label)[0])
            if not parts or (signals and len(parts) != signals[0].shape[1]):
                raise InputError("has another number of channels than the first case, or no label")
            signals.append(stacked([_numbers(part)[:, None] for part in parts])[..., 0].T)
    if not signals:
        raise InputError("there are 0 cases")
    y = (
        as_labels(np.array(labels, object if has_classes else float), len(labels))
        if labels
        else None
    )
    return stacked(signals), y


def _numbers(text: str) -> NDArray[Any]:
    try:
        return np.array(text.replace("?", "nan").split(","), float)
    except ValueError as error:
        raise InputError(f"is not a list of numbers ({quoted(error)})") from None


def has_label_first(table: Table, options: Preparation, file_name: str) -> bool:
    """Whether it has no header, classes in its first column, and the archives' name or layout."""
    if table.has_header or options.target or len(table.columns) <= _FEWEST_STEPS:
        return False
    try:
        first, last = _values(table, [table.columns[0], table.columns[-1]], options).T
    except InputError:
        return False
    are_classes = not (first % 1).any() and 1 < len(np.unique(first)) <= max(2, len(first) / 2)
    is_named = re.search(r"_(TRAIN|TEST)\b", file_name)
    return are_classes and bool(is_named or (table.delimiter != "," and (last % 1).any()))


def _values(table: Table, names: list[str], options: Preparation) -> NDArray[Any]:
    return known_features(table, Preprocessing(features=names, gaps=options.gaps), options)[0]


def rows_of_steps(table: Table, options: Preparation, known: Preprocessing | None) -> Rows:
    """From a table with a case in each row, and a step in each column but the target's."""
    asked = names_in(options.target) or (known.target_names if known else ())
    targets = list(map(table.find, asked or table.columns[:1]))
    table = table.where(~table.is_empty_row)
    roles = [name for name in (options.group, options.time, options.weight) if name]
    steps = table.others([*targets, *filter(table.has, [*roles, *options.ignore])])
    if known and known.cases and known.cases.step_columns and not _is_open_ended(known):
        steps = table.find_all(known.cases.step_columns)
    y, is_labelled, written = labels_in(table, targets, steps, options, known)
    table, y = table.where(is_labelled), y[is_labelled]
    x = _values(table, steps, options)
    return Rows(
        x,
        as_labels(y, len(y)),
        target=targets[0] if len(targets) == 1 else tuple(targets),
        target_columns=tuple(written),
        headerless_width=None if table.has_header else len(table.columns),
        names=table.row_names,
        cases=Cases.like(x, ("steps",)).model_copy(update={"step_columns": tuple(steps)}),
        **roles_in(table, options, steps, {}),
    )


def _is_open_ended(known: Preprocessing) -> bool:
    """Whether its files have the label and then as many columns as their longest case needs."""
    assert known.cases
    is_plain = known.headerless_width == len(known.cases.step_columns) + 1
    return is_plain and known.cases.has_any_length and known.target_names == ("column1",)


def steps_to_predict(table: Table, options: Preparation, known: Preprocessing) -> NDArray[Any]:
    """Cases x steps. The file may or may not have the labels."""
    assert known.cases
    if (steps := known.cases.step_columns) and not _is_open_ended(known):
        return _values(lined_up(table, known.of_samples), list(steps), options)
    targets = filter(table.has, known.target_names * table.has_header)
    x = _values(table, table.others([*targets, *options.ignore]), options)
    if table.has_header or (x.shape[1] == known.cases.shape[0] and not known.cases.has_any_length):
        return x
    labels = {f"{value:g}" for value in x[:, 0]}
    classes = {label if isinstance(label, str) else f"{label:g}" for label in known.classes or ()}
    return x[:, 1:] if labels <= classes or x.shape[1] == known.cases.shape[0] + 1 else x
