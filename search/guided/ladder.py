"""Selection on a ladder of sizes: each rung has a lineage, so that large networks push none out.

Place i of the population belongs to rung i modulo the number of rungs. A rung's parent always
gives way to its best child, since new wiring takes some generations to pay. The front keeps the
best that there has been.
"""

import math
from collections.abc import Sequence

from numpy.random import Generator

from search.evolution import Evolution
from search.guided.mutation import follow_hints
from wann import InputError, Network, Score

_SMALLEST_DEFAULT, _LARGEST_DEFAULT = 128, 2048
# Shares of its size by which a lineage moves in a generation. Slow pruning ends better than fast.
_GROWTH, _PRUNING, _PRUNING_OVER_BUDGET = 0.1, 0.025, 0.1
_LEAST_GROWTH = 32


def rungs(num_inputs: int, num_outputs: int, settings: Evolution) -> list[int]:
    """Falling sizes, two to each halving. The top is by default the size of a linear model."""
    default = min(max(num_inputs * num_outputs, _SMALLEST_DEFAULT), _LARGEST_DEFAULT)
    top, count = settings.max_connections or default, settings.num_sizes
    steps = range(min(count, settings.population_size))
    return sorted({max(1, round(top * 0.5 ** (step / 2))) for step in steps}, reverse=True)


def breed(
    networks: Sequence[Network], scores: Sequence[Score], settings: Evolution, rng: Generator
) -> list[Network]:
    sizes = rungs(networks[0].num_inputs, networks[0].num_outputs, settings)
    parents = [_parent(networks, scores, rung, sizes) for rung in range(len(sizes))]
    children = []
    for place in range(settings.population_size):
        sibling, rung = divmod(place, len(sizes))
        parent, hints = networks[parents[rung]], scores[parents[rung]].hints
        if hints is None:
            raise InputError(
                "a guided search needs scores with hints: pass hints=search.hinting to evaluate"
            )
        size = _next_size(parent.num_connections, sizes[rung], sizes[0])
        children.append(follow_hints(parent, hints, size, sibling == 0, rng))
    return children


def _parent(
    networks: Sequence[Network], scores: Sequence[Score], rung: int, sizes: Sequence[int]
) -> int:
    """The best of the rung's own networks and all others that fit it, or else the smallest."""
    scored = [i for i, score in enumerate(scores) if score.succeeded]
    rivals = [
        i for i in scored if i % len(sizes) == rung or networks[i].num_connections <= sizes[rung]
    ]
    if not rivals:
        return min(scored, key=lambda i: networks[i].num_connections)
    return max(rivals, key=lambda i: scores[i].reward)


def _next_size(present: int, rung: int, top: int) -> int:
    if present <= rung:
        return min(rung, present + max(_LEAST_GROWTH, math.ceil(_GROWTH * present)))
    pruning = _PRUNING_OVER_BUDGET if present > top else _PRUNING
    return max(rung, math.floor((1 - pruning) * present))
