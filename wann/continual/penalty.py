"""The EWC penalty of any number of tasks, in the memory of one."""

from typing import NamedTuple, Self

import numpy as np

from wann.arrays import Floats


class Penalty(NamedTuple):
    """The sum over tasks of F (w - w_task)², as S (w - m)² + c.

    Every term is positive, so nothing cancels as it does when the square is multiplied out.
    """

    fisher: Floats
    """S, per connection: the tasks' Fisher diagonals added up."""
    anchor: Floats
    """m, per connection: the tasks' weights, averaged by their Fisher."""
    constant: float

    @classmethod
    def none(cls, num_connections: int) -> Self:
        return cls(np.zeros(num_connections, np.float32), np.zeros(num_connections, np.float32), 0)

    def value(self, weights: Floats, strength: float) -> float:
        squares = self.fisher * (weights.astype(float) - self.anchor) ** 2
        return strength / 2 * (float(squares.sum()) + self.constant)

    def with_task(self, fisher: Floats, weights: Floats) -> "Penalty":
        total, gap = self.fisher.astype(float) + fisher, weights.astype(float) - self.anchor
        share = np.divide(fisher, total, out=np.zeros_like(total), where=total > 0)
        return Penalty(
            total.astype(np.float32),
            (self.anchor + share * gap).astype(np.float32),
            self.constant + float((self.fisher * share * gap**2).sum()),
        )

    def widened(self, num_connections: int) -> "Penalty":
        """New connections come last, and are free."""
        padding = 0, num_connections - len(self.fisher)
        return Penalty(np.pad(self.fisher, padding), np.pad(self.anchor, padding), self.constant)
