"""Writing files so that a crash leaves the old or the new one, and versioned JSON."""

import contextlib
import errno
import io
import json
import os
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wann.errors import InputError, blaming

PathLike = str | os.PathLike[str]

MAX_DATA_BYTES, MAX_NETWORK_BYTES, MAX_CONFIG_BYTES = 2 * 10**9, 200 * 10**6, 100_000
MAX_CELLS, MAX_COLUMNS, MAX_VALUES = 100_000_000, 100_000, 500_000_000
MAX_ROWS = 50_000_000
MAX_EPOCHS, MAX_STEPS, MAX_TRIALS, MAX_RESULTS = 1_000_000, 10_000_000, 100_000, 100_000_000
MAX_NESTING = 32
OUT_OF_SPACE = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_PAUSES = 0.01, 0.05, 0.2, *[0.5] * 20
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class Format(NamedTuple):
    """A kind of file. To change one, append a migration, which raises its version."""

    name: str
    migrations: tuple[Callable[[dict[str, Any]], dict[str, Any]], ...] = ()
    """Each turns one version's content into the next one's, from version 1 on."""

    @property
    def stamp(self) -> dict[str, Any]:
        return {"format": self.name, "version": 1 + len(self.migrations)}

    def content(self, document: Mapping[str, Any], is_sealed: bool = False) -> dict[str, Any]:
        """Without the stamp, and migrated to the present version."""
        content, latest = dict(document), self.stamp["version"]
        name, version = content.pop("format", None), content.pop("version", None)
        if not isinstance(name, str) or name != self.name:
            raise InputError(f"not a {self.name} file (its format is {name!r:.60})")
        if not isinstance(version, int | np.integer) or not 1 <= version <= latest:
            raise InputError(
                f"has {name} version {version!r:.60}, and this release reads up to version"
                f" {latest}; a newer release of wann may open it"
            )
        if is_sealed:
            content = _without_seal(content)
        for migrate in self.migrations[version - 1 :]:
            content = migrate(content)
        return content


def gained_optional_keys(content: dict[str, Any]) -> dict[str, Any]:
    """The migration to a version that exists so that older releases can say why they refuse it."""
    return content


def absolute(path: str) -> str:
    """For a path in a config, since a run may be resumed from another folder."""
    return str(Path(path).expanduser().absolute())


def short_path(full: PathLike) -> str:
    """For files that are passed on: from the current folder if it is inside that, or its name."""
    path, here = Path(os.path.abspath(full)), Path.cwd()  # noqa: PTH100
    is_inside = path.is_relative_to(here) and here.parent != here and path != here
    return path.relative_to(here).as_posix() if is_inside else path.name


def require_writable(path: Path) -> None:
    """Before the work, so that its result is not lost for want of a place."""
    try:
        _temporary_for(path).touch()
        _temporary_for(path).unlink()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _temporary_for(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.tmp")


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    temporary = _temporary_for(path)
    try:
        with temporary.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        rename(temporary, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def rename(source: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either file open, so this waits."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def require_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"holds {size / 1e6:,.1f} MB, over the limit of {limit / 1e6:,g} MB")


def require_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"has {count:,} {things}, over the limit of {limit:,}")


@contextlib.contextmanager
def reading(path: Path, limit: int | None) -> Iterator[None]:
    try:
        if limit is not None:
            require_size(path.stat().st_size, limit)
        yield
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or error})") from None


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    with reading(path, limit):
        return path.read_bytes()


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    np.savez(content := io.BytesIO(), **arrays)
    write_atomically(path, [content.getbuffer()])  # type: ignore[list-item]


def read_arrays(path: Path) -> dict[str, Any]:
    with blaming(path), reading(path, None):
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return dict(arrays)
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"is damaged ({error})") from None


def write_json(
    path: Path, kind: Format, content: Mapping[str, Any], indent: int | None = None
) -> None:
    """Write strict JSON, stamped with the format's name and version."""
    write_atomically(path, _strict({**kind.stamp, **content}, indent) + b"\n")


def sealed_json(kind: Format, content: Mapping[str, Any]) -> bytes:
    """As `write_json` would write it, with a checksum against damage that leaves valid JSON."""
    body = _strict(content)
    head = _strict(kind.stamp | {"crc32": zlib.crc32(body)})
    return b"%b,%b\n" % (head[:-1], body[1:])  # Spares encoding the content twice.


def _without_seal(content: dict[str, Any]) -> dict[str, Any]:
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
