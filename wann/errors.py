"""The error for a user's mistake, and the wording that its messages share."""

import difflib
import shlex
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError


class InputError(ValueError):
    """A file, setting or argument is wrong. The message names the cause."""


class DataWarning(UserWarning):
    """The data can be used, but perhaps not as its owner meant."""


class SettingWarning(UserWarning):
    """A setting has no effect, or has one that its name does not tell."""


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, DataWarning, stacklevel=2)


def quoted(text: object, longest: int = 40) -> str:
    """A user's cell or name, on one line and of a length to be read."""
    line = "".join(each if each.isprintable() else " " for each in str(text)[: longest + 1])
    return f"'{line}'" if len(line) <= longest else f"'{line[: longest - 1]}…'"


def setting(assignment: str) -> str:
    """As it can be pasted into a shell, whatever a column's name holds."""
    return f"--set {shlex.quote(quoted(assignment, 200)[1:-1])}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest one."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    advice = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(known):.400}"
    return InputError(f"unknown {kind} {name!r}; {advice}")


@contextmanager
def blaming(culprit: object) -> Iterator[None]:
    """Report bad input met inside the block as one line that starts with `culprit`."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{culprit}: {_first_problem(error)}") from None
    except InputError as error:
        raise type(error)(f"{culprit}: {error}") from None


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        cause = "is missing"
    else:
        cause = f"{problem['msg']}, not {problem['input']!r:.60}"
    return f"{place}: {cause}" if place else cause
