"""The settings that say which rows are made up, and who labels them."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field, field_validator

from wann.augmentation import distortion, mixing, warping
from wann.augmentation.labels import TeacherRows, as_if_real
from wann.augmentation.made_up_splits import JUDGED_SHARE, joined, with_answers, with_labelled_rows
from wann.augmentation.own_teacher import AnyTeacher
from wann.errors import InputError
from wann.files import absolute
from wann.randomness import Stream, generator
from wann.settings import Settings
from wann.tasks.data_source import DataSource
from wann.tasks.dataset import Dataset
from wann.threads import one_blas_thread

_MOST_VALUES, _MOST_PIXELS = 2**25, 2**27
_MOST_PER_ROW, _MOST_PER_SIGNAL = 100, 300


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
        data, rows = self.asked(data, DataSource(split_seed=seed), unlabelled)
        return self.with_rows(data, rows, seed)

    def asked(
        self, data: Dataset, source: DataSource, unlabelled: Any = None
    ) -> tuple[Dataset, TeacherRows | None]:
        """All that needs the user's teacher or file. The data set then records the new rows."""
        unlabelled, more = self.unlabelled if unlabelled is None else unlabelled, None
        if not self.teacher and unlabelled is None:
            return data, None
        from wann.augmentation.asking import asked  # These load the readers.
        from wann.augmentation.given_rows import unlabelled_rows

        if unlabelled is not None:
            if self.distortion and not self.teacher:
                raise InputError("unlabelled images need a teacher of your own")
            more, seen = unlabelled_rows(unlabelled, data, source)
            data = data.having_seen(seen)
            if not self.teacher:
                return data, TeacherRows(more.usable().x)
        assert self.teacher
        count = self._num_made_up(data, len(data.y) + (len(more.x) if more else 0))
        rng = generator(source.split_seed, Stream.AUGMENTATION)
        return data, asked(self.teacher, data, more, max(0, count), self.distortion, rng)

    def with_rows(self, data: Dataset, given: TeacherRows | None, seed: int) -> Dataset:
        """With what `asked` gave, and with the rows that wann makes up and labels itself."""
        if given and given.answers is not None:
            rng, name = generator(seed, Stream.AUGMENTATION, 1), Path(str(self.teacher)).name
            return with_answers(data, given.x, given.answers, name, self.teacher_worth, rng)
        if self.distortion and data.preprocessing.grid is None:
            raise InputError(f"distortion is for images and signals, and {data.name} holds none")
        real, rng = data.train, generator(seed, Stream.AUGMENTATION)
        count = self._num_made_up(data, len(real.y))
        # Very wide rows get a teacher all the same if nothing else is there to judge by.
        has_no_room = 2 * len(real.y) > self.num_rows or (count < len(real.y) and data.validation)
        if has_no_room and not given:
            return data
        count = max(count, len(real.y))
        if self.distortion and data.signal_shape:
            copies = warping.warped_copies(real, data.signal_shape, count, self.distortion, rng)
            return data.with_made_up(joined(real, copies, count))
        if self.distortion:
            return data.with_made_up(distortion.with_copies(data, count, self.distortion, rng))
        with one_blas_thread():
            return self._with_fitted_teacher(data, count, given, rng)

    def _num_made_up(self, data: Dataset, num_real: int) -> int:
        room = (_MOST_PIXELS if self.distortion else _MOST_VALUES) // data.num_inputs
        most = _MOST_PER_SIGNAL if data.signal_shape else _MOST_PER_ROW
        return min(self.num_rows, most * num_real, room) - num_real

    def _with_fitted_teacher(
        self, data: Dataset, count: int, unlabelled: TeacherRows | None, rng: Generator
    ) -> Dataset:
        from wann.augmentation.teacher import Teacher  # scikit-learn takes a second to import.

        teacher = Teacher(data, self.teacher_effort, rng)
        total = count + math.ceil(JUDGED_SHARE * count)
        if data.signal_shape:
            x = warping.made_up_cases(data.unsteered, data.signal_shape, total, rng)
        else:
            x = mixing.mixed_rows(data, total, rng)
        if unlabelled:  # They are better than made-up rows, and take the places of as many.
            x = rng.permutation(np.concatenate([unlabelled.x, x[len(unlabelled.x) :]]))
            count = len(x) - math.ceil(JUDGED_SHARE * len(x))
        labelled, judged = teacher.labelled(x[:count]), teacher.labelled(x[count:])
        losses, judged = teacher.losses(judged.x), as_if_real(judged, teacher.error)
        worth = self.teacher_worth
        return with_labelled_rows(data, labelled, judged, teacher.shares, worth, losses)
