"""The command that writes a config to start from."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from search.cli import options
from search.config.reading import find_config, load_config
from search.config.template import commented
from wann import InputError
from wann.files import write_atomically


def init(
    file: Annotated[Path, Argument(help="The new file.")] = Path("wann.yaml"),
    source: Annotated[
        Path | None,
        Option("--from", metavar="CONFIG", help="A shipped config's name, or a file."),
    ] = None,
    data: options.Data = None,
    target: options.Target = None,
    ignore: options.Ignore = None,
    task: options.TaskKind = None,
    assignments: options.Assignments = None,
) -> None:
    """Write a config with every setting that applies, and a comment on each.

    Example: wann init wine.yaml --data wine.csv --target cultivar

    Example: wann init mine.yaml --from mnist-guided
    """
    if file.exists():
        raise InputError(f"{file} already exists; name another file")
    overrides = options.overrides(assignments, data, target=target, ignore=ignore, task=task)
    config = load_config(find_config(source, overrides), overrides)
    write_atomically(file, commented(config).encode())
    command = "continual" if config.network or config.growth else "search"
    print(f"Wrote {file}. Run it with: wann {command} {shlex.quote(str(file))}")
