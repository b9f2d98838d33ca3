"""A table with a row for each sample: its channels, its clock, and where it breaks."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from wann.arrays import Doubles, Indices
from wann.data.tables.features import inferred_features, known_features
from wann.data.tables.labelled import roles_in
from wann.data.tables.table import Table
from wann.encoding.cases import Recording
from wann.encoding.columns import Column
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, quoted, setting

_LONGEST_PAUSE, _OTHER_RATE, _OTHER_RATE_IN_PART = 2.5, 1.2, 1.5
"""As multiples of the usual time between samples."""
_TICKS_IN_A_PART = 50
_Use = Literal["channel", "clock", "counter", "steady", "text"]


class Samples(NamedTuple):
    """Each group's samples lie together, in the table's order."""

    x: Doubles
    row: Indices
    """Each one's place in the table."""
    missing: Doubles
    """About how many samples a break before each one lacks: 0 without one, and inf at a start."""
    roles: dict[str, Doubles]
    period: float | None


def samples_of(
    table: Table, form: Recording, options: Preparation, gaps: Any, wanted: Any = None
) -> Samples:
    """The channels that are not `wanted` are gaps. The group and the time may be missing."""
    reader = Preprocessing(features=form.channels, columns=form.columns, gaps=gaps)
    x = known_features(table, reader, options, wanted=wanted)[0]
    named = {"group": form.group, "time": form.time, "weight": options.weight}
    present = {role: name if name and table.has(name) else None for role, name in named.items()}
    roles = roles_in(table, options.model_copy(update=present), form.channels, {})
    row, missing = np.arange(len(x)), np.zeros(len(x))
    missing[:1] = np.inf
    if "groups" in roles:
        row = roles["groups"].argsort(kind="stable")
        x, roles = x[row], {role: values[row] for role, values in roles.items()}
        missing[1:][np.diff(roles["groups"]) != 0] = np.inf
    if "times" not in roles or missing.all():
        return Samples(x, row, missing, roles, None)
    steps, goes_on = np.diff(roles["times"]), missing[1:] == 0
    if (steps[goes_on] < 0).sum() >= (steps[goes_on] > 0).sum():
        raise InputError(f"column {quoted(form.time)} does not rise; sort the rows by it")
    lengths = steps / np.median(steps[goes_on & (steps > 0)])
    is_break = goes_on & ((lengths < 0) | (lengths > _LONGEST_PAUSE))
    missing[1:][is_break] = lengths[is_break].clip(1)  # A clock that goes back may have wrapped.
    samples = Samples(x, row, missing, roles, float(steps[missing[1:] == 0].mean()))
    _require_one_rate(samples, table, form)
    return samples


def _require_one_rate(samples: Samples, table: Table, form: Recording) -> None:
    """Parts are counted in ticks of the clock, since many samples may share one."""
    assert samples.period
    times, usual = samples.roles["times"], form.period or samples.period
    ends = 1 + np.flatnonzero(np.diff(times) > 0)[::_TICKS_IN_A_PART]
    is_whole = np.diff((samples.missing > 0).cumsum()[ends]) == 0
    periods, firsts = (np.diff(times[ends]) / np.diff(ends))[is_whole], ends[:-1][is_whole]
    if len(periods) and not form.period:
        usual = float(np.median(periods))
    is_other = abs(np.log(periods / usual)) > np.log(_OTHER_RATE_IN_PART)
    if is_other.any():
        period, first = periods[is_other.argmax()], firsts[is_other.argmax()]
    elif form.period and abs(np.log(samples.period / usual)) > np.log(_OTHER_RATE):
        period, first = samples.period, 0
    else:
        return
    where = "in training" if form.period else "elsewhere"
    raise InputError(
        f"by column {quoted(form.time)}, a sample comes every {period:.4g} from row"
        f" {table.row_names[samples.row[first]]} on, and {where} every {usual:.4g}; give the"
        " recording at one rate, and in one unit"
    )


def inferred_form(
    tables: Sequence[Table], targets: Sequence[str], options: Preparation
) -> tuple[Recording, list[str]]:
    """Its channels are the columns of numbers that vary, in any of the tables, as a sensor's do."""
    uses, columns, warnings = dict[str, _Use](), dict[str, Column](), list[str]()
    others = [*targets, *filter(None, (options.group, options.time, options.weight))]
    for table in reversed(tables):
        x, found, warnings = inferred_features(
            table, table.others([*others, *options.ignore]), options
        )
        columns = found | {name: column for name, column in columns.items() if name not in found}
        for values, name in zip(x.T, found, strict=True):
            use = _use_of(values, found[name], options.window)
            is_stated = options.choice_for(name) in ("number", "linear")
            uses[name] = "channel" if is_stated or uses.get(name, use) != use else use
    clocks = [name for use in ("clock", "counter") for name in columns if uses[name] == use]
    time = tables[0].find(options.time) if options.time else next(iter(clocks), None)
    for name in clocks:
        fate = "taken as the time" if name == time else "left out"
        warnings.append(f"column {quoted(name)} counts like a clock, and is {fate}")
    for name in columns:
        if uses[name] == "steady" and not options.group:
            raise InputError(
                f"column {quoted(name)} hardly ever changes. If it names subjects or sessions, give"
                f" --group {quoted(name)}. Otherwise --ignore it, or make it a channel with"
                f" {setting(f'data.columns.{name}=number')}"
            )
        if name not in clocks and columns[name].kind != "number":
            warnings.append(f"column {quoted(name)} is left out, since a channel holds numbers")
    channels = [name for name in columns if name not in clocks and columns[name].kind == "number"]
    if not channels:
        raise InputError("; ".join(["there is no channel to learn from", *warnings[:3]]))
    form = Recording(
        channels=tuple(channels),
        columns=tuple(map(columns.__getitem__, channels)),
        hop=options.hop or (options.window and max(1, options.window // 2)),
        group=options.group and tables[0].find(options.group),
        time=time,
    )
    return form, warnings


def _use_of(values: Doubles, column: Column, window: int | None) -> _Use:
    steps = np.diff(values[~np.isnan(values)])
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    if 0 < rises + falls < len(steps) / (window or len(steps) + 1) / 2:
        return "steady"
    is_rising = rises > 100 * falls and rises > len(steps) / 100 + 10
    if column.kind == "date" or is_rising or falls > 0.99 * len(steps) + 10:
        return "counter" if column.kind != "date" and (steps == 1).all() else "clock"
    return "channel" if column.kind == "number" else "text"
