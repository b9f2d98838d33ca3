"""The array operations of encodings and of scanning, on tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from wann.encoding.operations import Operations


class TorchOperations(Operations):
    """Its double precision is that of the given tensor, since not every device has float64."""

    def __init__(self, like: Tensor) -> None:
        self._like = like

    def constant(self, values: ArrayLike) -> Tensor:
        return self._like.new_tensor(values)

    def apply(self, function: str, *arrays: Tensor) -> Any:
        return getattr(torch, function)(*arrays)

    def double(self, x: Tensor) -> Tensor:
        return x.to(self._like.dtype)

    def single(self, x: Tensor) -> Tensor:
        return x.float()

    def taken(self, x: Tensor, places: Sequence[int], axis: int) -> Tensor:
        return x.index_select(axis, torch.tensor(places, device=x.device))

    def largest(self, x: Tensor) -> Tensor:
        return x.amax(dim=(1, 2), keepdim=True)

    def joined(self, arrays: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(arrays), dim=-1)

    def sum(self, x: Tensor, axis: int) -> Tensor:
        return x.sum(dim=axis, keepdim=True)

    def picked(self, x: Tensor, places: Tensor) -> Tensor:
        return x.gather(-1, places.long())
