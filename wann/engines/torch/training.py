"""The learning rules, one network at a time."""

import math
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
from wann.engines.learning import Extras, Learning
from wann.engines.torch.feedback import FeedbackWeights
from wann.engines.torch.formulas import differentiable, on_tensors
from wann.engines.torch.layers import Activity, layers_of
from wann.functions.losses import Loss, squared_error
from wann.functions.rule_terms import Term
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
    return differentiable((loss or squared_error).formula, outputs, targets).mean(dim=1)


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
        training: Learning,
        extras: Extras,
        loss: Loss | None,
        device: torch.device,
    ) -> None:
        self.training, self._loss = training, loss
        self.layers = layers_of(network, device)
        self.weights = [m.requires_grad_() for m in self.layers.matrices(own_weights(network))]
        self._feedback = FeedbackWeights(
            self.layers, training.feedback_used, extras.feedback, network
        )
        self._rules = [training.rules[layer.stage.is_output] for layer in self.layers.layers]
        self._coefficients = [
            torch.tensor(table[0], device=device) for table in training.of_each_rule(extras, 1)
        ]
        self._means = [
            [torch.zeros_like(matrix) for _ in range(rule.num_means)]
            for matrix, rule in zip(self.weights, self._rules, strict=True)
        ]
        self.largest_local_update = torch.zeros((), device=device)
        # It passes over the matrices that get no gradient.
        self.optimizer = OPTIMIZERS[training.optimizer or "sgd"](self.weights, lr=training.lr)
        self.springs: list[tuple[Tensor, ...]] = []

    def make_elastic(self, stiffness: Floats, anchors: Floats, momentum: float) -> None:
        self.optimizer = torch.optim.SGD(self.weights, lr=self.training.lr, momentum=momentum)
        parts = self.weights, self.layers.matrices(stiffness), self.layers.matrices(anchors)
        self.springs = [(w, k, anchor, k.clamp(min=1)) for w, k, anchor in zip(*parts, strict=True)]

    def step(self, x: Tensor, y: Tensor, row_weights: Tensor, lr: float) -> Tensor:
        outputs, activities = self.layers.forward(
            x, self.weights, self._feedback.of_connections(self.weights)
        )
        loss, merit = loss_and_merit(outputs.detach(), y, row_weights, self._loss)
        if self.training.learns:
            # Rows do not mix, so the summed loss gives each row's own errors.
            errors = self._feedback.errors(losses_of(outputs, y, self._loss).sum(), activities)
            self._learn(activities, errors, row_weights / len(x), lr)
        return torch.stack([loss, merit.float()])

    @torch.no_grad()
    def _learn(
        self, activities: Sequence[Activity], errors: Sequence[Tensor], shares: Tensor, lr: float
    ) -> None:
        layers, nothing = self.layers.layers, shares.new_zeros(1, 1)
        table = None
        if any(rule.formula.uses("pre_error") for rule in self._rules):
            at_inputs = nothing.expand(len(shares), self.layers.num_input_columns)
            table = torch.cat([at_inputs, *errors], dim=1)
        for layer, rule, weight, means, (pre, _, post), error in zip(
            layers, self._rules, self.weights, self._means, activities, errors, strict=True
        ):
            if rule.is_zero:
                continue
            # Each position's error counts as if it stood for them all.
            positions = len(post) // len(shares)
            pre_error = nothing if table is None else table.index_select(1, layer.columns)
            seen = pre[:, :, None], post[:, None], weight, positions * error[:, None]
            seen += pre_error[:, :, None], *means, *self._coefficients[layer.stage.is_output]
            of_lines = shares.repeat_interleave(positions) / positions
            change, *sums = (_summed(terms, seen, of_lines) for terms in rule.terms)
            for mean, total in zip(means, sums, strict=True):
                mean.copy_(torch.where(shares.sum() > 0, total / shares.sum(), mean))
            if rule.uses_optimizer:
                weight.grad = layer.masked(-change)
                weight *= 1 - lr * self.training.weight_decay
            elif weight.numel():
                weight += (update := layer.masked(lr * change))
                self.largest_local_update = self.largest_local_update.max(update.abs().max())
        for weight, stiffness, anchor, divisor in self.springs:
            assert weight.grad is not None
            weight.grad.addcmul_(stiffness, weight - anchor).div_(divisor)
        self.optimizer.param_groups[0]["lr"] = lr
        self.optimizer.step()


def _summed(terms: Sequence[Term], seen: Sequence[Tensor], shares: Tensor) -> Tensor:
    """Sources x targets. `seen` has a rule's variables, which broadcast to lines x those."""
    named = dict(zip(terms[0].rest.variables, seen, strict=True))
    total, every_line = torch.zeros_like(named["weight"]), shares.new_ones(len(shares), 1, 1)
    for term in terms:
        of_target = on_tensors(term.of_target, *seen) * shares[:, None, None]
        summed = torch.einsum(
            "rst,rt->st", on_tensors(term.rest, *seen) * every_line, of_target[:, 0]
        )
        total += math.prod((named[name] for name in term.stored), start=summed)
    return total


class TorchTrainer:
    def __init__(
        self,
        networks: Population,
        training: Learning,
        extras: Extras,
        elastic: Elastic | None,
        loss: Loss | None,
        device: torch.device,
    ) -> None:
        self._device, self._lr = device, training.lr
        each = extras.divided(networks, training.feedback_used)
        self._networks = [
            _NetworkInTraining(network, training, its_extras, loss, device)
            for network, its_extras in zip(networks, each, strict=True)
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
