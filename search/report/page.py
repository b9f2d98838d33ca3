"""One HTML page, with nothing to fetch and no script."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from search.report import comparison, on_continual, on_search
from search.report.runs import SearchRun, read_run
from wann.tasks.task import Task
from wann.version import VERSION

_MARK = b'<meta name="generator" content="wann'


def html_for(
    directories: Sequence[Path], task: Task | None = None, has_details: bool = True
) -> str:
    """`task` is a single search's, where its config cannot load it.

    Without `has_details`, a comparison leaves out each run's own report.
    """
    runs = [read_run(path, task) for path in dict.fromkeys(directories)]
    reports = {
        run.name: on_search.sections(run)
        if isinstance(run, SearchRun)
        else on_continual.sections(run)
        for run in runs
        if has_details or len(runs) == 1
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    is_single = len(runs) == 1
    return environment.get_template("page.html").render(
        title=runs[0].name if is_single else f"{len(runs)} runs compared",
        sections=reports[runs[0].name] if is_single else comparison.sections(runs),
        runs={} if is_single else reports,
        version=VERSION,
    )


def is_report(path: Path) -> bool:
    """Only a page of ours may be written over."""
    with path.open("rb") as file:
        return _MARK in file.read(500)
