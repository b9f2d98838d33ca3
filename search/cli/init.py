"""The command that writes a config to start from."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from search.cli import options
from search.config.reading import config_and_task
from search.config.template import commented
from wann import InputError
from wann.files import write_atomically


@options.with_flags(*options.NEW_DATA)
def init(
    file: Annotated[Path, Argument(help="Write this new file.")] = Path("wann.yaml"),
    source: Annotated[
        Path | None, Option("--from", metavar="CONFIG", help="A shipped config's name, or a file.")
    ] = None,
    *,
    overrides: options.Overrides,
) -> None:
    """Write a config with every setting that applies, and a comment on each.

    Example: wann init wine.yaml --data wine.csv --target cultivar

    Example: wann init mine.yaml --from mnist-guided
    """
    if file.exists():
        raise InputError(f"{file} already exists; name another file")
    _, config, _ = config_and_task(source, overrides)
    write_atomically(file, commented(config).encode())
    command = "continual" if config.network or config.growth else "search"
    print(f"Wrote {file}. Run it with: wann {command} {shlex.quote(str(file))}")
