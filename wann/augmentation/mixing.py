"""New rows between real ones and their neighbours, after Buciluǎ and others' MUNGE (2006)."""

from typing import Any

import numpy as np
from numpy.random import Generator

from wann.arrays import Floats, Indices
from wann.encoding.encoder import Encoder
from wann.tasks.dataset import Dataset

_NEIGHBOURS, _FEWEST_NEIGHBOURS, _ROWS_COMPARED, _VALUES_AT_ONCE = 16, 4, 4096, 2**20
_FEWEST_STEPLESS_VALUES = 8
_SHARE_SWAPPED = 0.5
"""Of the rows, which hold only numbers that occur, as some tables' targets go by exact values."""
_REACH, _SCATTER = 0.5, 0.6
"""As shares of the way to the neighbour: how far a row goes, and each number from there."""


def mixed_rows(data: Dataset, count: int, rng: Generator) -> Floats:
    """Each column comes from a row, from its neighbour or, if it is stepless, from between them.

    So a category stays one category, and a number that both rows share, such as 0, stays as it is.
    """
    x, columns = data.x, data.preprocessing.columns
    column_of = Encoder(columns).sources if columns else np.arange(data.num_inputs)
    is_stepless = (np.diff(np.sort(x, axis=0), axis=0) > 0).sum(axis=0) >= _FEWEST_STEPLESS_VALUES
    is_stepless &= np.bincount(column_of)[column_of] == 1
    neighbours, weights = _neighbours(x, rng), data.unsteered.weights
    chances = None if weights is None else weights / weights.sum(dtype=float)
    low, high = x.min(axis=0), x.max(axis=0)
    mixed = np.empty((count, data.num_inputs), np.float32)
    for part in np.array_split(mixed, 1 + mixed.size // _VALUES_AT_ONCE):
        rows = rng.choice(len(x), len(part), p=chances)
        original = x[rows]
        other = x[neighbours[rows, rng.integers(neighbours.shape[1], size=len(rows))]]
        draws = rng.random((len(part), column_of.max() + 1), np.float32)[:, column_of]
        reach = rng.random((len(part), 1), np.float32) * _REACH
        between = _between(original, other, reach, draws).clip(low, high)
        is_between = is_stepless & (rng.random((len(part), 1)) >= _SHARE_SWAPPED)
        part[:] = np.where(is_between, between, np.where(draws < reach, other, original))
    return mixed


def mixed_as_given(given: Any, x: Floats, weights: Any, count: int, rng: Generator) -> Any:
    """The same for a DataFrame or an array of the user's, whose inputs are `x`. Types are kept."""
    import pandas as pd

    frame, neighbours = pd.DataFrame(given), _neighbours(x, rng)
    rows = rng.choice(len(x), count, p=weights / weights.sum())
    others = neighbours[rows, rng.integers(neighbours.shape[1], size=count)]
    reach, may_be_between = rng.random(count) * _REACH, rng.random(count) >= _SHARE_SWAPPED
    columns = []
    for _, cells in frame.items():
        draws = rng.random(count)
        mixed = cells.iloc[np.where(draws < reach, others, rows)].reset_index(drop=True)
        if cells.dtype.kind in "iuf" and cells.nunique() > _FEWEST_STEPLESS_VALUES:
            values = cells.to_numpy(float, na_value=np.nan)
            between = _between(values[rows], values[others], reach, draws)
            between = between.clip(np.nanmin(values), np.nanmax(values))
            between = between if np.nansum(values % 1) else np.rint(between)
            is_between = may_be_between & ~np.isnan(between)
            mixed[is_between] = pd.Series(between[is_between]).astype(cells.dtype).array
        columns.append(mixed)
    table = pd.concat(columns, axis=1)
    return table if isinstance(given, pd.DataFrame) else table.to_numpy(given.dtype)


def _between(original: Any, other: Any, reach: Any, draws: Any) -> Any:
    return original + (reach + _SCATTER * (2 * draws - 1)) * (other - original)


def _neighbours(x: Floats, rng: Generator) -> Indices:
    """Rows x their nearest, within random groups, so that the time is linear in the rows."""
    groups = np.array_split(rng.permutation(len(x)), -(-len(x) // _ROWS_COMPARED))
    count = max(1, min(max(_FEWEST_NEIGHBOURS, _NEIGHBOURS // len(groups)), len(x) // 4))
    nearest = np.empty((len(x), count), np.int64)
    for group in groups:
        rows = x[group] - x[group].mean(axis=0)
        distances = np.square(rows).sum(axis=1) - 2 * rows @ rows.T
        np.fill_diagonal(distances, np.inf)
        nearest[group] = np.sort(group[np.argpartition(distances, count - 1)[:, :count]])
    return nearest
