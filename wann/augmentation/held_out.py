"""Which unlabelled rows must not be trained on, as they would give away held-out ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats
from wann.augmentation.made_up_splits import is_among
from wann.data.seen_rows import runs_of_samples
from wann.encoding.words import column_key
from wann.tasks.dataset import Dataset


def is_copy(x: Floats, data: Dataset) -> NDArray[np.bool_]:
    """Per row, whether it equals a validation or test row, and no training row."""
    others = [split.x for name, split in data.splits.items() if name != "train"]
    if not others:
        return np.zeros(len(x), bool)
    return np.asarray(is_among(x, np.concatenate(others)) & ~is_among(x, data.x))


def overlaps(windows: NDArray[Any], data: Dataset) -> NDArray[np.bool_]:
    """Per window, whether it shares a run of samples with held-out windows alone."""

    def runs_in(split: Any) -> NDArray[Any]:
        each = runs_of_samples(data.features(split).reshape(-1, *windows.shape[1:]))
        return np.unique(np.concatenate([runs[is_telling] for _, runs, is_telling in each]))

    found = np.zeros(len(windows), bool)
    if others := [runs_in(split) for split in data.splits if split != "train"]:
        held = np.setdiff1d(np.concatenate(others), runs_in("train"))
        for rows, runs, _ in runs_of_samples(windows) if len(held) else ():
            found[rows] = (held[np.searchsorted(held, runs) % len(held)] == runs).any(axis=1)
    return found


def groups_in(frame: Any, column: str | None) -> Any:
    """Each row's as text, or None if there is no such column."""
    names = [name for name in frame if column and column_key(str(name)) == column_key(column)]
    return frame[names[0]].astype(str) if names else None


def is_of_held_out_group(groups: Any, labelled: Any, is_held_out: NDArray[np.bool_]) -> Any:
    """`labelled` has the labelled rows' groups. A few copies in a held-out one may be trained."""
    shares = labelled.to_frame("group").assign(held=is_held_out).groupby("group").held.mean()
    return groups.isin(shares.index[shares > 0.5]).to_numpy()
