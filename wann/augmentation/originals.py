"""Rows as the user has them, for a teacher of their own: real, unlabelled and made up."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from wann.arrays import Floats
from wann.augmentation import distortion, mixing, warping
from wann.data import reading
from wann.data.split import Split
from wann.data.tables.table import Table
from wann.encoding.grids import feature_places
from wann.encoding.inputs import as_array, is_frame
from wann.encoding.options import Preparation
from wann.errors import InputError, blaming
from wann.network.network import Network
from wann.tasks.dataset import Dataset
from wann.using.prediction import cases_in, feature_matrix

_IMAGES_AT_ONCE = 4096


class Originals(NamedTuple):
    rows: Any
    """A DataFrame or an array."""
    x: Floats
    """The same as inputs."""

    def at(self, chosen: Any) -> "Originals":
        return Originals(getattr(self.rows, "iloc", self.rows)[chosen], self.x[chosen])

    def joined(self, other: "Originals") -> "Originals":
        x = np.concatenate([self.x, other.x])
        if not is_frame(self.rows):
            return Originals(
                np.concatenate([self.rows, other.rows.reshape(-1, *self.rows.shape[1:])]), x
            )
        import pandas as pd

        more = other.rows.reindex(columns=self.rows.columns)
        return Originals(pd.concat([self.rows, more], ignore_index=True), x)


def unlabelled_rows(given: Any, data: Dataset, encoding: str | None) -> Originals:
    """A file, a DataFrame or an array."""
    known = data.preprocessing
    with blaming(given if isinstance(given, str | os.PathLike) else "the unlabelled rows"):
        if isinstance(given, str | os.PathLike):
            given = reading.read_as_given(Path(given), Preparation(), encoding, known)
        if is_frame(given) and known.cases:
            given = cases_in(Table.of_frame(given), _reader_of(data), Preparation())[0][:]
        if is_frame(given) != bool(data.read_frame):
            if not is_frame(given):
                raise InputError("must be a table, as the labelled rows are")
            given = feature_matrix(_reader_of(data), given)
        rows = given if is_frame(given) else as_array(given)
        return Originals(rows, known.inputs(feature_matrix(_reader_of(data), rows)))


def is_held_out(x: Floats, data: Dataset) -> Any:
    """Per row, whether it is a copy of a validation or test row, and of no training row."""
    held_out = {
        row.tobytes() for name, split in data.splits.items() if name != "train" for row in split.x
    }
    held_out -= {row.tobytes() for row in data.x} if held_out else set()
    return np.array([row.tobytes() in held_out for row in x], bool)


def made_up_like(
    real: Originals, data: Dataset, count: int, strength: float, rng: Generator
) -> Originals:
    known = data.preprocessing
    if known.pictures:
        rows = _distorted_pictures(real.rows, known.pictures.raw_shape, count, strength, rng)
    elif known.cases:
        rows = _made_up_cases(real, data, count, strength, rng)
    else:
        rows = mixing.mixed_originals(real.rows, real.x, count, rng)
    return Originals(rows, known.inputs(feature_matrix(_reader_of(data), rows)))


def _made_up_cases(
    real: Originals, data: Dataset, count: int, strength: float, rng: Generator
) -> Any:
    """They are made as inputs, and then brought back to the user's units and axes."""
    cases, known = data.preprocessing.cases, data.preprocessing
    assert cases
    if cases.is_signal:
        x = warping.made_up_cases(Split(real.x, np.zeros(len(real.x))), cases.shape, count, rng)
    else:
        images = real.x[rng.integers(len(real.x), size=count)].reshape(-1, *cases.shape)
        parts = np.array_split(images.transpose(0, 3, 1, 2), 1 + count // _IMAGES_AT_ONCE)
        copies = [distortion.distorted(p, cases.shape[:2], strength, rng, "border") for p in parts]
        x = np.concatenate(copies).transpose(0, 2, 3, 1).reshape(count, -1)
    values = (x * known.scale + known.shift).reshape(count, -1, cases.shape[2])
    rows = np.empty(x.shape, np.result_type(real.rows, np.float32))
    rows[:, feature_places(cases)] = values * cases.scale + cases.shift
    return _like(rows.reshape(count, *real.rows.shape[1:]), real.rows)


def _distorted_pictures(
    pictures: Any, shape: tuple[int, int], count: int, strength: float, rng: Generator
) -> Any:
    parts = []
    for chosen in np.array_split(
        rng.integers(len(pictures), size=count), 1 + count // _IMAGES_AT_ONCE
    ):
        copies = distortion.distorted(
            pictures[chosen].reshape(-1, 1, *shape), shape, strength, rng, "zeros"
        )
        parts.append(_like(copies.reshape(-1, *pictures.shape[1:]), pictures))
    return np.concatenate(parts)


def _like(values: Any, real: Any) -> Any:
    if real.dtype.kind == "f":
        return values.astype(real.dtype, copy=False)
    return np.rint(values).clip(real.min(), real.max()).astype(real.dtype)


def _reader_of(data: Dataset) -> Network:
    """A network that uses every input, so that every column is read."""
    pairs = np.column_stack([np.arange(data.num_inputs), np.full(data.num_inputs, data.num_inputs)])
    return Network(data.num_inputs, data.num_outputs, pairs).with_preprocessing(data.preprocessing)
