"""Teaching a learner one file of the user's."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from wann import Dataset, InputError, Learner, Network
from wann.data import reading
from wann.data.rows import Rows, checksum_of
from wann.data.seen_rows import NEW, TRAIN, SeenRows
from wann.encoding.labels import as_classes, distinct, kind_of
from wann.encoding.words import OTHER, codes_among
from wann.errors import blaming, counted, warn
from wann.tasks.assembly import about_new_rows, encoded_as
from wann.tasks.data_source import DataSource
from wann.using.prediction import finite_outputs, preprocessing_of


class Tally(NamedTuple):
    """Of the rows whose classes the learner knows, and which it has not learnt."""

    right: int
    rows: int


class Outcome(NamedTuple):
    learnt: int
    before: Tally | None
    """On the new rows, before it learnt them."""
    test: Tally | None


def teach(learner: Learner, source: DataSource) -> Outcome:
    """Rows that it has learnt are passed over, so a file may be given again once it has grown."""
    path, old = Path(source.name), learner.preprocessing
    with blaming(path):
        splits = reading.read_splits(path, source, source.encoding, old, needs_roles=not old)
        rows = splits["train"]
        if old is None and kind_of(rows.y, source.task) == "regression":
            raise InputError(
                f"{rows.target_title} seems to hold amounts, and a learner needs classes. If they"
                " are, give --task classification"
            )
        if rows.weights is not None:
            raise InputError("a learner cannot weigh rows")
        before = None
        if learner.num_tasks:
            before = _tally(learner.network, rows._replace(x=rows.x.copy()), source)
        options = source.model_copy(update={"task": "classification"})
        known, rows = learner.adapt_to(rows, options, source.pictures_in(rows))
        given, keys = encoded_as(known, {"train": rows}, options)
        rows, checksum = given["train"], checksum_of(given)
        warn([*rows.warnings, *(about_new_rows(rows, old) if old and old.cases else ())])
        seen = SeenRows.unpacked(known.row_hashes or "")
        is_new = seen.roles_of(keys["train"], checksum == known.checksum) != TRAIN
        if is_new.any():
            seen = seen.with_rows(keys["train"], np.full(len(is_new), TRAIN))
            known = known.changed(checksum=checksum, row_hashes=seen.packed())
            learner.take(
                Dataset.prepared({"train": (rows, np.flatnonzero(is_new))}, known, path.name)
            )
        if not is_new.all():
            warn([f"passed over {counted((~is_new).sum(), 'row')} that it has learnt before"])
    test = splits.get("test")
    if source.test:
        test = source.test_rows(Path(source.test), learner.network.preprocessing or known)
    return Outcome(int(is_new.sum()), before, test and _tally(learner.network, test, source))


def _tally(network: Network, rows: Rows, source: DataSource) -> Tally:
    known = preprocessing_of(network)
    options = source.model_copy(update={"task": "classification"})
    given, keys = encoded_as(known, {"test": rows}, options)
    rows, roles = given["test"], SeenRows.unpacked(known.row_hashes or "").roles_of(keys["test"])
    labels, places = distinct(as_classes(rows.y))
    codes = np.array(codes_among(known.classes or (), labels.tolist()))[places]
    if not (counts := (codes != OTHER) & (roles == NEW)).any():
        return Tally(0, 0)
    answers = finite_outputs(network, rows.x[counts]).argmax(axis=1)
    return Tally(int((answers == codes[counts]).sum()), int(counts.sum()))
