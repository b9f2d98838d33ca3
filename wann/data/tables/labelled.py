"""A table as rows to learn from: its targets, features, groups, times and weights."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.data.rows import Rows, checked_weights
from wann.data.tables.cells import Cells
from wann.data.tables.features import inferred_features, known_features, lined_up
from wann.data.tables.table import USUAL_TARGETS, Table, loosely
from wann.encoding.labels import SURELY_CLASSES, as_labels
from wann.encoding.options import GAPS, Preparation, gaps_of, names_in, numbers_among
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, counted, quoted


def labelled_rows(
    table: Table, options: Preparation, known: Preprocessing | None = None, y: Any = None
) -> Rows:
    """The labels are `y`, or else the target's cells. What is `known` is not inferred again."""
    table = lined_up(table, known) if known else table
    table, warnings = table.where(~table.is_empty_row), list(table.warnings)
    if not len(table):
        raise InputError("there are 0 rows")
    targets: list[str] = []
    if y is None:
        asked = names_in(options.target) or (known.target_names if known else ())
        targets = list(dict.fromkeys(map(table.find, asked))) or [_guess(table, warnings)]
    roles = [table.find(name) for name in (options.group, options.weight) if name]
    for name in set(targets).intersection(roles):
        raise InputError(f"column {quoted(name)} cannot be the target and the group or weight too")
    has_features = known is not None and known.features is not None
    features = table.others([*targets, *roles, *(() if has_features else options.ignore)])
    if known and known.features:
        features = [name for name in known.features if name in table]

    if targets:
        y, is_labelled = _labels(table, targets, features, options, known)
        if not is_labelled.any():
            raise InputError(f"column {quoted(targets[0])} has no value to predict")
        if not is_labelled.all():
            warnings.append(
                f"left out {counted(int((~is_labelled).sum()), 'row')} without a value in"
                f" {' or '.join(map(quoted, targets))}, first row"
                f" {table.row_names[is_labelled.argmin()]}"
            )
        table, y = table.where(is_labelled), y[is_labelled]
    y = as_labels(y, len(table))

    if known and known.features:
        x, _ = known_features(table, known, options)
        names, columns = known.features, known.columns
    else:
        x, by_name, left_out = inferred_features(table, features, options)
        names, columns, warnings = tuple(by_name), tuple(by_name.values()), warnings + left_out
    rows = Rows(x, y, names, targets[0] if len(targets) == 1 else tuple(targets) or None)
    return rows._replace(
        names=table.row_names,
        columns=columns,
        headerless_width=None if table.has_header else len(table.columns),
        warnings=tuple(warnings),
        **_roles(table, options, features),
    )


def _guess(table: Table, warnings: list[str]) -> str:
    usual = [name for name in table.columns if loosely(name) in USUAL_TARGETS]
    if len(usual) != 1 and not table.predicts_last:
        raise InputError(
            f"say which column to predict, as in --target {quoted(table.columns[-1])}. The columns"
            f" are {', '.join(table.columns):.300}"
        )
    target, reason = (usual[0], "its name") if len(usual) == 1 else (table.columns[-1], "its place")
    if loosely(target) != "target":
        warnings.append(
            f"the target is a guess: column {quoted(target)}, by {reason}. Name it with --target"
        )
    return target


def _labels(
    table: Table,
    targets: Sequence[str],
    features: Sequence[str],
    options: Preparation,
    known: Preprocessing | None,
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Per row, its label and whether it has one."""
    # Version 1 took NA for a class, and told Unicode's forms apart.
    classes = {label for label in (known.classes or () if known else ()) if isinstance(label, str)}
    words = known.gaps if known else options.gaps
    gaps = [word for word in (GAPS if words is None else words) if word not in classes]
    are_amounts = known.classes is None if known else options.task == "regression"
    used, columns = [*features, *targets], [table.cells(name, gaps) for name in targets]
    if len(targets) > 1 or are_amounts or not (classes or _is_text(table, columns[0], options)):
        values = np.column_stack(
            [
                table.numbers(*each, options.decimal, used)
                for each in zip(targets, columns, strict=True)
            ]
        )
        values[np.isin(values, numbers_among(gaps))] = np.nan
        is_labelled, typed = np.asarray(~np.isnan(values).any(axis=1)), columns[0].typed
        if len(targets) == 1 and typed is not None and (typed.dtype == bool or not table.is_file):
            return typed, is_labelled  # A DataFrame's integers are classes.
        return values, is_labelled

    [cells] = columns
    texts = [
        text if text in classes else unicodedata.normalize("NFC", text)
        for text in cells.texts.to_pylist()
    ]
    if options.merge_case:
        rows = Counter[str]()
        for text, count in zip(texts, cells.counts.tolist(), strict=True):
            rows[text] += count
        commonest = {text.casefold(): text for text, _ in reversed(rows.most_common())}
        texts = [commonest[text.casefold()] for text in texts]
    return np.array(texts, object)[cells.codes], ~cells.is_gap[cells.codes]


def _is_text(table: Table, cells: Cells, options: Preparation) -> bool:
    """Whether the labels are kept as they are written."""
    if cells.typed is not None:
        return False
    is_filled = ~cells.is_gap & (cells.counts > 0)
    numbers = next(iter(cells.readings.values()))[is_filled]
    finite = numbers[np.isfinite(numbers)]
    if not table.is_file or cells.is_categorical:
        return not table.is_file or len(finite) < len(numbers) or len(finite) > SURELY_CLASSES
    is_many, texts = len(np.unique(finite)) > SURELY_CLASSES, cells.texts.filter(is_filled)
    if len(finite) < len(numbers):
        # With many numbers these are amounts with a fault, which will be named.
        is_amount = is_many or ((finite % 1).any() and cells.is_no_number[is_filled].any())
        return not is_amount or options.task == "classification"
    if (finite % 1).any() and is_many and options.task is None:
        return False
    # A code such as 007, a long one and a word such as TRUE come back as they were written.
    if any(re.fullmatch(r"0\d+|\d{16,}|[A-Za-z]+", text) for text in texts.to_pylist()):
        return True
    # So do versions such as 1.10, whose last 0 a number would lose.
    versions = {text for text in texts.to_pylist() if re.fullmatch(r"\d+\.\d*[1-9]0+", text)}
    is_twin = any(text.rstrip("0") in texts.to_pylist() for text in versions)
    return bool(versions) and (is_twin or options.task == "classification")


def _roles(table: Table, options: Preparation, used: Sequence[str]) -> dict[str, Any]:
    found = {}
    for role, given in (
        ("groups", options.group),
        ("times", options.time),
        ("weights", options.weight),
    ):
        if given is None:
            continue
        cells = table.cells(name := table.find(given), gaps_of(options.gaps))
        if role == "groups":
            # By first appearance, so that neither spelling nor type decides the split.
            order = np.unique(np.array(cells.texts.to_pylist(), object), return_inverse=True)[1]
            _, firsts, inverse = np.unique(order[cells.codes], True, True)
            values = np.where(cells.is_gap[cells.codes], np.nan, firsts[inverse])
        elif role == "times" and cells.typed is None and _has_no_number(cells):
            values, _ = table.dates(name, cells, options.dates)
        else:
            values = table.numbers(name, cells, options.decimal, [*used, name])
        if np.isnan(values).any():
            where = table.where_is(name, int(np.isnan(values).argmax()))
            raise InputError(f"{where} is a gap, and every row needs its {role[:-1]}")
        found[role] = checked_weights(values, table.row_names) if role == "weights" else values
    return found


def _has_no_number(cells: Cells) -> bool:
    return bool(np.isnan(next(iter(cells.readings.values()))).all())
