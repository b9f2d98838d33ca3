"""How signals, and images that come as arrays, become a network's inputs."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt, model_validator

from wann.encoding.columns import Column
from wann.encoding.operations import Array, Operations
from wann.encoding.options import Axes
from wann.errors import InputError, counted, warn
from wann.settings import Settings

_PLACE = {"steps": 0, "height": 0, "width": 1, "channels": 2}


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
    """Those of the user's arrays, after the first."""
    shape: tuple[PositiveInt, PositiveInt, PositiveInt]
    """Rows, columns and channels."""
    shift: tuple[float, ...] = (0.0,)
    scale: tuple[PositiveFloat, ...] = (1.0,)
    """One for each channel, or one for all."""
    has_any_length: bool = False
    """Whether the cases of training differed in length."""
    recording: Recording | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = len(self.recording.channels) if self.recording else self.shape[2]
        counts = {len(self.shift), len(self.scale)} - {1} | {named, self.shape[2]}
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
        sizes = {_PLACE[axis]: size for axis, size in zip(axes, x.shape[1:], strict=True)}
        return cls(axes=axes, shape=(sizes[0], sizes.get(1, 1), sizes.get(2, 1)))

    @property
    def is_signal(self) -> bool:
        return "steps" in self.axes

    @property
    def raw_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[_PLACE[axis]] for axis in self.axes)

    def from_steps(self, x: NDArray[Any]) -> NDArray[Any]:
        """From cases x steps x channels, to the user's axes."""
        if not self.is_signal or x.shape[2] != self.shape[2]:
            raise InputError(f"holds signals of {counted(x.shape[2], 'channel')}, and not {self}")
        if "channels" not in self.axes:
            return x[..., 0]
        return x if self.axes[0] == "steps" else x.transpose(0, 2, 1)

    def on_grid(self, x: NDArray[Any]) -> NDArray[Any]:
        """From the user's axes, to cases x rows x columns x channels."""
        places = [_PLACE[axis] for axis in self.axes]
        in_order = x.transpose(0, *(1 + np.argsort(places)))
        return np.expand_dims(in_order, [1 + at for at in range(3) if at not in places])

    def flattened(self, x: NDArray[Any]) -> NDArray[Any]:
        """In the user's axes, and of the network's length. A short signal ends in gaps."""
        if x.ndim == 2 and x.shape[1] == math.prod(self.shape):
            return x
        if x.ndim == 2 + len(self.axes) and 1 in (x.shape[1], x.shape[-1]):  # A lone channel.
            x = x.squeeze(1 if x.shape[-1] > 1 else -1)
        at = self.axes.index("steps") if self.is_signal else None
        sides = zip(x.shape[1:], self.raw_shape, strict=False)
        differs = any(now != then and axis != at for axis, (now, then) in enumerate(sides))
        if differs or x.ndim != 1 + len(self.axes):
            raise InputError(
                f"a case has the shape {x.shape[1:]}, and those of training {self.raw_shape}, as"
                f" {', '.join(self.axes)}"
            )
        if at is not None and (length := x.shape[1 + at]) != (steps := self.shape[0]):
            if length > steps or not self.has_any_length:
                fate = "the rest is left out" if length > steps else "their last value is held"
                warn(
                    [f"the cases have {length:,} steps and the network takes {steps:,}, so {fate}"]
                )
            padding = [(0, max(0, steps - length) * (axis == 1 + at)) for axis in range(x.ndim)]
            x = x.take(np.arange(min(length, steps)), 1 + at).astype(np.result_type(x, np.float32))
            x = np.pad(x, padding, constant_values=np.nan)
        return x.reshape(len(x), -1)

    def encoded(self, do: Operations, x: Array, has_gaps: bool = True) -> Array:
        """Of `flattened` cases. A gap holds a signal's last value, or is the channel's mean."""
        count, (rows, _, channels) = math.prod(self.shape), self.shape
        order = self.on_grid(np.arange(count).reshape(1, *self.raw_shape)).ravel()
        x = x if (order == np.arange(count)).all() else do.columns(x, order.tolist())
        x = do.shaped(x, count // channels, channels)
        x = (x - do.constant(self.shift)) / do.constant(self.scale)
        if has_gaps:
            for power in range((rows - 1).bit_length() if self.is_signal else 0):
                earlier = do.taken(x, np.maximum(0, np.arange(rows) - 2**power).tolist(), 1)
                x = do.apply("where", do.apply("isnan", x), earlier, x)
            x = do.apply("where", do.apply("isnan", x), do.constant(0), x)
        return do.shaped(x, count)

    def __str__(self) -> str:
        rows, columns, channels = self.shape
        if not self.is_signal:
            return f"images of {rows}x{columns} pixels" + f" in {channels} channels" * (
                channels > 1
            )
        kind = "windows" if self.recording and self.recording.hop else "signals"
        length = f"{'up to ' * self.has_any_length}{counted(rows, 'step')}"
        return f"{kind} of {length} and {counted(channels, 'channel')}"
