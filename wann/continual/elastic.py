"""A network that learns by SGD, under the EWC penalty and beside any kept rows.

All of it is immutable, so rolling back an attempt is simply not keeping its result.
"""

from typing import NamedTuple, Self

import numpy as np

from wann.arrays import Floats, Ints
from wann.continual import wiring
from wann.continual.penalty import Penalty
from wann.continual.replay import KeptRows
from wann.continual.settings import Method
from wann.data.split import Split
from wann.engines.contract import UNSCALED, Elastic, Engine
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import own_weights
from wann.randomness import Stream, derived_seed, generator
from wann.scoring.epochs import run_epochs
from wann.scoring.training import Training

DIVERGED_LOSS = 1000


class DivergenceError(ArithmeticError):
    """A task's loss was not finite, or above 1000. The learner is as it was before the task."""


class Head(NamedTuple):
    """A task's connections into the outputs, and the size of the network that learnt it."""

    weights: Floats
    num_connections: int
    num_hidden: int


class TaskRows(NamedTuple):
    """Their labels are the places of outputs."""

    number: int
    train: Split
    held_out: Split
    num_outputs: int
    """That the learner needs with this task."""


class Attempt(NamedTuple):
    """The outcome of training on a task. Loss and accuracy are on its held-out rows."""

    network: Network
    loss: float
    accuracy: float
    penalty: float


class ElasticState(NamedTuple):
    network: Network
    penalty: Penalty
    heads: tuple[Head, ...]
    """Empty where the tasks share one, which is then protected as the other weights are."""
    kept: KeptRows

    @classmethod
    def none(cls, network: Network, seed: int) -> Self:
        network = wiring.with_weights(network, seed).with_preprocessing(None)
        penalty = Penalty.none(network.num_connections)
        return cls(network, penalty, (), KeptRows.none(network.num_inputs))

    def network_for(self, task: int) -> Network:
        """The sub-network that learnt the task, with its head and today's other weights."""
        head, network = self.heads[task], self.network
        weights = own_weights(network)[: head.num_connections].copy()
        if head.num_hidden < network.num_hidden:
            network = Network(
                network.num_inputs,
                network.num_outputs,
                network.connections[: head.num_connections],
                network.activations[: network.num_outputs + head.num_hidden],
            )
        weights[wiring.in_head(network)] = head.weights
        return network.with_weights(weights)

    def grown(self, factor: int, seed: int, shares_head: bool) -> "ElasticState":
        rng, size = (
            generator(seed, Stream.GROWTH, self.network.num_hidden),
            len(self.penalty.fisher),
        )
        network = wiring.grown(self.network, factor, rng)
        if shares_head:  # No old neuron hears a new one yet, so the answers stay as they are.
            is_heard = network.targets < self.network.num_neurons
            is_new = np.arange(network.num_connections) >= size
            network = network.with_weights(np.where(is_heard & is_new, 0, own_weights(network)))
        return self._replace(network=network, penalty=self.penalty.widened(network.num_connections))

    def with_num_outputs(self, count: int) -> "ElasticState":
        """There can be fewer only before the first task, when there is no penalty yet."""
        network = wiring.with_num_outputs(self.network, count)
        size, has_lost = network.num_connections, count < self.network.num_outputs
        penalty = Penalty.none(size) if has_lost else self.penalty.widened(size)
        return self._replace(network=network, penalty=penalty)

    def attempt(self, rows: TaskRows, method: Method, seed: int, engine: Engine) -> Attempt:
        network = self.network
        if method.scenario == "task":
            drawn = wiring.xavier_weights(network, generator(seed, Stream.HEADS, rows.number))
            weights = np.where(wiring.in_head(network), drawn, own_weights(network))
            network = network.with_weights(weights)
        stiffness = np.float32(method.ewc_lambda) * self.penalty.fisher
        elastic = Elastic(stiffness, self.penalty.anchor, method.momentum)
        sgd = Training(
            optimizer="sgd", **method.model_dump(include={"lr", "batch_size", "num_epochs"})
        )
        trainer = engine.trainer(start := Population.of([network]), sgd, elastic=elastic)
        order = derived_seed(seed, Stream.BATCHES, rows.number)
        batch_losses, _ = run_epochs(trainer, 1, self.kept.beside(rows.train), sgd, order)

        trained = start.with_weights(weights := trainer.weights())
        loss, accuracy = (each.item() for each in engine.classify(trained, UNSCALED, rows.held_out))
        with np.errstate(invalid="ignore"):
            penalty = self.penalty.value(weights, method.ewc_lambda)
        if not (highest := np.max([batch_losses.max(), loss + penalty])) <= DIVERGED_LOSS:
            raise DivergenceError(
                f"diverged in task {rows.number + 1}: the loss reached {highest:.4g}"
            )
        return Attempt(network.with_weights(weights), loss, accuracy, penalty)

    def consolidated(
        self, network: Network, rows: TaskRows, method: Method, seed: int, engine: Engine
    ) -> "ElasticState":
        """Protect an attempt's weights by their Fisher, or keep those of a task's own head."""
        weights, x, heads = own_weights(network), rows.held_out.x, self.heads
        rng = generator(seed, Stream.FISHER, rows.number)
        x = x[rng.choice(len(x), min(method.fisher_rows, len(x)), replace=False)]
        labels = sampled_labels(engine.outputs(network, weights, x), rng)
        fisher = engine.fisher(network, weights, Split(x, labels))
        if method.scenario == "task":
            fisher = np.where(in_head := wiring.in_head(network), 0, fisher)
            heads = *heads, Head(weights[in_head], network.num_connections, network.num_hidden)
        kept = self.kept.with_rows(rows.train, method.kept_rows, rng)
        return ElasticState(network, self.penalty.with_task(fisher, weights), heads, kept)


def sampled_labels(outputs: Floats, rng: np.random.Generator) -> Ints:
    """A draw from each row's softmax, by the Gumbel trick."""
    labels: Ints = (outputs + rng.gumbel(size=outputs.shape)).argmax(axis=1).astype(np.int32)
    return labels
