"""A teacher's answers as the labels that the engines take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats
from wann.data.split import SHARE_UNIT, Split


class TeacherRows(NamedTuple):
    """What a run keeps, so as never to need the user's teacher or unlabelled file again."""

    x: Floats
    """The training rows, and then the unlabelled and made-up ones. Or only the unlabelled ones."""
    answers: Floats | None = None
    """Rows x outputs, from the user's teacher: probabilities, or scaled amounts."""


def steered(chances: NDArray[Any], class_weights: Doubles | None) -> tuple[Any, Any]:
    """As class weights make them, with each row's weight."""
    if class_weights is None:
        return chances, np.ones(len(chances))
    weights = np.maximum(chances @ class_weights, 1e-30)
    return chances * class_weights / weights[:, None], weights


def labels_of(
    answers: NDArray[Any], like: Split, class_weights: Doubles | None, rng: Generator
) -> tuple[Any, Any]:
    """With their weights. The likeliest class keeps its chance, and a drawn one gets the rest."""
    if like.is_regression:
        return answers.astype(np.float32).reshape(-1, *like.y.shape[1:]), np.ones(len(answers))
    chances, weights = steered(answers.copy(), class_weights)
    first = chances.argmax(axis=1)
    chances[np.arange(len(chances)), first] = 0
    bounds = chances.cumsum(axis=1)
    second = (bounds[:, :-1] < rng.random((len(bounds), 1)) * bounds[:, -1:]).sum(axis=1)
    labels = np.column_stack([first, second, np.rint(bounds[:, -1] / SHARE_UNIT)])
    return labels.astype(np.int32), weights


def as_if_real(rows: Split, error: float) -> Split:
    """So that they give the loss that real rows would, if the teacher were right.

    Soft labels do so already. Each amount comes twice, off by the usual error on either side.
    """
    if not rows.is_regression:
        return rows
    return Split(np.concatenate([rows.x, rows.x]), np.concatenate([rows.y + error, rows.y - error]))
