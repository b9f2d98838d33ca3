"""Finding a learning rule's coefficients for one network, and leaving out terms that do not pay."""

import contextlib
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from search.analysis.controls import pool_for, with_held_out_rows
from search.analysis.tuning import Tuning
from wann import Dataset, InputError, Network, Population, Scores, Training, deadline
from wann.arrays import Doubles
from wann.errors import blaming
from wann.randomness import Stream, derived_seed
from wann.scoring.costs import Priced
from wann.scoring.scoring import Evaluator
from wann.scoring.training import rows_of
from wann.threads import one_blas_thread
from workers.settings import PoolSettings

_JUDGING_STARTS, _PROBING_STARTS, _GENERATIONS_PER_ROUND = 16, 3, 10
_SMALL_LOSS, _DIVERGED = 1e-3, 1e30
_FIRST_FACTORS, _PROBES = 4.0 ** np.arange(-6, 4), 4.0 ** np.arange(-7, 3)
_HARMLESS = 0.15
"""The share by which a first step of one coefficient may raise the loss."""
_SHARE_BEFORE_SHORTENING = 0.6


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
        tuning: keys of that section, such as `rule_generations`.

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
        settings, on = Tuning(**tuning), PoolSettings(workers=workers)
    with pool_for(with_held_out_rows(rows_of(data)), training, on) as pool:
        *_, best = RuleTuner(network, training, pool.evaluate, settings, seed).results(ends)
    return best


class RuleTuner:
    """Every generation has new rows, starting weights and feedback weights."""

    def __init__(
        self, network: Network, training: Training, evaluate: Evaluator, settings: Tuning, seed: int
    ) -> None:
        if not training.values:
            raise InputError(
                f"the rule {training.learning_rule} has no coefficients. Give its function keyword"
                " arguments with defaults, or choose term_pool"
            )
        if not training.learns:
            raise InputError("with an lr of 0 or no optimizer, nothing learns under any rule")
        self._training, self._evaluate, self._settings = training, evaluate, settings
        self._bare, self._names = network.with_weights(None), list(training.values)
        free = dict.fromkeys([*Priced.model_fields.keys() - {"loss"}, "term_cost"], 0.0)
        changes = {"evolve_coefficients": True, "evaluation_period": "validation"}
        self._scoring = training.model_copy(update=free | changes)
        self._seed, self._seeds_used = seed, _JUDGING_STARTS

    def results(self, ends: float = math.inf) -> Iterator[TunedRule]:
        """The best so far, again and again, until the moment `ends` at the latest."""
        best = self._result(np.array(list(self._training.values.values())), 0.0)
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
        values = np.array(list(self._training.values.values()))
        scaled = np.outer(_FIRST_FACTORS, values)
        values = scaled[self._losses(scaled, _JUDGING_STARTS).argmin()]
        yield values, 0.0
        share = _SHARE_BEFORE_SHORTENING if self._training.term_cost else 1.0
        stage_ends = time.monotonic() + share * (ends - time.monotonic())
        count = self._settings.rule_generations
        for done, latest in enumerate(self._in_two_runs(values, count), start=1):
            is_last = done == count or (share < 1 and time.monotonic() > stage_ends)
            if is_last or done % _GENERATIONS_PER_ROUND == 0:
                yield latest[0], share * done / count
            if is_last:
                break
        for shorter, part in self._shortened(*latest):
            yield shorter, share + (1 - share) * part

    def _in_two_runs(self, values: Doubles, count: int) -> Iterator[tuple[Doubles, Doubles]]:
        """The first may start where little is learnt, and its probes then say little."""
        for generations in filter(None, [count // 4, count - count // 4]):
            for latest in self._evolved(values, self._first_steps(values), generations):
                yield latest
            values = latest[0]

    def _shortened(self, values: Doubles, steps: Doubles) -> Iterator[tuple[Doubles, float]]:
        """The term that is missed least goes, and the others are fitted again."""
        cost, least, count = self._training.term_cost, self._judged(values), len(values)
        while cost and len(present := np.flatnonzero(values)) > 1:
            without = values * (1 - np.eye(count)[present])
            now, *losses = self._losses(np.vstack([values, without]), _JUDGING_STARTS // 2)
            values = without[np.argmin(losses)]
            if min(losses) > now + cost / 2:
                steps = steps * (values != 0)
                *_, (values, _) = self._evolved(values, steps, _GENERATIONS_PER_ROUND)
            yield values, 1 - len(present) / (count + 1)
            least = min(least, loss := self._judged(values))
            if loss > least + 2 * cost:
                return

    def _first_steps(self, values: Doubles) -> Doubles:
        """Terms differ in size by many powers of ten, so each coefficient is probed by itself."""
        sizes, steps = _PROBES * (np.abs(values).max() or 1), []
        for unit in np.eye(len(values)):
            moves = np.outer(np.concatenate([[0], sizes, -sizes]), unit)
            now, *losses = self._losses(values + moves, _PROBING_STARTS)
            harm = np.reshape(losses, (2, -1)).mean(axis=0) - now
            is_harmless = np.logical_and.accumulate(harm <= _HARMLESS * abs(now))
            steps.append(sizes[max(0, is_harmless.sum() - 1)])
        return np.asarray(np.divide(steps, math.sqrt(len(values))))

    def _evolved(
        self, start: Doubles, steps: Doubles, generations: int
    ) -> Iterator[tuple[Doubles, Doubles]]:
        """CMA-ES on those with a step. Gives each generation's mean, with its steps."""
        from cmaes import CMA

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
            yield mean, table.std(axis=0)

    def _judged(self, values: Doubles) -> float:
        """Always from the same starts, which no generation has."""
        seeds = [derived_seed(self._seed, Stream.TUNING, at) for at in range(_JUDGING_STARTS)]
        [loss] = self._losses_from(values[None], seeds)
        return float(loss + self._training.term_cost * np.count_nonzero(values))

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
