"""A network as masked matrices, one for each stage of its plan."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from wann.arrays import Floats
from wann.engines.torch.formulas import differentiable
from wann.engines.torch.operations import TorchOperations
from wann.network.network import Network
from wann.network.plan import Stage, plan_of
from wann.network.scan_plan import scan_plan_of, scanned


class Activity(NamedTuple):
    """One layer's part of a forward pass, with a row per sample."""

    pre: Tensor
    sums: Tensor
    post: Tensor


class Layer:
    """The connections into a stage, as a matrix of the sources in use x its neurons."""

    def __init__(self, stage: Stage, num_connections: int, device: torch.device) -> None:
        self.stage, self.columns = stage, torch.tensor(stage.columns, device=device)
        self._mask = self.matrix(np.ones(num_connections, np.float32)) > 0
        self._is_dense = bool(self._mask.all())

    def matrix(self, per_connection: Floats) -> Tensor:
        return torch.tensor(self.stage.matrix(per_connection), device=self.columns.device)

    def entries(self, matrix: Tensor) -> Floats:
        entries: Floats = matrix.detach().cpu().numpy().take(self.stage.entries)
        return entries

    def masked(self, matrix: Tensor) -> Tensor:
        return matrix if self._is_dense else torch.where(self._mask, matrix, 0)

    def dense_sums(self, pre: Tensor, matrix: Tensor) -> Tensor:
        return pre @ self.masked(matrix)

    def sparse_sums(self, pre: Tensor, matrix: Tensor) -> Tensor:
        """Slower, but an absent connection does not turn its infinite source into NaN."""
        present = self.masked(matrix).T.sparse_mask(self._mask.T.to_sparse())
        sums: Tensor = torch.sparse.mm(present, pre.T)
        return sums.T


class MaskedLayers:
    def __init__(self, network: Network, device: torch.device) -> None:
        self._scan = scan_plan_of(network) if network.scans else None
        stages, outputs, _ = (self._scan.stages, [], None) if self._scan else plan_of(network)
        self.layers = [Layer(stage, network.num_connections, device) for stage in stages]
        self._outputs = torch.tensor(outputs, device=device)
        self._num_connections, self.num_input_columns = (
            network.num_connections,
            1 + network.num_inputs,
        )

    def matrices(self, per_connection: Floats) -> list[Tensor]:
        return [layer.matrix(per_connection) for layer in self.layers]

    def per_connection(self, matrices: Sequence[Tensor]) -> Floats:
        values = np.empty(self._num_connections, np.float32)
        for layer, matrix in zip(self.layers, matrices, strict=True):
            values[layer.stage.connections] = layer.entries(matrix)
        return values

    def forward(
        self,
        x: Tensor,
        weights: Sequence[Tensor],
        feedback: Sequence[Tensor] | None = None,
        scale: Tensor | float = 1.0,
    ) -> tuple[Tensor, list[Activity]]:
        """The outputs, and each layer's activity."""
        activities: list[Activity] = []

        def through(sums_of: Callable[..., Tensor], index: int, pre: Tensor) -> Tensor:
            layer = self.layers[index]
            sums = sums_of(layer, pre if feedback is None else pre.detach(), weights[index])
            if feedback is not None:
                # This term is 0, and is the only way back for the error.
                sums = sums + (pre - pre.detach()).nan_to_num() @ feedback[index]
            post = differentiable(layer.stage.activation.formula, sums * scale)
            activities.append(Activity(pre, sums, post))
            return post

        for sums_of in (Layer.dense_sums, Layer.sparse_sums):
            activities.clear()
            outputs = self._outputs_by(functools.partial(through, sums_of), x)
            if all(activity.post.detach().sum().isfinite() for activity in activities):
                break
        return outputs, activities

    def _outputs_by(self, through: Callable[[int, Tensor], Tensor], x: Tensor) -> Tensor:
        if self._scan:
            return cast(Tensor, scanned(TorchOperations(x), self._scan, x, through))
        seen = torch.cat([torch.ones_like(x[:, :1]), x], dim=1)
        for index, layer in enumerate(self.layers):
            seen = torch.cat([seen, through(index, seen.index_select(1, layer.columns))], dim=1)
        return seen.index_select(1, self._outputs)

    def outputs(self, x: Tensor, weights: Sequence[Tensor], scale: Tensor | float = 1.0) -> Tensor:
        return self.forward(x, weights, scale=scale)[0]


def layers_of(network: Network, device: torch.device) -> MaskedLayers:
    return _layers_of_topology(network.with_weights(None), device)


# A learner comes back to one topology again and again, and a dense one is slow to lay out.
_layers_of_topology = functools.lru_cache(maxsize=4)(MaskedLayers)
