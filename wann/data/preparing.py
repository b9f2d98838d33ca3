"""From a user's rows to a `Dataset`: seeded, stratified splits, and scaling."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from wann.data.dataset import Dataset, describe
from wann.data.labels import TaskKind
from wann.data.preprocessing import Pictures, Preprocessing
from wann.data.rows import Rows, rows_from
from wann.errors import InputError, blaming
from wann.randomness import Stream, generator
from wann.scoring import SplitName
from wann.settings import Settings

# Rows with neighbouring targets that form one stratum of a regression.
_STRATUM = 10


class Preparation(Settings):
    task: TaskKind | None = None
    test_fraction: float = Field(0.2, ge=0, le=0.5)
    validation_fraction: float = Field(0.1, ge=0, le=0.5)
    split_seed: int = Field(0, ge=0)
    standardise: bool | None = None
    """By default true, except for pictures that are brought to [0, 1]."""


def prepare_dataset(x: Any, y: Any = None, name: str = "the data", **settings: Any) -> Dataset:
    """Split the rows and standardise them, as the commands do with a file.

    Args:
        x, y: as for `Dataset`.
        settings: `task`, `test_fraction`, `validation_fraction`, `split_seed` and `standardise`.
    """
    with blaming("prepare_dataset"):
        preparation = Preparation(**settings)
    return prepare({"train": rows_from(x, y)}, preparation, name)


def prepare(
    splits: dict[SplitName, Rows],
    settings: Preparation,
    name: str,
    pictures: Pictures | None = None,
    known: Preprocessing | None = None,
) -> Dataset:
    """The splits that are missing come from the training rows. What is `known` is not refitted."""
    splits, checksum = dict(splits), checksum_of(splits)
    described = known or describe(splits, settings.task)
    is_regression = described.classes is None
    fractions: dict[SplitName, float] = {
        "test": 0 if "test" in splits else settings.test_fraction,
        "validation": 0 if "validation" in splits else settings.validation_fraction,
    }
    if any(fractions.values()):
        _require_enough(splits["train"], is_regression)
    for place, (split, fraction) in enumerate(fractions.items()):
        rng = generator(settings.split_seed, Stream.SPLITS, place)
        held = _held_out(splits["train"].y, fraction, is_regression, rng)
        if held.any():
            splits[split], splits["train"] = splits["train"].at(held), splits["train"].at(~held)
        elif fraction:
            raise InputError(f"{len(held)} rows are too few to hold out a {split} split")
    if known is None:
        described = fitted(described, splits["train"], pictures, settings.standardise)
    return Dataset.prepared(splits, described.model_copy(update={"checksum": checksum}), name)


def fitted(
    described: Preprocessing, train: Rows, pictures: Pictures | None, standardise: bool | None
) -> Preprocessing:
    """Columns are scaled each by itself, and an image's pixels all alike."""
    found: dict[str, Any] = {}
    if pictures:
        found = {"pictures": pictures, "image_shape": (pictures.size, pictures.size)}
    if not pictures if standardise is None else standardise:
        x = pictures.prepared(train.x) if pictures else train.x
        is_image = pictures is not None or x.ndim > 2
        found["shift"], found["scale"] = _moments(x.reshape(-1, 1) if is_image else x)
        if described.classes is None:
            [found["target_shift"]], [found["target_scale"]] = _moments(train.y[:, None])
    with blaming("the values are too large to standardise"):
        return Preprocessing.model_validate(dict(described) | found)


def checksum_of(splits: dict[SplitName, Rows]) -> int:
    checksum = 0
    for _, rows in sorted(splits.items()):
        checksum = zlib.crc32(np.ascontiguousarray(rows.x).data, checksum)
        checksum = zlib.crc32(str(rows.y.tolist()).encode(), checksum)
    return checksum


def _moments(columns: NDArray[Any]) -> tuple[list[float], list[float]]:
    """Means and deviations. A constant column is only shifted."""
    with np.errstate(over="ignore", invalid="ignore"):
        means, deviations = columns.mean(axis=0, dtype=float), columns.std(axis=0, dtype=float)
    varies = (columns.min(axis=0) < columns.max(axis=0)) & (deviations != 0)
    return means.tolist(), np.where(varies, deviations, 1).tolist()


def _require_enough(rows: Rows, is_regression: bool) -> None:
    labels, firsts, counts = np.unique(rows.y, return_index=True, return_counts=True)
    target = "the target" if rows.target is None else f"column '{rows.target}'"
    if len(labels) == 1:
        raise InputError(f"{target} is '{labels[0]}' in every row, so there is nothing to learn")
    if not is_regression and counts.min() == 1:
        first = firsts[counts == 1].min()
        label, row = rows.y[first], first if rows.names is None else rows.names[first]
        is_number = labels.dtype.kind != "U"
        raise InputError(
            f"only row {row} has the class '{f'{label:.15g}' if is_number else label}' in {target},"
            " and a split needs two. Correct or remove that row"
            + ", or use --task regression if these are amounts"
            * is_number
        )


def _held_out(
    labels: NDArray[Any], fraction: float, is_regression: bool, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Evenly spaced rows of an order that is by stratum, and random within each."""
    shuffled = rng.permutation(len(labels))
    if is_regression:
        strata = labels[shuffled].argsort(kind="stable").argsort() // _STRATUM
    else:
        strata = np.unique(labels[shuffled], return_inverse=True)[1]
    order = strata.argsort(kind="stable")
    is_held = np.diff(np.floor(np.arange(len(labels) + 1) * fraction + 0.5)) > 0
    is_held &= np.bincount(strata)[strata[order]] > 1  # Every class keeps a training row.
    held = np.zeros(len(labels), bool)
    held[shuffled[order]] = is_held
    return held
