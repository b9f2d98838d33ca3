"""The rows and columns that would mislead a search: left out and named, or asked about."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from wann.arrays import Doubles
from wann.data import gap_codes, totals
from wann.data.gap_codes import Verdict
from wann.data.misleading_columns import LEAST_ROWS, misleading_columns
from wann.data.rows import Rows
from wann.data.spellings import usual_spellings
from wann.data.split import SplitName
from wann.data.tails import bulk_of
from wann.encoding.columns import Column
from wann.encoding.labels import SURELY_CLASSES
from wann.encoding.options import Preparation, names_in, numbers_among
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among
from wann.errors import InputError, counted, quoted, setting

_WILD_WIDTHS, _MOST_ROWS_OF_A_REPORT, _COLUMNS_FOR_SUBTOTALS = 5, 100_000, 20


def number_columns(rows: Rows) -> Iterator[Doubles]:
    for place in range(rows.x.shape[1] if rows.x.ndim == 2 and not rows.cases else 0):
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
    if not (known or given["train"].cases) and (
        reasons := misleading_columns(kept["train"], options)
    ):
        # The rows are judged again without those columns, as each later reading will judge them.
        narrower = {split: without_columns(rows, reasons) for split, rows in given.items()}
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
    if rows.features and len(rows.y) <= _MOST_ROWS_OF_A_REPORT:
        some = [*itertools.islice(number_columns(rows), _COLUMNS_FOR_SUBTOTALS), *amounts]
        is_total = totals.subtotals(np.column_stack(some)) if len(some) > 1 else is_total
    rest = np.flatnonzero(~is_total)
    for row in 0, -1:
        columns = (values[rest] for values in itertools.chain(number_columns(rows), amounts))
        is_total[rest[row]] = totals.is_total(columns, row)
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
    if rows.target_columns or any(column.sentinels for column in columns):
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


def without_columns(rows: Rows, reasons: dict[int, str]) -> Rows:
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
        return rows._replace(columns=tuple(Column.model_validate({"kind": kind}) for kind in kinds))
    kept = [at for at in range(len(names)) if at not in reasons]
    return rows._replace(
        x=rows.x.T[kept].T,
        features=tuple(names[at] for at in kept),
        columns=tuple(rows.columns[at] for at in kept),
    )
