"""Activations in whole numbers: a few exactly, and any other as a table to interpolate in."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from wann.arrays import Indices
from wann.functions.activations import Activation

LARGEST, ONE = 2**15 - 1, 2**12
"""Every value has 16 bits. The training rows reach about `ONE`, which leaves room for others."""

EXACT: dict[str, tuple[str, Callable[[Indices], Any]]] = {
    "linear": ("z", lambda z: z),
    "inverse": ("-z", lambda z: -z),
    "abs": ("z < 0 ? -z : z", np.abs),
    "relu": ("z < 0 ? 0 : z", lambda z: np.maximum(z, 0)),
    "step": (f"z > 0 ? {ONE} : 0", lambda z: ONE * (z > 0)),
}
"""In C and in NumPy. All but the step keep the unit of their sum, whatever that is."""
_FLAT = 1e-3


def is_exact(activation: Activation) -> bool:
    return activation.name in EXACT and activation == Activation.built_in[activation.name]


class LookupTable(NamedTuple):
    """Over all sums of 16 bits, which stand for -reach to reach."""

    entries: tuple[int, ...]
    reach: float
    step: float
    """The unit of the entries."""
    is_periodic: bool
    """Then a sum wraps around, and is not limited."""

    @classmethod
    def over(
        cls, function: Callable[..., Any], reach: float, is_periodic: bool = False, bits: int = 6
    ) -> Self:
        x = np.linspace(-reach, reach, 2**bits + 1)
        with np.errstate(all="ignore"):
            values = np.nan_to_num(function(x) + 0 * x, posinf=0, neginf=0)
        step = float(np.abs(values).max() or 1) / (ONE if bits == 6 else LARGEST)
        return cls(tuple(np.rint(values / step).astype(int).tolist()), reach, step, is_periodic)

    @classmethod
    def for_any_sum(cls, activation: Activation) -> Self | None:
        """If it repeats as sine does, or levels off on both sides."""
        x = np.linspace(-40, 40, 1001)
        with np.errstate(all="ignore"):
            if np.allclose(activation(x), activation(x + 2)):
                return cls.over(activation, 1, is_periodic=True)
            for reach in (4, 8):
                if np.allclose(activation(x), activation(x.clip(-reach, reach)), atol=_FLAT):
                    return cls.over(activation, reach)
        return None

    @classmethod
    def up_to(cls, activation: Activation, largest_sum: float) -> Self:
        reach = 2.0 ** math.ceil(math.log2(1.25 * largest_sum or 1))
        return cls.over(activation, reach, bits=8)

    @property
    def shift(self) -> int:
        """The bits of a sum that lie between two entries."""
        return 17 - len(self.entries).bit_length()


def looked_up(table: LookupTable, sums: Indices) -> Indices:
    position, entries = (sums + 2**15) % 2**16, np.array(table.entries)
    first, second = entries[position >> table.shift], entries[(position >> table.shift) + 1]
    return np.asarray(first + ((second - first) * (position % 2**table.shift) >> table.shift))
