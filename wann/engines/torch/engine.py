"""The torch engine, on the CPU or a CUDA device."""

import numpy as np
import torch

from wann import deadline
from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines import gpu
from wann.engines.contract import UNSCALED, Elastic, Episodes, Policy, Signals
from wann.engines.learning import NO_EXTRAS, Extras, Learning
from wann.engines.torch.formulas import Tensors
from wann.engines.torch.layers import Activity, layers_of
from wann.engines.torch.training import (
    TorchTrainer,
    as_tensors,
    loss_and_merit,
    losses_of,
    one_thread,
)
from wann.functions.formula import NUMPY
from wann.functions.losses import Loss
from wann.functions.motion import Motion
from wann.network.network import Network
from wann.network.population import Population
from wann.network.unrolling import Step, Unrolled
from wann.network.weights import own_weights

_LINES_AT_ONCE = 2**17


class TorchEngine:
    name = "torch"

    def __init__(self, use_cuda: bool, loss: Loss | None = None) -> None:
        self._loss = loss
        self._device = torch.device("cuda", gpu.chosen()) if use_cuda else torch.device("cpu")

    def trainer(
        self,
        networks: Population,
        training: Learning,
        extras: Extras = NO_EXTRAS,
        elastic: Elastic | None = None,
    ) -> TorchTrainer:
        return TorchTrainer(networks, training, extras, elastic, self._loss, self._device)

    def takes_own_batches(self, networks: Population, training: Learning) -> bool:
        return False

    @one_thread()
    def classify(
        self, networks: Population, scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        x, y, row_weights = as_tensors(data, self._device)
        losses, accuracies = np.empty((2, len(networks), len(scales)))
        for i, network in enumerate(networks):
            layers = layers_of(network, self._device)
            matrices = layers.matrices(own_weights(network))
            for j, scale in enumerate(scales.tolist()):
                parts = [
                    layers.outputs(x[at], matrices, scale) for at in _in_parts(network, len(x))
                ]
                loss, accuracy = loss_and_merit(torch.cat(parts), y, row_weights, self._loss)
                losses[i, j], accuracies[i, j] = loss.item(), accuracy.item()
        return losses, accuracies

    def outputs(self, network: Network, weights: Floats, x: Floats) -> Floats:
        act = self._policy(network, weights, UNSCALED)
        return np.concatenate([act(x[rows]) for rows in _in_parts(network, len(x))])

    @one_thread()
    def fisher(self, network: Network, weights: Floats, data: Split) -> Floats:
        return layers_of(network, self._device).per_connection(
            [
                activity.pre.detach().square().T @ error.square() / len(data.y)
                for activity, error in self._there_and_back(network, weights, data)
            ]
        )

    @one_thread()
    def moments(self, network: Network, data: Split) -> tuple[Floats, Floats]:
        count, row_weights = len(data.y), as_tensors(data, self._device)[2][:, None, None]
        of_rows = [
            row_weights
            * activity.pre.detach().view(count, -1, activity.pre.shape[1]).mT
            @ error.reshape(count, -1, error.shape[1])
            for activity, error in self._there_and_back(network, own_weights(network), data)
        ]
        layers = layers_of(network, self._device)
        mean, square = (layers.per_connection([(g**n).mean(0) for g in of_rows]) for n in (1, 2))
        return mean, square

    @one_thread()
    def row_losses(self, networks: Population, data: Split, rows: Indices | None = None) -> Floats:
        x, y, _ = as_tensors(data if rows is None else data.at(rows), self._device)
        row_losses = np.empty((len(networks), len(y)), np.float32)
        for i, network in enumerate(networks):
            layers = layers_of(network, self._device)
            matrices = layers.matrices(own_weights(network))
            outputs = torch.cat(
                [layers.outputs(x[at], matrices) for at in _in_parts(network, len(x))]
            )
            row_losses[i] = losses_of(outputs, y, self._loss).cpu().numpy()
        return row_losses

    @one_thread()
    def signals(self, network: Network, weights: Floats, data: Split) -> Signals:
        values = np.ones((network.num_neurons + 1, len(data.y)), np.float32)
        errors = np.empty((network.num_neurons - network.num_inputs, len(data.y)), np.float32)
        values[: network.num_inputs] = data.x.T
        passes = self._there_and_back(network, weights, data)
        layers = layers_of(network, self._device).layers
        for layer, (activity, error) in zip(layers, passes, strict=True):
            values[layer.stage.neurons] = activity.post.detach().cpu().numpy().T
            errors[layer.stage.neurons - network.num_inputs] = error.cpu().numpy().T
        return Signals(values, errors)

    @torch.enable_grad()
    def _there_and_back(
        self, network: Network, weights: Floats, data: Split
    ) -> list[tuple[Activity, torch.Tensor]]:
        """Each layer's activity, and the errors at its sums."""
        x, y, _ = as_tensors(data, self._device)
        layers = layers_of(network, self._device)
        outputs, activities = layers.forward(
            x, [m.requires_grad_() for m in layers.matrices(weights)]
        )
        # Rows do not mix, so the summed loss gives each row's own error at every sum.
        loss = losses_of(outputs, y, self._loss).sum()
        errors = torch.autograd.grad(loss, [activity.sums for activity in activities])
        return list(zip(activities, errors, strict=True))

    def _policy(self, network: Network, weights: Floats, scales: Floats) -> Policy:
        layers = layers_of(network, self._device)
        matrices, scale = layers.matrices(weights), torch.tensor(scales, device=self._device)

        @one_thread()
        def act(observations: Floats) -> Floats:
            x = torch.tensor(observations, device=self._device)
            return layers.outputs(x, matrices, scale[:, None]).cpu().numpy()

        return act

    def play(
        self, motion: Motion, networks: Population, scales: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        played = [
            played_by(
                motion, self._policy(network, own_weights(network), scales), starts, max_steps
            )
            for network in networks
        ]
        return Episodes(*map(np.stack, zip(*played, strict=True)))

    def agents(self, wiring: Unrolled, parameters: Floats) -> Policy:
        step, on_device = Step(wiring), torch.tensor(parameters, device=self._device)
        state = on_device.new_zeros(len(on_device), wiring.state_size)

        @one_thread()
        def act(observations: Floats) -> Floats:
            nonlocal state
            outputs, state = step(Tensors(), on_device.new_tensor(observations), state, on_device)
            return np.asarray(outputs.cpu().numpy())

        return act

    def play_agents(
        self, motion: Motion, wiring: Unrolled, parameters: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        return played_by(motion, self.agents(wiring, parameters), starts, max_steps)


def _in_parts(network: Network, count: int) -> list[slice]:
    """A scanning stage has a line for every position of every row."""
    size = max(1, _LINES_AT_ONCE // network.num_inputs if network.scans else count)
    return [slice(start, start + size) for start in range(0, max(1, count), size)]


@np.errstate(all="ignore")
def played_by(motion: Motion, policy: Policy, starts: Doubles, max_steps: int) -> Episodes:
    """An episode from each start, side by side, with the state in double precision."""
    returns, ended = np.zeros(len(starts)), np.zeros(len(starts), bool)
    state, seen = list(starts.T), motion.observe.run(NUMPY, starts.T)
    for _ in range(max_steps):
        deadline.check()
        observations = np.stack(np.broadcast_arrays(returns, *seen)[1:], axis=1, dtype=np.float32)
        actions = policy(observations).astype(float)
        *moved, reward, has_ended = motion.advance.run(NUMPY, [*state, *seen, *actions.T])
        returns += np.where(ended, 0, np.where(np.isfinite(actions).all(axis=1), reward, np.nan))
        ended |= has_ended != 0
        state, seen = moved[: len(state)], moved[len(state) :]
        if ended.all():
            break
    return Episodes(returns, ended)
