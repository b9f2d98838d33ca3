"""Lists that travel as columns of plain values, and arrive as plain lists.

Ray's pickler runs Python code for every object, which takes longer than scoring a small network.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wann import Network, Score


class NetworkParcel(list[Network]):
    def __reduce__(self) -> tuple[Any, ...]:
        return _networks, (list(map(type, self)), [network.__getstate__() for network in self])


class ScoreParcel(list[Score]):
    def __reduce__(self) -> tuple[Any, ...]:
        if set(map(type, self)) != {Score}:
            return list, (list(self),)
        names = list(vars(self[0]))
        columns = zip(*(vars(score).values() for score in self), strict=True)
        return _scores, (names, list(map(_compact, columns)))


def _compact(column: Sequence[Any]) -> Any:
    kinds = set(map(type, column))
    if kinds == {np.ndarray} and len({(each.shape, each.dtype) for each in column}) == 1:
        return np.array(column) if column[0].ndim else column
    return NetworkParcel(column) if kinds == {Network} else column


def _networks(kinds: list[type[Network]], states: list[tuple[Any, ...]]) -> list[Network]:
    networks = list(map(object.__new__, kinds))
    for network, state in zip(networks, states, strict=True):
        network.__setstate__(state)
    return networks


def _scores(names: list[str], columns: list[Any]) -> list[Score]:
    scores = [object.__new__(Score) for _ in columns[0]]
    for score, values in zip(scores, zip(*columns, strict=True), strict=True):
        vars(score).update(zip(names, values, strict=True))
    return scores
