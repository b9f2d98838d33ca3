"""Asking the workers for a generation's scores, and for only the hints that breeding will read."""

import dataclasses
from collections.abc import Callable

import numpy as np

from search.config.schema import Config
from search.strategies.guided.strategy import Guided
from search.strategies.search import Search
from wann import FixedWeights, Score, Training
from workers.scheduling.worker import Scorer


def start_scoring(search: Search, config: Config, pool: Scorer) -> Callable[[], list[Score]]:
    """Hints take longer than training. Where few networks breed, a second call gets theirs."""
    networks, seed, strategy = search.ask(), search.scoring_seed, config.evolution.strategy
    scoring = config.scoring.in_generation(search.generation)
    if search.hinting and isinstance(scoring, Training) and not search.generation:
        # Nobody waits for this. One worker compiles the other kernels while another trains.
        blank = networks[0].with_weights(np.zeros(networks[0].num_connections))
        pool.start([blank], FixedWeights(loss=scoring.loss), seed, hints=search.hinting)
    if not (isinstance(strategy, Guided) and strategy.has_few_parents):
        return pool.start(networks, scoring, seed, hints=search.hinting)
    wait_for_scores = pool.start(networks, scoring, seed)

    def wait_for_hints() -> list[Score]:
        scores = wait_for_scores()
        # A parent that fails now gives way to another, which needs hints in turn.
        while True:
            parents = strategy.parents(search.told(scores), np.random.default_rng(seed))
            if not (lacking := sorted({at for at in parents if scores[at].hints is None})):
                return scores
            scored = [scores[at].network or networks[at] for at in lacking]
            hinted = pool.start(scored, scoring.for_hints(), seed, hints=search.hinting)()
            for at, own in zip(lacking, hinted, strict=True):
                scores[at] = dataclasses.replace(scores[at], hints=own.hints) if own.hints else own

    return wait_for_hints
