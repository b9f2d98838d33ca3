"""Versioned HDF5 files that are written and read whole.

One is built in memory and renamed into place, so that neither a kill nor a reader can harm it.
Its user block, which HDF5 readers skip, holds a checksum of the rest.
"""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wann.errors import InputError
from wann.files import Format, read_bytes, require_size, write_atomically

_MARK, _USER_BLOCK = b"wann crc32 ", 512
# Ours are not compressed, so arrays that are far larger than their file were never written.
_MOST_PACKED = 100


class DamagedError(InputError):
    """The file is missing or not as it was written."""


def _seal(content: bytes | memoryview) -> bytes:
    return (b"%b%08x" % (_MARK, zlib.crc32(content[_USER_BLOCK:]))).ljust(_USER_BLOCK, b"\0")


@contextmanager
def writing(kind: Format, *paths: Path) -> Iterator[Any]:
    import h5py

    content = io.BytesIO()
    with h5py.File(content, "w", userblock_size=_USER_BLOCK) as file:
        file.attrs.update(kind.stamp)
        yield file
    content.getbuffer()[:_USER_BLOCK] = _seal(content.getbuffer())
    for path in paths:
        write_atomically(path, content.getvalue())


@contextmanager
def reading(path: Path, kind: Format) -> Iterator[dict[str, Any]]:
    """The attributes and the data sets, by name."""
    import h5py

    if not path.exists():
        raise DamagedError("cannot be read (No such file or directory)")
    content, damaged = read_bytes(path), f"not a whole {kind.name} file in HDF5"
    if content.startswith(_MARK) and not content.startswith(_seal(memoryview(content))):
        raise DamagedError(f"{damaged} (its checksum does not match)")
    try:
        with h5py.File(io.BytesIO(content), "r") as file:
            found = kind.content({**file.attrs, **file})
            sizes = (each.nbytes for each in found.values() if isinstance(each, h5py.Dataset))
            require_size(sum(sizes), _MOST_PACKED * len(content))
            yield found
    except InputError:
        raise
    except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise DamagedError(f"{damaged} ({error})") from None


def ragged(kind: type) -> Any:
    """The type of a data set whose entries are arrays of any length."""
    import h5py

    return h5py.vlen_dtype(kind)
