"""Making sense of what the user's teacher gives: probabilities, classes, scores or amounts."""

import re
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.augmentation.own_teacher import OwnModel
from wann.data import reading
from wann.encoding.inputs import is_frame
from wann.encoding.labels import Label, distinct
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among, column_key
from wann.errors import InputError, counted, quoted
from wann.randomness import Stream, generator

_SUM_TOLERANCE = 0.02


class TeacherAnswers(NamedTuple):
    cells: NDArray[Any]
    """Rows x columns, as they were given."""
    names: list[str]
    """Of the columns, if they came as a table."""
    classes: list[Label] | None
    """Those that the model or the columns name."""
    model: OwnModel | None

    @classmethod
    def of(cls, given: Any, model: OwnModel | None) -> Self:
        import pandas as pd

        cells = np.asarray(given).reshape(len(given), -1)
        is_gap = np.isinf(cells) | np.isnan(cells) if cells.dtype.kind == "f" else pd.isna(cells)
        if is_gap.any():
            count = is_gap.any(axis=1).sum()
            raise InputError(f"it gives {cells[is_gap][0]} for {count:,} of the rows")
        names = [str(name) for name in given.columns] if is_frame(given) else []
        return cls(cells, names, (model and model.classes) or _classes_in(names), model)

    @property
    def is_single(self) -> bool:
        return bool(self.cells.shape[1] == 1)

    @property
    def may_have_either_class(self) -> bool:
        """Whether it is one column of probabilities, and does not say of which class."""
        return self.is_single and not self.classes and not self._are_classes

    def as_labels(self, task: str | None) -> NDArray[Any]:
        """For data that has none: the amounts, or classes that are drawn by their probabilities.

        The likeliest class would lose a rare one, and no threshold could be found from it.
        """
        if not self._are_numbers:
            return self.cells.ravel().astype(str)
        if task == "regression" and not (self.model and self.model.classes):
            return (self.cells.ravel() if self.is_single else self.cells).astype(float)
        if task == "regression":
            raise InputError("it is a classifier, and gives no amounts")
        if self._are_classes and (task or self.classes or self.cells.dtype.kind != "f"):
            return self.cells.ravel()
        if not (task or self.classes):
            if self.is_single and not (self._are_chances or self._may_be_scores):
                return self.cells.ravel()
            if self.model and (self.is_single or not self._are_chances):
                raise InputError("it may give amounts, or be for classes; say which with --task")
        bounds = self._chances().cumsum(axis=1)
        draws = generator(0, Stream.AUGMENTATION, 2).random((len(bounds), 1))
        classes = np.array(self.classes or range(bounds.shape[1]))
        if len(classes) < bounds.shape[1]:
            raise InputError("without labels, it needs a column for each class")
        labels = classes[(bounds[:, :-1] < draws).sum(axis=1)]
        if len(np.unique(labels)) < 2:
            raise InputError(f"it gives every row the class {quoted(labels[0])}; add labels")
        return np.asarray(labels)

    def as_outputs(self, known: Preprocessing, drops_classes: bool) -> Doubles:
        """Rows x outputs: the probabilities of the data's classes, or the scaled amounts.

        With `drops_classes`, the data may have only some of the teacher's.
        """
        if known.classes is None:
            return np.asarray((self._amounts(known) - known.target_shift) / known.target_scale)
        if self._are_classes:
            found, places = distinct(self.cells.ravel())
            codes = np.array(_places(found.tolist(), known.classes))[places]
            return np.asarray(codes[:, None] == np.arange(known.num_outputs), float)
        chances, classes = self._chances(), self.classes
        if self.is_single and classes and len(classes) == 1 and known.num_outputs == 2:
            return chances if _places(classes, known.classes) == [1] else chances[:, ::-1]
        if drops_classes:
            kept = chances[:, _places(known.classes, classes or range(chances.shape[1]))] + 1e-30
            return np.asarray(kept / kept.sum(axis=1, keepdims=True))
        if chances.shape[1] != known.num_outputs:
            raise InputError(
                f"it gives probabilities for {chances.shape[1]} classes, and the data has"
                f" {known.num_outputs}"
            )
        return chances[:, np.argsort(_places(classes, known.classes))] if classes else chances

    def _amounts(self, known: Preprocessing) -> Doubles:
        is_classifier = self.model and self.model.classes
        if is_classifier or not self._are_numbers or self.cells.shape[1] != known.num_outputs:
            raise InputError(f"it does not give {counted(known.num_outputs, 'amount')} for a row")
        ours, theirs = (list(map(column_key, each)) for each in (known.target_names, self.names))
        if self.is_single or not set(ours) & set(theirs):
            return self.cells.astype(float)
        if set(ours) != set(theirs):
            was, needed = (", ".join(each) for each in (self.names, known.target_names))
            raise InputError(f"its columns are {was:.200}, and the targets {needed:.200}")
        return self.cells[:, list(map(theirs.index, ours))].astype(float)

    def _chances(self) -> Doubles:
        """One column is for the second of two classes."""
        if not self._are_numbers:
            raise InputError("it gives several columns, which are not all numbers")
        values = self.cells.astype(float)
        if self._are_chances:
            chances = np.hstack([1 - values, values]).clip(0) if self.is_single else values + 1e-30
            return np.asarray(chances / chances.sum(axis=1, keepdims=True))
        if not self._may_be_scores:
            raise InputError(
                f"it gives numbers from {values.min():.3g} to {values.max():.3g} that are neither"
                " classes nor probabilities"
            )
        scores = np.hstack([np.zeros_like(values), values]) if self.is_single else values
        return Preprocessing(classes=tuple(range(scores.shape[1]))).probabilities(scores)

    @property
    def _are_numbers(self) -> bool:
        return self.cells.dtype.kind in "biuf"

    @property
    def _are_classes(self) -> bool:
        is_whole = not self._are_numbers or not (self._may_be_scores or (self.cells % 1).any())
        is_for_one_class = self.classes is not None and len(self.classes) == 1
        return self.is_single and is_whole and not is_for_one_class

    @property
    def _may_be_scores(self) -> bool:
        return bool(self.model and self.model.is_torch)

    @property
    def _are_chances(self) -> bool:
        """A torch module may end in a sigmoid for each class, and those need not sum to 1."""
        is_whole = np.allclose(self.cells.sum(axis=1), 1, atol=_SUM_TOLERANCE)
        is_in_range = 0 <= self.cells.min() <= self.cells.max() <= 1 + 1e-6
        return bool(is_in_range and (self.is_single or is_whole or self._may_be_scores))


def _places(labels: Any, classes: Any) -> list[int]:
    places = codes_among(list(classes), list(labels))
    if OTHER in places:
        raise InputError(
            f"it has the class {quoted(list(labels)[places.index(OTHER)])}, and the data has"
            f" {', '.join(map(str, classes)):.200}"
        )
    return places


def _classes_in(names: list[str]) -> list[Label] | None:
    """Columns are named for their classes, bare or as `wann predict` writes them."""
    if len(names) == 1 and not re.fullmatch(r"p\(.*\)", names[0]):
        return None
    return [re.sub(r"^p\((.*)\)$", r"\1", name) for name in names] or None


def answers_in_column(rows: Any, name: str) -> Any:
    found = [
        each for each in getattr(rows, "columns", ()) if column_key(str(each)) == column_key(name)
    ]
    if not found:
        raise InputError("is no my_module:model, no file, and no column of the data")
    return rows[found[:1]]


def answers_in_file(path: Path, num_rows: int | None) -> Any:
    """A table that `wann predict --probabilities` wrote serves too."""
    given = reading.read_as_given(path, Preparation(), None, Preprocessing())
    if is_frame(given):
        given = given.filter(regex=r"^p\(.*\)$") if given.filter(regex=r"^p\(").size else given
        given = given.to_numpy() if list(given.columns)[:1] == ["column1"] else given
    if num_rows not in (None, len(given)):
        raise InputError(
            f"has {len(given):,} rows, and needs {num_rows:,}: one for each row of the data, and"
            " then of any unlabelled file"
        )
    return given
