"""What lets a network remember within an episode: delayed connections, and plastic ones."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wann.arrays import Floats
from wann.errors import InputError
from wann.functions.local_rules import LocalRule
from wann.functions.plasticity import COEFFICIENTS
from wann.network.checks import finite_floats

WIDTH = 1 + len(COEFFICIENTS)
NO_MEMORY_ON_ROWS = (
    "the network has delayed or plastic connections, so it needs the steps of an episode and not"
    " separate rows; use wann.Agent"
)


class Memory(NamedTuple):
    rows: bytes
    """Per connection, as float32: 1 if it is delayed, and its coefficients."""
    rule: LocalRule | None

    @classmethod
    def of(cls, table: Floats, rule: LocalRule | None) -> Self | None:
        """None if nothing is remembered. A rate of 0 makes a connection fixed."""
        table = np.array(table, np.float32)
        table[table[:, 1] == 0, 1:] = 0
        return cls(table.tobytes(), rule if table[:, 1].any() else None) if table.any() else None

    @classmethod
    def checked(
        cls, count: int, delayed: ArrayLike | None, plasticity: ArrayLike | None, rule: Any
    ) -> Self | None:
        table = np.zeros((count, WIDTH), np.float32)
        if delayed is not None:
            flags = np.asarray(delayed)
            if flags.shape != (count,) or not np.isin(flags, (0, 1)).all():
                raise InputError(f"delayed needs True or False for each of {count} connections")
            table[:, 0] = flags
        if plasticity is not None:
            width = 1 if rule else len(COEFFICIENTS)
            try:
                values = finite_floats(plasticity)
            except (ValueError, TypeError):
                values = np.zeros(1 + count, np.float32)
            if values.shape != (count, width) and not (rule and values.shape == (count,)):
                needed = "a rate" if rule else f"a finite row of {', '.join(COEFFICIENTS)}"
                raise InputError(f"plasticity needs {needed} for each of {count} connections")
            table[:, 1 : 1 + width] = values.reshape(count, width)
        elif rule:
            raise InputError("a plastic_rule needs plasticity, with a rate for each connection")
        return cls.of(table, LocalRule.of(rule) if rule else None)

    @property
    def table(self) -> Floats:
        return np.frombuffer(self.rows, np.float32).reshape(-1, WIDTH)

    @property
    def delayed(self) -> NDArray[np.bool_]:
        return np.not_equal(self.table[:, 0], 0)

    def grown_to(self, count: int) -> Self:
        return self._replace(rows=self.rows.ljust(4 * WIDTH * count, b"\0"))
