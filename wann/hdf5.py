"""Versioned HDF5 files that are written and read whole.

One is built in memory and renamed into place, so that neither a kill nor a reader can harm it.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wann.errors import InputError
from wann.files import Format, read_bytes, write_atomically


@contextmanager
def writing(path: Path, kind: Format) -> Iterator[Any]:
    import h5py

    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.attrs.update(kind.stamp)
        yield file
    write_atomically(path, content.getvalue())


@contextmanager
def reading(path: Path, kind: Format) -> Iterator[dict[str, Any]]:
    """The attributes and the data sets, by name."""
    import h5py

    content = io.BytesIO(read_bytes(path))
    try:
        with h5py.File(content, "r") as file:
            yield kind.content({**file.attrs, **file})
    except (OSError, KeyError) as error:
        raise InputError(f"not a whole {kind.name} file in HDF5 ({error})") from None


def ragged(kind: type) -> Any:
    """The type of a data set whose entries are arrays of any length."""
    import h5py

    return h5py.vlen_dtype(kind)
