"""How signals, and images that come as arrays, become a network's inputs."""

import math
from typing import Any, Self

from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt, model_validator

from wann.encoding.columns import Column
from wann.encoding.grids import PLACE_OF_AXIS
from wann.encoding.options import Axes
from wann.errors import InputError, counted
from wann.settings import Settings


class Recording(Settings):
    """How a table with a row for each sample is read, and cut into windows."""

    channels: tuple[str, ...]
    columns: tuple[Column, ...]
    """How each channel's cells are read."""
    hop: PositiveInt | None = None
    """The samples from one window to the next. Without it, a file is one case."""
    group: str | None = None
    time: str | None = None
    period: PositiveFloat | None = None
    """The usual time from one sample to the next."""


class Cases(Settings):
    """Each row of the data is a *case*: a signal or an image, with one or more channels.

    The inputs are its values by row, then column, then channel. A signal has a row for each step.
    """

    axes: Axes
    """The user's arrays have these axes after the first."""
    shape: tuple[PositiveInt, PositiveInt, PositiveInt]
    """Rows, columns and channels."""
    shift: tuple[float, ...] = (0.0,)
    scale: tuple[PositiveFloat, ...] = (1.0,)
    """One for each channel, or one for all."""
    sentinels: tuple[tuple[float, ...], ...] = ()
    """For each channel, the numbers that stand for a gap, if any has one."""
    has_any_length: bool = False
    """Whether the cases of training differed in length."""
    recording: Recording | None = None
    step_columns: tuple[str, ...] = ()
    """These hold the steps, in a table that has a case in each row."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = len(self.recording.channels) if self.recording else self.shape[2]
        counts = {len(self.shift), len(self.scale)} - {1} | {named, self.shape[2]}
        counts |= {len(self.sentinels)} - {0}
        if len(counts) > 1 or math.prod(self.raw_shape) != math.prod(self.shape):
            raise InputError("the axes, the shape and the channels do not agree")
        return self

    @classmethod
    def like(cls, x: NDArray[Any], axes: Axes) -> Self:
        if x.ndim != 1 + len(axes):
            raise InputError(
                f"the array has the shape {x.shape}, but the cases and {', '.join(axes)} are"
                f" {1 + len(axes)} axes"
            )
        sizes = {PLACE_OF_AXIS[axis]: size for axis, size in zip(axes, x.shape[1:], strict=True)}
        return cls(axes=axes, shape=(sizes[0], sizes.get(1, 1), sizes.get(2, 1)))

    @property
    def is_signal(self) -> bool:
        return "steps" in self.axes

    @property
    def raw_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[PLACE_OF_AXIS[axis]] for axis in self.axes)

    def from_steps(self, x: NDArray[Any]) -> NDArray[Any]:
        """From cases x steps x channels, to the user's axes."""
        if not self.is_signal or x.shape[2] != self.shape[2]:
            raise InputError(f"holds signals of {counted(x.shape[2], 'channel')}, and not {self}")
        if "channels" not in self.axes:
            return x[..., 0]
        return x if self.axes[0] == "steps" else x.transpose(0, 2, 1)

    @property
    def channel_names(self) -> tuple[str, ...]:
        if self.recording:
            return self.recording.channels
        if self.shape[2] == 1:
            return ("signal" if self.is_signal else "pixel",)
        return tuple(f"channel {place}" for place in range(self.shape[2]))

    @property
    def input_names(self) -> tuple[str, ...]:
        rows, columns, _ = self.shape
        places = (
            f"{row}" if self.is_signal else f"{row}, {column}"
            for row in range(rows)
            for column in range(columns)
        )
        return tuple(f"{name}[{place}]" for place in places for name in self.channel_names)

    def __str__(self) -> str:
        rows, columns, channels = self.shape
        if not self.is_signal:
            colours = f" in {channels} channels" * (channels > 1)
            return f"images of {rows}x{columns} pixels{colours}"
        kind = "windows" if self.recording and self.recording.hop else "signals"
        length = f"{'up to ' * self.has_any_length}{counted(rows, 'step')}"
        return f"{kind} of {length} and {counted(channels, 'channel')}"
