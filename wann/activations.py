"""The activations' names and ids. Each engine implements the functions."""

from enum import IntEnum

from wann.errors import unknown


class Activation(IntEnum):
    """Numbered as in Gaier and Ha's files."""

    LINEAR = 1
    STEP = 2
    SINE = 3
    GAUSSIAN = 4
    TANH = 5
    SIGMOID = 6
    INVERSE = 7
    ABS = 8
    RELU = 9
    COSINE = 10
    SQUARED = 11


NAMES = {activation.value: activation.name.lower() for activation in Activation}
ODD = ("linear", "inverse", "tanh", "sine")
"""f(-x) = -f(x)."""
NOT_ZERO_AT_ZERO = (Activation.GAUSSIAN, Activation.SIGMOID, Activation.COSINE)
_IDS = {name: number for number, name in NAMES.items()}


def activation_id(name: str) -> int:
    if name not in _IDS:
        raise unknown("activation", name, _IDS)
    return _IDS[name]
