"""A byte for each neuron's activation, which is how networks and kernels hold them."""

from collections.abc import Iterable, Sequence

from wann.errors import InputError
from wann.functions.activations import FIRST_OWN, IDS, MAX_OWN, Activation


def numbered(activations: Iterable[str | Activation]) -> tuple[bytes, tuple[Activation, ...]]:
    """The ids, and those that are not built in, in the order that they first occur."""
    given, own = list(activations), list[Activation]()
    ids: dict[str | Activation, int] = {}
    for each in dict.fromkeys(given):
        function = Activation.setting(each)
        if not isinstance(function, str) and function not in own:
            own.append(function)
            if len(own) > MAX_OWN:
                raise InputError(f"a network may have {MAX_OWN} activations that are not built in")
        ids[each] = IDS[function] if isinstance(function, str) else FIRST_OWN + own.index(function)
    return bytes(map(ids.__getitem__, given)), tuple(own)


def by_id(own: Sequence[Activation]) -> dict[int, Activation]:
    built_in = {IDS[name]: function for name, function in Activation.built_in.items()}
    return built_in | dict(enumerate(own, start=FIRST_OWN))
