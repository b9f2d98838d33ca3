"""The `wann` command."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import cast

import typer

from search.cli import init, networks, pictures, rewire, runs, service, using
from search.search import GenerationFailedError
from wann import InputError
from workers import NoWorkersError

app = typer.Typer(
    help="Find small neural networks by evolving their wiring."
    "\n\nExample: wann search --data wine.csv --target cultivar",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    init.init,
    runs.search,
    runs.continual,
    runs.resume,
    networks.evaluate,
    networks.train,
    networks.tune,
    rewire.rewire,
    using.predict,
    using.export,
    pictures.draw,
    pictures.report,
):
    app.command()(command)
app.add_typer(service.app, name="service")


def main() -> None:
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    sys.path.append(str(Path.cwd()))  # For an id like "my_module:MyEnv-v0". Last, to hide nothing.
    try:
        app(prog_name="wann")
    except (InputError, OSError, GenerationFailedError, NoWorkersError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
