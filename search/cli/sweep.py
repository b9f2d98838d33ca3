"""`wann sweep`."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from search.cli import options
from search.cli.printing import aligned
from search.cli.resuming import resumable
from search.metrics import shown_as
from search.run.folder_base import Folder
from search.run.naming import unused_path
from search.sweep import driver
from search.sweep.plan import SweepPlan, parse_seeds, parse_variations
from wann import InputError
from wann.files import write_atomically


@options.with_flags(*options.NEW_DATA, "generations", "time_limit", *options.POOL)
def sweep(
    config: Annotated[
        Path | None,
        Argument(help="A YAML file, or a shipped config's name. By default the data decides."),
    ] = None,
    seeds: Annotated[
        str, Option(metavar="0,1,2", help="Run every setting with each of these seeds.")
    ] = "0,1,2",
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="SECTION.KEY=A,B", help="Try these values. Several keys give every combination."
        ),
    ] = None,
    out: options.OutFolder = None,
    *,
    overrides: options.Overrides,
) -> None:
    """Run a search for each seed and setting, side by side, and compare them.

    Example: wann sweep digits --seeds 0,1,2 --vary training.lr=0.01,0.03 --out runs/rates
    """
    variations = parse_variations(vary or [])
    for key in overrides.keys() & {"seed", *variations}:
        raise InputError(f"{key} is both varied and set")
    plan, path = SweepPlan.of(parse_seeds(seeds), variations), out or unused_path("sweep")
    follow(path, lambda watch: driver.start(path, plan, config, overrides, watch))


def follow(path: Path, run: Callable[[driver.Watcher], dict[str, str]]) -> None:
    from search.cli.progress import StatusBar

    with resumable(Folder(path)), StatusBar() as watch:
        failures = run(watch)
    from search.report.page import html_for  # Matplotlib takes a while to import.
    from search.sweep.results import with_results

    plan = with_results(SweepPlan.load(path), path)
    plan.save(path)
    print(_table(plan))
    page = html_for([path / member.folder for member in plan.runs], has_details=False)
    write_atomically(path / "report.html", page.encode())
    print(f"Report: {path / 'report.html'}")
    for name, reason in sorted(failures.items()):
        print(f"error: in {shlex.quote(str(path / name))}, {reason}", file=sys.stderr)
    if failures:
        raise typer.Exit(1)


def _table(plan: SweepPlan) -> str:
    def cell(spread: dict[str, float] | None, shown: Callable[[float], str]) -> str:
        if spread is None:
            return "-"
        return "{} ({} to {})".format(*map(shown, spread.values()))

    def row(result: dict[str, Any]) -> list[str]:
        return [
            result["settings"] or "as configured",
            f"{result['measured']} of {result['runs']}",
            cell(result["selection_reward"], "{:.4g}".format),
            cell(result["result"], lambda value: shown_as(value, result["metric"])),
            cell(result["connections"], "{:g}".format),
        ]

    names = (
        " or ".join(sorted({result["result_name"] for result in plan.results} - {None})) or "result"
    )
    rows = [["settings", "runs", "selection reward", names, "connections"], *map(row, plan.results)]
    return f"The champions' medians over the seeds, with their ranges:\n{aligned(rows)}"
