"""Which GPU this process uses, and what stays on it."""

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wann.errors import InputError

if TYPE_CHECKING:
    import torch

LEAST_FREE = 0.2
"""The share of a GPU's memory that must be free for a process to take it by its own choice."""

# Kept for the life of the process, which would otherwise take its own memory for someone else's.
_chosen: int | None = None
_resident: dict[tuple[int, str], tuple["torch.Tensor", NDArray[Any] | None]] = {}


def use(index: int) -> None:
    global _chosen
    _chosen = index


def chosen(free_share: Callable[[int], float | None] = lambda _: None) -> int:
    """CUDA's index of this process's GPU: at first, of the first visible one with room.

    Asking CUDA costs a context on the GPU, so one that `free_share` knows to be full is spared.
    """
    import torch

    if not torch.cuda.is_available():
        raise InputError("use_cuda is set, but torch sees no CUDA device")
    if _chosen is not None:
        return _chosen
    for index in range(torch.cuda.device_count()):
        share = free_share(index)
        if share is not None and share < LEAST_FREE:
            continue
        try:
            free, total = torch.cuda.mem_get_info(index)
        except RuntimeError:  # It is too full for a context, or another process has it exclusively.
            continue
        if share is not None or free / total >= LEAST_FREE:
            use(index)
            return index
    raise InputError(
        f"use_cuda is set, but no visible GPU has {LEAST_FREE:.0%} of its memory free and admits"
        " another process"
    )


def resident(array: NDArray[Any], device: "torch.device") -> "torch.Tensor":
    """A copy on the device, which is sent once and stays there while the array lives.

    Ray's arrays cannot change. Any other is compared with what was sent.
    """
    import torch

    key = id(array), str(device)
    if key not in _resident:
        weakref.finalize(array, _resident.pop, key, None)
    elif (sent := _resident[key][1]) is None or np.array_equal(sent, array):
        return _resident[key][0]
    owner = array.base if isinstance(array.base, np.ndarray) else array
    can_change = array.flags.writeable or owner.flags.writeable
    _resident[key] = torch.tensor(array, device=device), array.copy() if can_change else None
    return _resident[key][0]
