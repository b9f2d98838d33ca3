"""Versioned HDF5 files that are written and read whole.

One is built in memory and renamed into place, so that neither a kill nor a reader can harm it.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wann.errors import InputError
from wann.files import read_bytes, without_stamp, write_atomically


@contextmanager
def writing(path: Path, name: str, version: int) -> Iterator[Any]:
    import h5py

    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.attrs.update(format=name, version=version)
        yield file
    write_atomically(path, content.getvalue())


@contextmanager
def reading(path: Path, name: str, version: int) -> Iterator[Any]:
    import h5py

    content = io.BytesIO(read_bytes(path))
    try:
        with h5py.File(content, "r") as file:
            without_stamp(file.attrs, name, version)
            yield file
    except (OSError, KeyError) as error:
        raise InputError(f"not a whole {name} file in HDF5 ({error})") from None


def ragged(kind: type) -> Any:
    """The type of a data set whose entries are arrays of any length."""
    import h5py

    return h5py.vlen_dtype(kind)
