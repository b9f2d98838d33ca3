"""What a network knows of the images that it takes."""

import math
from typing import Any, Self

from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt

from wann.errors import InputError
from wann.settings import Settings


class Pictures(Settings):
    """How the pixels of digits and of IDX files are brought to [0, 1] and to one size.

    A picture is on the scale of the training rows, from 0 to `white`. Only one that cannot be, as
    it has fractions and no pixel over 1, is taken to be in [0, 1] already.
    """

    white: PositiveFloat
    size: int = Field(ge=1, le=1000)
    deskew: bool = False
    shape: tuple[PositiveInt, PositiveInt] | None = None
    """Of the raw pictures."""
    has_whole_pixels: bool = False
    """Older files do not say so, and take floats that are all 0 or 1 to be in [0, 1] too."""

    @property
    def raw_shape(self) -> tuple[int, int]:
        """Older files do not state a square one. It is then digits' or taken to be MNIST's."""
        return self.shape or ((28, 28) if self.white == 255 else (self.size, self.size))

    def for_images_like(self, x: NDArray[Any]) -> Self:
        shape = x.shape[1:] if x.ndim == 3 else self.shape
        return self.model_copy(update={"shape": shape, "has_whole_pixels": True})

    def shape_of(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The height and width of a picture that may be flat, or have an axis for its channel."""
        sides, count = [side for side in shape if side > 1], math.prod(shape)
        if len(sides) == 2:
            return sides[0], sides[1]
        if self.shape and math.prod(self.shape) == count:
            return self.shape
        if math.isqrt(count) ** 2 != count or len(sides) > 2:
            raise InputError(f"rows of {count} values are not square images")
        return math.isqrt(count), math.isqrt(count)
