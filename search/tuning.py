"""Fitting a weight to each connection of a finished topology."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import Field

from wann import Dataset, FixedWeights, Network, Training
from wann.measures import Evaluator, Measurer
from wann.randomness import Stream, derived_seed
from wann.settings import Settings

# Gradient tuning runs in rounds whose learning rate falls to a hundredth.
_ROUNDS = 10
_GENERATIONS_PER_ROUND = 10


class Tuning(Settings):
    # Data sets: Adam.
    num_epochs: int = Field(50, ge=1)
    lr: float = Field(0.03, gt=0)
    batch_size: int = Field(256, ge=1)

    # Environments: CMA-ES.
    generations: int = Field(500, ge=1)
    population_size: int = Field(64, ge=4)
    num_trials: int = Field(32, ge=1)
    sigma: float = Field(0.3, gt=0)


class Tuned(NamedTuple):
    network: Network
    reward: float
    """On rows or episodes that are fixed for the whole tuning, and are not the test's."""
    progress: float
    """From 0 to 1."""
    engine: str | None


def tune(network: Network, measurer: Measurer, settings: Tuning) -> Iterator[Tuned]:
    """The best network so far, again and again.

    It starts at its own weights or else at the best shared one, and never ends worse than that.
    """
    task, evaluate, seed = measurer.task, measurer.evaluate, measurer.seed
    if network.weights is None:
        weight = measurer.best_shared_weight(network)
        network = network.with_weights(np.full(network.num_connections, weight))
    judging = FixedWeights(split=measurer.choosing_split, num_trials=4 * settings.num_trials)

    def judged(candidate: Network, progress: float) -> Tuned:
        [score] = evaluate([candidate], judging, derived_seed(seed, Stream.TUNING, 0))
        return Tuned(candidate, score.reward, progress, score.engine)

    yield (best := judged(network, 0.0))
    method = _descend if isinstance(task, Dataset) else _evolve_weights
    if network.num_connections:
        for candidate, progress in method(network, evaluate, settings, seed):
            best = max(best, judged(candidate, progress), key=lambda tuned: tuned.reward)
            yield best._replace(progress=progress)


def _descend(
    network: Network, evaluate: Evaluator, settings: Tuning, seed: int
) -> Iterator[tuple[Network, float]]:
    rounds = np.array_split(range(settings.num_epochs), min(_ROUNDS, settings.num_epochs))
    for index, epochs in enumerate(rounds):
        lr = settings.lr * 0.01 ** (index / _ROUNDS)
        training = Training(lr=lr, batch_size=settings.batch_size, num_epochs=len(epochs))
        [score] = evaluate([network], training, derived_seed(seed, Stream.TUNING, 1 + index))
        network = score.network or network  # After diverging, try again at the next, lower rate.
        yield network, (index + 1) / len(rounds)


def _evolve_weights(
    network: Network, evaluate: Evaluator, settings: Tuning, seed: int
) -> Iterator[tuple[Network, float]]:
    from cmaes import CMA

    optimizer = CMA(
        np.array(network.weights, float),
        settings.sigma,
        population_size=settings.population_size,
        seed=derived_seed(seed, Stream.TUNING, 0) % 2**32,
    )
    scoring = FixedWeights(num_trials=settings.num_trials)
    for generation in range(1, settings.generations + 1):
        samples = [optimizer.ask() for _ in range(settings.population_size)]
        candidates = [network.with_weights(sample) for sample in samples]
        scores = evaluate(candidates, scoring, derived_seed(seed, Stream.TUNING, generation))
        optimizer.tell([(sample, -s.reward) for sample, s in zip(samples, scores, strict=True)])
        if generation % _GENERATIONS_PER_ROUND == 0 or generation == settings.generations:
            yield network.with_weights(optimizer.mean), generation / settings.generations
