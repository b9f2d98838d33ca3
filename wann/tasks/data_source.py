"""Where data comes from, as configs and saved networks say it: a name or a path."""

import contextlib
import os
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from wann.data import reading
from wann.data.earlier_rows import Earlier
from wann.data.fitting import describe
from wann.data.named import NAMES, read_named
from wann.data.rows import Rows
from wann.data.seen_rows import SeenRows
from wann.encoding.options import Preparation, names_in
from wann.encoding.pictures import Pictures
from wann.encoding.preprocessing import Preprocessing
from wann.errors import DataWarning, InputError, blaming, quoted, unknown
from wann.files import PathLike, absolute, read_arrays, short_path
from wann.tasks import preparing
from wann.tasks.dataset import Dataset
from wann.tasks.reloading import prepare_again

_KEYS_OF_ALL_DATA = ("validation_fraction", "standardise")
OWN_DATA_KEYS = (
    *(key for key in Preparation.model_fields if key not in _KEYS_OF_ALL_DATA),
    *("test", "encoding", "labels"),
)


def is_path(name: str) -> bool:
    """A mistyped name is not taken for a missing file, nor a folder named mnist for the set."""
    return name not in NAMES and (os.sep in name or "." in name or os.path.exists(name))  # noqa: PTH110


class DataSource(Preparation):
    name: str = Field("digits", min_length=1)
    """The data is a file, a folder of Parquet parts or IDX files, or a known name.

    The names are digits, mnist and fashion-mnist, where digits is scikit-learn's set of 8x8 images.
    A path is taken from the current folder.
    """
    root: str | None = None
    """This folder holds mnist/ or fashion-mnist/. With null it is $WANN_DATA.

    Each of those holds the four IDX files, gzipped or not.
    """
    size: int = Field(16, ge=1, le=256)
    """Images are resized to this many pixels a side."""
    deskew: bool = True
    """With true, slanted images are stood upright."""
    test: str | None = None
    """This file holds the test split."""
    encoding: str | None = None
    """A text file has this encoding. With null it is UTF-8."""
    labels: str | None = None
    """A run sets this to its file of the teacher's labels, if the data has none of its own."""

    @field_validator("root", "test", "labels")
    @classmethod
    def _absolute(cls, path: str | None) -> str | None:
        return path and absolute(path)

    @field_validator("name")
    @classmethod
    def _absolute_path(cls, name: str) -> str:
        return absolute(name) if is_path(name) else name

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.test == self.name:
            raise InputError("the test file is the training file")
        if self.is_own:
            return self
        if self.name not in NAMES:
            raise unknown("data set", self.name, NAMES)
        if self.name == "digits" and self.size not in (8, 16):
            raise InputError("size applies to mnist and fashion-mnist; digits is always 8x8")
        for key in self.model_dump(include=set(OWN_DATA_KEYS), exclude_defaults=True):
            raise InputError(f"{key} is for a file of your own, and the data is {self.name}")
        return self

    @property
    def is_own(self) -> bool:
        return Path(self.name).is_absolute()

    @property
    def holds_out_rows(self) -> bool:
        return bool(self.validation_fraction) if self.test else super().holds_out_rows

    def load(
        self,
        known: Preprocessing | None = None,
        splits_new_rows: bool = True,
        earlier: Sequence[Preprocessing] = (),
        labels: NDArray[Any] | None = None,
    ) -> Dataset:
        """A file is read as a network's `known` preprocessing says, if there is one.

        Otherwise it is fitted anew, and no row is held out that the `earlier` ones have trained on.
        """
        if not self.is_own:
            splits = read_named(self.name, self.root, self.validation_share)
            described, train = describe(splits, "classification"), splits["train"]
            found = preparing.fitted(
                described, train, np.arange(len(train.y)), self, self._pictures()
            )
            return Dataset.prepared(
                {s: (rows, None) for s, rows in splits.items()}, found, self.name
            )
        path, seen = Path(self.name), [Earlier(each, self._seen_by(each)) for each in earlier]
        if self.labels and labels is None:
            labels = read_arrays(Path(self.labels))["labels"]
        with blaming(path):
            splits = reading.read_splits(path, self, self.encoding, known, splits_new_rows, labels)
            if self.test and "test" in splits:
                raise InputError("has a test split of its own, and data.test names another")
            read_test = partial(self.test_rows, Path(self.test)) if self.test else None
            pictures = self.pictures_in(splits["train"])
            if known:
                data = prepare_again(splits, self, path.name, known, read_test, splits_new_rows)
            else:
                data = preparing.prepare(splits, self, path.name, pictures, read_test, seen)
        data.teachers_labels = labels
        return data

    def pictures_in(self, rows: Rows) -> Pictures | None:
        """How to prepare them, if they come from a folder of IDX files."""
        holds_images = (path := Path(self.name)).is_dir() and not reading.is_parquet_folder(path)
        return self._pictures() if holds_images and not rows.cases else None

    def _seen_by(self, known: Preprocessing) -> SeenRows | None:
        """Without hashes, that can be told only from the very file that it was fitted on."""
        if not known.predates_hashes:
            return None if known.row_hashes is None else SeenRows.unpacked(known.row_hashes)
        with (
            contextlib.suppress(InputError),
            warnings.catch_warnings(action="ignore", category=DataWarning),
        ):
            if (data := self.load(known)).preprocessing.checksum == known.checksum:
                # Today's reading must give the same hashes, and that of a percent has changed.
                now, then = self.load().seen.rare >> 2, data.seen.rare >> 2
                return data.seen if 2 * np.isin(now, then).sum() >= len(then) else None
        return None

    def test_rows(self, path: Path, known: Preprocessing) -> Rows:
        options = self.model_copy(update={"group": None, "time": None, "validation_fraction": 0})
        with blaming(f"its test file {path}"):
            splits = reading.read_splits(path, options, self.encoding, known, needs_roles=False)
        return splits.get("test", splits["train"])

    def __str__(self) -> str:
        """Without the full path, since reports are passed on."""
        if self.is_own:
            targets = " and ".join(map(quoted, names_in(self.target)))
            return short_path(self.name) + f", predicting {targets}" * bool(targets)
        pictures = self._pictures()
        more = ", deskewed" * pictures.deskew + ", standardised" * bool(self.standardise)
        return f"{self.name} ({pictures.size}x{pictures.size}{more})"

    def _pictures(self) -> Pictures:
        if self.name == "digits":
            return Pictures(white=16, size=8)
        return Pictures(white=255, size=self.size, deskew=self.deskew)


def load_dataset(
    name: PathLike = "digits",
    root: PathLike | None = None,
    size: int = 16,
    deskew: bool = True,
    validation_fraction: float | None = 0.1,
    standardise: bool | None = None,
    **settings: Any,
) -> Dataset:
    """Read a data set, and split, encode and scale it as the commands do.

    Args:
        name: "digits", "mnist", "fashion-mnist", a table, an NPZ or HDF5 file, or an IDX folder.
        root: the folder that holds `mnist/` or `fashion-mnist/`. It defaults to $WANN_DATA, and
            without that the files are downloaded.
        size, deskew: preprocessing of IDX images. Digits stays 8x8 and as it is.
        validation_fraction: the share of each class's training rows to hold out.
        standardise: to mean 0 and deviation 1 on the training rows. By default a file is, and
            the pixels of the others lie in [0, 1].
        settings: the other keys of a config's `data` section, such as `target`.

    >>> import wann
    >>> wann.load_dataset("digits")
    <Dataset: 64 features, 10 classes, rows: 1295 train, 143 validation, 359 test>
    """
    with blaming("load_dataset"):
        if settings.get("test") is not None:
            settings["test"] = os.fspath(settings["test"])
        source = DataSource(
            name=name if isinstance(name, str) else absolute(os.fspath(name)),
            root=None if root is None else str(root),
            size=size,
            deskew=deskew,
            validation_fraction=validation_fraction,
            standardise=standardise,
            **settings,
        )
    return source.load()
