"""A user's file or folder as rows, by its kind."""

import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wann.data import bundles, idx
from wann.data.fitting import describe
from wann.data.named import image_splits
from wann.data.rows import Rows
from wann.data.split import SplitName
from wann.encoding.cases import Cases
from wann.encoding.labels import as_labels
from wann.encoding.options import Preparation, names_in
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import column_key
from wann.errors import InputError, blaming
from wann.files import MAX_DATA_BYTES, reading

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
    labels: NDArray[Any] | None = None,
) -> dict[SplitName, Rows]:
    """With the features in the order that is `known`, if the file names them.

    Without `needs_roles`, the file may lack the columns of groups, times and weights. `labels` are
    for a file that has none.
    """
    if rows := _signals(path, options, encoding, known):
        return {"train": rows}
    if path.is_dir() and not is_parquet_folder(path):
        _require_no_columns(options)
        return image_splits(idx.read_folder(path))
    roles = {"group": options.group, "time": options.time, "weight": options.weight}

    def applied_to(table: "Table") -> Preparation:
        absent = {role: None for role, column in roles.items() if column and not table.has(column)}
        return options if needs_roles else options.model_copy(update=absent)

    if _table_suffix(path):
        names = [*names_in(options.target), *options.ignore, *filter(None, roles.values())]
        table = _table(path, names, known, encoding)
        if rows := signals_in(table, applied_to(table), known, path.name):
            return {"train": rows}
        tables: dict[SplitName, tuple[Table, Any]] = {"train": (table, labels)}
        if labels is not None:
            if len(labels) != len(table):
                raise InputError(
                    f"has {len(table):,} rows, and its teacher labelled {len(labels):,}"
                )
            tables = {"train": (table, labels[~table.is_empty_row])}
    else:
        _require_bundle(path)
        if labels is not None:
            x = bundles.read_features(path)[0]
            return {"train": Rows(x, as_labels(labels, len(x)))}
        target, *others = names_in(options.target) or [None]
        if others:
            raise InputError("takes one --target: an array of rows x targets")
        splits = bundles.read_splits(path, target)
        if "train" not in splits:
            raise InputError(f"has the splits {' and '.join(splits)}, and none to train on")
        if splits["train"].features is None or options.axes:
            splits = {name: rows._replace(features=None) for name, rows in splits.items()}
            _require_no_columns(options)
            return splits
        tables = {name: (_of_array(rows.x, rows.features), rows.y) for name, rows in splits.items()}
    import pyarrow

    from wann.data.tables.labelled import labelled_rows

    found: dict[SplitName, Rows] = {}
    for name in sorted(tables, key=lambda name: name != "train"):
        table, y = tables[name]
        found[name] = labelled_rows(table, applied_to(table), known, y)
        known = known or (describe(found, options.task) if len(tables) > 1 else None)
    if _table_suffix(path):  # It is read again if it is needed, since it takes much room.
        read = functools.partial(_frame_of, path, options, encoding, found["train"].target)
        found["train"] = found["train"]._replace(read_frame=read)
    del table, tables
    pyarrow.default_memory_pool().release_unused()  # The inputs will need the cells' room.
    return found


def _signals(
    path: Path, options: Preparation, encoding: str | None, known: Preprocessing | None
) -> Rows | None:
    """Of a .ts file, or of a folder of recordings."""
    if (not known or known.cases) and (files := recordings_in(path)):
        from wann.data.tables.recordings import RecordingFile, rows_of_files

        names = [*options.ignore, *filter(None, (options.group, options.time))]

        def table_of(file: Path) -> "Table":
            with blaming(file.relative_to(path)):
                return _table(file, names, known, encoding)

        tables = [
            RecordingFile(str(f.relative_to(path)), f.parent.name, functools.partial(table_of, f))
            for f in files
        ]
        return _laid_as_known(rows_of_files(tables, options, known), known)
    if not _is_ts(path):
        return None
    _require_no_columns(options)
    x, y = _read_ts(path, encoding)
    if y is None:
        raise InputError("has no labels to learn from")
    return _laid_as_known(Rows(x, y, cases=Cases.like(x, ("steps", "channels"))), known)


def signals_in(
    table: "Table", options: Preparation, known: Preprocessing | None, file_name: str = ""
) -> Rows | None:
    """Its windows, or a case for each of its rows. None if it is an ordinary table."""
    from wann.data.tables import archives, recordings

    cases = known and known.cases
    if cases and cases.recording and not cases.recording.hop:
        raise InputError("is one recording, and the network is for a folder with one per case")
    if (cases and cases.recording) or (options.window and not known):
        return recordings.windowed_rows(table, options, known)
    if known and not cases:
        return None
    if not known and options.axes not in (None, ("steps",)):
        raise InputError("a table's axes can only be steps. For a row per sample, give --window")
    if not (cases or options.axes or archives.has_label_first(table, options, file_name)):
        return None
    rows = archives.rows_of_steps(table, options, known)
    if not (cases or options.axes):
        rows = rows.warning_of(
            "each row is taken as a signal, with its class first. If that is wrong, give --target"
        )
    return _laid_as_known(rows._replace(x=rows.x[..., None]), known) if cases else rows


def _laid_as_known(rows: Rows, known: Preprocessing | None) -> Rows:
    """They lie as cases x steps x channels."""
    return rows._replace(x=known.cases.from_steps(rows.x)) if known and known.cases else rows


def recordings_in(path: Path) -> list[Path]:
    """The tables in a folder's subfolders, each of which is a class."""
    if not path.is_dir() or is_parquet_folder(path) or any(path.glob("*ubyte*")):
        return []
    files = (file for file in path.glob("*/*") if file.is_file() and _table_suffix(file))
    return sorted(f for f in files if not f.name.startswith(".") and f.parent.name[0] not in "._")


def tables_in(folder: Path) -> list[Path]:
    """Those in its subfolders, or else its own."""
    own = (file for file in folder.glob("[!.]*") if file.is_file() and _table_suffix(file))
    return recordings_in(folder) or sorted(own)


def _is_ts(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".ts")


def _read_ts(path: Path, encoding: str | None) -> tuple[NDArray[Any], NDArray[Any] | None]:
    from wann.data.tables.archives import read_ts

    with reading(path, MAX_DATA_BYTES):
        return read_ts(path, encoding)


def read_features(
    path: Path, known: Preprocessing, encoding: str | None, expected: Sequence[str] = ()
) -> "NDArray[Any] | Table":
    """The rows to predict for, with or without labels."""
    if _table_suffix(path):
        return _table(path, expected, known, encoding)
    if _is_ts(path):
        x = _read_ts(path, encoding)[0]
        return known.cases.from_steps(x) if known.cases else x
    if "ubyte" in path.name:
        return idx.read_array(path)
    _require_bundle(path)
    x, names = bundles.read_features(path)
    return x if names is None or known.cases else _of_array(x, names)


def read_as_given(
    path: Path, options: Preparation, encoding: str | None, known: Preprocessing
) -> Any:
    """The rows as their owner would load them: a table as a DataFrame, and otherwise an array."""
    if _table_suffix(path) == ".parquet":
        import pandas as pd

        _table(path, (), known, encoding)  # Refuses one that is damaged or too large.
        return pd.read_parquet(path).reset_index(drop=True)
    rows = read_features(path, known, encoding, [*names_in(options.target), *options.ignore])
    return rows if isinstance(rows, np.ndarray) else rows.as_frame(path, encoding)


def has_labels(path: Path, options: Preparation, encoding: str | None) -> bool:
    """Only a table with a header, or a file of one array, can lack them."""
    if options.target or options.window:
        return True
    if _table_suffix(path):
        from wann.data.tables.table import USUAL_TARGETS

        table = _table(path, options.ignore, None, encoding)
        return table.predicts_last or not table.has_header or any(map(table.has, USUAL_TARGETS))
    return not (
        path.is_file() and path.suffix.lower() in bundles.SUFFIXES and bundles.lacks_labels(path)
    )


def columns_among(path: Path, names: Collection[str], encoding: str | None) -> set[str]:
    """Those of the names that a table has. Any other kind of data may have them all."""
    if not (names and _table_suffix(path)):
        return set(names)
    return set(filter(_table(path, list(names), None, encoding).has, names))


def _frame_of(path: Path, options: Preparation, encoding: str | None, target: Any) -> Any:
    frame = read_as_given(path, options, encoding, Preprocessing())
    return without_roles(frame, options, names_in(target))


def without_roles(frame: Any, options: Preparation, targets: Sequence[str]) -> Any:
    """The frame without its targets, and the names of its other columns that are no features."""

    def among(names: Sequence[str | None]) -> list[Any]:
        keys = {column_key(name) for name in names if name}
        return [name for name in frame.columns if column_key(str(name)) in keys]

    return frame.drop(columns=among(targets)), among(
        [*options.ignore, options.group, options.weight]
    )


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

    expected = list(names)
    if known:
        expected += [*known.target_names, *(known.features or known.of_samples.features or ())]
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
            " .ts, .npz or .h5, or name a folder of recordings or of IDX files"
        )
