"""A `Dataset` from rows that have their roles, with no held-out row that training has met."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wann.arrays import Doubles, Indices
from wann.data import screening, strange_values
from wann.data.fitting import recode
from wann.data.rows import Rows, checksum_of
from wann.data.seen_rows import TRAIN, RowKeys, SeenRows
from wann.data.split import Split, SplitName
from wann.data.splitting import ROLES, Splitter
from wann.encoding.labels import distinct, places_among
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, blaming, counted, quoted, warn
from wann.tasks.dataset import Dataset

TestReader = Callable[[Preprocessing], Rows]
"""Reads the file of test rows."""


class Assembly(NamedTuple):
    given: dict[SplitName, Rows]
    keys: dict[SplitName, RowKeys]
    roles: Indices
    """Of the rows that are given for training, from which the missing splits come."""
    seen: SeenRows
    options: Preparation

    def dataset(self, known: Preprocessing, name: str, read_test: TestReader | None) -> Dataset:
        given, keys, rows = self.given, self.keys, self.given["train"]
        warnings = [message for rows in given.values() for message in rows.warnings]
        if read_test:
            test_file: dict[SplitName, Rows] = {"test": read_test(known)}
            test_file, test_keys = encoded_as(known, test_file, self.options)
            given, keys = given | test_file, keys | test_keys
            said = (*given["test"].warnings, *about_new_rows(given["test"], known))
            warnings += [f"in the test file, {message}" for message in said]
        known = known.changed(test_checksum=checksum_of(test_file) if read_test else None)
        parts: dict[SplitName, tuple[Rows, Indices | None]] = {
            split: (rows, np.flatnonzero(self.roles == role))
            for split, role in ROLES.items()
            if (self.roles == role).any()
        }
        for split in sorted(given.keys() - {"train"}):
            is_met = self.seen.roles_of(keys[split]) < ROLES[split]
            # A run from before rows had hashes must go on with the rows that it selects by.
            is_met &= split == "test" or not known.predates_hashes
            if is_met.all():
                raise InputError(f"every {split} row is also among those for training")
            if is_met.any():
                warnings.append(
                    f"left out {counted(is_met.sum(), f'{split} row')} that training has too, first"
                    f" row {given[split].name_of(int(is_met.argmax()))}"
                )
            parts[split] = given[split], np.flatnonzero(~is_met) if is_met.any() else None
        data = Dataset.prepared(parts, known, name)
        groups = keys["train"].copies if rows.groups is None else distinct(rows.groups)[1]
        data.seen, data.groups = self.seen, None if groups is None else groups[self.roles == TRAIN]
        data.warnings = tuple(dict.fromkeys(warnings))
        _weigh_classes(data, self.options)
        return data


def encoded_as(
    known: Preprocessing, given: dict[SplitName, Rows], options: Preparation
) -> tuple[dict[SplitName, Rows], dict[SplitName, RowKeys]]:
    """The rows with the network's codes for categories, and the keys that they had before."""
    given = {
        split: rows._replace(
            columns=rows.columns or known.columns,
            target_columns=rows.target_columns or known.target_columns,
            cases=known.cases,
        )
        for split, rows in given.items()
    }
    for rows in given.values():
        strange_values.require_like_training(rows.x, known)
        if rows.columns and rows.x.shape[1:] != (len(rows.columns),):
            raise InputError(f"the rows have {rows.x[0].size} features, not {len(rows.columns)}")
    given = screening.screened(given, options, known)
    keys = {split: RowKeys.of(rows) for split, rows in given.items()}
    for rows in given.values():
        recode(rows.x, rows.columns or (), known.columns or ())
    return given, keys


def about_new_rows(rows: Rows, known: Preprocessing) -> list[str]:
    if known.cases:
        return strange_values.about_new_cases(rows.x, known, range(known.cases.shape[2]))
    places = range(len(known.columns or ()))
    return strange_values.about_new_rows(rows.x, known, places, rows.name_of)


def lacking_test(data: Dataset, splitter: Splitter) -> list[str]:
    message = (
        "there is no test split, since every row may have been trained on before; give new rows"
        " with --test"
    )
    return [message] * bool(splitter.fractions["test"] and data.test is None)


def with_warnings(data: Dataset, *more: str) -> Dataset:
    classes = data.preprocessing.classes or ()
    counts = np.bincount(data.y, minlength=len(classes)) if classes else ()
    absent = [quoted(label) for label, count in zip(classes, counts, strict=True) if not count]
    if absent and not data.is_unseen:
        more = (*more, f"no training row has the class {' or '.join(absent):.200}")
    data.warnings = (*data.warnings, *strange_values.capped(more))
    warn(data.warnings)
    return data


def _weigh_classes(data: Dataset, options: Preparation) -> None:
    """They steer training and selection, and leave the test split as it is."""
    known = data.preprocessing
    if not (options.class_weights or known.class_weights):
        return
    weights = _class_weights(data, options)
    if not known.predates_hashes:
        data.preprocessing = known.changed(class_weights=options.class_weights and weights.tolist())
    data.class_weights = weights
    for name, split in data.splits.items():
        if name != "test":
            row_weights = weights[split.y] * (1 if split.weights is None else split.weights)
            data.splits[name] = Split.weighted(split.x, split.y, row_weights)


def _class_weights(data: Dataset, options: Preparation) -> Doubles:
    if (classes := data.preprocessing.classes) is None:
        raise InputError("class_weights is set, but this is a regression")
    if options.class_weights == "balanced":
        totals = np.bincount(data.y, data.train.weights, len(classes))
        return np.asarray(totals.mean() / np.where(totals > 0, totals, totals.mean()))
    weights, stated = np.ones(len(classes)), options.class_weights or {}
    with blaming("class_weights"):
        weights[places_among(classes, list(stated))] = list(stated.values())
    return weights
