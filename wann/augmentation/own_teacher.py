"""The user's own model as a teacher: asking it, and making sense of what it gives."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from wann.arrays import Doubles
from wann.encoding.inputs import is_frame
from wann.encoding.labels import Label, distinct
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among
from wann.errors import InputError, quoted
from wann.files import absolute
from wann.functions.imports import imported, may_import, names_code

_ROWS_AT_ONCE, _SUM_TOLERANCE = 4096, 0.02
_PICKLES = ".pkl", ".pickle", ".joblib", ".pt", ".pth"


class TeacherName:
    """A model, "my_module:model", or a file or column of a model's answers.

    Files hold only the name, and it is imported only when it is asked for its answers.
    """

    def __init__(self, name: str, model: Any = None) -> None:
        self.name, self._model, self._may_import = name, model, may_import()

    @classmethod
    def of(cls, given: Any) -> Self:
        if isinstance(given, cls):
            return given
        if isinstance(given, str | Path):
            if Path(given).suffix.lower() in _PICKLES:
                raise InputError(
                    "wann unpickles nothing. Load the model in a module of yours, and name it as"
                    " my_module:model"
                )
            is_file = not names_code(str(given)) and Path(given).is_file()
            return cls(absolute(str(given)) if is_file else str(given))
        name = re.sub(r"\W", "", getattr(given, "__name__", type(given).__name__))
        return cls(f"given:{name}", given)

    @property
    def is_code(self) -> bool:
        return names_code(self.name)

    @property
    def is_file(self) -> bool:
        return not self.is_code and Path(self.name).is_absolute()

    @property
    def column(self) -> str | None:
        return None if self.is_code or self.is_file else self.name

    def model(self) -> Any:
        if self._model is not None:
            return self._model
        if self.name.startswith("given:") or not self._may_import:
            raise InputError(f"a file cannot hold the teacher {self.name}; give it again")
        return imported(self.name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TeacherName) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers get the config, and have no use for the model."""
        return TeacherName, (self.name,)


AnyTeacher = Annotated[TeacherName, PlainValidator(TeacherName.of), PlainSerializer(repr)]


class Model:
    """Anything with `predict_proba` or `predict`, a torch module, or a function."""

    def __init__(self, model: Any) -> None:
        torch = sys.modules.get("torch")
        self.is_torch = torch is not None and isinstance(model, torch.nn.Module)
        self._model, methods = model, ("predict_proba", "predict", "__call__")
        self._ask = next((getattr(model, name) for name in methods if hasattr(model, name)), None)
        if self._ask is None or isinstance(model, type):
            raise InputError(f"{model!r:.60} is no fitted model, torch module or function")
        classes = getattr(model, "classes_", None)
        self.classes = None if classes is None else list(np.asarray(classes).tolist()) or None
        names = getattr(model, "feature_names_in_", getattr(model, "feature_names_", None))
        self.columns = None if names is None else list(names)

    def answers(self, rows: Any, left_out: list[Any]) -> Any:
        """As it gives them. Unless it names its columns, it gets all but those `left_out`."""
        if is_frame(rows):
            has_names = self.columns and set(self.columns) <= set(rows.columns)
            rows = rows[self.columns] if has_names else rows.drop(columns=left_out, errors="ignore")
        starts, lines = range(0, len(rows), _ROWS_AT_ONCE), getattr(rows, "iloc", rows)
        parts = [self._of_part(lines[start : start + _ROWS_AT_ONCE].copy()) for start in starts]
        if is_frame(parts[0]):
            return sys.modules["pandas"].concat(parts)
        return np.concatenate(parts)

    def _of_part(self, rows: Any) -> Any:
        assert self._ask
        try:
            given = self._of_torch(rows) if self.is_torch else self._ask(rows)
            given = given if is_frame(given) else np.asarray(given)
        except Exception as error:
            raise InputError(f"it raised {type(error).__name__}: {quoted(error, 300)}") from error
        if given.ndim not in (1, 2) or len(given) != len(rows):
            raise InputError(f"it gave the shape {given.shape} for {len(rows):,} rows")
        return given

    def _of_torch(self, rows: Any) -> Any:
        import torch

        like = next(self._model.parameters(), torch.zeros(()))
        modes = {part: part.training for part in self._model.modules()}
        try:
            with torch.no_grad():
                x = torch.tensor(np.asarray(rows, float)).to(like)
                return self._model.eval()(x).float().cpu()
        finally:
            for part, mode in modes.items():
                part.training = mode


def own_labels(given: Any, model: Model | None, task: str | None) -> NDArray[Any]:
    """For data that has none: the teacher's classes, or its amounts."""
    classes, values = (model and model.classes) or _named_classes(given), _numbers(given)
    if values is None:
        return np.asarray(given).ravel().astype(str)
    is_torch, width = bool(model and model.is_torch), values.shape[1]
    if task == "regression":
        return values.squeeze(1) if width == 1 else values
    if width == 1 and (
        np.asarray(given).dtype.kind != "f" or (classes and not _are_chances(values))
    ):
        return np.asarray(given).ravel()
    if width == 1 and not (task or classes or model is None):
        if _are_chances(values) or is_torch:
            raise InputError("it may give amounts, or a class's probability; say which with --task")
        return values.ravel()
    if not (task or classes or _are_chances(values)):
        raise InputError("it may give amounts, or the scores of classes; say which with --task")
    chances = _chances(values, is_torch)
    labels = np.array(classes or range(chances.shape[1]))[chances.argmax(axis=1)]
    if len(np.unique(labels)) < 2:
        raise InputError(
            f"it gives every row the class {quoted(labels[0])}; add labels of your own"
        )
    return np.asarray(labels)


def as_outputs(
    given: Any, model: Model | None, known: Preprocessing, drops_classes: bool
) -> Doubles:
    """Rows x outputs: the probabilities of the data's classes, or the scaled amounts."""
    values = _numbers(given)
    if known.classes is None:
        if values is None or values.shape[1] != known.num_outputs or (model and model.classes):
            raise InputError(f"it does not give {known.num_outputs} amount for each row")
        return np.asarray((values - known.target_shift) / known.target_scale)
    is_torch = bool(model and model.is_torch)
    classes = (model and model.classes) or _named_classes(given)
    is_single = np.asarray(given).size == len(given)
    if is_single and (values is None or not (is_torch or (values % 1).any())):
        found, places = distinct(np.asarray(given).ravel())
        codes = np.array(_places(found.tolist(), known.classes))[places]
        return np.asarray(codes[:, None] == np.arange(known.num_outputs), float)
    if values is None:
        raise InputError("it gives several columns, which are not all numbers")
    chances = _chances(values, is_torch)
    if is_single and classes and len(classes) == 1 and known.num_outputs == 2:
        return chances if _places(classes, known.classes) == [1] else chances[:, ::-1]
    if drops_classes:  # The data has only those that the teacher has found likeliest somewhere.
        chances = chances[:, _places(known.classes, classes or range(chances.shape[1]))] + 1e-30
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))
    if chances.shape[1] != known.num_outputs:
        raise InputError(
            f"it gives probabilities for {chances.shape[1]} classes, and the data has"
            f" {known.num_outputs}"
        )
    return chances[:, np.argsort(_places(classes, known.classes))] if classes else chances


def _places(labels: Any, classes: Any) -> list[int]:
    places = codes_among(list(classes), list(labels))
    if OTHER in places:
        raise InputError(
            f"it has the class {quoted(list(labels)[places.index(OTHER)])}, and the data has"
            f" {', '.join(map(str, classes)):.200}"
        )
    return places


def _named_classes(given: Any) -> list[Label] | None:
    """Columns are named for their classes, bare or as `wann predict` writes them."""
    names = [str(name) for name in given.columns] if is_frame(given) else []
    if len(names) == 1 and not re.fullmatch(r"p\(.*\)", names[0]):
        return None
    return [re.sub(r"^p\((.*)\)$", r"\1", name) for name in names] or None


def _numbers(given: Any) -> Doubles | None:
    """Rows x columns, or None for texts."""
    values = np.asarray(given).reshape(len(given), -1)
    is_gap = (values != values) | (values == None if values.dtype == object else False)  # noqa: E711
    if values.dtype.kind == "f":
        is_gap |= np.isinf(values)
    if is_gap.any():
        raise InputError(
            f"it gives {values[is_gap][0]} for {is_gap.any(axis=1).sum():,} of the rows"
        )
    return values.astype(float) if values.dtype.kind in "biuf" else None


def _are_chances(values: Doubles) -> bool:
    is_whole = values.shape[1] == 1 or np.allclose(values.sum(axis=1), 1, atol=_SUM_TOLERANCE)
    return bool(is_whole and 0 <= values.min() <= values.max() <= 1 + 1e-6)


def _chances(values: Doubles, may_be_scores: bool) -> Doubles:
    """One column is for the second of two classes."""
    if _are_chances(values):
        chances = np.hstack([1 - values, values]).clip(0) if values.shape[1] == 1 else values
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))
    if not may_be_scores:
        raise InputError(
            f"it gives numbers from {values.min():.3g} to {values.max():.3g} that are neither"
            " classes nor probabilities"
        )
    return Preprocessing().probabilities(
        np.hstack([0 * values, values])[:, -max(2, values.shape[1]) :]
    )
