"""Writing files so that a crash leaves the old or the new one, and versioned JSON."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from wann.errors import InputError

PathLike = str | os.PathLike[str]

MAX_DATA_BYTES, MAX_NETWORK_BYTES, MAX_CONFIG_BYTES = 2 * 10**9, 200 * 10**6, 100_000
MAX_NESTING = 32
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def absolute(path: str) -> str:
    """For a path in a config, since a run may be resumed from another folder."""
    return str(Path(path).expanduser().absolute())


def write_atomically(path: Path, content: bytes) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def require_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"holds {size / 1e6:,.1f} MB, over the limit of {limit / 1e6:,g} MB")


@contextlib.contextmanager
def _reading(path: Path, limit: int | None) -> Iterator[None]:
    try:
        if limit is not None:
            require_size(path.stat().st_size, limit)
        yield
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from None


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    with _reading(path, limit):
        return path.read_bytes()


def read_text(path: Path, limit: int) -> str:
    try:
        with _reading(path, limit):
            return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8; save the file in that encoding") from None


def write_json(
    path: Path, name: str, version: int, content: Mapping[str, Any], indent: int | None = None
) -> None:
    """Write strict JSON, stamped with the format's name and version."""
    write_atomically(path, _strict({"format": name, "version": version, **content}, indent) + b"\n")


def sealed_json(name: str, version: int, content: Mapping[str, Any]) -> bytes:
    """As `write_json` would write it, with a checksum against damage that leaves valid JSON."""
    body = _strict(content)
    head = _strict({"format": name, "version": version, "crc32": zlib.crc32(body)})
    return b"%b,%b\n" % (head[:-1], body[1:])  # Spares encoding the content twice.


def without_seal(content: Mapping[str, Any]) -> dict[str, Any]:
    """Takes what `without_stamp` has left of a document from `sealed_json`."""
    content = dict(content)
    with contextlib.suppress(ValueError):  # NaN, which we did not write.
        if content.pop("crc32", None) == zlib.crc32(_strict(content)):
            return content
    raise InputError("is damaged or was edited: its checksum does not match")


def _strict(content: Mapping[str, Any], indent: int | None = None) -> bytes:
    separators = (",", ": " if indent else ":")
    return json.dumps(content, allow_nan=False, indent=indent, separators=separators).encode()


def read_json(path: Path, limit: int | None = None) -> dict[str, Any]:
    content = read_bytes(path, limit)
    brackets = np.frombuffer(_JSON_STRING.sub(b"", content).translate(None, _NOT_BRACKETS), np.int8)
    # [ and { have the bit of value 2 set, and ] and } do not.
    if np.cumsum((brackets & 2) - 1, dtype=np.int32).max(initial=0) > MAX_NESTING:
        raise InputError(f"is nested more than {MAX_NESTING} deep")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON, perhaps truncated ({error})") from None
    if not isinstance(document, dict):
        raise InputError(f"holds a JSON {type(document).__name__} where an object is expected")
    return document


def without_stamp(document: Mapping[str, Any], name: str, version: int) -> dict[str, Any]:
    """The content of a document from `write_json`, if this release can read it."""
    content = dict(document)
    found_name, found_version = content.pop("format", None), content.pop("version", None)
    if found_name != name:
        raise InputError(f"not a {name} file (its format is {found_name!r})")
    if found_version != version:
        raise InputError(
            f"has {name} version {found_version!r}, and this release reads version {version};"
            " a newer release of wann may open it"
        )
    return content
