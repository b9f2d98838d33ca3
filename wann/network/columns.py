"""A value of each kind for every connection or neuron, of one network or of many end to end."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wann.functions.plasticity import COEFFICIENTS

TYPES: dict[str, np.dtype[Any]] = {
    # Of a connection.
    "source": np.dtype("<i4"),
    "target": np.dtype("<i4"),
    "weight": np.dtype("<f4"),
    "delayed": np.dtype("?"),
    "plasticity": np.dtype(("<f4", (len(COEFFICIENTS),))),
    "tap": np.dtype(("<i4", (4,))),
    # Of an output or a hidden neuron.
    "activation": np.dtype("u1"),
    "scan": np.dtype("u1"),
}
_LEFT_OUT_IF_ZERO = "delayed", "plasticity", "tap", "scan"


class Columns:
    """Named arrays of one length, which cannot be altered. An absent column reads as zeros.

    They are kept as bytes, which hash and pickle quickly.
    """

    __slots__ = ("_length", "as_bytes")

    def __init__(self, length: int, as_bytes: Mapping[str, bytes]) -> None:
        self._length = length
        self.as_bytes = {
            name: as_bytes[name]
            for name in TYPES
            if name in as_bytes and (name not in _LEFT_OUT_IF_ZERO or not _is_zero(as_bytes[name]))
        }

    @classmethod
    def of(cls, **arrays: Any) -> Self:
        return cls(len(next(iter(arrays.values()))), {}).changed(**arrays)

    @classmethod
    def joined(cls, parts: Sequence["Columns"]) -> Self:
        names = set[str]().union(*(part.as_bytes for part in parts))
        joined = {name: b"".join([part._bytes_of(name) for part in parts]) for name in names}
        return cls(sum(map(len, parts)), joined)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_bytes)

    def __contains__(self, name: str) -> bool:
        return name in self.as_bytes

    def __getitem__(self, name: str) -> NDArray[Any]:
        return np.frombuffer(self._bytes_of(name), TYPES[name])

    def changed(self, **arrays: ArrayLike | None) -> Self:
        """None removes a column."""
        as_bytes = dict(self.as_bytes)
        for name, values in arrays.items():
            as_bytes.pop(name, None)
            if values is not None:
                as_bytes[name] = np.asarray(values, TYPES[name].base).tobytes()
        return type(self)(self._length, as_bytes)

    def extended(self, **arrays: Any) -> Self:
        return self.joined([self, self.of(**arrays)])

    def taken(self, places: NDArray[Any]) -> Self:
        """By indices or by a mask."""
        return self.of(**{name: self[name][places] for name in self})

    def spans(self, bounds: Iterable[tuple[int, int]]) -> Self:
        """From each start up to its end."""
        bounds, as_bytes = list(bounds), {}
        for name, whole in self.as_bytes.items():
            view, size = memoryview(whole), TYPES[name].itemsize
            as_bytes[name] = b"".join([view[start * size : end * size] for start, end in bounds])
        return type(self)(sum(end - start for start, end in bounds), as_bytes)

    def _bytes_of(self, name: str) -> bytes:
        return self.as_bytes.get(name) or bytes(self._length * TYPES[name].itemsize)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Columns) and self.as_bytes == other.as_bytes

    def __hash__(self) -> int:
        return hash(tuple(self.as_bytes.items()))


def _is_zero(column: bytes) -> bool:
    return column == bytes(len(column))
