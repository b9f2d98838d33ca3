"""How a command that keeps a folder ends early, and says how to go on."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from search.run.folder_base import Folder
from search.run.interruption import INTERRUPTED
from search.run.time_limit import NoResultError
from wann.files import OUT_OF_SPACE
from workers import NoWorkersError


@contextmanager
def resumable(folder: Folder) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        saved = f"The checkpoint is saved. {how_to_go_on(folder)}"
        print(
            "Interrupted.", saved if _can_go_on(folder) else "Nothing was written.", file=sys.stderr
        )
        raise typer.Exit(INTERRUPTED) from None
    except (NoWorkersError, NoResultError) as error:
        print(f"error: {error}. The checkpoint is saved. {how_to_go_on(folder)}", file=sys.stderr)
        raise typer.Exit(1) from None
    except OSError as error:
        if error.errno not in OUT_OF_SPACE or not _can_go_on(folder):
            raise
        print(
            f"error: cannot write {error.filename}: {error.strerror}. The last checkpoint is whole."
            f" Make room, or move the folder. {how_to_go_on(folder)}",
            file=sys.stderr,
        )
        raise typer.Exit(1) from None


def how_to_go_on(folder: Folder) -> str:
    return f"Go on with: wann resume {shlex.quote(str(folder.path))}"


def _can_go_on(folder: Folder) -> bool:
    return folder.holds_run() or folder.holds_sweep()
