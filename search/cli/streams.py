"""Standard output and error that are closed, or that nobody reads, stop no work."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any


class _Stream:
    """After a failed write it goes to the null device. The `ignored` errors pass unreported."""

    def __init__(self, stream: Any, ignored: type[OSError]) -> None:
        self._stream, self._ignored = stream, ignored

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._try(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._try(self._stream.flush)

    def _try(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if not isinstance(error, self._ignored):
                raise OSError(error.errno, error.strerror, "the standard output") from None


@contextmanager
def forgiving_streams() -> Iterator[None]:
    with ExitStack() as stack:
        # The null device takes a closed stream's number, before one of the run's files can.
        out, err = (
            stream or stack.enter_context(Path(os.devnull).open("w"))
            for stream in (sys.stdout, sys.stderr)
        )
        out.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        stack.enter_context(redirect_stdout(_Stream(out, BrokenPipeError)))
        stack.enter_context(redirect_stderr(_Stream(err, OSError)))
        yield
