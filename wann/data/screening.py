"""The rows and columns that would mislead a search: left out and named, or asked about."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.data import gap_codes, totals
from wann.data.gap_codes import Verdict
from wann.data.rows import Rows
from wann.data.spellings import usual_spellings
from wann.data.split import SplitName
from wann.data.tails import bulk_of
from wann.encoding.columns import Column
from wann.encoding.labels import SURELY_CLASSES, distinct, kind_of
from wann.encoding.options import Preparation, names_in, numbers_among
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among, name_words
from wann.errors import InputError, counted, quoted, setting

LEAST_ROWS = 20
"""On fewer, any pattern may be chance."""
_IDS = {"id", "ids", "uid", "uuid", "guid", "key", "row", "rowid", "rownames", "pk"}
_COUNTERS = {"index", "idx", "no", "nr", "num", "number", "serial", "record", "line", "#"}
_TIMES = re.compile(
    r"t|ts|date|datetime|(time|timestamp|year|quarter|month|week|day|period|epoch|step|cycle)s?"
)
_WILD_WIDTHS = 5


def names_a_time(name: str) -> bool:
    return any(map(_TIMES.fullmatch, name_words(name)))


def number_columns(rows: Rows) -> Iterator[Doubles]:
    for place in range(rows.x.shape[1] if rows.x.ndim == 2 else 0):
        if not rows.columns or rows.columns[place].kind == "number":
            yield rows.x[:, place].astype(float, copy=False)


def screened(
    given: dict[SplitName, Rows], options: Preparation, known: Preprocessing | None = None
) -> dict[SplitName, Rows]:
    """What is `known` has its columns chosen already."""
    given = with_classes_merged(given, options, known.classes if known else None)
    if known and known.predates_hashes:
        return given
    kept = _without_false_rows(given, options)
    if known is None and (reasons := _misleading_columns(kept["train"], options)):
        # The rows are judged again without those columns, as each later reading will judge them.
        narrower = {split: _without_columns(rows, reasons) for split, rows in given.items()}
        return _without_false_rows(narrower, options)
    return kept


def _without_false_rows(
    given: dict[SplitName, Rows], options: Preparation
) -> dict[SplitName, Rows]:
    return {
        split: _without_false_targets(_without_totals(rows), options)
        for split, rows in given.items()
    }


def with_classes_merged(
    given: dict[SplitName, Rows], options: Preparation, classes: Sequence[object] | None = None
) -> dict[SplitName, Rows]:
    """Each label as the `classes` spell it, or else as most rows do."""
    texts = {split: rows for split, rows in given.items() if rows.y.dtype.kind == "O"}
    counts = sum((Counter[str](rows.y.tolist()) for rows in texts.values()), Counter[str]())
    if classes is None:
        usual = usual_spellings(counts, next(iter(given.values())).target or "target", options)
    else:
        codes = zip(counts, codes_among(classes, counts), strict=True)
        usual = {text: str(classes[code]) if code != OTHER else text for text, code in codes}
    if not (changed := [text for text in counts if usual[text] != text]):
        return given
    said = f"{quoted(changed[0])} is taken for the class {quoted(usual[changed[0]])}"
    said += f", and so on for {counted(len(changed) - 1, 'more spelling')}" * (len(changed) > 1)
    return given | {
        split: rows._replace(y=np.array([usual[text] for text in rows.y], object)).warning_of(
            *[said] * (classes is None)
        )
        for split, rows in texts.items()
    }


def _without_totals(rows: Rows) -> Rows:
    if len(rows.y) < LEAST_ROWS // 2 or rows.x.ndim > 2:
        return rows
    amounts = [] if rows.y.dtype.kind != "f" else list(rows.y.reshape(len(rows.y), -1).T)
    is_total = np.zeros(len(rows.y), bool)
    for row in 0, -1:
        is_total[row] = totals.is_total(itertools.chain(number_columns(rows), amounts), row)
    if not is_total.any():
        return rows
    names = np.flatnonzero(is_total) if rows.names is None else rows.names[is_total]
    return rows.without(is_total, totals.about_totals(names))


def _without_false_targets(rows: Rows, options: Preparation) -> Rows:
    """Those whose target is a code for a gap, or so wild that it would decide a regression."""
    # An array of classes has no cells that could be empty, so it needs no code for one.
    if rows.y.dtype.kind not in "iuf" or (options.task == "classification" and not rows.target):
        return rows
    targets = rows.y.reshape(len(rows.y), -1).T.astype(float)
    names = names_in(rows.target) or ("target",) * len(targets)
    columns = list(rows.target_columns or [Column()] * len(targets))
    is_gap, is_wild, said = np.zeros(len(rows.y), bool), np.zeros(len(rows.y), bool), []
    for place, (name, values) in enumerate(zip(names, targets, strict=True)):
        if options.choice_for(name) == "linear":
            continue
        codes = [*columns[place].sentinels, *numbers_among(options.gaps)]
        codes += _target_codes(rows, name, values, codes, options) if options.gaps is None else []
        columns[place] = columns[place].model_copy(update={"sentinels": tuple(sorted(set(codes)))})
        is_gap |= (is_code := np.isin(values, codes))
        said += [f"{code:.10g}" for code in np.unique(values[is_code])]
        if options.task != "classification" and (
            bulk := bulk_of(np.sort(values[~is_code]), _WILD_WIDTHS)
        ):
            spare = _WILD_WIDTHS * (bulk[1] - bulk[0])
            is_wild |= ~is_code & ((values < bulk[0] - spare) | (values > bulk[1] + spare))
    if rows.target_columns or any(own.sentinels for own in columns):
        rows = rows._replace(target_columns=tuple(columns))
    advice = f"If that is real, use {setting(f'data.columns.{names[0]}=linear')}"
    for is_out, reason in (
        (is_gap, f"is {' or '.join(said)}, which stands for a gap"),
        (is_wild[~is_gap], "lies so far from all others that it would decide the fit"),
    ):
        if is_out.any():
            rows = rows.without(
                is_out,
                f"left out {counted(is_out.sum(), 'row')} where {rows.target_title} {reason}, first"
                f" row {rows.name_of(int(is_out.argmax()))}. {advice}",
            )
    return rows


def _target_codes(
    rows: Rows, name: str, values: Doubles, known: list[float], options: Preparation
) -> list[float]:
    found = gap_codes.codes_in(values, known)
    if Verdict.CODE not in found.values() and (values.min() < 0 or found):
        found = gap_codes.codes_in(values, {*known, *gap_codes.shared_codes(number_columns(rows))})
    are_few = len(np.unique(values)) <= SURELY_CLASSES and not (values % 1).any()
    are_classes = options.task == "classification" or (options.task is None and are_few)
    for value, verdict in found.items():
        # The class 99 is as often "other" as "unknown".
        if verdict < Verdict.CODE or (are_classes and value > 0 and value not in known):
            raise InputError(
                f"in {rows.target_title}, {value:.10g} stands apart and comes again, so it may be a"
                f" code for a gap. If it is, use {setting(f'data.gaps=[{value:.10g},NA]')}, and if"
                f" it is real, {setting(f'data.columns.{name}=linear')}"
            )
    return list(found)


def _misleading_columns(rows: Rows, options: Preparation) -> dict[int, str]:
    """By their places, the reasons to leave them out. The only feature always stays."""
    if rows.x.ndim > 2 or rows.x.shape[1] < 2 or len(rows.y) < LEAST_ROWS:
        return {}
    reasons = {}
    is_regression = kind_of(rows.y, options.task) == "regression"
    labels = rows.y.reshape(len(rows.y), -1) if is_regression else distinct(rows.y)[1]
    for place, column in enumerate(rows.columns or [Column()] * rows.x.shape[1]):
        name, values = rows.features[place] if rows.features else str(place), rows.x[:, place]
        if column.kind == "date" or options.choice_for(name) or options.is_time(name):
            continue
        is_amount = column.kind == "number" and not names_a_time(name)
        is_filled = ~np.isnan(values := values.astype(float))
        if is_filled.sum() < LEAST_ROWS:
            continue
        values, own = values[is_filled], labels[is_filled]
        if is_amount and _is_id(values, name if rows.features else None):
            _require_sure_id(values, own, name)
            reasons[place] = "it is a row number or an id"
        elif rows.features and (
            (is_amount and any(_converts(values, each.astype(float)) for each in own.T))
            if is_regression
            else is_filled.mean() > 0.5 and _renames(values, own)
        ):
            reasons[place] = "it only recodes the target"
    return reasons if len(reasons) < rows.x.shape[1] else dict(list(reasons.items())[1:])


def _without_columns(rows: Rows, reasons: dict[int, str]) -> Rows:
    """An array's columns have only their places, so there one stays and gives no input."""
    names = rows.features or tuple(map(str, range(rows.x.shape[1])))
    rows = rows.warning_of(
        *(
            f"column {quoted(names[at])} is left out: {reason}. To keep it, use"
            f" {setting(f'data.columns.{names[at]}=number')} or category"
            for at, reason in reasons.items()
        )
    )
    if rows.features is None or rows.columns is None:
        kinds = ("unused" if at in reasons else "number" for at in range(len(names)))
        return rows._replace(columns=tuple(Column.model_validate({"kind": own}) for own in kinds))
    kept = [at for at in range(len(names)) if at not in reasons]
    return rows._replace(
        x=rows.x.T[kept].T,
        features=tuple(names[at] for at in kept),
        columns=tuple(rows.columns[at] for at in kept),
    )


def _is_id(values: Doubles, name: str | None) -> bool:
    if (values % 1).any():
        return False
    steps, count = np.diff(values), len(np.unique(values))
    if name is None:  # Without a name to go by, only a count of the rows is sure.
        return values[0] in (0, 1) and bool((steps == 1).all())
    words = name_words(name)
    if count > 0.9 * len(values) and _IDS & {*words[:1], *words[-1:]}:
        return True
    is_ordered = max(np.mean(steps > 0), np.mean(steps < 0)) > 0.98
    if count > 0.9 * len(values) and is_ordered and _COUNTERS.intersection(words):
        return True
    # Measurements that lie so close would repeat.
    is_dense = count > 0.98 * len(values) and np.ptp(values) < (1.1 + (count > 100)) * count
    return bool(is_dense and not 1700 < values.min() < values.max() < 2100)


def _require_sure_id(values: Doubles, labels: NDArray[Any], name: str) -> None:
    """Out of order and with no telling name, one that goes with the target may be a rank."""
    steps = np.diff(values)
    is_ordered = max(np.mean(steps > 0), np.mean(steps < 0)) > 0.9
    if is_ordered or (_IDS | _COUNTERS).intersection(name_words(name)):
        return
    targets = labels.reshape(len(labels), -1)[values.argsort(), 0].astype(float)
    if np.ptp(targets[1:-1]) and np.corrcoef(targets[1:], targets[:-1])[0, 1] ** 2 > 12 / len(
        values
    ):
        raise InputError(
            f"column {quoted(name)} has a different whole number in each row, as an id has, and"
            f" goes with the target. If it is an id, use --ignore {quoted(name)}, and if it is an"
            f" amount, {setting(f'data.columns.{name}=number')}"
        )


def _renames(values: Doubles, classes: Indices) -> bool:
    """Whether each class has a value of its own, and only that."""
    of_class = np.zeros(classes.max() + 1)
    of_class[classes] = values
    is_function = bool((of_class[classes] == values).all())
    return is_function and 1 < len(np.unique(classes)) == len(np.unique(values))


def _converts(values: Doubles, amounts: Doubles) -> bool:
    """Whether it is the target in another unit, or one is the other's logarithm."""
    some = np.s_[:: 1 + len(values) // 2000]
    x, y = values[some], amounts[some]
    with np.errstate(all="ignore"):
        pairs = (x, y), (np.log(x), y), (np.log1p(x), y), (x, np.log(y)), (x, np.log1p(y))
        return any(np.corrcoef(*pair)[0, 1] ** 2 > 0.999_99 for pair in pairs)
