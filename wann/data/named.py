"""The data sets that can be asked for by name."""

from typing import Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from wann.arrays import Floats, Ints
from wann.data import idx, images
from wann.data.dataset import Dataset, Split
from wann.errors import InputError, blaming, unknown
from wann.files import PathLike, absolute
from wann.settings import Settings

NAMES = ("digits", *idx.SOURCES)
_DIGITS_TEST_FRACTION = 0.2


class DataSource(Settings):
    """The arguments of `load_dataset`, as configs and saved networks hold them."""

    name: str = "digits"
    root: str | None = None
    size: int = Field(16, ge=1, le=28)
    deskew: bool = True
    validation_fraction: float = Field(0.1, ge=0, le=0.5)
    standardise: bool = False

    @field_validator("root")
    @classmethod
    def _absolute(cls, root: str | None) -> str | None:
        return root and absolute(root)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name not in NAMES:
            raise unknown("data set", self.name, NAMES)
        if self.name == "digits" and self.size not in (8, 16):
            raise InputError("size applies to mnist and fashion-mnist; digits is always 8x8")
        return self

    def load(self) -> Dataset:
        train, test = self._digits() if self.name == "digits" else self._image_set()
        train, validation = _hold_out(*train, self.validation_fraction)
        if self.standardise:
            mean, deviation = (np.float32(f(train.x, dtype=float)) for f in (np.mean, np.std))
            for x, _ in (train, validation, test):
                x -= mean
                x /= deviation
        return Dataset(*train, validation if len(validation.y) else None, test, name=self.name)

    def __str__(self) -> str:
        shape = "8x8" if self.name == "digits" else f"{self.size}x{self.size}"
        deskewed = ", deskewed" * (self.deskew and self.name != "digits")
        return f"{self.name} ({shape}{deskewed}{', standardised' * self.standardise})"

    def _digits(self) -> tuple[Split, Split]:
        from sklearn.datasets import load_digits  # A second to import.

        x, y = load_digits(return_X_y=True)
        return _hold_out(x / 16, y, _DIGITS_TEST_FRACTION)

    def _image_set(self) -> tuple[Split, Split]:
        arrays = idx.read_image_set(self.name, self.root)
        splits = []
        for pictures, labels in (arrays[:2], arrays[2:]):
            if pictures.ndim != 3 or labels.shape != (len(pictures),):
                raise InputError(
                    f"{self.name}: images of shape {pictures.shape} do not go with labels of"
                    f" shape {labels.shape}"
                )
            x = images.preprocess(pictures, self.size, self.deskew)
            splits.append(Split(x, labels.astype(np.int32)))
        return splits[0], splits[1]


def load_dataset(
    name: str = "digits",
    root: PathLike | None = None,
    size: int = 16,
    deskew: bool = True,
    validation_fraction: float = 0.1,
    standardise: bool = False,
) -> Dataset:
    """Load "digits", "mnist" or "fashion-mnist", with pixels in [0, 1].

    Args:
        root: the folder that holds `mnist/` or `fashion-mnist/`. It defaults to $WANN_DATA, and
            without that the files are downloaded.
        size, deskew: preprocessing of the 28x28 sets. Digits stays 8x8 and as it is.
        validation_fraction: the share of each class's training rows to hold out.
        standardise: shift and scale all pixels alike, to mean 0 and deviation 1 in training.
    """
    with blaming("load_dataset"):
        source = DataSource(
            name=name,
            root=None if root is None else str(root),
            size=size,
            deskew=deskew,
            validation_fraction=validation_fraction,
            standardise=standardise,
        )
    return source.load()


def _hold_out(x: Floats, y: Ints, fraction: float) -> tuple[Split, Split]:
    """The kept and the held-out rows: evenly spaced ones of each class.

    No random numbers are drawn, so a split is the same under every seed and library version.
    """
    held = np.zeros(len(y), bool)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        count = round(fraction * len(rows))
        held[rows[(2 * np.arange(count) + 1) * len(rows) // max(2 * count, 1)]] = True
    return Split(x[~held], y[~held]), Split(x[held], y[held])
