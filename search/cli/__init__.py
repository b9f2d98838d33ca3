"""The `wann` command."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import cast

from search.cli.overview import app_with


def main() -> None:
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    if sys.argv[1:] == ["--help"]:
        app_with(lambda name: lambda: None)(prog_name="wann")
    else:
        from search.cli import commands

        # For an id like "my_module:MyEnv-v0". Last, to hide nothing.
        sys.path.append(str(Path.cwd()))
        commands.run()
