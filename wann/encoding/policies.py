"""Between an environment's observations and actions, and rows of numbers.

This is the one definition: the NumPy export holds its very source.
"""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.encoding.policy_form import PolicyForm
from wann.errors import InputError

NEVER_CHOSEN = -1e30
"""The score of an action for which a classifier has no output."""


def observed(observation: Any, form: PolicyForm) -> NDArray[Any]:
    """Its numbers in order. A discrete part is one of them."""
    count = len({path[0] for path in form.paths})
    if count and not hasattr(observation, "keys") and len(observation) != count:
        raise InputError(f"an observation has {count} parts, and not {len(observation)}")
    parts = (functools.reduce(operator.getitem, path, observation) for path in form.paths or [()])
    return np.concatenate([np.ravel(part) for part in parts])


def actions(
    outputs: NDArray[Any], form: PolicyForm, classes: tuple[Any, ...] | None = None
) -> NDArray[Any]:
    """One for each row of outputs, which are in the actions' units."""
    if classes is not None and math.prod(form.shape) > 1:
        scores = np.full((len(outputs), math.prod(form.shape)), NEVER_CHOSEN)
        scores[:, np.array(classes, int)] = outputs
        values = scores
    elif classes is not None:
        values = np.array(classes, float)[outputs.argmax(axis=1), None]
    elif form.kind == "choices":
        values, start = np.empty((len(outputs), len(form.low))), 0
        for place, (low, high) in enumerate(zip(form.low, form.high, strict=True)):
            end = start + int(high - low) + 1
            values[:, place], start = low + outputs[:, start:end].argmax(axis=1), end
    else:
        values = outputs > 0 if form.kind == "bits" else outputs
    if not form.dtype.startswith("float"):
        values = np.rint(values)
    values = np.minimum(np.maximum(values, form.low), form.high)
    return np.asarray(values.reshape(-1, *form.shape), form.dtype)
