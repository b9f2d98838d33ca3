"""What control tasks and engines exchange."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats

Policy = Callable[[Floats], Floats]
"""From episodes x observations to episodes x outputs, for episodes that run side by side."""


class Episodes(NamedTuple):
    returns: Doubles
    """NaN for an episode in which an output was not finite."""
    terminated: NDArray[np.bool_]
    """Whether the episode reached an end of its own, and was not truncated by a limit."""
