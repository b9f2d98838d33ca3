"""What was made of a file's columns, in a few lines for its owner to check."""

from collections.abc import Callable, Sequence

import numpy as np

from wann.encoding.cases import Recording
from wann.encoding.columns import Column
from wann.encoding.numbers import MEANINGS
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.errors import counted, quoted

_WIDTH = 80


def describe_data(known: Preprocessing, options: Preparation) -> list[str]:
    targets = " and ".join(map(quoted, known.target_names))
    task = "Regression" + f" of {targets}" * bool(targets)
    if units := [
        MEANINGS[column.unit] for column in known.target_columns if column.unit in MEANINGS
    ]:
        task += f" ({units[0]})"
    if known.classes is not None:
        task = f"{len(known.classes)} classes" + f" of {targets}" * bool(targets)
        task += f" ({_listed(known.classes)})"
    if known.cases:
        codes = {f"{code:.7g}": None for each in known.cases.sentinels for code in each}
        gaps = [f"  numbers that stand for a gap: {_listed(list(codes))}"] * bool(codes)
        return [f"{task} from {known.cases}", *_about_recording(known.cases.recording), *gaps]
    if known.columns is None:
        return [task + (f" from {_listed(known.features)}" if known.features else "")]
    names = known.features or [f"#{place}" for place in range(len(known.columns))]
    columns = list(zip(names, known.columns, strict=True))
    inputs = counted(sum(column.num_inputs for column in known.columns), "input")
    lines = [f"{task} from {counted(len(columns), 'column')}, as {inputs}:"]
    if known.headerless_width:
        lines.append("  no header, so the columns are named column1, column2 and so on")
    plain = "numbers" + ", standardised" * known.scales_inputs
    kinds: dict[str, Callable[[Column], object]] = {
        plain: lambda column: column.kind == "number" and not column.log,
        "heavy tails, on a log scale": lambda column: column.log,
        "categories, an input for each common one": lambda column: column.kind == "category",
        "dates, as a trend and cycles": lambda column: column.kind == "date",
        "trends, which carry on beyond the rows": lambda column: column.reach,
        "gaps, marked by an input of their own": lambda column: column.has_gaps,
    }
    for title, applies in kinds.items():
        if named := [name + _detail(column, title) for name, column in columns if applies(column)]:
            lines.append(f"  {title}: {_listed(named)}")
    numbers = [column for column in known.columns if column.kind == "number"]
    if codes := {f"{code:.7g}": None for column in numbers for code in column.sentinels}:
        lines.append(f"  numbers that stand for a gap: {_listed(list(codes))}")
    if options.group:
        lines.append(f"  splits keep each {quoted(options.group)} whole; it is not a feature")
    if options.time:
        lines.append(f"  the rows held out are the latest by {quoted(options.time)}")
    if options.weight:
        lines.append(f"  rows are weighted by {quoted(options.weight)}, which is not a feature")
    if known.features:
        lines.append("  To overrule: --set data.columns.NAME=number, linear, log, category or date")
    return lines


def _about_recording(form: Recording | None) -> list[str]:
    if form is None:
        return []
    lines = [f"  channels: {_listed(form.channels)}"]
    if form.hop:
        breaks = f", and none crosses a break in {quoted(form.time)}" if form.time else ""
        lines.append(f"  a window starts every {counted(form.hop, 'sample')}{breaks}")
    whole = quoted(form.group) if form.group else "file or unbroken stretch"
    return [*lines, f"  splits keep each {whole} whole"]


def _detail(column: Column, title: str) -> str:
    parts: list[str] = []
    if title.startswith(("gaps", "trends")):
        return ""
    if column.kind == "category":
        parts = [str(len(column.categories))]
    elif column.kind == "date":
        parts = list(filter(None, [column.order, *column.cycles]))
        parts += [_years(column.range)] if column.reach and column.range else []
    elif column.unit:
        parts = [MEANINGS.get(column.unit, f"in {column.unit}")]
    return f" ({', '.join(parts)})" if parts else ""


def _years(seconds: tuple[float, float]) -> str:
    return " to ".join(
        str(np.datetime64(round(moment), "s").astype("datetime64[Y]")) for moment in seconds
    )


def _listed(names: Sequence[object]) -> str:
    shown: list[str] = []
    for name in names:
        if sum(map(len, shown)) + 2 * len(shown) > _WIDTH:
            return f"{', '.join(shown)} and {len(names) - len(shown):,} more"
        shown.append(quoted(name, _WIDTH)[1:-1])
    return ", ".join(shown)
