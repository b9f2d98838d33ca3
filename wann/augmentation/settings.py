"""What is made up, and the data set that then results."""

import math

import numpy as np
from pydantic import Field

from wann.augmentation import distortion, mixing, warping
from wann.data.split import Split
from wann.errors import InputError
from wann.randomness import Stream, generator
from wann.settings import Settings
from wann.tasks.dataset import Dataset
from wann.threads import one_blas_thread

_MOST_VALUES, _MOST_PIXELS = 2**25, 2**27
_REPEATS = 4
_MOST_PER_ROW, _MOST_PER_SIGNAL, _JUDGED_SHARE = 100, 300, 0.1


class Augmentation(Settings):
    """Made-up rows, which networks train on beside the real ones.

    >>> import wann
    >>> digits = wann.load_dataset("digits")
    >>> more = wann.Augmentation(num_rows=5000, distortion=1).applied_to(digits)
    >>> len(more.learnt.y), len(more.train.y) == len(digits.train.y)
    (5000, True)
    """

    num_rows: int = Field(150_000, ge=0, le=10_000_000)
    """Networks train on this many rows in all, real and made up. With 0, none are made up.

    There are at most 100 for each real one, or 300 for a signal, and fewer if they would take over
    130 MB, or as distorted copies 540 MB. None are made up unless this is twice the real rows.
    Without a validation split, there are then as many as real ones, whatever room that takes.
    """
    teacher_effort: float = Field(1.0, gt=0, le=100)
    """This factor scales the teacher's numbers of trees and of training steps."""
    teacher_worth: float = Field(2000, ge=0)
    """In selection, the teacher's labels count as this many validation rows."""
    distortion: float = Field(0.0, ge=0, le=4)
    """Above 0, the rows are distorted copies of images or signals, and there is no teacher.

    At 1, an image is turned, stretched and shifted with deviations of 6 degrees, 6% and 3% of its
    width. A signal is shifted, stretched and scaled with deviations of 4%, 6% and 10%.
    """

    def applied_to(self, data: Dataset, seed: int = 0) -> Dataset:
        """A copy of the data set with made-up rows. They come from its training split alone."""
        if self.distortion and data.preprocessing.grid is None:
            raise InputError(f"distortion is for images and signals, and {data.name} holds none")
        real, rng = data.train, generator(seed, Stream.AUGMENTATION)
        room = (_MOST_PIXELS if self.distortion else _MOST_VALUES) // data.num_inputs
        most = _MOST_PER_SIGNAL if (shape := data.signal_shape) else _MOST_PER_ROW
        count = min(self.num_rows, most * len(real.y), room) - len(real.y)
        # Very wide rows get a teacher all the same if nothing else is there to judge by.
        if 2 * len(real.y) > self.num_rows or (count < len(real.y) and data.validation):
            return data
        count = max(count, len(real.y))
        if self.distortion and shape:
            copies = warping.warped_copies(real, shape, count, self.distortion, rng)
            return data.with_made_up(_joined(real, copies, count))
        if self.distortion:
            return data.with_made_up(distortion.with_copies(data, count, self.distortion, rng))
        from wann.augmentation.teacher import Teacher  # scikit-learn takes a second to import.

        with one_blas_thread():
            teacher = Teacher(data, self.teacher_effort, rng)
            total = count + math.ceil(_JUDGED_SHARE * count)
            x = (
                warping.made_up_cases(data.unsteered, shape, total, rng)
                if shape
                else mixing.mixed_rows(data, total, rng)
            )
            taught, judged = teacher.labelled(x[:count]), teacher.labelled(x[count:])
            losses = teacher.losses(judged.x)
        repeats = min(_REPEATS, count // len(real.y))
        real = real.at(np.arange(repeats * len(real.y)) % len(real.y))
        learnt, judged = _joined(real, taught, count), teacher.as_if_real(judged)
        share = 1.0
        if data.validation is not None:
            judged = _joined(data.validation, judged, self.teacher_worth)
            share = self.teacher_worth / (self.teacher_worth + len(data.validation.y))
        return data.with_made_up(learnt, judged, teacher.shares, losses, share)


def _joined(real: Split, made_up: Split, worth: float) -> Split:
    """The made-up rows together count as `worth` real ones."""
    row_weights = [np.ones(len(s.y)) if s.weights is None else s.weights for s in (real, made_up)]
    weights = np.append(row_weights[0], row_weights[1] * (worth / len(made_up.y)))
    labels = np.column_stack([real.y, real.y, 0 * real.y]) if made_up.is_soft else real.y
    x, y = np.concatenate([real.x, made_up.x]), np.concatenate([labels, made_up.y])
    return Split.weighted(x, y, weights)
