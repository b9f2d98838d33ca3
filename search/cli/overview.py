"""The list of commands, apart from their code so that `wann --help` need not import it."""

from collections.abc import Callable

import typer

SUMMARIES = {
    "init": "Write a commented config.",
    "search": "Evolve networks, and keep the run in a folder.",
    "sweep": "Run searches over seeds and settings, and compare them.",
    "continual": "Teach one network a sequence of tasks.",
    "resume": "Go on from a run's checkpoint.",
    "choose": "Choose a network from a run's front.",
    "evaluate": "Score a saved network.",
    "train": "Train one network.",
    "tune": "Fit a weight for each connection of a network.",
    "rewire": "Set a network's wiring against random wiring.",
    "predict": "Predict for each row of a file.",
    "export": "Write a network as ONNX, C or plain NumPy.",
    "explain": "Print a network as equations.",
    "play": "Record an episode.",
    "draw": "Draw a network.",
    "report": "Write one HTML page on one or more runs.",
    "service": "Keep a pool of workers running, for scripts.",
}


def app_with(command_named: Callable[[str], Callable[..., None] | typer.Typer]) -> typer.Typer:
    app = typer.Typer(
        help="Find small neural networks by evolving their wiring."
        "\n\nExample: wann search --data wine.csv --target cultivar",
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
