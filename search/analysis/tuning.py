"""Fitting a weight to each connection of a finished topology."""

import contextlib
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import Field

from wann import FixedWeights, InputError, Network, Population, Scores, Training, deadline
from wann.errors import blaming
from wann.files import MAX_EPOCHS, MAX_TRIALS, require_count
from wann.randomness import Stream, derived_seed
from wann.scoring.measures import Measurer, WeightMeasurer
from wann.settings import Settings
from wann.threads import one_blas_thread

# Gradient tuning runs in rounds whose learning rate falls to a hundredth.
_ROUNDS = 10
_GENERATIONS_PER_ROUND = 10
_MOST_EVOLVED = 5_000  # CMA-ES keeps matrices of weights x weights.

_Step = tuple[Network, float, bool]
"""The weights so far, the progress, and whether they are to be judged."""


class Tuning(Settings):
    # Data sets: Adam.
    num_epochs: int = Field(50, ge=1, le=MAX_EPOCHS)
    """On data, `wann tune` trains with Adam for this many epochs."""
    lr: float = Field(0.03, gt=0)
    """The first learning rate of Adam.

    It falls to a hundredth of this in ten rounds.
    """
    batch_size: int = Field(256, ge=1)
    """Each step of Adam takes this many rows."""

    # Environments: CMA-ES.
    generations: int = Field(500, ge=1)
    """In an environment, `wann tune` runs CMA-ES for this many generations."""
    population_size: int = Field(64, ge=4, le=10_000)
    """Each generation of CMA-ES tries this many sets of weights."""
    num_trials: int = Field(32, ge=1, le=MAX_TRIALS // 4)
    """Each set of weights plays this many episodes."""
    sigma: float = Field(0.3, gt=0, le=1e6)
    """The first step size of CMA-ES."""

    # A rule's coefficients: CMA-ES.
    rule_generations: int = Field(80, ge=1)
    """`wann tune --rule` runs CMA-ES on the coefficients for this many generations."""
    rule_population: int = Field(32, ge=4, le=10_000)
    """Each of those generations tries this many sets of coefficients."""
    rule_starts: int = Field(2, ge=1, le=1000)
    """Each set trains the network from this many fresh starts."""


class Tuned(NamedTuple):
    network: Network
    reward: float
    """On rows or episodes that are fixed for the whole tuning, and are not the test's."""
    progress: float
    """From 0 to 1."""
    engine: str | None


def tune(
    network: Network, measurer: Measurer, settings: Tuning, ends: float = math.inf
) -> Iterator[Tuned]:
    """The best network so far, again and again, until the moment `ends` at the latest.

    It starts at its own weights or else at the best shared one, and never ends worse than that.
    """
    task, evaluate, seed = measurer.task, measurer.evaluate, measurer.seed
    if not isinstance(measurer, WeightMeasurer):
        raise InputError("tuning needs a data set or an environment, and no fitness of your own")
    method = {"data": _descend, "environment": _evolve_weights}[task.section]
    if method is _evolve_weights:
        with blaming("for CMA-ES, the network"):
            require_count(network.num_connections, _MOST_EVOLVED, "connections")
    if network.weights is None:
        weight = _first_weight(network, measurer, ends)
        network = network.with_weights(np.full(network.num_connections, weight))
    judging = FixedWeights(
        split=measurer.choosing_split, num_trials=4 * settings.num_trials, loss=measurer.loss
    )

    def judged(candidate: Network, progress: float) -> Tuned:
        with deadline.at(ends):
            [score] = evaluate([candidate], judging, derived_seed(seed, Stream.TUNING, 0))
        return Tuned(candidate, score.reward, progress, score.engine)

    yield Tuned(network, -math.inf, 0.0, None)
    with contextlib.suppress(deadline.OutOfTimeError):
        began, best = time.monotonic(), judged(network, 0.0)
        last_step = ends - 2 * (time.monotonic() - began)  # Leaves time to judge its result.
        yield best
        steps = method(network, measurer, settings) if network.num_connections else iter(())
        for candidate, progress in _due(steps, last_step):
            best = max(best, judged(candidate, progress), key=lambda tuned: tuned.reward)
            yield best._replace(progress=progress)


def _first_weight(network: Network, measurer: WeightMeasurer, ends: float) -> float:
    """The best shared one or, if finding it would take a quarter of the time, the search's."""
    try:
        with deadline.at((3 * time.monotonic() + ends) / 4):
            return measurer.best_shared_weight(network)
    except deadline.OutOfTimeError:
        return float(network.metadata.get("shared_weight", 1.0))


def _due(steps: Iterator[_Step], ends: float) -> Iterator[tuple[Network, float]]:
    """The results that end a round, and the latest one when time runs out."""
    unjudged = None
    while True:
        try:
            with deadline.at(ends):
                network, progress, ends_round = next(steps)
        except (StopIteration, deadline.OutOfTimeError):
            yield from filter(None, [unjudged])
            return
        unjudged = None if ends_round else (network, progress)
        if ends_round:
            yield network, progress


def _descend(network: Network, measurer: WeightMeasurer, settings: Tuning) -> Iterator[_Step]:
    evaluate, seed = measurer.evaluate, measurer.seed
    rounds = np.array_split(range(settings.num_epochs), min(_ROUNDS, settings.num_epochs))
    for index, epochs in enumerate(rounds):
        lr = settings.lr * 0.01 ** (index / _ROUNDS)
        training = Training(
            lr=lr, batch_size=settings.batch_size, num_epochs=len(epochs), loss=measurer.loss
        )
        [score] = evaluate([network], training, derived_seed(seed, Stream.TUNING, 1 + index))
        network = score.network or network  # After diverging, try again at the next, lower rate.
        yield network, (index + 1) / len(rounds), True


def _evolve_weights(
    network: Network, measurer: WeightMeasurer, settings: Tuning
) -> Iterator[_Step]:
    """On a fixed topology, the package's CMA-ES ends higher than the search's own."""
    from cmaes import CMA

    evaluate, seed = measurer.evaluate, measurer.seed
    optimizer = CMA(
        np.array(network.weights, float),
        settings.sigma,
        population_size=settings.population_size,
        seed=derived_seed(seed, Stream.TUNING, 0) % 2**32,
    )
    scoring = FixedWeights(num_trials=settings.num_trials)
    for generation in range(1, settings.generations + 1):
        with one_blas_thread():
            samples = [optimizer.ask() for _ in range(settings.population_size)]
        candidates = Population.of(map(network.with_weights, samples))
        scores = evaluate(candidates, scoring, derived_seed(seed, Stream.TUNING, generation))
        with one_blas_thread():
            optimizer.tell(list(zip(samples, -Scores.of(scores).reward, strict=True)))
        ends_round = generation % _GENERATIONS_PER_ROUND == 0 or generation == settings.generations
        yield network.with_weights(optimizer.mean), generation / settings.generations, ends_round
