"""Mutating the coefficients of a learning rule that evolves with the wiring."""

import numpy as np
from numpy.random import Generator

from search.strategies.strategy import Generation
from wann import Population

_P_SCALED, _P_TERM_CHANGED, _LOG_DEVIATION = 0.5, 0.25, 0.25
_DECADES_OF_A_NEW_TERM = 3


def with_mutated_coefficients(
    children: Population, generation: Generation, num_kept: int, rng: Generator
) -> Population:
    """Those that came without any take the best network's. The first `num_kept` do not change."""
    scored = generation.scored
    if not (best := dict(scored.kinds[scored.kind_of[generation.rewards.argmax()]].coefficients)):
        return children
    table = children.coefficients(best)
    for values in table[num_kept:]:
        if rng.random() < _P_SCALED:
            values *= rng.lognormal(0, _LOG_DEVIATION, len(values))
        if rng.random() < _P_TERM_CHANGED:  # One comes or goes.
            size = (np.abs(values).max() or 1) * 0.1 ** rng.uniform(0, _DECADES_OF_A_NEW_TERM)
            place = rng.integers(len(values))
            values[place] = 0 if values[place] else size * rng.choice([-1, 1])
    return children.with_coefficients(list(best), table)
