"""Rows of earlier tasks, which are trained on again beside each new one."""

from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from wann.arrays import Floats, Ints
from wann.data.split import Split


class KeptRows(NamedTuple):
    x: Floats
    y: Ints
    draws: Floats
    """Each class keeps its lowest, so that all its rows have the same chance, early or late."""

    @classmethod
    def none(cls, num_inputs: int) -> Self:
        nothing = np.zeros(0, np.float32)
        return cls(nothing.reshape(0, num_inputs), np.zeros(0, np.int32), nothing)

    def with_rows(self, rows: Split, count: int, rng: Generator) -> "KeptRows":
        """At most `count`. What a small class leaves is shared among the others."""
        y = np.append(self.y, rows.y).astype(np.int32)
        draws = np.append(self.draws, rng.random(len(rows.y), np.float32))
        order = np.lexsort((draws, y))
        ranks = np.arange(len(y)) - np.searchsorted(y[order], y[order])
        chosen = np.sort(order[np.argsort(ranks, kind="stable")[:count]])
        old, new = np.split(chosen, [chosen.searchsorted(len(self.y))])
        x = np.concatenate([self.x[old], rows.x[new - len(self.y)]])
        return KeptRows(x, y[chosen], draws[chosen])

    def beside(self, rows: Split) -> Split:
        """They are repeated until they are as many as the new rows."""
        if not len(self.y):
            return rows
        places = np.resize(np.arange(len(self.y)), max(len(self.y), len(rows.y)))
        return Split(np.concatenate([rows.x, self.x[places]]), np.append(rows.y, self.y[places]))
