"""The way from a user's rows to a network's inputs, and from its outputs to their labels."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt, model_validator

from wann.arrays import Floats, Ints
from wann.data import images
from wann.data.inputs import as_features, as_numbers
from wann.data.labels import Label, as_classes
from wann.errors import InputError
from wann.settings import Settings


class Pictures(Settings):
    """How the pixels of digits and of IDX files are brought to [0, 1] and to one size."""

    white: PositiveFloat
    size: PositiveInt
    deskew: bool = False

    def prepared(self, x: NDArray[Any]) -> NDArray[Any]:
        """Rows of the right length that are already in [0, 1] are left as they are."""
        side = math.isqrt(x[0].size)
        if x.ndim != 3:
            if side**2 != x[0].size:
                raise InputError(f"rows of {x[0].size} values are not square images")
            x = x.reshape(-1, side, side)
        white = self.white if x.max() > 1 or x.dtype == np.uint8 else 1
        if white == 1 and x.shape[1:] == (self.size, self.size):
            return x
        return images.preprocess(x, self.size, self.deskew, white)


class Preprocessing(Settings):
    """An input is (feature - shift) / scale, with one shift and scale for each or for all."""

    features: tuple[str, ...] | None = None
    """The inputs' names, if they have any."""
    image_shape: tuple[PositiveInt, PositiveInt] | None = None
    pictures: Pictures | None = None
    shift: tuple[float, ...] = (0.0,)
    scale: tuple[PositiveFloat, ...] = (1.0,)
    target: str | None = None
    classes: tuple[Label, ...] | None = None
    """Each output's label, or None for regression."""
    target_shift: float = 0.0
    target_scale: PositiveFloat = 1.0
    checksum: int | None = None
    """Of the rows before they were split, by which a file is known again."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.shift) != len(self.scale):
            raise InputError("shift and scale differ in length")
        return self

    def check_sizes(self, num_inputs: int, num_outputs: int) -> None:
        widths = {num_inputs, num_inputs if len(self.shift) == 1 else len(self.shift)}
        if self.features is not None:
            widths.add(len(self.features))
        if self.image_shape is not None:
            widths.add(math.prod(self.image_shape))
        if len(widths) > 1 or num_outputs != (1 if self.classes is None else len(self.classes)):
            raise InputError(
                f"the preprocessing is not for {num_inputs} inputs and {num_outputs} outputs"
            )

    @property
    def scales_inputs(self) -> bool:
        return (self.shift, self.scale) != ((0.0,), (1.0,))

    def inputs(self, x: Any) -> Floats:
        """From rows of numbers, with the features in the network's order."""
        rows = as_numbers(x)
        rows = self.pictures.prepared(rows) if self.pictures else rows
        rows = rows.reshape(len(rows), -1)
        if len(self.shift) not in (1, rows.shape[1]):
            raise InputError(f"the rows have {rows.shape[1]} features, not {len(self.shift)}")
        if self.scales_inputs:
            # Double precision, where the rows have it, keeps small changes in a large value.
            kind = np.result_type(rows, np.float32)
            rows = (rows - np.array(self.shift, kind)) / np.array(self.scale, kind)
        return as_features(rows)

    def targets(self, labels: NDArray[Any]) -> Ints | Floats:
        """Classes counted from 0, or scaled amounts."""
        if self.classes is None:
            if labels.dtype.kind == "U":
                raise InputError(f"regression needs numbers, and the labels are like '{labels[0]}'")
            return as_features((labels[:, None] - self.target_shift) / self.target_scale).ravel()
        # By their text, since "1" is a number in one file and, beside "other", text in the next.
        numbers = {str(label): number for number, label in enumerate(self.classes)}
        present, places = np.unique(as_classes(labels), return_inverse=True)
        for label in map(str, present.tolist()):
            if label not in numbers:
                raise InputError(f"'{label}' is not among the classes: {', '.join(numbers):.200}")
        return np.array([numbers[str(label)] for label in present.tolist()], np.int32)[places]

    def answers(self, outputs: Floats) -> NDArray[Any]:
        """The labels, or the amounts in the target's own unit."""
        if self.classes is None:
            return np.asarray(outputs[:, 0].astype(float) * self.target_scale + self.target_shift)
        return np.asarray(np.array(self.classes)[outputs.argmax(axis=1)])
