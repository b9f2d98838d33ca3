"""NPZ and HDF5 files: arrays whose names say what they are, as x_train or test/labels do."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from wann.data.rows import Rows
from wann.data.split import SplitName
from wann.encoding.inputs import as_numbers
from wann.encoding.labels import as_labels
from wann.errors import InputError, blaming, unknown
from wann.files import (
    MAX_COLUMNS,
    MAX_DATA_BYTES,
    MAX_ROWS,
    MAX_VALUES,
    require_count,
    require_size,
)

SUFFIXES = (".npz", ".npy", ".h5", ".hdf5", ".hdf")
_X = ("x", "features", "data", "images", "inputs")
_Y = ("y", "labels", "label", "target", "targets")
_SPLITS: dict[str, SplitName] = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "test": "test",
}
_NAMES = "feature_names"


def read_splits(path: Path, target: str | None) -> dict[SplitName, Rows]:
    with _opened(path) as arrays:
        features = _by_split(arrays, _X)
        labels = _by_split(arrays, _Y if target is None else (_role(target)[0],))
        if target is not None and not labels:
            raise unknown("array", target, arrays)
        if set(arrays) == {"arr_0", "arr_1"}:  # np.savez(path, x, y)
            features, labels = {"train": "arr_0"}, {"train": "arr_1"}
        if not features or features.keys() != labels.keys():
            raise InputError(
                "needs the arrays x and y, or x_train, y_train, x_test and y_test, and has"
                f" {', '.join(arrays) or 'none':.200}. --target names another array for y"
            )
        splits = {}
        for split, key in features.items():
            with blaming(f"'{key}' with '{labels[split]}'"):
                x = as_numbers(arrays[key], allow_gaps=True)
                y = as_labels(arrays[labels[split]], len(x))
                splits[split] = Rows(x, y, _feature_names(arrays, x), target)
    return {"train": splits.popitem()[1]} if len(splits) == 1 else splits


def read_features(path: Path) -> tuple[NDArray[Any], tuple[str, ...] | None]:
    """The rows to predict for, and their columns' names."""
    with _opened(path) as arrays:
        keys = list(_by_split(arrays, _X).values()) if len(arrays) > 1 else list(arrays)
        if len(keys) != 1:
            raise InputError(f"needs one array x, and has {', '.join(arrays) or 'none':.200}")
        x = as_numbers(arrays[keys[0]], allow_gaps=True)
        return x, _feature_names(arrays, x)


def lacks_labels(path: Path) -> bool:
    with _opened(path) as arrays:
        return len(arrays.keys() - {_NAMES}) == 1


def _feature_names(arrays: Mapping[str, Any], x: NDArray[Any]) -> tuple[str, ...] | None:
    if _NAMES not in arrays or x.ndim != 2:
        return None
    with blaming(_NAMES):
        return tuple(map(str, as_labels(arrays[_NAMES], x.shape[1]).tolist()))


def _role(key: str) -> tuple[str, SplitName]:
    words = re.findall(r"[^\W_]+", key.lower())
    split = next((_SPLITS[word] for word in words if word in _SPLITS), _SPLITS["train"])
    return " ".join(word for word in words if word not in _SPLITS), split


def _by_split(arrays: Mapping[str, Any], roles: tuple[str, ...]) -> dict[SplitName, str]:
    keys: dict[SplitName, str] = {}
    for key in arrays:
        role, split = _role(key)
        if role in roles and not _is_same_array(arrays, keys.setdefault(split, key), key):
            raise InputError(f"has both '{keys[split]}' and '{key}'; keep only the one to use")
    return keys


def _is_same_array(arrays: Mapping[str, Any], one: str, other: str) -> bool:
    """In HDF5, a link gives it a second name."""
    return one == other or (isinstance(arrays, dict) and arrays[one].id == arrays[other].id)


def _shape_and_type(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    with archive.open(name) as part:
        is_short = npy.read_magic(part) == (1, 0)
        shape, _, kind = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(
            part
        )
    return shape, kind


def _require_limits(arrays: list[tuple[tuple[int, ...], np.dtype[Any]]]) -> None:
    """A value may be one byte here, and becomes four as an input."""
    require_size(sum(math.prod(shape) * kind.itemsize for shape, kind in arrays), MAX_DATA_BYTES)
    require_count(sum(math.prod(shape) for shape, _ in arrays), MAX_VALUES, "values")
    for shape, _ in arrays:
        require_count(shape[0] if shape else 0, MAX_ROWS, "rows")
        require_count(shape[1] if len(shape) == 2 else 0, MAX_COLUMNS, "columns")


def _arrays_in(file: Any) -> dict[str, Any]:
    """Under all their names. A link that leads to another file is not followed."""
    import h5py

    keys: list[str] = []
    file.visit_links(keys.append)
    linked = [key for key in keys if isinstance(file.get(key, getlink=True), h5py.SoftLink)]
    groups = [key for key in linked if isinstance(file.get(key), h5py.Group)]
    keys += [f"{group}/{name}" for group in groups for name in file[group]]
    found = {key: file.get(key) for key in keys}
    return {k: a for k, a in found.items() if isinstance(a, h5py.Dataset) and a.file == file}


@contextmanager
def _opened(path: Path) -> Iterator[Mapping[str, Any]]:
    """An array is read when it is used. The size limit is for the arrays unpacked."""
    try:
        require_size(path.stat().st_size, MAX_DATA_BYTES)
        if path.suffix.lower() == ".npy":
            array = np.load(path, mmap_mode="r")
            require_count(array.size, MAX_VALUES, "values")
            yield {"x": array}
        elif path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                require_size(sum(part.file_size for part in archive.infolist()), MAX_DATA_BYTES)
                parts = (name for name in archive.namelist() if name.endswith(".npy"))
                _require_limits([_shape_and_type(archive, name) for name in parts])
            with np.load(path) as arrays:
                yield arrays
        else:
            import h5py

            with h5py.File(path, "r") as file:
                found = _arrays_in(file)
                _require_limits([(array.shape or (), array.dtype) for array in found.values()])
                yield found
    except InputError:
        raise
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                "holds Python objects, which are not safe to read; save text with .astype(str)"
            ) from None
        raise InputError(f"cannot be read ({getattr(error, 'strerror', None) or error})") from None
