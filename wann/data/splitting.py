"""Which rows are held out: stratified, in whole groups, or the latest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Indices
from wann.data.rows import Rows
from wann.data.split import SplitName
from wann.encoding.labels import distinct
from wann.errors import InputError, counted, quoted
from wann.randomness import Stream, generator

# Rows with neighbouring targets that form one stratum of a regression.
_STRATUM = 10


def split_rows(
    rows: Rows, fractions: dict[SplitName, float], is_regression: bool, seed: int
) -> dict[SplitName, Indices]:
    """Each split takes its fraction of the rows that are left. Rows of weight 0 are in none."""
    left = np.arange(len(rows.y)) if rows.weights is None else np.flatnonzero(rows.weights)
    if any(fractions.values()):
        _require_enough(rows, is_regression)
    labels = rows.y.reshape(len(rows.y), -1)[:, 0] if is_regression else distinct(rows.y)[1]
    if not is_regression and labels.any() and not np.ptp(labels[left]):
        raise InputError("only one class has rows whose weight is not 0")
    splits: dict[SplitName, Indices] = {}
    for place, (split, fraction) in enumerate(fractions.items()):
        if not fraction:
            continue
        rng = generator(seed, Stream.SPLITS, place)
        groups = None if rows.groups is None else distinct(rows.groups[left])[1]
        if rows.times is not None:
            held = _latest(rows.times[left], groups, fraction)
        elif groups is not None:
            held = _whole_groups(labels[left], groups, fraction, is_regression, rng)
        else:
            held = _stratified(labels[left], fraction, is_regression, rng)
        if held.all() or not held.any():
            units = counted(len(held), "row")
            if rows.times is not None:
                units = counted(len(np.unique(rows.times[left])), "different time")
            if groups is not None:
                units = counted(groups.max() + 1, "group")
            raise InputError(f"{units} are too few to hold out a {split} split")
        splits[split], left = left[held], left[~held]
    return splits | {"train": left}


def _require_enough(rows: Rows, is_regression: bool) -> None:
    labels, places = distinct(rows.y.reshape(len(rows.y), -1)[:, 0])
    target = f"column {quoted(rows.target)}" if isinstance(rows.target, str) else "the target"
    if len(labels) == 1:
        raise InputError(
            f"{target} is {quoted(labels[0])} in every row, so there is nothing to learn"
        )
    if not is_regression and (is_alone := np.bincount(places)[places] == 1).any():
        first = int(is_alone.argmax())
        label, is_number = rows.y[first], labels.dtype.kind != "O"
        length = "" if is_number or len(label) < 100 else f", of {len(label):,} characters,"
        raise InputError(
            f"only row {rows.name_of(first)} has the class"
            f" {quoted(f'{label:.15g}' if is_number else label)}{length} in {target}, and a split"
            " needs two. Correct or remove that row"
            + ", or use --task regression if these are amounts"
            * is_number
        )


def _stratified(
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


def _whole_groups(
    labels: NDArray[Any],
    groups: Indices,
    fraction: float,
    is_regression: bool,
    rng: np.random.Generator,
) -> NDArray[np.bool_]:
    """The fraction is of the groups, and at least one. Each goes by its median label."""
    sizes = np.bincount(groups)
    typical = labels[np.lexsort((labels, groups))][sizes.cumsum() - sizes + sizes // 2]
    held = _stratified(typical, fraction, is_regression, rng)
    if not held.any():
        held[rng.integers(len(held))] = True
    return np.asarray(held[groups])


def _latest(times: NDArray[Any], groups: Indices | None, fraction: float) -> NDArray[np.bool_]:
    """Rows of one time stay together, and a group goes by its first."""
    if groups is not None:
        firsts = np.full(groups.max() + 1, np.inf)
        np.minimum.at(firsts, groups, times)
        times = firsts[groups]
    moments, counts = np.unique(times, return_counts=True)
    from_here = counts[::-1].cumsum()[::-1].astype(float)
    from_here[0] = np.inf  # The earliest rows are for training.
    return np.asarray(times >= moments[np.abs(from_here - fraction * len(times)).argmin()])
