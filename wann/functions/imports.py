"""A user's own code, named as "my_module:name" in a config, a flag or an argument."""

import importlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, PlainValidator

from wann.errors import InputError

_MAY_IMPORT = ContextVar("may_import", default=True)


@contextmanager
def without_imports() -> Iterator[None]:
    """For reading a saved file, which must run no code whatever it names."""
    token = _MAY_IMPORT.set(False)
    try:
        yield
    finally:
        _MAY_IMPORT.reset(token)


def may_import() -> bool:
    return _MAY_IMPORT.get()


def names_code(text: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.]*:\w+", text))


def imported(name: str) -> Any:
    if not _MAY_IMPORT.get():
        raise InputError(f"names the code {name!r:.60}, and a saved file may hold only formulas")
    module, attribute = name.split(":")
    try:
        found = importlib.import_module(module)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"cannot import {name}: {error}") from None
    except Exception as error:  # Such as a model's file that it cannot load.
        raise InputError(f"cannot import {name}: {type(error).__name__}: {error}") from error
    if not hasattr(found, attribute):
        raise InputError(f"the module {module} has no '{attribute}'")
    return getattr(found, attribute)


class Reference:
    """Any Python function. Files hold only its name, so one read from a file cannot be called."""

    def __init__(self, name: str, function: Callable[..., Any] | None) -> None:
        self.name, self.function = name, function

    @classmethod
    def to(cls, given: Any) -> Self:
        if isinstance(given, cls):
            return given
        if isinstance(given, str) and names_code(given):
            if not _MAY_IMPORT.get():
                return cls(given, None)
            if callable(function := imported(given)):
                return cls(given, function)
        if not callable(given):
            raise InputError(f"{given!r:.60} is not a function, or one named as my_module:name")
        inner = getattr(given, "func", given)  # Of a partial.
        name = re.sub(r"\W", "", getattr(inner, "__name__", type(inner).__name__))
        return cls(f"{getattr(inner, '__module__', None) or 'builtins'}:{name}", given)

    def __call__(self, *arguments: Any) -> Any:
        if self.function is None:
            raise InputError(f"a file cannot hold the function {self.name}; give it again")
        return self.function(*arguments)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name


OwnFunction = Annotated[Reference, PlainValidator(Reference.to), PlainSerializer(repr)]
"""The type of such a setting."""
