"""The torch engine, on the CPU or a CUDA device."""

from collections.abc import Sequence

import numpy as np
import torch

from wann.arrays import Doubles, Floats
from wann.control import swingup
from wann.control.episodes import Episodes, Policy
from wann.data.dataset import Split
from wann.engines import Elastic, Signals, gpu
from wann.engines.torch.layers import Activity, layers_of
from wann.engines.torch.training import (
    TorchTrainer,
    as_tensors,
    loss_and_accuracy,
    losses_of,
    one_thread,
)
from wann.network import Network
from wann.scoring import Training


class TorchEngine:
    name = "torch"

    def __init__(self, use_cuda: bool) -> None:
        self._device = torch.device("cuda", gpu.chosen()) if use_cuda else torch.device("cpu")

    def trainer(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        feedback: Sequence[Floats] | None,
        training: Training,
        elastic: Elastic | None = None,
    ) -> TorchTrainer:
        return TorchTrainer(networks, weights, feedback, training, elastic, self._device)

    @one_thread()
    def classify(
        self, networks: Sequence[Network], weights: Sequence[Floats], scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        x, y, row_weights = as_tensors(data, self._device)
        losses, accuracies = np.empty((2, len(networks), len(scales)))
        for i, network in enumerate(networks):
            layers = layers_of(network, self._device)
            matrices = layers.matrices(weights[i])
            for j, scale in enumerate(scales.tolist()):
                loss, accuracy = loss_and_accuracy(
                    layers.outputs(x, matrices, scale), y, row_weights
                )
                losses[i, j], accuracies[i, j] = loss.item(), accuracy.item()
        return losses, accuracies

    def outputs(self, network: Network, weights: Floats, x: Floats) -> Floats:
        return self.policy(network, weights, np.ones(len(x), np.float32))(x)

    @one_thread()
    def fisher(self, network: Network, weights: Floats, data: Split) -> Floats:
        return layers_of(network, self._device).per_connection(
            [
                activity.pre.detach().square().T @ error.square() / len(data.y)
                for activity, error in self._there_and_back(network, weights, data)
            ]
        )

    @one_thread()
    def row_losses(
        self, networks: Sequence[Network], weights: Sequence[Floats], data: Split
    ) -> Floats:
        x, y, _ = as_tensors(data, self._device)
        row_losses = np.empty((len(networks), len(y)), np.float32)
        for i, network in enumerate(networks):
            layers = layers_of(network, self._device)
            outputs = layers.outputs(x, layers.matrices(weights[i]))
            row_losses[i] = losses_of(outputs, y).cpu().numpy()
        return row_losses

    @one_thread()
    def signals(self, network: Network, weights: Floats, data: Split) -> Signals:
        values = np.ones((network.num_neurons + 1, len(data.y)), np.float32)
        errors = np.empty((network.num_neurons - network.num_inputs, len(data.y)), np.float32)
        values[: network.num_inputs] = data.x.T
        passes = self._there_and_back(network, weights, data)
        layers = layers_of(network, self._device).layers
        for layer, (activity, error) in zip(layers, passes, strict=True):
            values[layer.neurons] = activity.post.detach().cpu().numpy().T
            errors[layer.neurons - network.num_inputs] = error.cpu().numpy().T
        return Signals(values, errors)

    @torch.enable_grad()
    def _there_and_back(
        self, network: Network, weights: Floats, data: Split
    ) -> list[tuple[Activity, torch.Tensor]]:
        """Each layer's activity, and the errors at its sums."""
        x, y, _ = as_tensors(data, self._device)
        layers = layers_of(network, self._device)
        activities = layers.forward(x, [m.requires_grad_() for m in layers.matrices(weights)])
        # Rows do not mix, so the summed loss gives each row's own error at every sum.
        loss = losses_of(activities[-1].post, y).sum()
        errors = torch.autograd.grad(loss, [activity.sums for activity in activities])
        return list(zip(activities, errors, strict=True))

    def policy(self, network: Network, weights: Floats, scales: Floats) -> Policy:
        layers = layers_of(network, self._device)
        matrices, scale = layers.matrices(weights), torch.tensor(scales, device=self._device)

        @one_thread()
        def act(observations: Floats) -> Floats:
            x = torch.tensor(observations, device=self._device)
            return layers.outputs(x, matrices, scale[:, None]).cpu().numpy()

        return act

    def swing_up(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        scales: Floats,
        starts: Doubles,
        max_steps: int,
    ) -> Episodes:
        played = [
            swingup.play(self.policy(network, its_weights, scales), starts, max_steps)
            for network, its_weights in zip(networks, weights, strict=True)
        ]
        return Episodes(*map(np.stack, zip(*played, strict=True)))
