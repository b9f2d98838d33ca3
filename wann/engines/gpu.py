"""Which GPU this process uses, and what happens when its memory runs out."""

import sys
from collections.abc import Callable, Sequence

from wann.errors import InputError
from wann.network import Network
from wann.scoring import Score

LEAST_FREE = 0.2
"""The share of a GPU's memory that must be free for a process to take it by its own choice."""

# Kept for the life of the process, which would otherwise take its own memory for someone else's.
_chosen: int | None = None


def use(index: int) -> None:
    global _chosen
    _chosen = index


def chosen(free_share: Callable[[int], float | None] = lambda _: None) -> int:
    """CUDA's index of this process's GPU: at first, of the first visible one with room.

    Where `free_share` does not know, CUDA is asked, which costs a context on that GPU.
    """
    import torch

    if not torch.cuda.is_available():
        raise InputError("use_cuda is set, but torch sees no CUDA device")
    if _chosen is not None:
        return _chosen
    for index in range(torch.cuda.device_count()):
        share = free_share(index)
        if share is None:
            free, total = torch.cuda.mem_get_info(index)
            share = free / total
        if share >= LEAST_FREE:
            use(index)
            return index
    raise InputError(f"use_cuda is set, but no visible GPU has {LEAST_FREE:.0%} of its memory free")


def within_memory(
    score: Callable[[Sequence[Network]], list[Score]], networks: Sequence[Network]
) -> list[Score]:
    """Halves the batch until it fits, which changes no score. What does not fit alone fails."""
    try:
        return score(networks)
    except RuntimeError as error:
        torch = sys.modules.get("torch")
        if torch is None or not isinstance(error, torch.OutOfMemoryError):
            raise
    # Only out here has the exception let go of the frames that hold the memory.
    torch.cuda.empty_cache()
    if len(networks) == 1:
        return [Score.failed("does not fit in the GPU's free memory", "torch")]
    half = len(networks) // 2
    return within_memory(score, networks[:half]) + within_memory(score, networks[half:])
