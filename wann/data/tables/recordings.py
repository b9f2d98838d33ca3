"""Recordings as cases: one table in windows, or a folder of tables."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Doubles, Indices
from wann.data.cases import stacked
from wann.data.rows import Rows
from wann.data.spellings import usual_spellings
from wann.data.tables.features import lined_up
from wann.data.tables.labelled import labels_in, targets_in
from wann.data.tables.samples import Samples, inferred_form, samples_of
from wann.data.tables.table import Table
from wann.data.windows import Windows, in_pieces, starts_of, stretches_of
from wann.encoding.cases import Cases, Recording
from wann.encoding.labels import as_labels, distinct, kind_of
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, blaming, quoted, warn

_FILES_EXAMINED = 8


class RecordingFile(NamedTuple):
    name: str
    label: str
    read: Callable[[], Table]


def _known_form(
    known: Preprocessing | None, options: Preparation
) -> tuple[Recording | None, int | None]:
    """With the window, which is None if each file is one case."""
    if not (known and known.cases and (form := known.cases.recording)):
        return None, options.window
    window = known.cases.shape[0] if form.hop else None
    if options.window not in (None, window) or options.hop not in (None, form.hop):
        raise InputError(
            f"a network keeps the window and hop of its search: {window} and {form.hop}"
        )
    return form, window


def _starts(is_first: Any, window: int, form: Recording, unit: str) -> Indices:
    assert form.hop
    if not len(starts := starts_of(is_first, window, form.hop)):
        longest = np.diff(np.flatnonzero(is_first), append=len(is_first)).max(initial=0)
        breaks = f". Pauses in column {quoted(form.time)} are breaks, unless you --ignore it"
        raise InputError(
            f"a window has {window:,} samples, and the longest {unit} only {longest:,}"
            + breaks * bool(form.time)
        )
    return starts


def windowed_rows(table: Table, options: Preparation, known: Preprocessing | None) -> Rows:
    table = lined_up(table, known.of_samples) if known else table
    warnings, (form, window) = list(table.warnings), _known_form(known, options)
    table = table.where(~table.is_empty_row)
    targets = targets_in(table, options, known, warnings)
    if form is None:
        form, said = inferred_form([table], targets, options)
        warnings += said
    assert window
    samples = samples_of(table, form, options, known.gaps if known else options.gaps)
    y, is_labelled, written = labels_in(table, targets, form.channels, options, known)
    y, codes = y[samples.row], is_labelled[samples.row].astype(np.int64)
    if not codes.any():
        raise InputError(f"column {quoted(targets[0])} has no value to predict")
    present = as_labels(y[codes > 0], int(codes.sum()))
    has_classes = known.classes if known else kind_of(present, options.task) == "classification"
    if has_classes:
        codes[codes > 0] = 1 + _class_numbers(present, targets[0], options)
    rows = _in_windows(samples, y, codes, bool(has_classes), form, window, options)
    assert rows.names is not None
    return rows._replace(
        target=targets[0] if len(targets) == 1 else tuple(targets),
        target_columns=tuple(written),
        headerless_width=None if table.has_header else len(table.columns),
        warnings=(*warnings, *rows.warnings, *_about_absent_time(table, form)),
        names=table.row_names[rows.names],
    )


def _class_numbers(labels: Any, target: str, options: Preparation) -> Indices:
    """A slip in a label's spelling must not end its stretch."""
    texts, places = distinct(labels)
    if texts.dtype.kind != "O":
        return places
    counts = dict(zip(texts.tolist(), np.bincount(places).tolist(), strict=True))
    usual = usual_spellings(counts, target, options)
    return distinct(np.array([usual[text] for text in counts], object))[1][places]


def _in_windows(
    samples: Samples,
    y: Any,
    codes: Indices,
    has_classes: bool,
    form: Recording,
    window: int,
    options: Preparation,
) -> Rows:
    """A class holds throughout its window, and an amount is that of its window's last sample.

    `codes` count the classes from 1, or are 1 for any amount. Each window is named by its last row.
    """
    is_first, warnings = samples.missing > 0, []
    is_first[1:] |= has_classes & (np.diff(codes) != 0)
    starts = _starts(is_first, window, form, "unbroken stretch" + " of a label" * has_classes)
    if not len(ends := (starts + window - 1)[codes[starts + window - 1] > 0]):
        raise InputError(f"no labelled stretch is as long as a window of {window:,} samples")
    stretches = stretches_of(codes if has_classes else 1 + 0 * codes, samples.missing, window)
    groups = samples.roles.get("groups", stretches)[ends].astype(np.int64)
    if options.holds_out_rows and "groups" not in samples.roles:
        pieces = in_pieces(ends - window + 1, groups, codes[ends] if has_classes else None, window)
        if len(np.unique(pieces)) > len(np.unique(groups)):
            warnings.append(
                "there are too few stretches to hold some out, so parts of one stretch are in"
                " different splits, and the test figure may be too high. They do not overlap"
            )
        ends, groups = ends[pieces >= 0], pieces[pieces >= 0]
    counts = np.bincount(codes[ends], minlength=codes.max() + 1)
    for code in np.flatnonzero(counts[1:] < 1 + options.holds_out_rows)[: int(has_classes)] + 1:
        label = quoted(y[(codes == code).argmax()])
        if counts[code]:
            raise InputError(f"the class {label} fills only one window; choose a shorter --window")
        warnings.append(f"no stretch of the class {label} is as long as a window")
    x = Windows(samples.x, ends - window + 1, window)[:]
    form = form.model_copy(update={"period": form.period or samples.period})
    return Rows(
        x,
        as_labels(y[ends], len(ends)),
        warnings=tuple(warnings),
        names=samples.row[ends],
        weights=samples.roles["weights"][ends] if "weights" in samples.roles else None,
        groups=groups.astype(float),
        cases=Cases(axes=("steps", "channels"), shape=(window, 1, x.shape[2]), recording=form),
    )


def _about_absent_time(table: Table, form: Recording) -> list[str]:
    message = f"there is no column {quoted(form.time)}, so breaks and the rate cannot be checked"
    return [message] if form.time and not table.has(form.time) else []


def _without_empty_rows(table: Table, form: Recording | None) -> Table:
    """Only where a clock shows that they are no samples."""
    has_roles = form is None or any(map(table.has, filter(None, (form.time, form.group))))
    return table.where(~table.is_empty_row) if has_roles else table


def rows_of_files(
    files: Sequence[RecordingFile], options: Preparation, known: Preprocessing | None
) -> Rows:
    """Without a window, each file is one case."""
    if options.target or options.weight:
        raise InputError(
            "its subfolders name the classes, so it takes no --target or --weight; leave such a"
            " column out with --ignore"
        )
    (form, window), warnings = _known_form(known, options), list[str]()
    if form is None:
        some = [file.read() for file in files[:: -(-len(files) // _FILES_EXAMINED)]]
        form, warnings = inferred_form([_without_empty_rows(t, None) for t in some], (), options)
    each, subjects = list[Samples](), list[Any]()
    for file in files:
        table = _without_empty_rows(file.read(), form)
        with blaming(file.name):
            each.append(samples_of(table, form, options, known.gaps if known else options.gaps))
        form = form.model_copy(update={"period": form.period or each[-1].period})
        warnings += _about_absent_time(table, form)
        if form.group and table.has(form.group):
            cells = table.cells(table.find(form.group))
            subjects.append(np.array(cells.texts.to_pylist(), object)[cells.codes[each[-1].row]])
        if len(table) < (window or 1):
            warnings.append(f"{file.name} is left out, since it is shorter than a window")
    labels, names = (np.array([file[at] for file in files], object) for at in (1, 0))
    lengths = np.array([len(samples.x) for samples in each])
    groups = distinct(np.concatenate(subjects))[1] if len(subjects) == len(files) else None
    if window:
        file_of, classes = np.arange(len(files)).repeat(lengths), 1 + distinct(labels)[1]
        x, missing = (np.concatenate([getattr(s, key) for s in each]) for key in ("x", "missing"))
        # A file is one stretch, however long its pauses.
        missing = np.where(np.diff(file_of, prepend=-1), np.inf, missing.clip(0, 1))
        roles: dict[str, Any] = {} if groups is None else {"groups": groups}
        joined = Samples(x, file_of, missing, roles, None)
        rows = _in_windows(joined, labels[file_of], classes[file_of], True, form, window, options)
        return rows._replace(names=names[rows.names], warnings=(*warnings, *rows.warnings))
    x = stacked([samples.x for samples in each])
    rows = Rows(x, labels, warnings=tuple(warnings), names=names).at(lengths > 0)
    return rows._replace(
        groups=None
        if groups is None
        else groups[(lengths.cumsum() - 1)[lengths > 0]].astype(float),
        cases=Cases(axes=("steps", "channels"), shape=(x.shape[1], 1, x.shape[2]), recording=form),
    )


def cases_to_predict(
    table: Table, options: Preparation, known: Preprocessing, wanted: Sequence[int]
) -> tuple[Windows | Doubles, Indices]:
    """Cases x steps x channels, and the row of each one's last sample."""
    form, window = _known_form(known, options)
    assert form and known.cases
    table = lined_up(table, known.of_samples)
    kept = _without_empty_rows(table, form)
    rows = np.arange(len(table)) if kept is table else np.flatnonzero(~table.is_empty_row)
    samples = samples_of(kept, form, options, known.gaps, wanted)
    warn(_about_absent_time(table, form))
    if not window:
        return samples.x[None], rows[: known.cases.shape[0]][-1:]
    starts = _starts(samples.missing > 0, window, form, "unbroken stretch")
    return Windows(samples.x, starts, window), rows[samples.row[starts + window - 1]]
