"""Every command under its name, and how their errors end."""

import atexit
import gc
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from typer import Typer

from search.cli import (
    choose,
    compare,
    exporting,
    init,
    learn,
    networks,
    pictures,
    play,
    rewire,
    runs,
    service,
    sweep,
    tune,
    using,
)
from search.cli.overview import app_with
from search.run.time_limit import NoResultError
from search.strategies.search import GenerationFailedError
from wann import DataWarning, InputError, SettingWarning
from wann.files import OUT_OF_SPACE
from workers import NoWorkersError

_OBJECTS_PER_COLLECTION = 20_000
"""At Python's default, writing a checkpoint would set off one full collection after another."""
_COMMANDS: dict[str, Callable[..., None] | Typer] = {
    "init": init.init,
    "search": runs.search,
    "sweep": sweep.sweep,
    "continual": runs.continual,
    "learn": learn.learn,
    "resume": runs.resume,
    "choose": choose.choose,
    "evaluate": networks.evaluate,
    "train": networks.train,
    "tune": tune.tune,
    "compare": compare.compare,
    "rewire": rewire.rewire,
    "predict": using.predict,
    "export": exporting.export,
    "explain": exporting.explain,
    "play": play.play,
    "draw": pictures.draw,
    "report": pictures.report,
    "service": service.app,
}
app = app_with(_COMMANDS.__getitem__)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """One about the data or a setting is a line for the user, said once."""
    show, said = warnings.showwarning, set()

    def plainly(message: Warning | str, category: type[Warning], *more: Any, **named: Any) -> None:
        if category not in (DataWarning, SettingWarning):
            show(message, category, *more, **named)
        elif str(message) not in said:
            said.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    with warnings.catch_warnings(action="always", category=DataWarning):
        warnings.simplefilter("always", SettingWarning)
        warnings.showwarning = plainly
        yield


def run() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        with _plain_warnings():
            try:
                app(prog_name="wann")
            finally:
                sys.stdout.flush()
    except OSError as error:
        where = f"cannot use {error.filename}: {error.strerror}" if error.filename else error
        _fail(where, status=1 if error.errno in OUT_OF_SPACE else 2)
    except MemoryError as error:
        _fail(f"out of memory. {error}".strip(), status=1)
    except (InputError, GenerationFailedError, NoResultError, NoWorkersError) as error:
        _fail(error, status=2 if isinstance(error, InputError) else 1)
    finally:
        atexit.register(gc.freeze)  # Collecting at the exit would take a second.


def _fail(message: object, status: int) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
