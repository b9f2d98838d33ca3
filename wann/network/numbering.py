"""A byte for each neuron's activation, which is how networks and kernels hold them."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from wann.errors import InputError
from wann.functions.activations import FIRST_OWN, IDS, MAX_OWN, Activation


def numbered(
    activations: Iterable[str | Activation], known: Sequence[Activation] = ()
) -> tuple[NDArray[np.uint8], tuple[Activation, ...]]:
    """The ids, and those that are not built in: the `known` ones, then others as they occur."""
    given, own = list(activations), list(known)
    ids: dict[str | Activation, int] = {}
    for each in dict.fromkeys(given):
        function = Activation.setting(each)
        if not isinstance(function, str) and function not in own:
            own.append(function)
            if len(own) > min(len(known) + MAX_OWN, 256 - FIRST_OWN):
                raise InputError(f"a network may have {MAX_OWN} activations that are not built in")
        ids[each] = IDS[function] if isinstance(function, str) else FIRST_OWN + own.index(function)
    return np.fromiter(map(ids.__getitem__, given), np.uint8, len(given)), tuple(own)


def by_id(own: Sequence[Activation]) -> dict[int, Activation]:
    built_in = {IDS[name]: function for name, function in Activation.built_in.items()}
    return built_in | dict(enumerate(own, start=FIRST_OWN))


def renumbered(
    ids: NDArray[np.uint8], old: Sequence[Activation], new: Sequence[Activation]
) -> NDArray[np.uint8]:
    """From one list of activations that are not built in to another that holds them all."""
    table = np.arange(256, dtype=np.uint8)
    table[FIRST_OWN : FIRST_OWN + len(old)] = [FIRST_OWN + new.index(each) for each in old]
    return table[ids]


@functools.lru_cache(maxsize=8)
def is_active_at_zero(own: tuple[Activation, ...]) -> NDArray[np.bool_]:
    """By id."""
    is_active = np.zeros(256, bool)
    for number, function in by_id(own).items():
        is_active[number] = not function.is_zero_at_zero
    return is_active
