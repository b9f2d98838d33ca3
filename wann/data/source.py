"""Where data comes from, as configs and saved networks say it: a name or a path."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from wann.data import preparing, reading
from wann.data.dataset import Dataset, describe
from wann.data.named import NAMES, read_named
from wann.data.preprocessing import Pictures, Preprocessing
from wann.data.rows import DecimalMark
from wann.errors import InputError, blaming, unknown
from wann.files import PathLike, absolute

OWN_DATA_KEYS = ("target", "ignore", "decimal", "task", "test_fraction", "split_seed")


def is_path(name: str) -> bool:
    """A mistyped name is not taken for a missing file, nor a folder named mnist for the set."""
    return name not in NAMES and (os.sep in name or "." in name or os.path.exists(name))  # noqa: PTH110


class DataSource(preparing.Preparation):
    name: str = Field("digits", min_length=1)
    root: str | None = None
    size: int = Field(16, ge=1, le=256)
    deskew: bool = True
    target: str | None = Field(None, coerce_numbers_to_str=True)
    ignore: tuple[str, ...] = ()
    decimal: DecimalMark | None = None
    test_fraction: float = Field(0.2, gt=0, le=0.5)

    @field_validator("root")
    @classmethod
    def _absolute_root(cls, root: str | None) -> str | None:
        return root and absolute(root)

    @field_validator("name")
    @classmethod
    def _absolute_path(cls, name: str) -> str:
        return absolute(name) if is_path(name) else name

    @field_validator("ignore", mode="before")
    @classmethod
    def _one_or_several(cls, names: Any) -> Any:
        names = [names] if isinstance(names, str | int) else names
        return list(map(str, names)) if isinstance(names, list) else names

    @model_validator(mode="after")
    def _check(self) -> Self:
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

    def load(self, known: Preprocessing | None = None, splits_new_rows: bool = True) -> Dataset:
        """A file is read as a network's `known` preprocessing says, if there is one."""
        if not self.is_own:
            splits = read_named(self.name, self.root, self.validation_fraction)
            described = describe(splits, "classification")
            found = preparing.fitted(described, splits["train"], self._pictures(), self.standardise)
            return Dataset.prepared(splits, found, self.name)
        path = Path(self.name)
        with blaming(path):
            splits = reading.read_splits(path, self.target, self.ignore, self.decimal, known)
            if known and not splits_new_rows and preparing.checksum_of(splits) != known.checksum:
                return Dataset.prepared(splits, known, path.name)
            pictures = self._pictures() if path.is_dir() else None
            return preparing.prepare(splits, self, path.name, pictures, known)

    def __str__(self) -> str:
        if self.is_own:
            return self.name + ("" if self.target is None else f", predicting '{self.target}'")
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
    validation_fraction: float = 0.1,
    standardise: bool | None = None,
    **settings: Any,
) -> Dataset:
    """Load "digits", "mnist", "fashion-mnist", a CSV, TSV, NPZ or HDF5 file, or an IDX folder.

    Args:
        root: the folder that holds `mnist/` or `fashion-mnist/`. It defaults to $WANN_DATA, and
            without that the files are downloaded.
        size, deskew: preprocessing of IDX images. Digits stays 8x8 and as it is.
        validation_fraction: the share of each class's training rows to hold out.
        standardise: to mean 0 and deviation 1 on the training rows. By default a file is, and
            the pixels of the others lie in [0, 1].
        settings: the other keys of a config's `data` section, such as `target`.
    """
    with blaming("load_dataset"):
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
