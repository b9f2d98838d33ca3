"""The sections of a report on a continual run."""

from search.continual.metrics import Metrics
from search.metrics import IDENTITY, about_kept_bytes
from search.report.blocks import Block, Grid, Section, Text
from search.report.charts import Line, Panel, line_charts
from search.report.runs import ContinualRun, duration
from wann import Continual
from wann.continual.settings import Method

_STRAIN = {
    "post_training_loss": "Loss after training",
    "ewc_pen": "EWC penalty",
    "hidden_neurons": "Hidden neurons",
    "fisher_total": "Fisher: total",
    "fisher_st_dev": "Fisher: deviation",
    "fisher_max": "Fisher: largest",
}


def sections(run: ContinualRun) -> list[Section]:
    figures, learners = run.metrics.figures(), {method(run): run.metrics}
    settings, summary = run.config.continual or Continual(), run.summary or {}
    facts: list[list[object]] = [
        ["Task", run.config.describe_task()],
        ["Method", f"{method(run)}, {IDENTITY[settings.scenario]}"],
        ["State", f"{run.state}, with {figures['tasks_learnt']} tasks learnt"],
        ["Seed", run.config.seed],
    ]
    if figures["forgetting"] is not None:
        facts.append(["Mean accuracy", f"{figures['mean_accuracy']:.2%}"])
        facts.append(["Forgetting", f"{100 * figures['forgetting']:.2f} points"])
    if (joint := (summary.get("joint") or {}).get("mean_accuracy")) is not None:
        facts.append(["Trained on all tasks at once", f"{joint:.2%}"])
    if kept := summary.get("kept_bytes"):
        facts.append(["It keeps", about_kept_bytes(kept)])
    overview = Section("", [Grid([], facts)])
    if not run.metrics.rows:
        return [overview, run.settings()]
    if run.baseline and run.baseline.rows:
        learners["baseline, lambda 0"] = run.baseline

    def panel(title: str, field: str, is_percent: bool = False) -> Panel:
        lines = {name: line_of(metrics, field) for name, metrics in learners.items()}
        return Panel(title, "tasks learnt", lines, is_percent)

    progress = panel("Mean test accuracy on the tasks so far", "mean_accuracy", is_percent=True)
    if joint is not None:
        bound = {"all tasks at once": Line([1, len(run.metrics.rows)], [joint, joint])}
        progress = Panel(progress.title, "tasks learnt", {**progress.lines, **bound}, True)
    strain = [panel(title, field) for field, title in _STRAIN.items()]
    strain = strain if settings.method == "ewc" else strain[:1]
    time: list[Block] = [
        line_charts([panel("Seconds to learn each task", "seconds")]),
        Text(f"{duration(figures['seconds'])} of training in all, without the baseline."),
    ]
    return [
        overview,
        Section("Progress", [line_charts([progress])]),
        Section("Accuracy matrix", [_matrix(metrics, name) for name, metrics in learners.items()]),
        Section("Strain", [line_charts(strain)]),
        Section("Where the time went", time),
        run.settings(),
    ]


def method(run: ContinualRun) -> str:
    assert run.config.continual is not None
    return Method.describe(run.config.continual)


def line_of(metrics: Metrics, field: str) -> Line:
    return Line(range(1, len(metrics.rows) + 1), [row[field] for row in metrics.scalars()])


def _matrix(metrics: Metrics, name: str) -> Grid:
    table = metrics.column("accuracy")
    least = min(map(min, table))
    rows = [
        [f"after {i}", *(f"{100 * a:.1f}" for a in row)] for i, row in enumerate(table, start=1)
    ]
    shades = [[(each - least) / (1 - least or 1) for each in row] for row in table]
    note = f"{name}: test accuracy in percent on each task."
    return Grid(["task", *range(1, len(table) + 1)], rows, note, shades)
