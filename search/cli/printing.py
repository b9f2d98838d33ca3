"""Results as text for the terminal."""

from pathlib import Path
from statistics import fmean
from typing import Any

from search.metrics import (
    IDENTITY,
    NAMES,
    about_decisions,
    about_kept_bytes,
    about_made_up_rows,
    breakdown_rows,
    last_split,
    shown_as,
    sweep_rows,
)
from wann.continual.settings import Method
from wann.errors import counted, quoted

_MOST_COLUMNS, _MOST_CLASSES = 10, 30
SHORTENED = "For want of time, the report was shortened. `wann evaluate` gives it whole."


def run_summary(summary: dict[str, Any], folder: Path) -> str:
    if not summary["generations"]:
        return "No generation was finished. Allow more time, or use a smaller population."
    where = f" on the {summary['engine']} engine" * bool(summary["engine"])
    lines = [
        f"{counted(summary['generations'], 'generation')} in {summary['seconds']:.0f} s{where}:"
        f" {summary['networks_scored']:,} networks scored,"
        f" {summary['failures']:,} failed."
    ]
    lines += about_made_up_rows(summary)
    champion = summary["champion"]
    lines.append(f"Champion: {folder / champion['file']}, {size(champion)}")
    lines += rule(champion.get("rule", []))
    lines += [measures(champion), *_front(summary, champion["metric"], folder)]
    if summary.get("met_target"):
        lines.append(
            "It stopped at its target, which it met in the episodes that chose the champion."
        )
    if controller := summary.get("controller"):
        ours, result = (
            controller["champions_return"],
            "No network was found to do as well in those.",
        )
        if ours is not None:
            result = f"The champion is the smallest network that does as well, with {ours:.4g}."
        theirs = f"{controller['return']:.4g} over {controller['episodes']} episodes"
        lines.append(f"The teacher returns {theirs}. {result}")
    return "\n".join([*lines, SHORTENED] if summary["report"] == "shortened" else lines)


def rule(equations: list[str]) -> list[str]:
    return (
        ["Its rule, for the connections", *(f"  {line}" for line in equations)] if equations else []
    )


def with_interval(mean: float | None, interval: float | None, metric: str, failed: int = 0) -> str:
    if mean is None:
        return "diverged" if failed else "-"
    spread = "" if interval is None else f" ± {shown_as(interval, metric)}"
    return shown_as(mean, metric) + spread + f" ({failed} diverged)" * bool(failed)


def _front(summary: dict[str, Any], metric: str, folder: Path) -> list[str]:
    """The largest network, and then two for each halving of the size."""
    front, shown = summary["front"], list[dict[str, Any]]()
    metric = metric if metric in ("return", "reward") else summary["front_metric"]
    key = (
        "selection_reward" if metric == "return" and "own_weights" in summary else f"test_{metric}"
    )
    title = "return" if metric == "return" else f"test {NAMES[metric]}"
    for entry in reversed(front):
        is_smaller = not shown or entry["objective"] <= 0.72 * shown[0]["objective"]
        is_known = entry.get(key, entry.get("follows_teacher")) is not None
        if is_smaller and is_known and len(shown) < _MOST_COLUMNS:
            shown.insert(0, entry)
    if len(shown) < 2:
        return []
    rows = {summary["objective"]: [f"{entry['objective']:.6g}" for entry in shown]}
    for name, field, kind in (title, key, metric), ("R² on the teacher", "follows_teacher", "r2"):
        if shown[0].get(field) is not None:
            rows[name] = [
                "" if e.get(field) is None else shown_as(e[field], kind, 1) for e in shown
            ]
    width = max(12, *map(len, rows)) + 1
    each = max(6, *(len(cell) for cells in rows.values() for cell in cells)) + 1
    lines = [
        f"  {name:<{width}}" + "".join(c.rjust(each) for c in cells) for name, cells in rows.items()
    ]
    return [f"Front: {len(front)} networks in {folder / 'front'}, among them", *lines]


def continual_summary(summary: dict[str, Any], folder: Path) -> str:
    baseline = summary.get("baseline")
    lines = _accuracy_table(summary, baseline["accuracy"] if baseline else [])
    method = Method.model_construct(**summary["continual"])
    name = f"lambda {method.ewc_lambda:g}" if method.method == "ewc" else method.method
    lines.append(_outcome(name, summary))
    if baseline:
        lines.append(_outcome("lambda 0", baseline))
    if joint := summary.get("joint"):
        result = joint.get("failure_reason") or f"mean accuracy {joint['mean_accuracy']:.2%}"
        lines.append(f"all tasks at once: {result}")
    lines.append(f"It keeps {about_kept_bytes(summary['kept_bytes'])}.")
    return "\n".join([*lines, f"The learner and its metrics are in {folder}"])


def _accuracy_table(summary: dict[str, Any], baseline: list[list[float]]) -> list[str]:
    count = summary["tasks_learnt"]
    shown = range(min(count, _MOST_COLUMNS))
    header = (
        "".join(f"{task + 1:>6}" for task in shown) + "    mean" + "  lambda 0" * bool(baseline)
    )
    title = f"Test accuracy (%) on each task, {IDENTITY[summary['continual']['scenario']]}"
    lines = [title, f"after  hidden{header}"]
    for i, row in enumerate(summary["accuracy"]):
        cells = "".join(f"{100 * row[task]:>6.1f}" if task <= i else " " * 6 for task in shown)
        beside = f"{100 * fmean(baseline[i]):>10.1f}" if i < len(baseline) else ""
        hidden = summary["hidden_neurons"][i]
        lines.append(f"{i + 1:>5}{hidden:>8}{cells}{100 * fmean(row):>8.1f}{beside}")
    if count > _MOST_COLUMNS:
        lines.append("The mean is over all tasks; metrics.h5 has the columns that are not shown.")
    return lines if count else []


def _outcome(name: str, figures: dict[str, Any]) -> str:
    parts = [f"{figures['tasks_learnt']} tasks in {figures['seconds']:.0f} s of training"]
    if figures["mean_accuracy"] is not None:
        parts.append(f"mean accuracy {figures['mean_accuracy']:.2%}")
    if figures["forgetting"] is not None:
        parts.append(f"forgetting {100 * figures['forgetting']:.2f} points")
    parts.append(f"{figures['weights']:,} weights")
    if expansions := sum(figures["expansions"]):
        parts.append(f"{expansions} expansions")
    if figures["failure"]:
        parts.append(f"diverged in task {figures['failure']}")
    return f"{name}: {', '.join(parts)}"


def size(report: dict[str, Any]) -> str:
    hidden = counted(report["hidden_neurons"], "hidden neuron")
    rest = f"{report['inputs_used']} inputs used"
    if "multiply_adds" in report:
        work, memory = report["multiply_adds"], report["working_bytes"]
        rest = f"{work:,} multiply-adds, {memory:,} bytes of working memory"
    return f"{report['connections']} connections, {hidden}, {rest}"


def measures(report: dict[str, Any]) -> str:
    name, figure = last_split(report)
    lines = [_overall(report)]
    if rows := breakdown_rows(figure):
        lines.append(f"  On {'all rows' if name == 'all' else f'the {name} split'}:")
        if (more := len(figure.get("classes", ())) - _MOST_CLASSES) > 0:
            rows[1 + _MOST_CLASSES : 1 + _MOST_CLASSES + more] = [[f"and {more:,} more"]]
        for label, *cells in rows:
            lines.append(f"  {quoted(label, 21)[1:-1]:<22}" + "".join(f"{c:>9}" for c in cells))
    if "sweep" in report and figure.get(key := report.get("chosen_by", "")) is not None:
        lines.append(f"  {NAMES[key]} at the tuned shared weight: {shown_as(figure[key], key)}")
    lines += (f"  {line}" for line in about_decisions(report))
    if name in ("train", "validation"):
        lines.append("  There is no test split, so these figures are for rows that the search saw.")
    return "\n".join(lines)


def _overall(report: dict[str, Any]) -> str:
    metric = report["metric"]
    if "splits" in report:
        return _splits(report["splits"], [metric, report.get("chosen_by", metric)])
    if "final_accuracy" in report:
        return f"  test accuracy after the last task: {_per_task(report['final_accuracy'])}"
    if figure := report.get("reward"):
        return (
            f"  reward with a fresh seed: {figure.get('failure') or format(figure['mean'], '.4g')}"
        )
    if "return" in report:
        where = f" of Gymnasium's {report['measured_on']}" if "measured_on" in report else ""
        result = _figure(report["return"], metric)
        return f"  return over {report['trials']} fresh trials{where}: {result}"
    rows = sweep_rows(report)
    if metric != "return":
        spread = " ± standard error" * (metric == "accuracy")
        title = f"{report['split']} {NAMES[metric]}{spread}"
        title += f" (random: ± deviation of {report['trials']} draws)"
    else:
        title = f"return ± deviation over {report['trials']} fresh trials"
    return "\n".join(
        [f"  {title}", *(f"  {name:<22}{_figure(row, metric)}" for name, row in rows.items())]
    )


def _splits(splits: dict[str, Any], metrics: list[str]) -> str:
    widths = {key: max(10, 2 + len(NAMES[key])) for key in metrics}
    header = "".join(NAMES[key].rjust(width) for key, width in widths.items())
    lines = [f"  {'split':<12}{'rows':>7}{'loss':>10}{header}"]
    for name, split in splits.items():
        if "failure" in split:
            result = f"  {split['failure']}"
        else:
            cells = (
                shown_as(split[key], key) if split.get(key) is not None else "-" for key in widths
            )
            result = f"{split['loss']:>10.4g}" + "".join(map(str.rjust, cells, widths.values()))
        lines.append(f"  {name:<12}{split['rows']:>7}{result}")
    return "\n".join(lines)


def _per_task(figure: dict[str, Any]) -> str:
    if "failure" in figure:
        return f"failed: {figure['failure']}"
    return f"{figure['mean']:.2%} ({' '.join(f'{each:.1%}' for each in figure['per_task'])})"


def _figure(figure: dict[str, Any], metric: str) -> str:
    if "failure" in figure:
        return f"failed: {figure['failure']}"
    if metric != "return":
        spread = "" if figure["spread"] is None else f" ± {shown_as(figure['spread'], metric)}"
        return f"{shown_as(figure['mean'], metric):>7}{spread}"
    spread = f"{figure['mean']:>7.1f} ± {figure['spread']:<6.1f}"
    return f"{spread} ({figure['terminated']:.0%} terminated, the rest truncated)"


def aligned(rows: list[list[str]], indent: str = "") -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
