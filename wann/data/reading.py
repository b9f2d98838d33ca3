"""A user's file or folder as rows, by its kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from wann.data import bundles, idx
from wann.data.named import image_splits
from wann.data.preprocessing import Preprocessing
from wann.data.rows import DecimalMark, Rows
from wann.errors import InputError
from wann.scoring import SplitName

if TYPE_CHECKING:
    from wann.data.table import Table

_TABLES = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLES


def read_splits(
    path: Path,
    target: str | None,
    ignore: Sequence[str],
    decimal: DecimalMark | None,
    known: Preprocessing | None,
) -> dict[SplitName, Rows]:
    """With the features in the order that is `known`, if the file names them."""
    known = known or Preprocessing()
    if path.is_dir():
        return image_splits(idx.read_folder(path))
    if is_table(path):
        target = known.target if target is None else target
        table = _table(path, target, known, decimal)
        return {"train": table.rows(target, known.features, ignore)}
    _require_bundle(path)
    splits = bundles.read_splits(path, target)
    if "train" not in splits:
        raise InputError(f"has the splits {' and '.join(splits)}, and none to train on")
    for split, rows in splits.items():
        x, features = _chosen(rows.x, rows.features, known.features, ignore)
        splits[split] = rows._replace(x=x, features=features)
    return splits


def read_features(
    path: Path, known: Preprocessing, decimal: DecimalMark | None, as_text: Sequence[str] = ()
) -> "NDArray[Any] | Table":
    """The rows to predict for, with or without labels."""
    if is_table(path):
        return _table(path, known.target, known, decimal, as_text)
    if "ubyte" in path.name:
        return idx.read_array(path)
    _require_bundle(path)
    return _chosen(*bundles.read_features(path), known.features, ())[0]


def _table(
    path: Path,
    target: str | None,
    known: Preprocessing,
    decimal: DecimalMark | None,
    as_text: Sequence[str] = (),
) -> "Table":
    from wann.data.delimited import read_table  # It imports pandas.
    from wann.data.table import USUAL_TARGETS

    targets = USUAL_TARGETS if target is None else [target]
    return read_table(path, [*targets, *as_text], known.features or (), decimal)


def _require_bundle(path: Path) -> None:
    if not path.exists():
        raise InputError("there is no such file or folder")
    if path.suffix.lower() not in bundles.SUFFIXES:
        raise InputError(
            "is not a kind of file that wann reads; save it as .csv, .tsv, .npz or .h5, or name a"
            " folder of IDX files"
        )


def _chosen(
    x: NDArray[Any],
    names: tuple[str, ...] | None,
    wanted: Sequence[str] | None,
    ignore: Sequence[str],
) -> tuple[NDArray[Any], tuple[str, ...] | None]:
    if names is None:
        if ignore:
            raise InputError("has no feature_names, so none can be ignored")
        return x, None
    import pandas as pd

    from wann.data.table import Table

    table = Table(pd.DataFrame(x, columns=list(names)))
    columns = table.others(ignore) if wanted is None else table.find_all(wanted)
    return table.numbers(columns), tuple(columns)
