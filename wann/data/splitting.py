"""Which rows are held out: stratified, in whole groups, or the latest."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Indices
from wann.data.rows import Rows
from wann.data.seen_rows import NEW, TEST, TRAIN, VALIDATION, RowKeys, SeenRows
from wann.data.split import SplitName
from wann.encoding.labels import distinct
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, counted, quoted
from wann.randomness import Stream, generator

ROLES: dict[SplitName, int] = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
# Rows with neighbouring targets that form one stratum of a regression.
_STRATUM = 10


class Splitter(NamedTuple):
    fractions: dict[SplitName, float]
    """Each split takes its fraction of the rows that are left."""
    is_regression: bool
    seed: int

    @classmethod
    def of(
        cls,
        given: Mapping[SplitName, Rows],
        options: Preparation,
        known: Preprocessing,
        has_test_file: bool,
    ) -> Self:
        """For the splits that are not given."""
        rows = given["train"]
        groups = None if rows.groups is None else len(np.unique(rows.groups))
        share = options.validation_share(len(rows.y), groups)
        fractions: dict[SplitName, float] = {
            "test": 0 if "test" in given or has_test_file else options.test_fraction,
            "validation": 0 if "validation" in given else share,
        }
        return cls(fractions, known.classes is None, options.split_seed)

    def roles_keeping_seen(
        self, rows: Rows, keys: RowKeys, seen: SeenRows, is_same_file: bool
    ) -> tuple[Indices, SeenRows]:
        """Rows that were `seen` keep their roles, and copies share one. Also the new record."""
        # Among rows that are split at random, it does no harm to take an equal one for an old one.
        is_random = rows.groups is None and rows.times is None
        roles = _recorded_roles(rows, keys, seen, is_same_file or is_random)
        for split, fraction in self.fractions.items():
            roles[(roles == ROLES[split]) & (fraction == 0)] = TRAIN
        if rows.groups is not None and not is_same_file:
            roles = first_role_of_group(roles, rows.groups)
        is_new = (roles == NEW) & _counts(rows)
        if (roles == NEW).all():
            roles = self.roles(rows, keys.copies)
        elif rows.times is not None and not is_same_file:
            roles = np.minimum(roles, self.roles(rows, may_be_empty=True))
        elif is_new.any():
            roles[is_new] = self.roles(rows.at(is_new), keys.at(is_new).copies, may_be_empty=True)
        # Read back from the record, so that loading the file again gives these very rows.
        seen = seen.with_rows(keys, np.where(_counts(rows), roles, NEW))
        return _recorded_roles(rows, keys, seen, is_same_file=True), seen

    def roles(
        self, rows: Rows, copies: Indices | None = None, may_be_empty: bool = False
    ) -> Indices:
        """As for rows that no network has met. Those of weight 0 stay new, and are in no split."""
        y, left = rows.y.reshape(len(rows.y), -1)[:, 0], np.flatnonzero(_counts(rows))
        labels = y if self.is_regression else distinct(y)[1]
        roles = np.where(_counts(rows), TRAIN, NEW)
        together = rows.groups if rows.groups is not None or rows.times is not None else copies
        for place, (split, fraction) in enumerate(self.fractions.items()):
            if not (fraction and len(left)):
                continue
            rng = generator(self.seed, Stream.SPLITS, place)
            groups = None if together is None else distinct(together[left])[1]
            if rows.times is not None:
                held = _latest(rows.times[left], groups, fraction)
            elif groups is not None:
                held = _whole_groups(labels[left], groups, fraction, self.is_regression, rng)
                held = held if together is rows.groups else _topped_up(held, groups, fraction, rng)
                if rows.cases and split == "test" and not self.is_regression:
                    held = _with_every_class(held, labels[left], groups, rng)
            else:
                held = _stratified(labels[left], fraction, self.is_regression, rng)
            if held.any() and not held.all():
                roles[left[held]], left = ROLES[split], left[~held]
            elif not may_be_empty:
                units = counted(len(held), "row")
                if rows.times is not None:
                    units = counted(len(np.unique(rows.times[left])), "different time")
                if groups is not None:
                    noun = "different row" if rows.groups is None else "group"
                    units = counted(groups.max() + 1, noun)
                raise InputError(f"{units} are too few to hold out a {split} split")
        return roles

    def require_enough(self, rows: Rows) -> None:
        labels, places = distinct(rows.y.reshape(len(rows.y), -1)[:, 0])
        if len(labels) == 1 and any(self.fractions.values()):
            raise InputError(
                f"{rows.target_title} is {quoted(labels[0])} in every row, so there is nothing to"
                " learn"
            )
        if not self.is_regression and len(labels) > 1 and not np.ptp(places[_counts(rows)]):
            raise InputError("only one class has rows whose weight is not 0")
        is_alone = np.bincount(places)[places] == 1
        if self.fractions["test"] and not self.is_regression and is_alone.any():
            first = int(is_alone.argmax())
            label, is_number = rows.y[first], labels.dtype.kind != "O"
            length = "" if is_number or len(label) < 100 else f", of {len(label):,} characters,"
            raise InputError(
                f"only row {rows.name_of(first)} has the class"
                f" {quoted(f'{label:.15g}' if is_number else label)}{length} in"
                f" {rows.target_title}, and a test split needs two. Correct or remove that row"
                + ", or use --task regression if these are amounts"
                * is_number
            )


def first_role_of_group(roles: Indices, groups: NDArray[Any]) -> Indices:
    places = distinct(groups)[1]
    of_group = np.full(places.max() + 1, NEW)
    np.minimum.at(of_group, places, roles)
    return of_group[places]


def _counts(rows: Rows) -> NDArray[np.bool_]:
    return np.ones(len(rows.y), bool) if rows.weights is None else rows.weights > 0


def _recorded_roles(rows: Rows, keys: RowKeys, seen: SeenRows, is_same_file: bool) -> Indices:
    roles, counts = np.full(len(rows.y), NEW), _counts(rows)
    roles[counts] = seen.roles_of(keys.at(counts), is_same_file)
    return roles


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


def _with_every_class(
    held: NDArray[np.bool_], labels: Indices, groups: Indices, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """If each group is of one class, as a stretch is, and that class has another to train on."""
    pairs = np.unique(np.column_stack([groups, labels]), axis=0)
    for label in np.setdiff1d(labels, labels[held]) if len(pairs) == groups.max() + 1 else ():
        if len(of_class := pairs[pairs[:, 1] == label, 0]) > 1:
            held = held | (groups == rng.choice(of_class))
    return held


def _topped_up(
    held: NDArray[np.bool_], copies: Indices, fraction: float, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """To the fraction of the rows, by moving some that have no copy."""
    excess = held.sum() - int(fraction * len(held) + 0.5)
    movable = np.flatnonzero((np.bincount(copies)[copies] == 1) & (held == (excess > 0)))
    moved = rng.permutation(movable)[: min(abs(excess), len(movable) // 10)]
    return np.asarray(held ^ np.isin(np.arange(len(held)), moved))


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
