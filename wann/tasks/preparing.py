"""From a user's rows to a `Dataset`: splits, and an encoding fitted on the training rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from wann.arrays import Doubles, Indices
from wann.data import screening
from wann.data.cases import as_cases, fitted_cases
from wann.data.earlier_rows import Earlier
from wann.data.fitting import describe, moments_of, recode, with_fitted_columns
from wann.data.given import rows_from
from wann.data.misleading_columns import LEAST_ROWS
from wann.data.rows import Rows, checked_weights, checksum_of
from wann.data.seen_rows import TRAIN, VALIDATION, RowKeys, SeenRows
from wann.data.split import SplitName
from wann.data.splitting import Splitter
from wann.data.subjects import require_no_subjects
from wann.encoding.inputs import is_frame
from wann.encoding.labels import distinct, usual_positive
from wann.encoding.options import Preparation
from wann.encoding.pictures import Pictures
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, blaming
from wann.files import MAX_VALUES, require_count
from wann.tasks.assembly import Assembly, TestReader, lacking_test, with_warnings
from wann.tasks.dataset import Dataset

_MOST_CLASSES_OF_A_ROW_OR_TWO = 100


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
    read_test: TestReader | None = None,
    earlier: Sequence[Earlier] = (),
    asks_about_groups: bool = True,
) -> Dataset:
    """With a new encoding. The splits that are missing come from the training rows.

    No row is held out that one of the `earlier` networks has trained on.
    """
    given = screening.screened(given if pictures else as_cases(given, options), options)
    rows, described = given["train"], describe(given, options.task)
    splitter = Splitter.of(given, options, described, has_test_file=read_test is not None)
    _require_repeated_classes(rows, described)
    splitter.require_enough(rows)
    has_own_test = "test" in given or read_test is not None
    if asks_about_groups and any(splitter.fractions.values()) and not (has_own_test or rows.cases):
        require_no_subjects(rows, options, splitter.is_regression)
    keys = {split: RowKeys.of(rows) for split, rows in given.items()}
    seen = SeenRows.union(each.seen_among(rows, keys["train"]) for each in earlier)
    obstacle = next(filter(None, (each.obstacle(rows, options) for each in earlier)), None)
    if obstacle and splitter.fractions["test"]:
        splitter = splitter._replace(fractions=splitter.fractions | {"test": 0})
        given["train"] = rows.warning_of(
            f"there is no test split: {obstacle}, the rows that were trained"
            " on before cannot be known again. Give new rows with --test"
        )
    is_unknown = any(each.seen is None for each in earlier)
    roles, seen = splitter.roles_keeping_seen(rows, keys["train"], seen, is_unknown)
    seen = seen.with_split(keys.get("validation"), VALIDATION)
    known = fitted(described, rows, np.flatnonzero(roles == TRAIN), options, pictures)
    for given_rows in given.values():
        recode(given_rows.x, given_rows.columns or (), known.columns or ())
    known = known.changed(checksum=checksum_of(given), row_hashes=seen.packed())
    data = Assembly(given, keys, roles, seen, options).dataset(known, name, read_test)
    return with_warnings(data, *lacking_test(data, splitter), *_of_little_use(rows, known))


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
        if cases := described.cases:
            found["cases"] = fitted_cases(cases, rows, train, options, standardises)
            values = None if cases.is_signal else rows.x[train]
            found["value_range"] = (
                None if values is None else (np.nanmin(values), np.nanmax(values))
            )
        elif not pictures and rows.x.ndim == 2:
            described = with_fitted_columns(described, rows, train, options)
        elif standardises:
            pixels = described.changed(**found).inputs(rows.x, train) if pictures else rows.x[train]
            found["shift"], found["scale"] = zip(moments_of(pixels), strict=True)
            found["value_range"] = None if pictures else (pixels.min(), pixels.max())
        if described.classes and len(described.classes) == 2:
            found["positive"] = usual_positive(described.classes, described.targets(rows.y[train]))
        if standardises and described.classes is None:
            amounts = rows.y[train]
            moments = (
                moments_of(amounts)
                if amounts.ndim == 1
                else zip(*map(moments_of, amounts.T), strict=True)
            )
            found["target_shift"], found["target_scale"] = moments
        return described.changed(**found)


def _require_repeated_classes(rows: Rows, described: Preprocessing) -> None:
    count = len(described.classes or ())
    if count > max(_MOST_CLASSES_OF_A_ROW_OR_TWO, len(rows.y) / 2):
        raise InputError(
            f"{rows.target_title} has {count:,} different values in {len(rows.y):,} rows,"
            " which are too many to be classes; choose another --target, or --task regression if"
            " these are amounts"
        )


def _of_little_use(rows: Rows, known: Preprocessing) -> Iterator[str]:
    for place, column in enumerate(known.columns or ()):
        if column.kind == "category" and len(rows.y) >= LEAST_ROWS:
            values, name = rows.x[:, place], known.name_of(place)
            share = np.mean(~np.isin(values, column.codes) & ~np.isnan(values))
            if not column.categories:
                yield f"column {name} is of no use: no category of it has three training rows"
            elif share > 0.2:
                yield (
                    f"column {name} has an input for {len(column.categories)} categories, and"
                    f" {share:.0%} of the rows have a rarer one; see data.max_categories"
                )
