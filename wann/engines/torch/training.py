"""The learning rules, one network at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import SHARE_UNIT, Split
from wann.engines import gpu
from wann.engines.contract import Elastic
from wann.engines.learning import Learning
from wann.engines.torch.formulas import differentiable, on_tensors
from wann.engines.torch.layers import Activity, layers_of
from wann.functions.local_rules import LocalRule
from wann.functions.losses import Loss, squared_error
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import own_weights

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


def _over_classes(y: Tensor, figure: Callable[[Tensor], Tensor]) -> Tensor:
    if y.ndim == 1:
        return figure(y)
    return torch.lerp(figure(y[:, 0]), figure(y[:, 1]), y[:, 2] * SHARE_UNIT)


def losses_of(outputs: Tensor, y: Tensor, loss: Loss | None) -> Tensor:
    """Per row."""
    if y.is_floating_point():
        targets = y.view(len(y), -1)
    elif loss:
        targets = one_hot(y, outputs.shape[1]).float()
    else:
        return _over_classes(y, lambda classes: cross_entropy(outputs, classes, reduction="none"))
    return differentiable(loss or squared_error, outputs, targets).mean(dim=1)


def loss_and_merit(
    outputs: Tensor, y: Tensor, row_weights: Tensor, loss: Loss | None
) -> tuple[Tensor, Tensor]:
    if y.is_floating_point():
        merits = losses_of(outputs.detach(), y, None)
    else:
        merits = _over_classes(y, lambda classes: (outputs.argmax(1) == classes).float())
    return (losses_of(outputs, y, loss) * row_weights).mean(), (
        row_weights * merits
    ).double().mean()


class _NetworkInTraining:
    def __init__(
        self,
        network: Network,
        feedback: Floats | None,
        training: Learning,
        loss: Loss | None,
        device: torch.device,
    ) -> None:
        self.training, self._loss = training, loss
        self.layers = layers_of(network, device)
        self.weights = self.layers.matrices(own_weights(network))
        self.feedback = None if feedback is None else self.layers.matrices(feedback)
        self.largest_local_update = torch.zeros((), device=device)
        optimized = [
            matrix
            for matrix, layer in zip(self.weights, self.layers.layers, strict=True)
            if training.optimizes_hidden or layer.stage.is_output
        ]
        self.optimizer = OPTIMIZERS[training.optimizer or "sgd"](
            [matrix.requires_grad_() for matrix in optimized], lr=training.lr
        )
        self.springs: list[tuple[Tensor, ...]] = []

    def make_elastic(self, stiffness: Floats, anchors: Floats, momentum: float) -> None:
        self.optimizer = torch.optim.SGD(self.weights, lr=self.training.lr, momentum=momentum)
        parts = self.weights, self.layers.matrices(stiffness), self.layers.matrices(anchors)
        self.springs = [(w, k, anchor, k.clamp(min=1)) for w, k, anchor in zip(*parts, strict=True)]

    def step(self, x: Tensor, y: Tensor, row_weights: Tensor, lr: float) -> Tensor:
        outputs, activities = self.layers.forward(x, self.weights, self.feedback)
        loss, merit = loss_and_merit(outputs, y, row_weights, self._loss)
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
            if rule := self.training.local_rule:
                self._follow(rule, activities, row_weights / len(x), lr)
        return torch.stack([loss.detach(), merit.float()])

    def _follow(
        self, rule: LocalRule, activities: Sequence[Activity], of_rows: Tensor, lr: float
    ) -> None:
        for (pre, _, post), layer, weight in zip(
            activities, self.layers.layers, self.weights, strict=True
        ):
            if layer.stage.is_output:
                break
            positions = len(post) // len(of_rows)
            shares = of_rows.repeat_interleave(positions) / positions
            change, every_row = torch.zeros_like(weight), shares.new_ones(len(shares), 1, 1)
            for term in rule.terms:
                of_post = on_tensors(term.of_post, post).expand_as(post) * shares[:, None]
                rest = on_tensors(term.rest, pre[:, :, None], post[:, None], weight) * every_row
                total = torch.einsum("rst,rt->st", rest, of_post)
                change += term.factor * weight**term.power * total
            update = layer.masked(lr * change)
            weight += update
            if update.numel():
                self.largest_local_update = self.largest_local_update.max(update.abs().max())


class TorchTrainer:
    def __init__(
        self,
        networks: Population,
        feedback: Floats | None,
        training: Learning,
        elastic: Elastic | None,
        loss: Loss | None,
        device: torch.device,
    ) -> None:
        self._device, self._lr = device, training.lr
        each = [None] * len(networks) if feedback is None else networks.divided(feedback)
        self._networks = [
            _NetworkInTraining(network, its_feedback, training, loss, device)
            for network, its_feedback in zip(networks, each, strict=True)
        ]
        if elastic is not None:
            springs = networks.divided(elastic.stiffness), networks.divided(elastic.anchors)
            for trained, stiffness, anchors in zip(self._networks, *springs, strict=True):
                trained.make_elastic(stiffness, anchors, elastic.momentum)

    @one_thread()
    @torch.enable_grad()
    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        rates = np.full(len(batches), self._lr) if rates is None else rates
        x, y, row_weights = as_tensors(data, self._device)
        steps = torch.tensor(batches, device=self._device)
        # Allocated once, since small results kept among large temporaries fragment the heap.
        curves = torch.empty((2, len(self._networks), len(steps)), device=self._device)
        for i, trained in enumerate(self._networks):
            trained.largest_local_update.zero_()
            for step, rows in enumerate(steps):
                batch = x[rows], y[rows], row_weights[rows]
                curves[:, i, step] = trained.step(*batch, float(rates[step]))
        losses, accuracies = curves.cpu().numpy()
        return losses, accuracies

    def weights(self) -> Floats:
        return np.concatenate([each.layers.per_connection(each.weights) for each in self._networks])

    def largest_local_update(self) -> float:
        return max(trained.largest_local_update.item() for trained in self._networks)
