"""Every command under its name, and how their errors end."""

import sys
from collections.abc import Callable

from typer import Typer

from search.cli import init, networks, pictures, rewire, runs, service, using
from search.cli.overview import app_with
from search.search import GenerationFailedError
from wann import InputError
from workers import NoWorkersError

_COMMANDS: dict[str, Callable[..., None] | Typer] = {
    "init": init.init,
    "search": runs.search,
    "continual": runs.continual,
    "resume": runs.resume,
    "evaluate": networks.evaluate,
    "train": networks.train,
    "tune": networks.tune,
    "rewire": rewire.rewire,
    "predict": using.predict,
    "export": using.export,
    "draw": pictures.draw,
    "report": pictures.report,
    "service": service.app,
}
app = app_with(_COMMANDS.__getitem__)


def run() -> None:
    try:
        app(prog_name="wann")
    except (InputError, OSError, GenerationFailedError, NoWorkersError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
