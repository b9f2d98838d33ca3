"""What is made up, and the data set that then results."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, field_validator

from wann.augmentation import distortion, mixing, warping
from wann.augmentation.labels import as_if_real, labels_of
from wann.augmentation.own_teacher import AnyTeacher
from wann.data.split import Split
from wann.errors import InputError
from wann.files import absolute
from wann.randomness import Stream, generator
from wann.settings import Settings
from wann.tasks.dataset import Dataset
from wann.threads import one_blas_thread

if TYPE_CHECKING:
    from wann.augmentation.asking import Taught
    from wann.augmentation.originals import Originals

_MOST_VALUES, _MOST_PIXELS = 2**25, 2**27
_REPEATS, _FEWEST_JUDGED, _MOST_FOLLOWED = 4, 100, 20_000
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
    teacher: AnyTeacher | None = None
    """Your own my_module:model labels the rows, or a file or column holds its probabilities."""
    unlabelled: str | None = None
    """The teacher also labels the rows of this file."""

    @field_validator("unlabelled", mode="before")
    @classmethod
    def _absolute(cls, path: Any) -> Any:
        return path and absolute(os.fspath(path))

    def applied_to(self, data: Dataset, seed: int = 0, unlabelled: Any = None) -> Dataset:
        """A copy of the data set with made-up rows. None come from its held-out splits.

        `unlabelled` is a DataFrame or an array, in place of the file.
        """
        if self.teacher:
            return self.taught(data, self.asked(data, seed, unlabelled), seed)
        more = self._unlabelled_rows(data, unlabelled)
        if self.distortion and data.preprocessing.grid is None:
            raise InputError(f"distortion is for images and signals, and {data.name} holds none")
        real, rng = data.train, generator(seed, Stream.AUGMENTATION)
        room = (_MOST_PIXELS if self.distortion else _MOST_VALUES) // data.num_inputs
        most = _MOST_PER_SIGNAL if (shape := data.signal_shape) else _MOST_PER_ROW
        count = min(self.num_rows, most * len(real.y), room) - len(real.y)
        # Very wide rows get a teacher all the same if nothing else is there to judge by.
        if more and self.distortion:
            raise InputError("unlabelled images need a teacher of your own")
        if not more and (
            2 * len(real.y) > self.num_rows or (count < len(real.y) and data.validation)
        ):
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
            if more:  # They are better than made-up rows, and take the places of as many.
                from wann.augmentation.originals import is_held_out

                kept = more.x[~is_held_out(more.x, data)]
                x = rng.permutation(np.concatenate([kept, x[len(kept) :]]))
                count = len(x) - math.ceil(_JUDGED_SHARE * len(x))
            taught, judged = teacher.labelled(x[:count]), teacher.labelled(x[count:])
            losses = teacher.losses(judged.x)
        return self._with_rows(
            data, taught, as_if_real(judged, teacher.error), teacher.shares, losses
        )

    def asked(
        self, data: Dataset, seed: int, unlabelled: Any = None, encoding: str | None = None
    ) -> "Taught":
        """Of the user's own teacher."""
        from wann.augmentation.asking import asked

        assert self.teacher
        more, rng = (
            self._unlabelled_rows(data, unlabelled, encoding),
            generator(seed, Stream.AUGMENTATION),
        )
        real = len(data.y) + (len(more.x) if more else 0)
        most = _MOST_PER_SIGNAL if data.signal_shape else _MOST_PER_ROW
        room = (_MOST_PIXELS if self.distortion else _MOST_VALUES) // data.num_inputs
        count = max(0, min(self.num_rows, most * real, room) - real)
        return asked(self.teacher, data, more, count, self.distortion, rng)

    def taught(self, data: Dataset, given: "Taught", seed: int) -> Dataset:
        """With those answers. A tenth of the rows beyond the training split are held out."""
        x, answers = given
        rng, count, name = (
            generator(seed, Stream.AUGMENTATION, 1),
            len(data.y),
            {Path(str(self.teacher)).name: 1.0},
        )
        order = np.append(np.arange(count), count + rng.permutation(len(x) - count))
        learnt, kept = np.split(order, [len(x) - math.floor(_JUDGED_SHARE * (len(x) - count))])
        labels, weights = labels_of(answers, data.train, data.class_weights, rng)
        if data.unsteered.weights is not None:
            weights[:count] *= data.unsteered.weights
        rows = Split.weighted(x, labels, weights)
        errors = answers[:count] - data.y.reshape(count, -1) if data.is_regression else np.zeros(1)
        judged = (
            as_if_real(rows.at(kept), float(np.sqrt(np.square(errors).mean())))
            if len(kept) >= _FEWEST_JUDGED
            else None
        )
        data = self._with_rows(data, rows.at(learnt), judged, name, None)
        followed = (kept if judged else learnt)[:_MOST_FOLLOWED]
        data.followed = x[followed], answers[followed]
        return data

    def _unlabelled_rows(
        self, data: Dataset, given: Any, encoding: str | None = None
    ) -> "Originals | None":
        if (given := self.unlabelled if given is None else given) is None:
            return None
        from wann.augmentation.originals import unlabelled_rows  # It loads the readers.

        return unlabelled_rows(given, data, encoding)

    def _with_rows(
        self,
        data: Dataset,
        taught: Split,
        judged: Split | None,
        teacher: dict[str, float],
        losses: tuple[float, float] | None,
    ) -> Dataset:
        """The real labels stand beside the teacher's, in training and in selection."""
        if not data.has_real_labels:
            return data.with_made_up(taught, judged, teacher)
        repeats = max(1, min(_REPEATS, len(taught.y) // len(data.y)))
        real = data.train.at(np.arange(repeats * len(data.y)) % len(data.y))
        learnt = _joined(real, taught, len(taught.y))
        share = 1.0
        if judged and data.validation is not None:
            judged = _joined(data.validation, judged, self.teacher_worth)
            share = self.teacher_worth / (self.teacher_worth + len(data.validation.y))
        return data.with_made_up(learnt, judged, teacher, losses, share)


def _joined(real: Split, made_up: Split, worth: float) -> Split:
    """The made-up rows together count as `worth` real ones."""
    row_weights = [np.ones(len(s.y)) if s.weights is None else s.weights for s in (real, made_up)]
    weights = np.append(row_weights[0], row_weights[1] * (worth / len(made_up.y)))
    labels = np.column_stack([real.y, real.y, 0 * real.y]) if made_up.is_soft else real.y
    x, y = np.concatenate([real.x, made_up.x]), np.concatenate([labels, made_up.y])
    return Split.weighted(x, y, weights)
