"""Every command under its name, and how their errors end."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from typer import Typer

from search.cli import init, networks, pictures, rewire, runs, service, using
from search.cli.overview import app_with
from search.search import GenerationFailedError
from wann import DataWarning, InputError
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


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """One about the data is a line for the user, with no file or line of ours."""
    show = warnings.showwarning

    def plainly(message: Warning | str, category: type[Warning], *more: Any, **named: Any) -> None:
        if category is DataWarning:
            print(f"warning: {message}", file=sys.stderr)
        else:
            show(message, category, *more, **named)

    with warnings.catch_warnings(action="always", category=DataWarning):
        warnings.showwarning = plainly
        yield


def run() -> None:
    try:
        with _plain_warnings():
            app(prog_name="wann")
    except (InputError, OSError, GenerationFailedError, NoWorkersError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
