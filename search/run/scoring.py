"""Asking the workers for a generation's scores, and for only the hints that breeding will read."""

import dataclasses
from collections.abc import Callable

import numpy as np

from search.config.schema import Config
from search.strategies.search import Search
from wann import Scores
from workers.scheduling.worker import Request, Scorer


def start_scoring(search: Search, config: Config, pool: Scorer) -> Callable[[], Scores]:
    """Hints take longer than training. Where few networks breed, a second call gets theirs."""
    networks, strategy = search.population, config.evolution
    scoring = config.scoring.in_generation(search.generation)
    request = Request(scoring, search.scoring_seed, hints=search.hinting)
    if not strategy.has_few_parents:
        return pool.score(networks, request)
    wait_for_scores = pool.score(networks, request._replace(hints=None))

    def wait_for_hints() -> Scores:
        scores = list(first := wait_for_scores())
        # A parent that fails now gives way to another, which needs hints in turn.
        while True:
            generation = search.with_scores(Scores.of(scores))
            parents = strategy.parents(generation, np.random.default_rng(request.seed))
            if not (lacking := sorted({at for at in parents if scores[at].hints is None})):
                return generation.scores
            scored = first.as_scored(networks).taken(lacking)
            hinted = pool.score(scored, request._replace(scoring=scoring.for_hints()))()
            for at, again in zip(lacking, hinted, strict=True):
                scores[at] = (
                    dataclasses.replace(scores[at], hints=again.hints) if again.hints else again
                )

    return wait_for_hints
