"""From signals and images as users hold them to a network's inputs. `form` is a `Cases`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.encoding.operations import Array, Operations
from wann.errors import InputError, warn

PLACE_OF_AXIS = {"steps": 0, "height": 0, "width": 1, "channels": 2}


def on_grid(form: Any, x: NDArray[Any]) -> NDArray[Any]:
    """From the user's axes, to cases x rows x columns x channels."""
    places = [PLACE_OF_AXIS[axis] for axis in form.axes]
    in_order = x.transpose(0, *(1 + np.argsort(places)))
    return np.expand_dims(in_order, [1 + at for at in range(3) if at not in places])


def feature_places(form: Any) -> NDArray[Any]:
    """Positions x channels: where each input's value lies in a flattened case."""
    places = np.arange(math.prod(form.shape)).reshape(1, *form.raw_shape)
    return on_grid(form, places).reshape(-1, form.shape[2])


def flattened(form: Any, x: NDArray[Any]) -> NDArray[Any]:
    """In the user's axes, and of the network's length. A short signal ends in gaps."""
    if x.ndim == 2 and x.shape[1] == math.prod(form.shape):
        return x
    if x.ndim == 2 + len(form.axes) and 1 in (x.shape[1], x.shape[-1]):  # A lone channel.
        x = x.squeeze(1 if x.shape[-1] > 1 else -1)
    at = form.axes.index("steps") if "steps" in form.axes else None
    sides = zip(x.shape[1:], form.raw_shape, strict=False)
    differs = any(now != then and axis != at for axis, (now, then) in enumerate(sides))
    if differs or x.ndim != 1 + len(form.axes):
        raise InputError(
            f"a case has the shape {x.shape[1:]}, and those of training {form.raw_shape}, as"
            f" {', '.join(form.axes)}" + ". A whole recording must be a table" * (x.ndim == 2)
        )
    if at is not None and (length := x.shape[1 + at]) != (steps := form.shape[0]):
        if not form.has_any_length:
            raise InputError(
                f"the cases have {length:,} steps, and those of training all had {steps:,}; cut or"
                " resample them to that"
            )
        if length > steps:
            warn([f"a case has {length:,} steps, and the network reads only the first {steps:,}"])
        padding = [(0, max(0, steps - length) * (axis == 1 + at)) for axis in range(x.ndim)]
        x = x.take(np.arange(min(length, steps)), 1 + at).astype(np.result_type(x, np.float32))
        x = np.pad(x, padding, constant_values=np.nan)
    return x.reshape(len(x), -1)


def encoded(do: Operations, form: Any, x: Array, has_gaps: bool = True) -> Array:
    """Of `flattened` cases."""
    order = feature_places(form)
    x = x if (np.diff(order.ravel()) > 0).all() else do.columns(x, order.ravel().tolist())
    x = do.shaped(x, *order.shape)
    for at in range(max(map(len, form.sentinels), default=0)):
        codes = [each[at] if at < len(each) else math.nan for each in form.sentinels]
        x = do.apply("where", x == do.constant(codes), do.constant(math.nan), x)
    x = (x - do.constant(form.shift)) / do.constant(form.scale)
    if has_gaps or form.sentinels:
        x = without_gaps(do, x, len(order) if "steps" in form.axes else 1)
    return do.shaped(x, order.size)


def without_gaps(do: Operations, x: Array, steps: int) -> Array:
    """A gap holds a signal's last value. Before the first one, and in an image, it is 0."""
    for power in range((steps - 1).bit_length()):
        earlier = do.taken(x, np.maximum(0, np.arange(steps) - 2**power).tolist(), 1)
        x = do.apply("where", do.apply("isnan", x), earlier, x)
    return do.apply("where", do.apply("isnan", x), do.constant(0), x)
