"""A user's file or folder as rows, by its kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wann.data import bundles, idx
from wann.data.fitting import describe
from wann.data.named import image_splits
from wann.data.rows import Rows
from wann.data.split import SplitName
from wann.encoding.options import Preparation, names_in
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError

if TYPE_CHECKING:
    from wann.data.tables.table import Table

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat", ".train", ".test", ".trn", ".tst")
OTHER_TABLE_SUFFIXES = (".arff", ".xlsx", ".xlsm", ".parquet", ".pq")


def read_splits(
    path: Path,
    options: Preparation,
    encoding: str | None,
    known: Preprocessing | None,
    needs_roles: bool = True,
) -> dict[SplitName, Rows]:
    """With the features in the order that is `known`, if the file names them.

    Without `needs_roles`, the file may lack the columns of groups, times and weights.
    """
    if path.is_dir() and not is_parquet_folder(path):
        _require_no_columns(options)
        return image_splits(idx.read_folder(path))
    roles = {"group": options.group, "time": options.time, "weight": options.weight}
    if _table_suffix(path):
        names = [*names_in(options.target), *options.ignore, *filter(None, roles.values())]
        tables: dict[SplitName, tuple[Table, Any]] = {
            "train": (_table(path, names, known, encoding), None)
        }
    else:
        _require_bundle(path)
        target, *others = names_in(options.target) or [None]
        if others:
            raise InputError("takes one --target: an array of rows x targets")
        splits = bundles.read_splits(path, target)
        if "train" not in splits:
            raise InputError(f"has the splits {' and '.join(splits)}, and none to train on")
        if splits["train"].features is None:
            _require_no_columns(options)
            return splits
        tables = {name: (_of_array(rows.x, rows.features), rows.y) for name, rows in splits.items()}
    import pyarrow

    from wann.data.tables.labelled import labelled_rows

    found: dict[SplitName, Rows] = {}
    for name in sorted(tables, key=lambda name: name != "train"):
        table, y = tables[name]
        absent = {role: None for role, column in roles.items() if column and not table.has(column)}
        applied = options if needs_roles else options.model_copy(update=absent)
        found[name] = labelled_rows(table, applied, known, y)
        known = known or (describe(found, options.task) if len(tables) > 1 else None)
    del table, tables
    pyarrow.default_memory_pool().release_unused()  # The inputs will need the cells' room.
    return found


def read_features(
    path: Path, known: Preprocessing, encoding: str | None, expected: Sequence[str] = ()
) -> "NDArray[Any] | Table":
    """The rows to predict for, with or without labels."""
    if _table_suffix(path):
        return _table(path, expected, known, encoding)
    if "ubyte" in path.name:
        return idx.read_array(path)
    _require_bundle(path)
    x, names = bundles.read_features(path)
    return x if names is None else _of_array(x, names)


def is_parquet_folder(path: Path) -> bool:
    """As Spark and Dask write a table. Parts may lie in folders named like year=2024."""
    patterns = (f"{'*=*/' * depth}*.{end}" for depth in range(4) for end in ("parquet", "pq"))
    is_named = path.suffix.lower() in (".parquet", ".pq")
    return path.is_dir() and (is_named or any(any(path.glob(each)) for each in patterns))


def _table_suffix(path: Path) -> str | None:
    if is_parquet_folder(path):
        return ".parquet"
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix if suffix in TEXT_SUFFIXES + OTHER_TABLE_SUFFIXES else None


def _table(
    path: Path, names: Sequence[str], known: Preprocessing | None, encoding: str | None
) -> "Table":
    from wann.data.tables.files import read_table
    from wann.data.tables.table import USUAL_TARGETS

    expected = [*names, *((*known.target_names, *(known.features or ())) if known else ())]
    return read_table(path, _table_suffix(path) or "", expected or USUAL_TARGETS, encoding)


def _of_array(x: NDArray[Any], names: Sequence[str] | None) -> "Table":
    import pyarrow as pa

    from wann.data.tables.table import Table

    return Table(names or (), lambda place: pa.array(x[:, place].astype(float)), np.arange(len(x)))


def _require_no_columns(options: Preparation) -> None:
    named = {"ignore", "group", "time", "weight", "columns"}
    for key in options.model_dump(include=named, exclude_defaults=True):
        raise InputError(f"has no feature_names, so {key} cannot name a column")


def _require_bundle(path: Path) -> None:
    if not path.exists():
        raise InputError("there is no such file or folder")
    if path.suffix.lower() not in bundles.SUFFIXES:
        raise InputError(
            "is not a kind of file that wann reads; save it as .csv, .txt, .xlsx, .parquet, .arff,"
            " .npz or .h5, or name a folder of IDX files"
        )
