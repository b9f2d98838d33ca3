"""The four learning rules, one network at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from wann.arrays import Doubles, Floats, Indices
from wann.data.dataset import Split
from wann.engines import Elastic, gpu
from wann.engines.torch.layers import Activity, layers_of
from wann.network import Network
from wann.scoring import Training

OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adadelta": torch.optim.Adadelta}


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums are split among threads, so a score would otherwise depend on the machine's cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def as_tensors(data: Split, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs, labels and each row's weight. Copies, since Ray shares arrays between processes."""
    weights = np.ones(len(data.y), np.float32) if data.weights is None else data.weights
    x, y, row_weights = (
        torch.tensor(array) if device.type == "cpu" else gpu.resident(array, device)
        for array in (data.x, data.y, weights)
    )
    return x, y if data.is_regression else y.long(), row_weights


def losses_of(outputs: Tensor, y: Tensor) -> Tensor:
    """Per row."""
    if y.is_floating_point():
        return (outputs - y.view(len(y), -1)).square().mean(dim=1)
    return cross_entropy(outputs, y, reduction="none")


def loss_and_accuracy(outputs: Tensor, y: Tensor, row_weights: Tensor) -> tuple[Tensor, Tensor]:
    is_right = False if y.is_floating_point() else outputs.argmax(dim=1) == y
    return (losses_of(outputs, y) * row_weights).mean(), (row_weights * is_right).double().mean()


class _Student:
    def __init__(
        self,
        network: Network,
        weights: Floats,
        feedback: Floats | None,
        training: Training,
        device: torch.device,
    ) -> None:
        self.training = training
        self.layers = layers_of(network, device)
        self.weights = self.layers.matrices(weights)
        self.feedback = None if feedback is None else self.layers.matrices(feedback)
        self.largest_hebbian_update = torch.zeros((), device=device)
        optimized = self.weights if training.optimizes_hidden else self.weights[-1:]
        self.optimizer = OPTIMIZERS[training.optimizer or "sgd"](
            [matrix.requires_grad_() for matrix in optimized], lr=training.lr
        )
        self.springs: list[tuple[Tensor, ...]] = []

    def make_elastic(self, stiffness: Floats, anchors: Floats, momentum: float) -> None:
        self.optimizer = torch.optim.SGD(self.weights, lr=self.training.lr, momentum=momentum)
        parts = self.weights, self.layers.matrices(stiffness), self.layers.matrices(anchors)
        self.springs = [(w, k, anchor, k.clamp(min=1)) for w, k, anchor in zip(*parts, strict=True)]

    def step(self, x: Tensor, y: Tensor, row_weights: Tensor, lr: float) -> Tensor:
        activities = self.layers.forward(x, self.weights, self.feedback)
        loss, accuracy = loss_and_accuracy(activities[-1].post, y, row_weights)
        if self.training.learns:
            self.optimizer.zero_grad()
            torch.autograd.backward(loss)
            for weight, stiffness, anchor, divisor in self.springs:
                assert weight.grad is not None
                weight.grad.addcmul_(stiffness, weight.detach() - anchor).div_(divisor)
            [group] = self.optimizer.param_groups
            group["lr"] = lr
            for weight in group["params"] if self.training.weight_decay else ():
                weight.detach().mul_(1 - lr * self.training.weight_decay)
            self.optimizer.step()
            if self.training.learning_rule == "hebbian":
                self._apply_ojas_rule(activities[:-1], row_weights, lr)
        return torch.stack([loss.detach(), accuracy.float()])

    def _apply_ojas_rule(self, hidden: Sequence[Activity], row_weights: Tensor, lr: float) -> None:
        for (pre, _, post), layer, weight in zip(
            hidden, self.layers.layers, self.weights, strict=False
        ):
            weighted = post * row_weights[:, None]
            change = pre.T @ weighted / len(pre) - (post * weighted).mean(dim=0) * weight
            update = layer.masked(lr * change)
            weight += update
            if update.numel():
                self.largest_hebbian_update = self.largest_hebbian_update.max(update.abs().max())


class TorchTrainer:
    def __init__(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        feedback: Sequence[Floats] | None,
        training: Training,
        elastic: Elastic | None,
        device: torch.device,
    ) -> None:
        self._device, self._lr = device, training.lr
        self._students = [
            _Student(network, weights[i], feedback[i] if feedback else None, training, device)
            for i, network in enumerate(networks)
        ]
        if elastic is not None:
            for i, student in enumerate(self._students):
                student.make_elastic(elastic.stiffness[i], elastic.anchors[i], elastic.momentum)

    @one_thread()
    @torch.enable_grad()
    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        rates = np.full(len(batches), self._lr) if rates is None else rates
        x, y, row_weights = as_tensors(data, self._device)
        steps = torch.tensor(batches, device=self._device)
        # Allocated once, since small results kept among large temporaries fragment the heap.
        curves = torch.empty((2, len(self._students), len(steps)), device=self._device)
        for i, student in enumerate(self._students):
            student.largest_hebbian_update.zero_()
            for step, rows in enumerate(steps):
                batch = x[rows], y[rows], row_weights[rows]
                curves[:, i, step] = student.step(*batch, float(rates[step]))
        losses, accuracies = curves.cpu().numpy()
        return losses, accuracies

    def weights(self) -> list[Floats]:
        return [student.layers.per_connection(student.weights) for student in self._students]

    def largest_hebbian_updates(self) -> list[float]:
        return [student.largest_hebbian_update.item() for student in self._students]
