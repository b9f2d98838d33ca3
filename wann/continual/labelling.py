"""Which output each class of a new task gets, where all tasks share one head."""

import numpy as np

from wann.arrays import Indices
from wann.continual.stream import with_new_classes
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among
from wann.errors import InputError, quoted
from wann.tasks.dataset import Dataset

OF_INPUTS = "features", "columns", "gaps", "pictures", "cases", "image_shape", "shift", "scale"


def with_task(
    known: Preprocessing | None, data: Dataset, scenario: str
) -> tuple[Preprocessing, Indices]:
    """The learner's encoding with the task's classes, and the place of each of those."""
    own = data.preprocessing.changed(positive=None, threshold=None)
    if known is None:
        return own, np.arange(data.num_outputs)
    if any(getattr(known, key) != getattr(own, key) for key in OF_INPUTS):
        raise InputError(
            f"{data.name} is not encoded as the first task was; give its rows to learn_rows"
        )
    old, new = known.classes or (), own.classes or ()
    places = codes_among(old, new)
    if scenario == "domain" and OTHER in places:
        if set(places) != {OTHER} or len(new) != len(old):
            raise InputError(
                f"{data.name} has the new class {quoted(new[places.index(OTHER)])}, which needs"
                " the scenario class"
            )
        names = [f"{one} or {other}" for one, other in zip(old, new, strict=True)]
        return own.changed(classes=names), np.arange(len(new))
    known = with_new_classes(own.changed(classes=old), new)
    return known, np.array(codes_among(known.classes or (), new))
