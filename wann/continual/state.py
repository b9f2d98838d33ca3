"""What has been learnt so far, and the steps that add a task to it.

All of it is immutable, so rolling back an attempt is simply not keeping its result.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from wann import randomness
from wann.arrays import Floats, Ints
from wann.continual import wiring
from wann.continual.penalty import Penalty
from wann.data.split import Split
from wann.engines.contract import UNSCALED, Elastic, Engine
from wann.files import MAX_EPOCHS
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import own_weights
from wann.randomness import Stream, generator
from wann.scoring.epochs import run_epochs
from wann.scoring.training import Training
from wann.settings import Settings
from wann.tasks.dataset import Dataset

DIVERGED_LOSS = 1000


class Consolidation(Settings):
    """How each task is learnt, and then protected."""

    ewc_lambda: float = Field(15.0, ge=0)
    """The larger this is, the more firmly earlier tasks are protected."""
    lr: float = Field(0.1, gt=0)
    """The learning rate of the SGD optimizer."""
    momentum: float = Field(0.0, ge=0, lt=1)
    """The momentum of the SGD optimizer."""
    batch_size: int = Field(100, ge=1)
    """Each step takes this many rows."""
    num_epochs: int = Field(1, ge=1, le=MAX_EPOCHS)
    """Each task is learnt for this many epochs."""
    fisher_rows: int = Field(200, ge=1)
    """A task's Fisher information comes from this many held-out rows."""


class Head(NamedTuple):
    """A task's connections into the outputs, and the size of the network that learnt it."""

    weights: Floats
    num_connections: int
    num_hidden: int


class LearnerState(NamedTuple):
    network: Network
    penalty: Penalty
    heads: tuple[Head, ...]

    @classmethod
    def none(cls, network: Network, seed: int) -> Self:
        weights = network.weights
        if weights is None:
            weights = wiring.xavier_weights(network, generator(seed, Stream.WEIGHTS))
        # Tasks differ in their columns and classes, so no one preprocessing fits them all.
        network = network.with_weights(weights).with_preprocessing(None)
        return cls(network, Penalty.none(network.num_connections), ())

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

    def grown(self, factor: int, seed: int) -> "LearnerState":
        rng = generator(seed, Stream.GROWTH, self.network.num_hidden)
        network = wiring.grown(self.network, factor, rng)
        return LearnerState(network, self.penalty.widened(network.num_connections), self.heads)


class Attempt(NamedTuple):
    """The outcome of training on a task. Loss and accuracy are on its held-out rows."""

    weights: Floats
    loss: float
    accuracy: float
    penalty: float
    failure: str | None


def attempt(
    learners: Sequence[LearnerState],
    data: Dataset,
    settings: Consolidation,
    seed: int,
    engine: Engine,
) -> list[Attempt]:
    """Train a new head on the task, and the other weights under their penalty."""
    task, networks = len(learners[0].heads), Population.of(each.network for each in learners)
    starts = []
    for network in networks:
        drawn = wiring.xavier_weights(network, generator(seed, Stream.HEADS, task))
        starts.append(np.where(wiring.in_head(network), drawn, own_weights(network)))
    elastic = Elastic(
        np.float32(settings.ewc_lambda)
        * np.concatenate([each.penalty.fisher for each in learners]),
        np.concatenate([learner.penalty.anchor for learner in learners]),
        settings.momentum,
    )
    sgd = Training(
        optimizer="sgd", **settings.model_dump(include={"lr", "batch_size", "num_epochs"})
    )
    trainer = engine.trainer(networks.with_weights(np.concatenate(starts)), sgd, elastic=elastic)
    order = randomness.derived_seed(seed, Stream.BATCHES, task)
    batch_losses, _ = run_epochs(trainer, len(networks), data.train, sgd, order)

    trained = networks.with_weights(trainer.weights())
    weights = trained.divided(trained.connections["weight"])
    losses, accuracies = engine.classify(trained, UNSCALED, data.for_selection().held_out)
    attempts = []
    for i, learner in enumerate(learners):
        with np.errstate(invalid="ignore"):
            penalty = learner.penalty.value(weights[i], settings.ewc_lambda)
        highest = np.max([batch_losses[i].max(), losses[i, 0] + penalty])
        failure = f"diverged in task {task + 1}: the loss reached {highest:.4g}"
        attempts.append(
            Attempt(
                weights[i],
                losses[i].item(),
                accuracies[i].item(),
                penalty,
                None if highest <= DIVERGED_LOSS else failure,
            )
        )
    return attempts


def consolidate(
    learner: LearnerState,
    weights: Floats,
    data: Dataset,
    settings: Consolidation,
    seed: int,
    engine: Engine,
) -> LearnerState:
    """Keep an attempt's head, and protect its other weights by their Fisher."""
    network, x = learner.network.with_weights(weights), data.for_selection().held_out.x
    rng = generator(seed, Stream.FISHER, len(learner.heads))
    x = x[rng.choice(len(x), min(settings.fisher_rows, len(x)), replace=False)]
    labels = sampled_labels(engine.outputs(network, weights, x), rng)
    in_head = wiring.in_head(network)
    fisher = np.where(in_head, 0, engine.fisher(network, weights, Split(x, labels)))
    head = Head(weights[in_head], network.num_connections, network.num_hidden)
    return LearnerState(network, learner.penalty.with_task(fisher, weights), (*learner.heads, head))


def sampled_labels(outputs: Floats, rng: np.random.Generator) -> Ints:
    """A draw from each row's softmax, by the Gumbel trick."""
    labels: Ints = (outputs + rng.gumbel(size=outputs.shape)).argmax(axis=1).astype(np.int32)
    return labels
