"""The list of commands, apart from their code so that `wann --help` need not import it."""

from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperGroup

GROUPS = {
    "Search": {
        "init": "Write a commented config.",
        "search": "Evolve networks, and keep the run in a folder.",
        "resume": "Go on from a run's checkpoint.",
        "sweep": "Run searches over seeds and settings, and compare them.",
        "choose": "Choose a network from a run's front.",
    },
    "Train": {
        "train": "Train one network.",
        "tune": "Fit a network's weights, or its learning rule.",
        "continual": "Teach one network a sequence of tasks.",
        "learn": "Teach a saved learner more rows, and new classes.",
    },
    "Look at a result": {
        "evaluate": "Score a saved network.",
        "rewire": "Set a network's wiring against random wiring.",
        "compare": "Train networks under several learning rules.",
        "report": "Write one HTML page on one or more runs.",
        "draw": "Draw a network.",
        "explain": "Print a network as equations.",
        "play": "Record an episode.",
    },
    "Use a network": {
        "predict": "Predict for each row of a file.",
        "export": "Write a network as ONNX, C or plain NumPy.",
    },
    "Serve scripts": {"service": "Keep a pool of workers running: start, status, cancel and stop."},
}
SUMMARIES = {name: summary for group in GROUPS.values() for name, summary in group.items()}


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, SUMMARIES))
        for job, group in GROUPS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), text) for name, text in group.items()])


def app_with(command_named: Callable[[str], Callable[..., None] | typer.Typer]) -> typer.Typer:
    app = typer.Typer(
        help="Find small neural networks by evolving their wiring."
        "\n\nExample: wann search --data wine.csv --target cultivar",
        cls=_ByJob,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, summary in SUMMARIES.items():
        if isinstance(command := command_named(name), typer.Typer):
            app.add_typer(command, name=name, short_help=summary)
        else:
            app.command(name, short_help=summary)(command)
    return app
