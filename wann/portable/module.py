"""A network as an ordinary `torch.nn.Module`."""

import torch
from torch import Tensor, nn

from wann import randomness
from wann.data.preprocessing import Preprocessing
from wann.engines.torch.layers import FUNCTIONS
from wann.network import Network
from wann.portable.stages import Stage, stages_of
from wann.prediction import preprocessing_of, weights_for


class SparseModule(nn.Module):
    """Its one parameter holds a weight per connection, so absent connections stay absent.

    A network with neither weights nor a shared one starts from the weights that seed 0 draws.
    """

    shift: Tensor
    scale: Tensor
    outputs: Tensor

    def __init__(self, network: Network, shared_weight: float | None, preprocess: bool) -> None:
        super().__init__()
        if shared_weight is None and "shared_weight" not in network.metadata:
            [weights] = randomness.starting_weights([network], 0)
        else:
            weights = weights_for(network, shared_weight)
        self.network, self.weights = network, nn.Parameter(torch.tensor(weights))
        stages, outputs = stages_of(network)
        self.stages = nn.ModuleList(map(_Stage, stages))
        self.register_buffer("outputs", torch.tensor(outputs))
        scaling = preprocessing_of(network) if preprocess else Preprocessing()
        self.register_buffer("shift", torch.tensor(scaling.shift))
        self.register_buffer("scale", torch.tensor(scaling.scale))
        self.target_shift, self.target_scale = scaling.target_shift, scaling.target_scale

    def forward(self, x: Tensor) -> Tensor:
        """Rows x inputs, or rows of images, to rows x outputs."""
        x = x.flatten(1)
        if x.shape[1] != self.network.num_inputs:
            raise ValueError(f"there are {self.network.num_inputs} inputs, not {x.shape[1]}")
        values = torch.cat([torch.ones_like(x[:, :1]), (x - self.shift) / self.scale], dim=1)
        for stage in self.stages:
            values = torch.cat([values, stage(values, self.weights)], dim=1)
        return values[:, self.outputs] * self.target_scale + self.target_shift

    def to_network(self) -> Network:
        """With the weights as they are now."""
        weights = self.weights.detach().float().cpu().numpy()
        return self.network.with_weights(weights).with_metadata(self.network.metadata)


class _Stage(nn.Module):
    columns: Tensor
    connections: Tensor
    entries: Tensor

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.activation, self.width = stage.activation, stage.width
        for name in ("columns", "connections", "entries"):
            self.register_buffer(name, torch.tensor(getattr(stage, name)))

    def forward(self, values: Tensor, weights: Tensor) -> Tensor:
        matrix = weights.new_zeros(len(self.columns) * self.width)
        matrix = matrix.index_put((self.entries,), weights[self.connections])
        return FUNCTIONS[self.activation](values[:, self.columns] @ matrix.view(-1, self.width))
