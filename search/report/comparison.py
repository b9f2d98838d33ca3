"""Several runs side by side. Those whose settings differ only in the seed form a group."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean, median, stdev
from typing import Any, NamedTuple

import numpy as np

from search.config.changes import method_settings
from search.metrics import NAMES, shown_as
from search.report import on_champion, on_continual, on_search
from search.report.blocks import Block, Grid, Section, Text
from search.report.charts import Line, Panel, line_charts
from search.report.runs import ContinualRun, SearchRun, duration
from search.strategies.objectives import title_of


class _Entry(NamedTuple):
    run: SearchRun | ContinualRun
    metric: str
    result_name: str
    result: float | None
    connections: int | None
    curve: list[Any]
    seconds: float


def sections(runs: Sequence[SearchRun | ContinualRun]) -> list[Section]:
    """One for each task, since results on different tasks do not compare."""
    by_task = defaultdict(list)
    for entry in map(_entry, runs):
        by_task[entry.run.config.describe_task(), entry.metric, type(entry.run)].append(entry)
    return [Section(task, _compared(entries)) for (task, *_), entries in by_task.items()]


def _entry(run: SearchRun | ContinualRun) -> _Entry:
    if isinstance(run, ContinualRun):
        curve = on_continual.line_of(run.metrics, "mean_accuracy").y
        summary, seconds = run.summary or {}, sum(run.metrics.column("seconds"))
        result, size = summary.get("mean_accuracy"), summary.get("weights")
        return _Entry(run, "accuracy", "mean test accuracy", result, size, curve, seconds)
    measures, champion = run.measures, run.champion
    name, result = on_champion.headline(measures) if measures else ("", None)
    curve = run.column("champion_score" if run.metric in ("accuracy", "r2") else "champion_reward")
    size = champion.network.num_connections if champion else None
    return _Entry(run, run.metric, name, result, size, curve, sum(run.column("seconds")))


def _compared(entries: list[_Entry]) -> list[Block]:
    groups, metric = _groups(entries), entries[0].metric
    results = " or ".join(sorted({entry.result_name for entry in entries} - {""})) or "result"
    medians, means = (
        [_group_row(name, group, metric, spread) for name, group in groups.items()]
        for spread in (_median, _mean)
    )
    each = [
        [
            *(e.run.name, name, e.run.config.seed, e.run.state),
            "" if e.result is None else shown_as(e.result, metric),
            *("" if e.connections is None else f"{e.connections:,}", duration(e.seconds)),
        ]
        for name, group in groups.items()
        for e in group
    ]
    header = [results, "connections", "time"]
    note = "The median and the range over the seeds of the runs that have stopped."
    return [
        Grid(["settings", "seeds", *header], medians, note),
        Grid(["settings", "seeds", *header], means, "Their mean ± sample deviation."),
        line_charts(_panels(groups, metric)),
        Text("A band is the range over seeds, as far as all of a group's runs have come."),
        Grid(["run", "settings", "seed", "state", *header], each),
    ]


def _groups(entries: list[_Entry]) -> dict[str, list[_Entry]]:
    """Named by the settings in which they differ."""
    settings = [method_settings(entry.run.config) for entry in entries]
    keys = dict.fromkeys(key for flat in settings for key in flat)
    differing = [key for key in keys if len({str(flat.get(key)) for flat in settings}) > 1]
    groups = defaultdict(list)
    for entry, its_settings in zip(entries, settings, strict=True):
        parts = [
            f"{key.rpartition('.')[2]} {its_settings[key]}"
            for key in differing
            if key in its_settings
        ]
        groups[", ".join(parts) or "all the same"].append(entry)
    if len(groups) == 1:
        return groups
    return {f"{number}: {name}": group for number, (name, group) in enumerate(groups.items(), 1)}


def _median(values: list[Any], shown: Callable[[Any], str]) -> str:
    span = f" ({shown(min(values))} to {shown(max(values))})" if len(values) > 1 else ""
    return shown(median(values)) + span if values else ""


def _mean(values: list[Any], shown: Callable[[Any], str]) -> str:
    deviation = f" ± {shown(stdev(values))}" if len(values) > 1 else ""
    return shown(fmean(values)) + deviation if values else ""


def _group_row(
    name: str, group: list[_Entry], metric: str, spread: Callable[..., str]
) -> list[object]:
    # A seed that was run twice says nothing more about the spread.
    done = {e.run.config.seed: e for e in group if e.result is not None}.values()
    return [
        name,
        len(done),
        spread([entry.result for entry in done], lambda value: shown_as(value, metric)),
        spread([entry.connections for entry in done], "{:,.0f}".format),
        spread([entry.seconds for entry in done], duration),
    ]


def _panels(groups: dict[str, list[_Entry]], metric: str) -> list[Panel]:
    curves: dict[str, Any] = {}
    fronts: dict[str, Any] = {}
    runs = [e.run for group in groups.values() for e in group if isinstance(e.run, SearchRun)]
    all_tested = all(on_search.front_line(run)[1] for run in runs)
    for name, group in groups.items():
        length = min(len(entry.curve) for entry in group)
        table = np.array([entry.curve[:length] for entry in group], float)
        band = table.min(axis=0), table.max(axis=0)
        label = name if len(groups) > 1 else ""
        curves[label] = Line(range(1, length + 1), table.mean(axis=0), band)
        fronts[label] = [
            on_search.front_line(entry.run, all_tested)[0]
            for entry in group
            if isinstance(entry.run, SearchRun)
        ]
    is_percent, name = metric == "accuracy", NAMES[metric]
    if not runs:
        return [Panel("Mean test accuracy on the tasks so far", "tasks learnt", curves, is_percent)]
    panels = [
        Panel(
            f"The champion's {name} when selected", "generation", curves, is_percent, settles=True
        )
    ]
    name, is_percent = NAMES[runs[0].front_metric], runs[0].front_metric == "accuracy"
    title = f"Fronts: test {name}" if all_tested else f"Fronts: {name} as the search scored it"
    if any(len(line.x) for lines in fronts.values() for line in lines):
        cost = " or ".join(sorted({title_of(run.config.evolution.objective) for run in runs}))
        panels.append(
            Panel(title, cost, fronts, is_percent, is_log_x=cost == "connections", is_stepped=True)
        )
    return panels
