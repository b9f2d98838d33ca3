"""Scoring without training: with shared weights, or with the network's own."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from wann.arrays import Doubles, Floats
from wann.data.split import RowsName, SplitName
from wann.engines.choice import engine_for_small_steps
from wann.engines.contract import UNSCALED, Engine
from wann.engines.learning import Learning
from wann.errors import InputError
from wann.files import MAX_TRIALS
from wann.hints.advice import Hints
from wann.hints.sampling import Scan
from wann.hints.shared import hints_for_shared
from wann.hints.trained import hints_for_trained
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import require_weights
from wann.randomness import Stream, generator
from wann.scoring.costs import Priced
from wann.scoring.hinting import with_hints
from wann.scoring.score import Score, Scores, scores_of
from wann.scoring.scoring import Conditions, OnOutputs, require_split
from wann.tasks.dataset import Dataset
from wann.tasks.task import Outcomes, Sampling, Task

_MOST_SLOW_TRIALS, _MOST_RAISES = 24, 3
WEIGHT_VALUES = (-2.0, -1.0, -0.5, 0.5, 1.0, 2.0)


class WeightAgnostic(OnOutputs):
    """Give all connections each of the weight values in turn. The reward is the mean.

    Per value, it is the negative loss on `num_samples` rows of a split (None for all of them), or
    the mean return of `num_trials` episodes. The seed picks the rows or episodes.

    With a `weight_jitter` of j, the seed also multiplies each value by 2 ** U(-j, j). A search can
    then no longer find networks that work at exactly these values and nowhere between them.

    >>> import wann
    >>> scoring = wann.WeightAgnostic(weight_values=[-1, 1], num_trials=5)
    >>> [score] = wann.evaluate([wann.Network(5, 1, [[4, 5]])], wann.SwingUp(), scoring)
    >>> score.returns.shape
    (2, 5)
    """

    section, tries_weights = "agnostic", True

    weight_values: tuple[float, ...] = Field(WEIGHT_VALUES, min_length=1, max_length=10_000)
    """Every connection takes each of these in turn.

    With evolution.path_length they default to -0.6 and 0.6.
    """
    weight_jitter: float = Field(0.0, ge=0, le=4)
    """Each generation may move a value by this many octaves."""
    num_samples: int | None = Field(1000, ge=1)
    """Each generation is scored on this many rows, or with null on all."""
    split: SplitName = "train"
    """Those rows come from this split."""
    num_trials: int = Field(3, ge=1, le=MAX_TRIALS)
    """In an environment, a network plays this many episodes at each weight."""

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        """To an engine, a shared weight is a scale on weights of 1."""
        engine, values = self.engine_for(task, given), self.values_for(given.seed)
        with_ones = networks.with_weights(np.ones(len(networks.connections), np.float32))
        sampling = Sampling(self.split, self.num_samples, self.num_trials, given.seed)
        outcomes = _outcomes(self, task, engine, with_ones, values, sampling)
        scores = _scores(outcomes, engine, self.weight_values)
        if not ((hinting := given.hints) and isinstance(task, Dataset)):
            return scores
        engine = engine_for_small_steps(given.engine, given.use_cuda, self.loss_function)

        def advise(scored: list[Network], rows: Scan, rngs: list[Generator]) -> list[Hints]:
            pairs = zip(scored, rngs, strict=True)
            return [hints_for_shared(net, rows, values, hinting, engine, rng) for net, rng in pairs]

        return with_hints(scores, networks, task, given, advise)

    def values_for(self, seed: int) -> Floats:
        if not self.weight_jitter:
            return np.array(self.weight_values, np.float32)
        octaves = generator(seed, Stream.JITTER).uniform(-1, 1, len(self.weight_values))
        return np.array(self.weight_values * 2 ** (self.weight_jitter * octaves), np.float32)

    def describe(self) -> str:
        return "shared weights"

    def require_searchable(self, task: Task, population_size: int) -> None:
        require_split(task, self.split)

    def confirmation(self, task: Task, trials: int) -> Self:
        return self.model_copy(
            update={"num_samples": None, "num_trials": trials, "weight_jitter": 0.0}
        )

    def origin(self, score: Score) -> dict[str, Any]:
        return {"shared_weight": self.weight_values[score.rewards.index(score.best_reward)]}


class FixedWeights(Priced):
    """Score the network with the weights it has: on every row of a split, or on episodes.

    >>> import wann
    >>> data = wann.Dataset([[0], [1], [2]], [0.5, 2.5, 4.5])
    >>> exact = wann.Network(1, 1, [[0, 1], [wann.BIAS, 1]], weights=[2, 0.5])
    >>> wann.evaluate([exact], data, wann.FixedWeights())[0].accuracy
    1.0
    """

    section = "own_weights"

    split: RowsName = "train"
    """On a data set, networks are scored on this split.

    The split held_out is the one that evaluation_period validation scores.
    """
    num_trials: int = Field(3, ge=1, le=MAX_TRIALS)
    """In an environment, each network plays this many episodes."""
    more_trials_every: int | None = Field(None, ge=1)
    """After this many generations, a search adds as many episodes again.

    It does so three times. Few episodes suit the start, and many show the rare failures.
    """

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        require_weights(networks)
        if isinstance(task, Dataset):
            _require_same_encoding(networks, task)
        engine = self.engine_for(task, given)
        sampling = Sampling(self.split, None, self.num_trials, given.seed)
        scores = _scores(_outcomes(self, task, engine, networks, UNSCALED, sampling), engine, ())
        if not isinstance(task, Dataset):
            return scores
        if given.hints:
            advise = functools.partial(hints_for_trained, Learning(), given.hints, engine)
            scores = with_hints(scores, networks, task, given, advise)
        return self.charged(scores, networks, task)

    def describe(self) -> str:
        return "their own weights"

    def require_searchable(self, task: Task, population_size: int) -> None:
        require_split(task, self.split)

    def in_generation(self, generation: int) -> Self:
        if self.more_trials_every is None:
            return self
        raises = min(_MOST_RAISES, generation // self.more_trials_every)
        count = min(MAX_TRIALS, self.num_trials * (1 + raises))
        return self.model_copy(update={"num_trials": count})

    def confirmation(self, task: Task, trials: int) -> Self:
        """Slow episodes are better spent on the search. Fused ones can show rare failures."""
        count = min(trials, _MOST_SLOW_TRIALS) if task.is_slow else min(10 * trials, MAX_TRIALS)
        return self.model_copy(update={"num_trials": count})


def _require_same_encoding(networks: Population, data: Dataset) -> None:
    """Weights suit the inputs that they were trained on. Bare arrays are taken to be those."""
    given = data.preprocessing
    for known in (networks[places[0]].preprocessing for places in networks.by_encoding()):
        if known is None or known.is_bare or given.is_bare:
            continue
        if not known.encodes_like(given) or known.classes != given.classes:
            raise InputError(
                f"{data.name} is not encoded as the network's own rows were. Give your rows to"
                " wann.predict_labels, or their file to `wann evaluate`"
            )


def _outcomes(
    scoring: OnOutputs,
    task: Task,
    engine: Engine,
    networks: Population,
    scales: Floats,
    sampling: Sampling,
) -> Outcomes:
    outcomes = task.outcomes(engine, networks, scales, sampling)
    if not (isinstance(task, Dataset) and (applied := scoring.selecting_metric_on(task))):
        scoring.metric_on(task)  # Refuses a metric for an environment.
        return outcomes
    rows = None if sampling.split == "held_out" else task.sampled(sampling)
    return outcomes._replace(rewards=-applied.shortfalls(engine, networks, scales, rows))


def _scores(outcomes: Outcomes, engine: Engine, values: Sequence[float]) -> Scores:
    rewards, accuracies, episodes, failures, steps, visited = outcomes
    overflown = np.flatnonzero(~np.isfinite(rewards).all(axis=1)).tolist()
    with np.errstate(all="ignore"):
        return scores_of(
            engine.name,
            rewards.mean(axis=1),
            {at: _overflow(rewards[at], values) for at in overflown} | dict(failures),
            accuracy=None if accuracies is None else accuracies.mean(axis=1),
            rewards=rewards,
            accuracies=accuracies,
            steps=steps,
            visited=visited,
            **episodes._asdict() if episodes else {},
        )


def _overflow(rewards: Doubles, values: Sequence[float]) -> str:
    pairs = zip(values, rewards, strict=False)  # A network's own weights have no values.
    failed = [f"{value:g}" for value, reward in pairs if not np.isfinite(reward)]
    where = f" at weight {', '.join(failed)}" if failed else ""
    return f"overflow{where}: a result is not finite"
