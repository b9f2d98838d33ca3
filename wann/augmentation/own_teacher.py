"""The user's own model as a teacher: how it is named, and how it is called."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from wann.encoding.inputs import is_frame
from wann.errors import InputError, quoted
from wann.files import absolute
from wann.functions.imports import imported, may_import, names_code

_ROWS_AT_ONCE = 4096
_PICKLES = ".pkl", ".pickle", ".joblib", ".pt", ".pth"
_FILES = ".csv", ".tsv", ".gz", ".parquet", ".xlsx", ".npy", ".npz", ".h5"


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
            path = Path(given)
            is_file = not names_code(str(given)) and (path.is_file() or path.suffix in _FILES)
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


class OwnModel:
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
