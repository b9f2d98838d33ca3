"""Which output each class of a new task gets, where all tasks share one head."""

import numpy as np

from wann.arrays import Indices
from wann.continual.stream import with_new_classes
from wann.data.seen_rows import SeenRows
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among
from wann.errors import InputError, quoted
from wann.tasks.dataset import Dataset

_OR = " or "


def require_encoded_like(known: Preprocessing, data: Dataset) -> None:
    if not known.encodes_like(data.preprocessing):
        raise InputError(
            f"{data.name} is not encoded as the learner's rows were; give its rows to learn_rows"
        )


def with_task(
    known: Preprocessing | None, data: Dataset, scenario: str
) -> tuple[Preprocessing, Indices]:
    """The learner's encoding with the task's classes, and the place of each of those."""
    given = data.preprocessing.changed(positive=None, threshold=None)
    if known is None:
        return given, np.arange(data.num_outputs)
    require_encoded_like(known, data)
    old, new = known.classes or (), given.classes or ()
    if known.row_hashes and known.row_hashes != given.row_hashes:
        records = (SeenRows.unpacked(each.row_hashes or "") for each in (known, given))
        given = given.changed(row_hashes=SeenRows.union(records).packed())
    if scenario == "class" or not old:
        known = with_new_classes(given.changed(classes=old), new)
        return known, np.array(codes_among(known.classes or (), new))
    # An output that several labels share is named for them all.
    labels = [(at, label) for at, name in enumerate(old) for label in str(name).split(_OR)]
    labels += enumerate(map(str, old))
    outputs = {label: at for at, label in labels}
    places = codes_among(list(outputs), new)
    if OTHER not in places:
        return given.changed(classes=old), np.array(list(outputs.values()))[places]
    if set(places) != {OTHER} or len(new) != len(old):
        raise InputError(
            f"{data.name} has the new class {quoted(new[places.index(OTHER)])}, which needs the"
            " scenario class"
        )
    names = [f"{one}{_OR}{other}" for one, other in zip(old, new, strict=True)]
    return given.changed(classes=names), np.arange(len(new))
