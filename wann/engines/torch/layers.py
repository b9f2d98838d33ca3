"""A network as masked matrices: one per depth of hidden neurons, then one for the outputs."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wann import graph
from wann.activations import Activation
from wann.arrays import Floats, Indices
from wann.errors import blaming
from wann.files import MAX_RESULTS, require_count
from wann.network import Network


def _angle(half_turns: Tensor) -> Tensor:
    """The whole turns come off first, since π times a large number has lost its angle."""
    return torch.pi * (half_turns - 2 * torch.round(half_turns.detach() / 2))


FUNCTIONS: dict[int, Callable[[Tensor], Tensor]] = {
    Activation.LINEAR: lambda x: x,
    Activation.STEP: lambda x: torch.relu(torch.sign(x.nan_to_num())),  # NaN is not above 0.
    Activation.SINE: lambda x: torch.sin(_angle(x)),
    Activation.GAUSSIAN: lambda x: torch.exp(-x * x / 2),
    Activation.TANH: torch.tanh,
    Activation.SIGMOID: torch.sigmoid,
    Activation.INVERSE: torch.neg,
    Activation.ABS: torch.abs,
    Activation.RELU: torch.relu,
    Activation.COSINE: lambda x: torch.cos(_angle(x)),
    Activation.SQUARED: torch.square,
}


class Activity(NamedTuple):
    """One layer's part of a forward pass, with a row per sample."""

    pre: Tensor
    sums: Tensor
    post: Tensor


class Layer:
    """The connections into `neurons`, as a matrix of the sources in use x those neurons."""

    def __init__(
        self, network: Network, neurons: Indices, column_of: Indices, device: torch.device
    ) -> None:
        sources, targets = network.connections.T
        self.neurons = neurons
        self.connections = np.flatnonzero(np.isin(targets, neurons))
        columns, rows = np.unique(column_of[sources[self.connections]], return_inverse=True)
        self.columns = torch.tensor(columns, device=device)
        self._entries = rows * len(neurons) + np.searchsorted(neurons, targets[self.connections])
        self._shape = len(columns), len(neurons)
        with blaming("a layer of the torch engine"):
            require_count(len(columns) * len(neurons), MAX_RESULTS, "matrix entries")
        self._mask = self.matrix(np.ones(network.num_connections, np.float32)) > 0
        self._is_dense = bool(self._mask.all())
        ids = network.activation_ids[neurons - network.num_inputs]
        self._functions = [
            (FUNCTIONS[number], torch.tensor(ids == number, device=device))
            for number in np.unique(ids).tolist()
        ]

    def matrix(self, per_connection: Floats) -> Tensor:
        matrix = np.zeros(self._shape, np.float32)
        matrix.ravel()[self._entries] = per_connection.take(self.connections)
        return torch.tensor(matrix, device=self.columns.device)

    def entries(self, matrix: Tensor) -> Floats:
        entries: Floats = matrix.detach().cpu().numpy().take(self._entries)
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

    def activate(self, sums: Tensor) -> Tensor:
        if len(self._functions) == 1:
            return self._functions[0][0](sums)
        values = sums
        for function, applies in self._functions:
            # The other neurons' sums are hidden, or an overflow there would spoil their gradients.
            values = torch.where(applies, function(torch.where(applies, sums, 0)), values)
        return values


class MaskedLayers:
    def __init__(self, network: Network, device: torch.device) -> None:
        depth = graph.depths(network.connections, network.num_neurons)[network.first_hidden :]
        groups = [network.first_hidden + np.flatnonzero(depth == d) for d in np.unique(depth)]
        groups.append(np.arange(network.num_inputs, network.first_hidden))
        # The activities grow column by column: the constant, the inputs, then each layer.
        order = np.concatenate([[graph.BIAS], np.arange(network.num_inputs), *groups])
        column_of = np.empty_like(order)
        column_of[order] = np.arange(len(order))
        self.layers = [Layer(network, neurons, column_of, device) for neurons in groups]
        self._num_connections = network.num_connections

    def matrices(self, per_connection: Floats) -> list[Tensor]:
        return [layer.matrix(per_connection) for layer in self.layers]

    def per_connection(self, matrices: Sequence[Tensor]) -> Floats:
        values = np.empty(self._num_connections, np.float32)
        for layer, matrix in zip(self.layers, matrices, strict=True):
            values[layer.connections] = layer.entries(matrix)
        return values

    def forward(
        self,
        x: Tensor,
        weights: Sequence[Tensor],
        feedback: Sequence[Tensor] | None = None,
        scale: Tensor | float = 1.0,
    ) -> list[Activity]:
        """The last layer's `post` is the outputs."""
        for sums_of in (Layer.dense_sums, Layer.sparse_sums):
            seen, activities = torch.cat([torch.ones_like(x[:, :1]), x], dim=1), []
            for index, layer in enumerate(self.layers):
                pre = seen.index_select(1, layer.columns)
                sums = sums_of(layer, pre if feedback is None else pre.detach(), weights[index])
                if feedback is not None:
                    # This term is 0, and is the only way back for the error.
                    sums = sums + (pre - pre.detach()).nan_to_num() @ feedback[index]
                post = layer.activate(sums * scale)
                activities.append(Activity(pre, sums, post))
                seen = torch.cat([seen, post], dim=1)
            if seen.detach().sum().isfinite():
                break
        return activities

    def outputs(self, x: Tensor, weights: Sequence[Tensor], scale: Tensor | float = 1.0) -> Tensor:
        return self.forward(x, weights, scale=scale)[-1].post


def layers_of(network: Network, device: torch.device) -> MaskedLayers:
    return _layers_of_topology(network.with_weights(None), device)


# A learner comes back to one topology again and again, and a dense one is slow to lay out.
_layers_of_topology = functools.lru_cache(maxsize=4)(MaskedLayers)
