"""The `wann` command."""

import sys
from pathlib import Path

from search.cli.overview import app_with
from search.cli.streams import forgiving_streams


def main() -> None:
    with forgiving_streams():
        if sys.argv[1:] == ["--help"]:
            app_with(lambda name: lambda: None)(prog_name="wann")
        else:
            from search.cli import commands

            # For an id like "my_module:MyEnv-v0". Last, to hide nothing.
            sys.path.append(str(Path.cwd()))
            commands.run()
