"""A table as rows to learn from: its targets, features, groups, times and weights."""

import contextlib
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.data import totals
from wann.data.rows import Rows, checked_weights
from wann.data.tables import inference
from wann.data.tables.cells import Cells
from wann.data.tables.features import inferred_features, known_features, lined_up
from wann.data.tables.table import USUAL_TARGETS, Table
from wann.encoding.columns import Column
from wann.encoding.labels import SURELY_CLASSES, as_labels
from wann.encoding.numbers import CURRENCIES
from wann.encoding.options import GAPS, Preparation, gaps_of, names_in, numbers_among
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import column_key, spelling
from wann.errors import InputError, counted, quoted

_COLUMNS_FOR_WORDS, _COLUMNS_FOR_SUMS = 3, 50


def labelled_rows(
    table: Table, options: Preparation, known: Preprocessing | None = None, y: Any = None
) -> Rows:
    """The labels are `y`, or else the target's cells. What is `known` is not inferred again."""
    table = lined_up(table, known) if known else table
    table, warnings = table.where(~table.is_empty_row), list(table.warnings)
    if not len(table):
        raise InputError("there are 0 rows")
    targets, y_name = list[str](), getattr(y, "name", None)
    if y is None:
        targets = targets_in(table, options, known, warnings)
        if not (known and known.predates_hashes) and (is_total := _totals(table)).any():
            warnings.append(totals.about_totals(table.row_names[is_total]))
            table = table.where(~is_total)
    roles = [table.find(name) for name in (options.group, options.weight) if name]
    for name in set(targets).intersection(roles):
        raise InputError(f"column {quoted(name)} cannot be the target and the group or weight too")
    has_features = known is not None and known.features is not None
    features = table.others([*targets, *roles, *(() if has_features else options.ignore)])
    if known and known.features:
        features = [name for name in known.features if name in table]

    target_columns: Sequence[Column] = ()
    if targets:
        y, is_labelled, target_columns = labels_in(table, targets, features, options, known)
        if not is_labelled.any():
            raise InputError(f"column {quoted(targets[0])} has no value to predict")
        if not is_labelled.all():
            warnings.append(
                f"left out {counted(int((~is_labelled).sum()), 'row')} without a value in"
                f" {' or '.join(map(quoted, targets))}, first row"
                f" {table.row_names[is_labelled.argmin()]}"
            )
        table, y = table.where(is_labelled), y[is_labelled]
        _require_no_probabilities(targets[0], y, options)
    y = as_labels(y, len(table))

    if known and known.features:
        x, columns, _ = known_features(table, known, options)
        names = known.features
    else:
        stated = [name for name in options.columns if targets or name not in ("target", y_name)]
        for name in {*map(table.find, stated)} - {*features, *targets}:
            raise InputError(f"data.columns names {quoted(name)}, which is not a feature")
        x, by_name, left_out = inferred_features(table, features, options)
        names, columns, warnings = tuple(by_name), list(by_name.values()), warnings + left_out
    rows = Rows(x, y, names, targets[0] if len(targets) == 1 else tuple(targets) or None)
    return rows._replace(
        names=table.row_names,
        places=table.places,
        columns=tuple(columns),
        target_columns=tuple(target_columns),
        headerless_width=None if table.has_header else len(table.columns),
        warnings=tuple(warnings),
        **roles_in(table, options, features, dict(zip(names, columns, strict=True))),
    )


def _require_no_probabilities(name: str, y: NDArray[Any], options: Preparation) -> None:
    if options.task != "classification" or len(values := set(y.flat)) <= SURELY_CLASSES:
        return
    with contextlib.suppress(ValueError):
        values = {0 <= float(value) <= 1 for value in values}
    if values == {True}:
        raise InputError(
            f"column {quoted(name)} holds probabilities, and not classes. To learn from them, give"
            " that name as --teacher, and not as --target"
        )


def targets_in(
    table: Table, options: Preparation, known: Preprocessing | None, warnings: list[str]
) -> list[str]:
    asked = names_in(options.target) or (known.target_names if known else ())
    return list(dict.fromkeys(map(table.find, asked))) or [_guess(table, warnings)]


def _totals(table: Table) -> NDArray[np.bool_]:
    """Those that say what they are. Their word would be a fault among dates or numbers."""
    is_marked = np.zeros(len(table), bool)
    for cells in table.readable_cells(_COLUMNS_FOR_WORDS):
        if cells.typed is None:
            is_marked |= cells.matches(totals.WORDS)[cells.codes]
    if not 0 < is_marked.sum() < len(table) / 2:
        return np.zeros_like(is_marked)
    each = list(table.readable_cells(_COLUMNS_FOR_SUMS))
    by_point, by_comma = (
        totals.sums_among([cells.per_row(cells.numbers.under(mark)) for cells in each], is_marked)
        for mark in ("point", "comma")
    )
    return by_point | by_comma


def _guess(table: Table, warnings: list[str]) -> str:
    usual = [name for name in table.columns if column_key(name) in USUAL_TARGETS]
    if table.has("x") and (table.has("z") or column_key(table.columns[-1]) != "y"):
        usual = [name for name in usual if column_key(name) != "y"]  # It may be a coordinate.
    if len(usual) != 1 and not table.predicts_last:
        raise InputError(
            f"say which column to predict, as in --target {quoted(table.columns[-1])}. The columns"
            f" are {', '.join(table.columns):.300}"
        )
    target, reason = (usual[0], "its name") if len(usual) == 1 else (table.columns[-1], "its place")
    if column_key(target) != "target":
        warnings.append(
            f"the target is a guess: column {quoted(target)}, by {reason}. Name it with --target"
        )
    return target


def labels_in(
    table: Table,
    targets: Sequence[str],
    features: Sequence[str],
    options: Preparation,
    known: Preprocessing | None,
) -> tuple[NDArray[Any], NDArray[np.bool_], Sequence[Column]]:
    """Per row, its label and whether it has one. Also how the targets are written, if numbers."""
    # Version 1 took NA for a class, and told Unicode's forms apart.
    classes = {label for label in (known.classes or () if known else ()) if isinstance(label, str)}
    words = known.gaps if known else options.gaps
    gaps = [word for word in (GAPS if words is None else words) if word not in classes]
    are_amounts = known.classes is None if known else options.task == "regression"
    used, columns = [*features, *targets], [table.cells(name, gaps) for name in targets]
    if len(targets) > 1 or are_amounts or not (classes or _is_text(table, columns[0], options)):
        written = known and (known.target_columns or [Column()] * len(targets))
        written = written or [
            inference.number_column(table, *each, options, used)
            for each in zip(targets, columns, strict=True)
        ]
        if len(written) != len(targets):
            raise InputError(f"there are {len(targets)} targets, not {len(written)}")
        each = zip(targets, columns, written, strict=True)
        values = np.column_stack([table.values(*pair, options, used) for pair in each])
        values[np.isin(values, numbers_among(gaps))] = np.nan
        is_labelled, typed = np.asarray(~np.isnan(values).any(axis=1)), columns[0].typed
        if (
            len(targets) == 1
            and typed is not None
            and typed.dtype.kind in ("b" if table.is_file else "biu")
        ):
            return typed, is_labelled, written  # A DataFrame's integers are classes.
        return values, is_labelled, written

    [cells] = columns
    texts = [
        text if text in classes else unicodedata.normalize("NFC", text)
        for text in cells.texts.to_pylist()
    ]
    return np.array(texts, object)[cells.codes], ~cells.is_gap[cells.codes], ()


def _is_text(table: Table, cells: Cells, options: Preparation) -> bool:
    """Whether the labels are kept as they are written."""
    if cells.typed is not None:
        return False
    is_filled, numbers = ~cells.is_gap, cells.numbers
    finite = numbers.under(numbers.marks[0])[inference.is_amount(cells)]
    if not table.is_file or cells.is_categorical:
        is_amount = numbers.units and len(finite) == is_filled.sum() > SURELY_CLASSES
        is_few = len(finite) == is_filled.sum() <= SURELY_CLASSES and table.is_file
        return not (is_amount or is_few)
    is_many, texts = len(np.unique(finite)) > SURELY_CLASSES, cells.texts.filter(is_filled)
    if len(finite) < is_filled.sum():
        # With many numbers these are amounts with a fault, which will be named.
        is_amount = is_many or ((finite % 1).any() and cells.is_no_number[is_filled].any())
        return not is_amount or options.task == "classification"
    if (finite % 1).any() and is_many and options.task is None:
        return False
    # A code such as 007, a long one and a word such as TRUE come back as they were written.
    if any(re.fullmatch(r"0\d+|\d{16,}|[A-Za-z]+", text) for text in texts.to_pylist()):
        return True
    has_letters = numbers.units.keys() - set(CURRENCIES) or cells.matches(r"\d ?[kKMB]$").any()
    if has_letters and (not is_many or options.task == "classification"):  # As 5K and 10K.
        return True
    # So do versions such as 1.10, whose last 0 a number would lose.
    versions = {text for text in texts.to_pylist() if re.fullmatch(r"\d+\.\d*[1-9]0+", text)}
    is_twin = any(text.rstrip("0") in texts.to_pylist() for text in versions)
    return bool(versions) and (is_twin or options.task == "classification")


def roles_in(
    table: Table, options: Preparation, used: Sequence[str], features: dict[str, Column]
) -> dict[str, Any]:
    found = {}
    if table.weights is not None:
        found["weights"] = checked_weights(table.weights, table.row_names)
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
            words = np.array(list(map(spelling, cells.texts.to_pylist())), object)
            order = np.unique(words, return_inverse=True)[1]
            _, firsts, inverse = np.unique(order[cells.codes], True, True)
            values = np.where(cells.is_gap[cells.codes], np.nan, firsts[inverse])
        else:
            column = features.get(name)
            if column is None or column.kind == "category":
                is_date = role == "times" and inference.kind_of_column(cells) == "date"
                column = (
                    inference.date_column(name, cells, options)
                    if is_date
                    else inference.number_column(table, name, cells, options, [*used, name])
                )
            values = table.values(name, cells, column, options, used)
        if np.isnan(values).any():
            where = table.where_is(name, int(np.isnan(values).argmax()))
            raise InputError(f"{where} is a gap, and every row needs its {role[:-1]}")
        found[role] = checked_weights(values, table.row_names) if role == "weights" else values
    return found
