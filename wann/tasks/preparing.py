"""From a user's rows to a `Dataset`: splits, and an encoding fitted on the training rows."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from wann.arrays import Doubles, Indices
from wann.data import suspicions
from wann.data.fitting import describe, moments_of, recode, with_fitted_columns
from wann.data.given import rows_from
from wann.data.rows import Rows, checked_weights
from wann.data.split import Split, SplitName
from wann.data.splitting import split_rows
from wann.encoding.images import Pictures
from wann.encoding.inputs import is_frame
from wann.encoding.labels import distinct, places_among
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, blaming, quoted, warn
from wann.files import MAX_VALUES, require_count
from wann.tasks.dataset import Dataset

_ROWS_AT_ONCE, _MOST_CLASSES_OF_A_ROW_OR_TWO = 4096, 100


def prepare_dataset(x: Any, y: Any = None, name: str = "the data", **settings: Any) -> Dataset:
    """Split rows that are in memory, and encode and scale them, as the commands do with a file.

    Args:
        x, y, name: as for `Dataset`.
        settings: the keys of a config's `data` section that are not about files. `group`, `time`
            and `weight` each name a DataFrame's column, or hold a value per row.

    >>> import wann
    >>> from sklearn.datasets import load_iris
    >>> len(wann.prepare_dataset(*load_iris(return_X_y=True), test_fraction=0.3).test.y)
    45
    """
    roles = ("group", "time", "weight")
    arrays = {r: settings.pop(r) for r in roles if not isinstance(settings.get(r), str | None)}
    with blaming("prepare_dataset"):
        options = Preparation(**settings)
    y = options.target if y is None and is_frame(x) else y
    return prepare({"train": with_roles(rows_from(x, y, options), **arrays)}, options, name)


def with_roles(rows: Rows, group: Any = None, time: Any = None, weight: Any = None) -> Rows:
    """From a value per row."""
    if weight is not None:
        rows = rows._replace(weights=checked_weights(weight, range(len(rows.y))))
    if group is not None:
        rows = rows._replace(groups=_ranks(group, "group", len(rows.y)))
    return rows if time is None else rows._replace(times=_ranks(time, "time", len(rows.y)))


def _ranks(given: Any, role: str, count: int) -> Doubles:
    values = np.asarray(given)
    if values.shape != (count,) or any(each is None or each != each for each in values):
        raise InputError(f"{role} needs a value for each of the {count} rows, without gaps")
    return distinct(values)[1].astype(float)


def prepare(
    given: dict[SplitName, Rows],
    options: Preparation,
    name: str,
    pictures: Pictures | None = None,
    known: Preprocessing | None = None,
    read_test: Callable[[Preprocessing], Rows] | None = None,
) -> Dataset:
    """The splits that are missing come from the training rows. What is `known` is not refitted."""
    rows = given["train"]
    described = known or describe(given, options.task)
    if not known:
        _require_repeated_classes(rows, described)
    groups = None if rows.groups is None else len(np.unique(rows.groups))
    fractions: dict[SplitName, float] = {
        "test": 0 if "test" in given or read_test else options.test_fraction,
        "validation": 0 if "validation" in given else options.validation_share(len(rows.y), groups),
    }
    chosen = split_rows(rows, fractions, described.classes is None, options.split_seed)
    warnings = [message for own in given.values() for message in own.warnings]
    if known is None:
        described = fitted(described, rows, chosen["train"], options, pictures)
        for own in given.values():
            recode(own, described.columns or ())
        warnings += suspicions.about_training(rows, described, options)
    if test_file := read_test and read_test(described):
        places = range(len(described.columns or ()))
        strange = suspicions.about_new_rows(test_file.x, described, places, test_file.name_of)
        warnings += [f"in the test file, {message}" for message in (*test_file.warnings, *strange)]
    described = described.changed(
        checksum=checksum_of(given), test_checksum=test_file and checksum_of({"test": test_file})
    )
    apart: dict[SplitName, Rows] = given | ({"test": test_file} if test_file else {})
    parts = {split: (own, None) for split, own in apart.items()}
    data = Dataset.prepared(parts | {s: (rows, at) for s, at in chosen.items()}, described, name)
    _weigh_classes(data, options)
    data.warnings = tuple(warnings + _classes_never_trained_on(data))
    warn(data.warnings)
    return data


def fitted(
    described: Preprocessing,
    rows: Rows,
    train: Indices,
    options: Preparation,
    pictures: Pictures | None = None,
) -> Preprocessing:
    """Columns are scaled each by itself, and an image's pixels all alike."""
    found: dict[str, Any] = {}
    standardises = not pictures if options.standardise is None else options.standardise
    if pictures:
        pictures = pictures.for_images_like(rows.x)
        require_count(len(rows.y) * pictures.size**2, MAX_VALUES, "input values")
        found = {"pictures": pictures, "image_shape": (pictures.size, pictures.size)}
    with blaming("the values are too large to standardise"):
        if not pictures and rows.x.ndim == 2:
            described = with_fitted_columns(described, rows, train, options)
        elif standardises:
            pixels = pictures.prepared(rows.x[train]) if pictures else rows.x[train]
            found["shift"], found["scale"] = zip(moments_of(pixels), strict=True)
        if standardises and described.classes is None:
            amounts = rows.y[train]
            moments = (
                moments_of(amounts)
                if amounts.ndim == 1
                else zip(*map(moments_of, amounts.T), strict=True)
            )
            found["target_shift"], found["target_scale"] = moments
        return described.changed(**found)


def checksum_of(splits: dict[SplitName, Rows]) -> int:
    checksum = 0
    for _, rows in sorted(splits.items()):
        for start in range(0, len(rows.x), _ROWS_AT_ONCE):
            part = np.ascontiguousarray(rows.x[start : start + _ROWS_AT_ONCE])
            checksum = zlib.crc32(part.data, checksum)
        checksum = zlib.crc32(str(rows.y.tolist()).encode(), checksum)
        for values in (rows.weights, rows.groups, rows.times):
            checksum = checksum if values is None else zlib.crc32(values.tobytes(), checksum)
    return checksum


def _require_repeated_classes(rows: Rows, described: Preprocessing) -> None:
    count = len(described.classes or ())
    if count > max(_MOST_CLASSES_OF_A_ROW_OR_TWO, len(rows.y) / 2):
        target = f"column {quoted(rows.target)}" if rows.target else "the target"
        raise InputError(
            f"{target} has {count:,} different values in {len(rows.y):,} rows, which are too many"
            " to be classes; choose another --target, or --task regression if these are amounts"
        )


def _weigh_classes(data: Dataset, options: Preparation) -> None:
    """They steer training and selection, and leave the test split as it is."""
    classes = data.preprocessing.classes
    if options.class_weights is None:
        return
    if classes is None:
        raise InputError("class_weights is set, but this is a regression")
    if options.class_weights == "balanced":
        totals = np.bincount(data.y, data.train.weights, len(classes))
        weights = totals.mean() / np.where(totals > 0, totals, totals.mean())
    else:
        weights = np.ones(len(classes))
        with blaming("class_weights"):
            places = places_among(classes, list(options.class_weights))
        weights[places] = list(options.class_weights.values())
    data.class_weights = weights
    for name, split in data.splits.items():
        if name != "test":
            own = weights[split.y] * (1 if split.weights is None else split.weights)
            data.splits[name] = Split.weighted(split.x, split.y, own)


def _classes_never_trained_on(data: Dataset) -> list[str]:
    classes = data.preprocessing.classes or ()
    counts = np.bincount(data.y, minlength=len(classes)) if classes else ()
    absent = [quoted(label) for label, count in zip(classes, counts, strict=True) if not count]
    return [f"no training row has the class {' or '.join(absent):.200}"] * bool(absent)
