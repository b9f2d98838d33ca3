"""The sections of a report on one search."""

from typing import Any

import numpy as np

from search.metrics import NAMES, about_made_up_rows
from search.report import on_champion
from search.report.blocks import Block, Grid, Section, Text
from search.report.charts import Line, Panel, line_charts
from search.report.runs import SearchRun, duration
from search.strategies.objectives import title_of


def sections(run: SearchRun) -> list[Section]:
    history, config = run.checkpoint.history, run.config
    out_of = "" if config.run.is_open_ended else f" of {config.run.generations:,}"
    facts: list[list[object]] = [
        ["Task", config.describe_task()],
        ["Method", method(run)],
        ["State", f"{run.state}, at generation {len(history):,}{out_of}"],
        [
            "Networks",
            f"{sum(run.column('networks')):,} scored, {sum(run.column('failures')):,} failed",
        ],
        ["Seed", config.seed],
    ]
    blocks: list[Block] = [Grid([], facts)]
    if lines := run.checkpoint.about_data():
        blocks.append(Text("\n".join(lines), is_code=True))
    blocks += map(Text, about_made_up_rows(run.summary or {}))
    for key in (run.summary or {}).get("limits_met", ()):
        blocks.append(Text(f"The search was held back by {key}, and may do better with more."))
    overview = Section("", blocks + [Text(f"Warning: {each}.") for each in run.checkpoint.warnings])
    if not history:
        return [overview, run.settings()]
    champion = on_champion.sections(run)
    return [overview, _progress(run), _front(run), *champion, _time(run), run.settings()]


def method(run: SearchRun) -> str:
    config = run.config
    if config.evolution.evolve_weights:
        return "a search for wiring and weights together"
    kind = "guided" if config.evolution.guided else "blind"
    return f"{kind} search, scored by {config.scoring.describe()}"


def front_line(run: SearchRun, may_test: bool = True) -> tuple[Line, bool]:
    """Also whether it is on the test split, which is only used once a run has stopped."""
    entries, points = run.summary["front"] if run.summary else [], []
    for role in ("test", "selection") if may_test else ("selection",):
        key = f"{role}_{'reward' if run.front_metric == 'return' else run.front_metric}"
        scored = [(entry, entry.get(key)) for entry in entries]
        if points := [
            (entry.get("objective", entry["connections"]), score)
            for entry, score in scored
            if score is not None
        ]:
            break
    tested = points and role == "test"
    points = points or [
        (found.cost, found.reward if found.score is None else found.score)
        for found in run.checkpoint.search.front
    ]
    sizes, values = np.reshape(points, (-1, 2)).T
    is_shown = (sizes > 0) | (run.config.evolution.objective != "connections")
    return Line(sizes[is_shown], values[is_shown]), bool(tested)


def _progress(run: SearchRun) -> Section:
    def lines(**fields: str) -> dict[str, Any]:
        generations = run.column("generation")
        return {name: Line(generations, run.column(field)) for name, field in fields.items()}

    rewards = lines(best="best_reward", champion="champion_reward")
    sizes = lines(best="best_connections", champion="champion_connections", mean="mean_connections")
    panels = [
        Panel("Reward", "generation", rewards, settles=True),
        Panel("Connections", "generation", sizes),
    ]
    if run.metric in ("accuracy", "r2"):
        accuracies = lines(best="best_score", champion="champion_score")
        title = NAMES[run.metric].capitalize()
        panels.insert(
            1, Panel(title, "generation", accuracies, run.metric == "accuracy", settles=True)
        )
    note = "On the rows or episodes that select. Best and mean are each generation's."
    return Section("Progress", [line_charts(panels), Text(note)])


def _front(run: SearchRun) -> Section:
    line, is_tested = front_line(run)
    if not len(line.x):
        return Section("Front", [Text("No network has joined the front yet.")])
    name, is_percent = NAMES[run.front_metric], run.front_metric == "accuracy"
    title = f"Test {name}" if is_tested else f"{name[0].upper()}{name[1:]} as the search scored it"
    cost = title_of(run.config.evolution.objective)
    panel = Panel(
        title, cost, {"": line}, is_percent, is_log_x=cost == "connections", is_stepped=True
    )
    note = "The networks in front/, each chosen for beating all smaller ones."
    panels, entries = [panel], run.summary["front"] if run.summary else []
    if points := [
        (e["objective"], e["follows_teacher"]) for e in entries if e.get("follows_teacher")
    ]:
        following = {"": Line(*np.array(points).T)}
        panels.append(
            panel._replace(title="R² on the teacher's answers", lines=following, is_percent=False)
        )
    return Section("Front", [line_charts(panels), Text(note)])


def _time(run: SearchRun) -> Section:
    whole, scoring = np.array(run.column("seconds")), np.array(run.column("scoring_seconds"))
    parts = {"waiting for scores": scoring, "breeding, confirming and saving": whole - scoring}
    rows = [
        [name, duration(seconds.sum()), f"{seconds.sum() / whole.sum():.0%}"]
        for name, seconds in parts.items()
    ]
    generations = run.column("generation")
    lines: dict[str, Any] = {name: Line(generations, s.cumsum()) for name, s in parts.items()}
    speed = f"{sum(run.column('networks')) / whole.sum():,.0f} networks a second"
    where = f" on the {run.checkpoint.engine} engine" * bool(run.checkpoint.engine)
    note = f"{speed}{where}. Loading is not counted."
    blocks: list[Block] = [line_charts([Panel("Seconds so far", "generation", lines)])]
    return Section("Where the time went", [*blocks, Grid(["", "time", "share"], rows, note)])
