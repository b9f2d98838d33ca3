"""Finding a learning rule's coefficients for one network, and leaving out terms that do not pay."""

import contextlib
import math
import time
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from search.analysis.trials import pool_for, with_held_out_rows
from search.analysis.tuning import Tuning
from wann import (
    Dataset,
    InputError,
    Network,
    Population,
    Scores,
    SettingWarning,
    Training,
    deadline,
)
from wann.arrays import Doubles
from wann.errors import blaming, unknown
from wann.randomness import Stream, derived_seed
from wann.scoring.costs import Priced
from wann.scoring.scoring import Evaluator
from wann.scoring.training import rows_of
from wann.threads import one_blas_thread
from workers.settings import PoolSettings

_JUDGING_STARTS, _PROBING_STARTS, _GENERATIONS_PER_ROUND = 32, 3, 10
_SMALL_LOSS, _DIVERGED = 1e-3, 1e30
_FIRST_FACTORS, _PROBES = 4.0 ** np.arange(-6, 4), 4.0 ** np.arange(-7, 3)
_MOST_RISE = 0.15
"""The share by which a first step of one coefficient may raise the loss."""
_SHARE_BEFORE_SHORTENING = 0.6
_CAUTION = 0.7
"""A generation's few starts favour rules that sometimes diverge, so a weaker one is judged too."""
TUNING_KEYS = "rule_generations", "rule_population", "rule_starts"


class _Spread(NamedTuple):
    """Of the coefficients in a generation."""

    mean: Doubles
    steps: Doubles


class TunedRule(NamedTuple):
    coefficients: dict[str, float]
    training: Training
    """The settings that were given, with those coefficients."""
    loss: float
    """On held-out rows, as a geometric mean over fresh starts, with the cost of its terms."""
    progress: float
    """From 0 to 1, and below 1 if the time ran out."""


def tune_rule(
    network: Network,
    data: Dataset,
    training: Training,
    workers: int | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    **tuning: Any,
) -> TunedRule:
    """Find the coefficients with which a network learns best from fresh weights.

    It gives the `coefficients`, the `training` with them, and their `loss` on held-out rows. It
    never ends worse there than it began, and never sees the test split.

    Args:
        network: its weights are not used.
        data: its validation split judges, or without one a part of its training rows.
        training: the rule, its feedback, and how long a network learns. With a `term_cost`, terms
            that do not pay for it get a coefficient of 0.
        workers: by default it uses every core. 0 uses one, without Ray.
        seed: decides every random draw.
        time_limit: in seconds. The result then depends on the machine's speed.
        tuning: `rule_generations`, `rule_population` and `rule_starts`, as in that section.

    >>> import search, wann
    >>> @wann.local_rule
    ... def descent(pre, error, *, rate=0.01):
    ...     return -rate * error * pre
    >>> training = wann.Training(learning_rule=descent, output_rule=descent, num_epochs=4)
    >>> net, data = wann.dense_network(64, [8], 10), wann.load_dataset("digits")
    >>> tuned = search.tune_rule(net, data, training, workers=0, rule_generations=2)
    >>> tuned.coefficients["rate"] > 1
    True
    """
    ends = time.monotonic() + (math.inf if time_limit is None else time_limit)
    with blaming("tune_rule"):
        require_rule_keys(tuning)
        settings, on = Tuning(**tuning), PoolSettings(workers=workers)
    with pool_for(with_held_out_rows(rows_of(data)), training, on) as pool:
        *_, best = RuleTuner(network, training, pool.evaluate, settings, seed).results(ends)
    return best


def require_rule_keys(keys: Iterable[str]) -> None:
    for key in set(keys) - set(TUNING_KEYS):
        raise unknown("setting of a rule's tuning", key, TUNING_KEYS)


class RuleTuner:
    """Every generation has new rows, starting weights and feedback weights."""

    def __init__(
        self, network: Network, training: Training, evaluate: Evaluator, settings: Tuning, seed: int
    ) -> None:
        if not training.all_coefficients:
            raise InputError(
                f"the rule {training.learning_rule} has no coefficients. Give its function keyword"
                " arguments with defaults, or choose term_pool"
            )
        if training.rules[0].sees_errors and training.feedback_used == "none":
            warnings.warn("under no feedback, the hidden errors are all 0", SettingWarning, 2)
        if training.evolve_coefficients and network.coefficients:
            training = training.with_values(network.coefficients)
        # The coefficients are for this rate, so it counts as stated.
        training = training.model_copy(update={"evolve_coefficients": False, "lr": training.lr})
        self._is_term = np.array(training.is_term)
        if not training.learns:
            raise InputError("with an lr of 0 or no optimizer, nothing learns under any rule")
        self._training, self._evaluate, self._settings = training, evaluate, settings
        self._bare, self._names = network.with_weights(None), list(training.all_coefficients)
        free = dict.fromkeys([*Priced.model_fields.keys() - {"loss", "metric"}, "term_cost"], 0.0)
        changes = {"evolve_coefficients": True, "evaluation_period": "validation"}
        self._scoring = training.model_copy(update=free | changes)
        self._seed, self._seeds_used = seed, _JUDGING_STARTS

    def results(self, ends: float = math.inf) -> Iterator[TunedRule]:
        """The best so far, again and again, until the moment `ends` at the latest."""
        best = self._result(np.array(list(self._training.all_coefficients.values())), 0.0)
        candidates, progress = self._candidates(ends), 0.0
        with contextlib.suppress(deadline.OutOfTimeError):
            while progress < 1:
                yield best
                with deadline.at(ends):
                    values, progress = next(candidates, (None, 1.0))
                    rival = best if values is None else self._result(values, progress)
                best = min(best, rival, key=lambda each: each.loss)._replace(progress=progress)
        if best.loss > _DIVERGED / 2:
            raise InputError("the network diverged under all the coefficients that were tried")
        yield best

    def _result(self, values: Doubles, progress: float) -> TunedRule:
        found = dict(zip(self._names, values.tolist(), strict=True))
        return TunedRule(found, self._training.with_values(found), self._judged(values), progress)

    def _candidates(self, ends: float) -> Iterator[tuple[Doubles, float]]:
        """Each with the progress."""
        given = np.array(list(self._training.all_coefficients.values()))
        scaled = np.array([self._scaled(given, factor) for factor in _FIRST_FACTORS])
        start = scaled[self._losses(scaled, _JUDGING_STARTS // 2).argmin()]
        yield start, 0.0
        share = _SHARE_BEFORE_SHORTENING if self._training.term_cost else 1.0
        shortening_begins = time.monotonic() + share * (ends - time.monotonic())
        count = self._settings.rule_generations
        for done, spread in enumerate(self._in_two_runs(start, count), start=1):
            is_last = done == count or time.monotonic() > shortening_begins
            if is_last or done % _GENERATIONS_PER_ROUND == 0:
                yield spread.mean, share * done / count
                yield self._scaled(spread.mean, _CAUTION), share * done / count
            if is_last:
                for shorter, part in self._shortened(spread):
                    yield shorter, share + (1 - share) * part
                    yield self._scaled(shorter, _CAUTION), share + (1 - share) * part
                return

    def _scaled(self, values: Doubles, factor: float) -> Doubles:
        return np.where(self._is_term, factor * values, values)

    def _in_two_runs(self, start: Doubles, count: int) -> Iterator[_Spread]:
        """The first may begin where little is learnt, and its probes then say little."""
        for generations in filter(None, [count // 4, count - count // 4]):
            for spread in self._evolved(_Spread(start, self._first_steps(start)), generations):
                start = spread.mean
                yield spread

    def _shortened(self, spread: _Spread) -> Iterator[tuple[Doubles, float]]:
        """The term that is missed least goes, and if it is missed the others are fitted again."""
        cost, (values, steps) = self._training.term_cost, spread
        while cost and len(terms := np.flatnonzero(values * self._is_term)) > 1:
            without = values * (1 - np.eye(len(values))[terms])
            now, *losses = self._losses(np.vstack([values, without]), _JUDGING_STARTS // 4)
            if min(losses) > now + cost * len(terms) + _MOST_RISE * abs(now):
                return
            values = without[np.argmin(losses)]
            steps = steps * ((values != 0) | ~self._is_term)
            if min(losses) > now + cost / 2:
                *_, (values, _) = self._evolved(_Spread(values, steps), _GENERATIONS_PER_ROUND)
            yield values, 1 - len(terms) / (len(values) + 1)

    def _first_steps(self, values: Doubles) -> Doubles:
        """Terms differ in size by many powers of ten, so each coefficient is probed by itself."""
        sizes, steps = _PROBES * (np.abs(values).max() or 1), []
        for unit in np.eye(len(values)):
            moves = np.outer(np.concatenate([[0], sizes, -sizes]), unit)
            now, *losses = self._losses(values + moves, _PROBING_STARTS)
            harm = np.reshape(losses, (2, -1)).mean(axis=0) - now
            is_harmless = np.logical_and.accumulate(harm <= _MOST_RISE * abs(now))
            steps.append(sizes[max(0, is_harmless.sum() - 1)])
        return np.asarray(np.divide(steps, math.sqrt(len(values))))

    def _evolved(self, first: _Spread, generations: int) -> Iterator[_Spread]:
        """CMA-ES on the coefficients that have a step."""
        from cmaes import CMA

        start, steps = first
        basis, size = np.diag(steps)[steps > 0], self._settings.rule_population
        optimizer = CMA(
            np.zeros(len(basis)), 1.0, population_size=size, seed=self._new_seeds(1)[0] % 2**32
        )
        for _ in range(generations):
            with one_blas_thread():
                samples = np.array([optimizer.ask() for _ in range(size)])
                table = start + samples @ basis
            losses = self._losses(table, self._settings.rule_starts)
            with one_blas_thread():
                optimizer.tell(list(zip(samples, losses, strict=True)))
                mean = start + optimizer.mean @ basis
            yield _Spread(mean, table.std(axis=0))

    def _judged(self, values: Doubles) -> float:
        """Always from the same starts, which no generation has."""
        seeds = [derived_seed(self._seed, Stream.TUNING, at) for at in range(_JUDGING_STARTS)]
        [loss] = self._losses_from(values[None], seeds)
        return float(loss + self._training.term_cost * np.count_nonzero(values * self._is_term))

    def _losses(self, table: Doubles, num_starts: int) -> Doubles:
        return self._losses_from(table, self._new_seeds(num_starts))

    def _new_seeds(self, count: int) -> list[int]:
        self._seeds_used += count
        numbers = range(self._seeds_used - count, self._seeds_used)
        return [derived_seed(self._seed, Stream.TUNING, number) for number in numbers]

    def _losses_from(self, table: Doubles, seeds: list[int]) -> Doubles:
        """Per line of coefficients, about the geometric mean, which a wild start sways less."""
        networks = Population.of([self._bare] * (len(table) * len(seeds)))
        networks = networks.with_coefficients(self._names, table.repeat(len(seeds), axis=0))
        scores = Scores.of(self._evaluate(networks, self._scoring, seeds * len(table)))
        logs = np.arcsinh(np.minimum(-scores.reward, _DIVERGED) / _SMALL_LOSS)
        return np.asarray(_SMALL_LOSS * np.sinh(logs.reshape(len(table), -1).mean(axis=1)))
