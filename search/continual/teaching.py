"""Teaching a learner one file of the user's."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann import DataWarning, InputError, Learner, Network
from wann.arrays import Indices
from wann.continual.stream import Batch
from wann.data import reading
from wann.data.rows import Rows, checksum_of
from wann.data.seen_rows import TRAIN, RowKeys, SeenRows
from wann.data.strange_values import about_new_rows
from wann.encoding.labels import as_classes, distinct, kind_of
from wann.encoding.options import Preparation
from wann.encoding.words import OTHER, codes_among
from wann.errors import blaming, counted, warn
from wann.settings import Settings
from wann.tasks.assembly import encoded_as
from wann.tasks.data_source import DataSource
from wann.using.prediction import finite_outputs, preprocessing_of

_FEWEST_ROWS_OF_A_BLOCK, _MOST_BLOCKS = 10, 1000


class Count(NamedTuple):
    """Of the rows whose classes the learner knows, and which it has not learnt."""

    right: int
    rows: int


class Teaching(NamedTuple):
    learnt: int
    before: Count | None
    """On the new rows, before it learnt them."""
    test: Count | None


class Learnt(Settings):
    """The rows so far, with their labels, by which those of a grown log are known again."""

    hashes: str = ""
    """Of the rare rows. Others may be equal by chance."""
    blocks: tuple[tuple[int, int], ...] = ()
    """For the latest files, the number of rows and the sum of their hashes."""

    def has(self, rows: Rows, keys: RowKeys) -> NDArray[np.bool_]:
        is_learnt = np.isin(_hashes(rows, keys), SeenRows.unpacked(self.hashes).hashes_of(TRAIN))
        sums = np.append(0, keys.whole.cumsum())
        for count, total in self.blocks:
            for start in np.flatnonzero(sums[count:] - sums[:-count] == total)[:1]:
                is_learnt[start : start + count] = True
        return is_learnt

    def with_rows(self, rows: Rows, keys: RowKeys) -> "Learnt":
        seen = SeenRows.unpacked(self.hashes)
        seen = seen.with_split(keys._replace(identity=_hashes(rows, keys)), TRAIN)
        block = [(len(rows.y), int(keys.whole.sum()))] * (len(rows.y) >= _FEWEST_ROWS_OF_A_BLOCK)
        return Learnt(hashes=seen.packed(), blocks=(*self.blocks, *block)[-_MOST_BLOCKS:])


def _hashes(rows: Rows, keys: RowKeys) -> Indices:
    """That of a window mostly stays the same when the window shifts."""
    return keys.identity if rows.are_windows else keys.whole


def teach(learner: Learner, source: DataSource) -> Teaching:
    """Rows that it has learnt are passed over, so a file may be given again once it has grown."""
    path, old = Path(source.name), learner.encoding
    options = source.model_copy(update={"task": "classification"})
    learnt = Learnt.model_validate(learner.metadata.get("learnt", {}))
    with blaming(path):
        splits = reading.read_splits(path, source, source.encoding, old, needs_roles=not old)
        rows, before = splits["train"], None
        if old is None and kind_of(rows.y, source.task) == "regression":
            raise InputError(
                f"{rows.target_title} seems to hold amounts, and a learner needs classes. If they"
                " are classes, give --task classification"
            )
        if learner.num_tasks:
            before = _count(learner.network, rows._replace(x=rows.x.copy()), options, learnt)
        known, rows, keys, places = learner.encoded(rows, options, source.pictures_in(rows))
        is_new = ~learnt.has(rows, keys)
        if is_new.any():
            known = known.changed(checksum=checksum_of({"train": rows}))
            learner.add_rows(Batch(known, rows.at(is_new), keys, places))
            learnt = learnt.with_rows(rows, keys)
            learner.metadata = learner.metadata | {"learnt": learnt.model_dump()}
        if not is_new.all():
            warn([f"passed over {counted((~is_new).sum(), 'row')} that it has learnt before"])
    test, network = splits.get("test"), learner.network
    if source.test:
        test = source.test_rows(Path(source.test), preprocessing_of(network))
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return Teaching(int(is_new.sum()), before, test and _count(network, test, options, learnt))


def _count(network: Network, rows: Rows, options: Preparation, learnt: Learnt) -> Count:
    """It warns of strange values in these rows, since only a new class is a reason for any."""
    known = preprocessing_of(network)
    given, all_keys = encoded_as(known, {"test": rows}, options)
    rows, keys = given["test"], all_keys["test"]
    labels, places = distinct(as_classes(rows.y))
    codes = np.array(codes_among(known.classes or (), labels.tolist()))[places]
    is_unseen = ~np.isin(keys.features, SeenRows.unpacked(known.row_hashes or "").rare >> 2)
    if not (counts := (codes != OTHER) & is_unseen & ~learnt.has(rows, keys)).any():
        return Count(0, 0)
    rows = rows.without(~counts, "")
    numbers = [at for at, column in enumerate(known.columns or ()) if column.kind == "number"]
    warn(about_new_rows(rows.x, known, numbers, rows.name_of))
    answers = finite_outputs(network, rows.x).argmax(axis=1)
    return Count(int((answers == codes[counts]).sum()), len(answers))
