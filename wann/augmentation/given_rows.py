"""Rows as the user has them, for a teacher of their own: real, unlabelled and made up."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from wann.arrays import Floats
from wann.augmentation import distortion, held_out, mixing, warping
from wann.data import reading
from wann.data.rows import Rows
from wann.data.seen_rows import NEW, TRAIN, RowKeys, SeenRows
from wann.data.split import Split
from wann.data.tables.features import known_features, lined_up
from wann.data.tables.table import Table
from wann.encoding.grids import feature_places
from wann.encoding.inputs import as_array, is_frame
from wann.encoding.options import Preparation
from wann.encoding.words import column_key
from wann.errors import InputError, blaming, quoted
from wann.network.network import Network
from wann.tasks.data_source import DataSource
from wann.tasks.dataset import Dataset
from wann.using.prediction import cases_in, feature_matrix

_IMAGES_AT_ONCE = 4096


class GivenRows(NamedTuple):
    rows: Any
    """A DataFrame or an array."""
    x: Floats
    """The same as inputs."""
    is_usable: Any = None
    """Per row, whether it may be trained on."""

    def usable(self) -> "GivenRows":
        rows = getattr(self.rows, "iloc", self.rows)
        return GivenRows(rows[self.is_usable], self.x[self.is_usable])

    def joined(self, more: "GivenRows", optional: list[Any]) -> "GivenRows":
        """Those may spell their columns in another way, and lack the `optional` ones."""
        x, is_usable = np.concatenate([self.x, more.x]), np.append(self.is_usable, more.is_usable)
        if not is_frame(self.rows):
            rows = more.rows.reshape(-1, *self.rows.shape[1:])
            return GivenRows(np.concatenate([self.rows, rows]), x, is_usable)
        import pandas as pd

        names = {column_key(str(name)): name for name in self.rows.columns}
        rows = more.rows.rename(columns=lambda name: names.get(column_key(str(name)), name))
        for name in self.rows.columns.difference([*rows.columns, *optional]):
            raise InputError(f"the unlabelled rows lack the column {quoted(name)}")
        rows = rows.reindex(columns=self.rows.columns)
        return GivenRows(pd.concat([self.rows, rows], ignore_index=True), x, is_usable)


def unlabelled_rows(given: Any, data: Dataset, source: DataSource) -> tuple[GivenRows, SeenRows]:
    """Of a file, a DataFrame or an array. Also the data's record, with these rows as trained on."""
    known, is_file = data.preprocessing, isinstance(given, str | os.PathLike)
    with blaming(given if is_file else "the unlabelled rows"):
        if is_file:
            given = reading.read_as_given(Path(given), Preparation(), source.encoding, known)
        groups = held_out.groups_in(given, source.group) if is_frame(given) else None
        if is_frame(given) and known.cases:
            given, groups = _cases_with_groups(given, data, source)
        if is_frame(given) != bool(data.read_frame):
            if not is_frame(given):
                raise InputError("must be a table, as the labelled rows are")
            given = feature_matrix(_reader_of(data), given)
        rows = given if is_frame(given) else as_array(given)
        x = known.inputs(features := feature_matrix(_reader_of(data), rows))
    is_usable, columns = ~held_out.is_copy(x, data), known.columns
    if known.hop:
        features = features.reshape(rows.shape)
        is_usable &= ~held_out.overlaps(features, data)
    if groups is not None and (labelled := _labelled_groups(data, source)):
        is_usable &= ~held_out.is_of_held_out_group(groups, *labelled)
    if known.row_hashes is None:
        return GivenRows(rows, x, is_usable), data.seen
    if is_frame(rows):  # A hash needs the rows' own texts, and not the network's codes for them.
        table = lined_up(Table.of_frame(rows), known)
        features, own_columns, _ = known_features(table, known, Preparation())
        columns = tuple(own_columns or ()) or None
    keys = RowKeys.of(Rows(features, np.zeros(len(x)), columns=columns, cases=known.cases))
    roles = np.where(is_usable & keys.is_rare, TRAIN, NEW)
    return GivenRows(rows, x, is_usable), data.seen.with_rows(keys, roles)


def _cases_with_groups(frame: Any, data: Dataset, source: DataSource) -> tuple[Any, Any]:
    cases, ends = cases_in(Table.of_frame(frame), _reader_of(data), Preparation())
    groups = held_out.groups_in(frame, source.group)
    return cases[:], None if groups is None else groups.iloc[ends]


def _labelled_groups(data: Dataset, source: DataSource) -> tuple[Any, Any] | None:
    """The group of each labelled row or window, and whether that one is held out."""
    if data.read_frame:
        groups = held_out.groups_in(data.read_frame()[0], source.group)
        return groups, ~np.isin(np.arange(len(groups)), data.train_places)
    if not (data.preprocessing.hop and Path(source.name).is_file()):
        return None
    frame = reading.read_as_given(Path(source.name), source, source.encoding, data.preprocessing)
    windows, groups = _cases_with_groups(frame, data, source)
    # Windows of unlabelled stretches are in no split, so any that is held out decides.
    is_held = groups.isin(groups[held_out.overlaps(windows, data)]).to_numpy()
    return groups, is_held


def made_up_like(
    real: GivenRows, data: Dataset, count: int, strength: float, rng: Generator
) -> GivenRows:
    known = data.preprocessing
    if known.pictures:
        rows = _distorted_pictures(real.rows, known.pictures.raw_shape, count, strength, rng)
    elif known.cases:
        rows = _made_up_cases(real, data, count, strength, rng)
    else:
        weights = np.ones(len(real.x))
        if data.unsteered.weights is not None:
            weights[: len(data.y)] = data.unsteered.weights
        rows = mixing.mixed_as_given(real.rows, real.x, weights, count, rng)
    return GivenRows(rows, known.inputs(feature_matrix(_reader_of(data), rows)))


def _made_up_cases(
    real: GivenRows, data: Dataset, count: int, strength: float, rng: Generator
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
