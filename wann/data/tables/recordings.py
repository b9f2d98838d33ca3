"""Tables with a row for each sample, cut into windows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.data.cases import stacked
from wann.data.rows import Rows
from wann.data.tables.features import inferred_features, known_features, lined_up
from wann.data.tables.labelled import labels_in, roles_in, targets_in
from wann.data.tables.table import Table
from wann.encoding.cases import Cases, Recording
from wann.encoding.labels import as_labels, distinct, kind_of
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, blaming, counted, quoted, setting
from wann.files import MAX_VALUES, require_count

_LONGEST_PAUSE, _OTHER_RATE = 2.5, 1.2
"""As multiples of the usual time between samples."""
_PIECES = 5
"""Into which a stretch is cut, where there are too few to hold some out."""


class Samples(NamedTuple):
    """Each group's samples lie together, in the table's order."""

    x: Doubles
    row: Indices
    """Each one's place in the table."""
    is_first: NDArray[np.bool_]
    """Whether it begins a group, or follows a break in time."""
    roles: dict[str, Doubles]
    period: float | None


def starts_of(is_first: NDArray[np.bool_], window: int, hop: int) -> Indices:
    """Those of the windows, of which none has a first sample but at its start."""
    firsts = np.flatnonzero(is_first)
    counts = np.maximum(0, (np.diff(firsts, append=len(is_first)) - window) // hop + 1)
    if not counts.any():
        longest = np.diff(firsts, append=len(is_first)).max(initial=0)
        raise InputError(
            f"a window has {window:,} samples, and the longest unbroken stretch only {longest:,}"
        )
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    return np.asarray(firsts.repeat(counts) + hop * within)


def windows_at(x: Doubles, starts: Indices, window: int) -> Doubles:
    """Cases x steps x channels."""
    with blaming("with this window and hop, the windows"):
        require_count(len(starts) * window * x.shape[1], MAX_VALUES, "values")
    return np.lib.stride_tricks.sliding_window_view(x, window, axis=0).transpose(0, 2, 1)[starts]


def samples_of(
    table: Table, form: Recording, options: Preparation, gaps: Any, wanted: Any = None
) -> Samples:
    """The channels that are not `wanted` are gaps. The group and the time may be missing."""
    reader = Preprocessing(features=form.channels, columns=form.columns, gaps=gaps)
    x = known_features(table, reader, options, wanted=wanted)[0]
    named = {"group": form.group, "time": form.time, "weight": options.weight}
    present = {role: name if name and table.has(name) else None for role, name in named.items()}
    roles = roles_in(table, options.model_copy(update=present), form.channels, {})
    row, is_first, period = np.arange(len(x)), np.arange(len(x)) == 0, None
    if "groups" in roles:
        row = roles["groups"].argsort(kind="stable")
        x, roles = x[row], {role: values[row] for role, values in roles.items()}
        is_first[1:] = np.diff(roles["groups"]) != 0
    if "times" in roles and len(steps := np.diff(roles["times"])[~is_first[1:]]):
        if (steps < 0).sum() >= (steps > 0).sum():
            raise InputError(f"column {quoted(form.time)} does not rise; sort the rows by it")
        steps, usual = np.diff(roles["times"]), np.median(steps[steps > 0])
        is_first[1:] |= (steps < 0) | (steps > _LONGEST_PAUSE * usual)
        period = float(steps[~is_first[1:]].mean())
        if form.period and not 1 / _OTHER_RATE < period / form.period < _OTHER_RATE:
            raise InputError(
                f"by column {quoted(form.time)}, a sample comes every {period:.4g}, and in training"
                f" every {form.period:.4g}; give the recording at that rate, and in that unit"
            )
    return Samples(x, row, is_first, roles, period)


def _inferred(
    table: Table, targets: Sequence[str], options: Preparation
) -> tuple[Recording, list[str]]:
    """Its channels are the columns of numbers that vary as a sensor's do."""
    roles = filter(None, (options.group, options.time, options.weight))
    x, columns, warnings = inferred_features(
        table, table.others([*targets, *roles, *options.ignore]), options
    )
    channels, time = {}, options.time and table.find(options.time)
    for values, (name, column) in zip(x.T, columns.items(), strict=True):
        steps = np.diff(values[~np.isnan(values)])
        rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
        is_steady = 0 < rises + falls < len(steps) / (options.window or len(steps) + 1) / 2
        if options.choice_for(name) in ("number", "linear"):
            channels[name] = column
        elif is_steady and not options.group:
            raise InputError(
                f"column {quoted(name)} hardly ever changes. If it names subjects or sessions, give"
                f" --group {quoted(name)}. Otherwise --ignore it, or make it a channel with"
                f" {setting(f'data.columns.{name}=number')}"
            )
        elif column.kind == "date" or (rises > 100 * falls and rises > len(steps) / 100 + 10):
            use = "and is left out" if time else "and is taken as the time"
            warnings.append(f"column {quoted(name)} counts up like a clock, {use}")
            time = time or name
        elif column.kind == "number":
            channels[name] = column
        else:
            warnings.append(f"column {quoted(name)} is left out, since a channel holds numbers")
    if not channels:
        raise InputError("; ".join(["there is no channel to learn from", *warnings[:3]]))
    hop = options.hop or (options.window and max(1, options.window // 2))
    group = options.group and table.find(options.group)
    found = {"channels": tuple(channels), "columns": tuple(channels.values()), "hop": hop}
    return Recording(**found, group=group, time=time), warnings


def _form_of(
    known: Preprocessing | None, options: Preparation
) -> tuple[Recording | None, int | None]:
    if not (known and known.cases and known.cases.recording):
        return None, options.window
    form = known.cases.recording
    return form, known.cases.shape[0] if form.hop else None


def windowed_rows(table: Table, options: Preparation, known: Preprocessing | None) -> Rows:
    """A class holds throughout its window, and an amount is that of its window's last sample."""
    table = lined_up(table, known.of_samples) if known else table
    warnings, (form, window) = list(table.warnings), _form_of(known, options)
    table = table.where(~table.is_empty_row)
    targets = targets_in(table, options, known, warnings)
    if form is None:
        form, said = _inferred(table, targets, options)
        warnings += said
    assert window and form.hop
    samples = samples_of(table, form, options, known.gaps if known else options.gaps)
    y, is_labelled, written = labels_in(table, targets, form.channels, options, known)
    y, is_labelled, is_first = y[samples.row], is_labelled[samples.row], samples.is_first.copy()
    if not is_labelled.any():
        raise InputError(f"column {quoted(targets[0])} has no value to predict")
    present = as_labels(y[is_labelled], int(is_labelled.sum()))
    has_classes = known.classes if known else kind_of(present, options.task) == "classification"
    codes = np.zeros(len(y), np.int64)
    if has_classes:
        codes[is_labelled] = 1 + distinct(present)[1]
        is_first[1:] |= np.diff(codes) != 0
    starts = starts_of(is_first, window, form.hop)
    starts = starts[is_labelled[starts + window - 1]]
    if "groups" not in samples.roles and len(cuts := _cuts(is_first, codes, starts, window)):
        is_first[cuts] = True
        starts = starts_of(is_first, window, form.hop)
        starts = starts[is_labelled[starts + window - 1]]
        warnings.append(
            "there are too few stretches to hold some out, so parts of one stretch are in different"
            " splits, and the test figure may be too high. No two such windows overlap"
        )
    if not len(starts):
        raise InputError(f"no labelled stretch is as long as a window of {window:,} samples")
    ends, x = starts + window - 1, windows_at(samples.x, starts, window)
    if lost := np.setdiff1d(codes[is_labelled], codes[ends]).tolist():
        label = y[(codes == lost[0]).argmax()]
        warnings.append(f"no stretch of the class {quoted(label)} is as long as a window")
    form = form.model_copy(update={"period": form.period or samples.period})
    return Rows(
        x,
        as_labels(y[ends], len(ends)),
        target=targets[0] if len(targets) == 1 else tuple(targets),
        target_columns=tuple(written),
        headerless_width=None if table.has_header else len(table.columns),
        warnings=tuple(warnings),
        names=table.row_names[samples.row[ends]],
        weights=samples.roles["weights"][ends] if "weights" in samples.roles else None,
        groups=samples.roles.get("groups", is_first.cumsum())[ends].astype(float),
        cases=Cases(axes=("steps", "channels"), shape=(window, 1, x.shape[2]), recording=form),
    )


def _cuts(is_first: NDArray[np.bool_], codes: Indices, starts: Indices, window: int) -> Indices:
    """In the only stretch of a class or, for amounts, in each of a few."""
    firsts = np.flatnonzero(is_first)
    used = np.unique(firsts.searchsorted(starts, "right") - 1)
    lengths, kinds = np.diff(firsts, append=len(is_first))[used], codes[firsts[used]]
    is_cut = np.bincount(kinds)[kinds] < np.where(kinds > 0, 2, _PIECES)
    cuts = [
        first + np.arange(1, pieces) * length // pieces
        for first, length in zip(firsts[used][is_cut], lengths[is_cut], strict=True)
        if (pieces := min(2 * _PIECES, length // window)) > 1
    ]
    return np.concatenate([np.zeros(0, np.int64), *cuts])


def rows_of_files(
    files: Iterator[tuple[str, str, Table]], options: Preparation, known: Preprocessing | None
) -> Rows:
    """From each recording's name, class and table. Without a window, each is one case."""
    (form, window), cases, labels, groups, names = _form_of(known, options), [], [], [], []
    warnings, numbers = list[str](), dict[object, int]()
    for name, label, table in files:
        with blaming(name):
            table = table.where(~table.is_empty_row)
            if form is None:
                form, warnings = _inferred(table, (), options)
            samples = samples_of(table, form, options, known.gaps if known else options.gaps)
            form = form.model_copy(update={"period": form.period or samples.period})
            if (
                window
                and np.diff(np.flatnonzero(samples.is_first), append=len(table)).max(initial=0)
                < window
            ):
                warnings.append(f"{name} is left out, since it is shorter than a window")
                continue
        starts = (
            starts_of(samples.is_first, window, form.hop)
            if window and form.hop
            else np.zeros(1, int)
        )
        cases += list(windows_at(samples.x, starts, window or len(table)))
        subjects = table.cells(table.find(form.group)) if form.group else None
        for start in samples.row[starts].tolist():
            groups.append(
                numbers.setdefault(subjects.text_at(start) if subjects else name, len(numbers))
            )
        labels += [label] * len(starts)
        names += [name] * len(starts)
    if not cases:
        raise InputError(f"no recording is as long as a window of {counted(window or 1, 'sample')}")
    x = stacked(cases)
    return Rows(
        x,
        np.array(labels, object),
        warnings=tuple(warnings),
        names=np.array(names, object),
        groups=np.array(groups, float) if len(numbers) < len(labels) else None,
        cases=Cases(axes=("steps", "channels"), shape=(x.shape[1], 1, x.shape[2]), recording=form),
    )


def cases_to_predict(
    table: Table, options: Preparation, known: Preprocessing, wanted: Sequence[int]
) -> tuple[Doubles, Indices]:
    """Cases x steps x channels, and the row of each one's last sample."""
    form, window = _form_of(known, options)
    assert form
    rows = np.flatnonzero(~table.is_empty_row)
    table = lined_up(table, known.of_samples).where(~table.is_empty_row)
    samples = samples_of(table, form, options, known.gaps, wanted)
    if not (window and form.hop):
        return samples.x[None], rows[-1:]
    starts = starts_of(samples.is_first, window, form.hop)
    return windows_at(samples.x, starts, window), rows[samples.row[starts + window - 1]]
