"""Where a recording's windows start, and which of them must stay in one split."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.errors import blaming
from wann.files import MAX_VALUES, require_count

_LONGEST_INTERRUPTION = 10
"""In windows. A label that goes on after a shorter one is still in its stretch."""
_FEWEST_STRETCHES_OF_AMOUNTS, _MOST_PIECES = 5, 10


class Windows:
    """They are copied only when they are taken, as cases x steps x channels."""

    def __init__(self, samples: Doubles, starts: Indices, window: int) -> None:
        self._all = np.lib.stride_tricks.sliding_window_view(samples, window, axis=0).mT
        self._starts, self.values_each = starts, window * samples.shape[1]

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, which: slice) -> Doubles:
        with blaming("with this window and hop, the windows"):
            require_count(len(self._starts[which]) * self.values_each, MAX_VALUES, "values")
        return self._all[self._starts[which]]


def starts_of(is_first: NDArray[np.bool_], window: int, hop: int) -> Indices:
    """Those of the windows, of which none has a first sample but at its start."""
    firsts = np.flatnonzero(is_first)
    counts = np.maximum(0, (np.diff(firsts, append=len(is_first)) - window) // hop + 1)
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    return np.asarray(firsts.repeat(counts) + hop * within)


def stretches_of(codes: Indices, missing: Doubles, window: int) -> Indices:
    """A number for each sample. `codes` count the labels from 1, and 0 is none."""
    labelled = np.flatnonzero(codes)
    longest = _LONGEST_INTERRUPTION * window
    clock = (1 + np.minimum(missing, longest)).cumsum()[labelled]
    is_new = (np.diff(clock) > longest) | (np.diff(codes[labelled]) != 0)
    stretches = np.zeros(len(codes), np.int64)
    stretches[labelled[1:]] = is_new.cumsum()
    return stretches


def in_pieces(starts: Indices, stretches: Indices, classes: Any, window: int) -> Indices:
    """For each window its stretch or, where there are too few of those, a piece of one.

    A window that reaches into two pieces gets -1. `classes` is None for amounts.
    """
    _, firsts, counts = np.unique(stretches, return_index=True, return_counts=True)
    if classes is None:
        is_cut = np.full(len(firsts), len(firsts) < _FEWEST_STRETCHES_OF_AMOUNTS)
    else:
        is_cut = np.bincount(classes[firsts])[classes[firsts]] < 2
    pieces = stretches * _MOST_PIECES
    for first, count in zip(firsts[is_cut], counts[is_cut], strict=True):
        span = slice(first, first + count)
        in_reach = starts[span] - starts[first]
        length = in_reach[-1] + window
        number = int(np.clip(length // (3 * window), 2, _MOST_PIECES))
        piece, last_piece = in_reach * number // length, (in_reach + window - 1) * number // length
        if len(np.unique(piece[piece == last_piece])) > 1:
            pieces[span] = np.where(piece == last_piece, pieces[span] + piece, -1)
    return pieces
