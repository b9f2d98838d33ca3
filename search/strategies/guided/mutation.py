"""A child from its parent's hints: growth, removal and rewiring in one step."""

from collections import Counter

import numpy as np
from numpy.random import Generator

from search.strategies.strategy import Strategy, own_mutation
from wann import Hints, InputError, Network, Score
from wann.arrays import Indices
from wann.network.addition import Addition

# A child replaces this share of its connections or up to so many times fewer, on a log scale.
_MOST_REWIRED, _RANGE_REWIRED = 0.24, 8
_CHANCE_OF_A_NEURON = 0.5
# Makes siblings differ: the spread of the factors on estimates, and the share taken of tried hints.
_NOISE, _SHARE_TAKEN = 0.3, 0.75


def hints_of(score: Score) -> Hints:
    if score.hints is None:
        raise InputError(
            "a guided search needs scores with hints: pass hints=search.hinting to evaluate"
        )
    return score.hints


def with_own_mutations(child: Network, settings: Strategy, rng: Generator) -> Network:
    """Beside them, doing nothing more has a weight of 1."""
    for function, weight in settings.mutations.items():
        if rng.random() < weight / (1 + weight):
            mutant = own_mutation(function, child, rng)
            child = mutant if mutant and settings.allows(mutant) else child
    return child


def follow_hints(
    parent: Network,
    hints: Hints,
    size: int,
    is_eldest: bool,
    rng: Generator,
    most_rewired: float = _MOST_REWIRED,
) -> Network:
    """A child of at most `size` connections, without dead parts."""
    if hints.are_tried:
        additions, removals = _from_trials(hints, size, 1.0 if is_eldest else _SHARE_TAKEN, rng)
    else:
        additions, removals = _from_estimates(hints, size, most_rewired, rng)
    return parent.with_additions(additions).without_connections(removals).without_dead_parts()


def _from_estimates(
    hints: Hints, size: int, most_rewired: float, rng: Generator
) -> tuple[list[Addition], Indices]:
    """The least important connections make room for the most promising."""
    present = len(hints.importance)
    share = most_rewired / _RANGE_REWIRED * _RANGE_REWIRED ** rng.random()
    neurons = [each for each in hints.additions if each.activation and each.num_connections < size]
    additions = []
    if neurons and rng.random() < _CHANCE_OF_A_NEURON:
        additions.append(neurons[rng.integers(len(neurons))])
    in_neuron = sum(each.num_connections for each in additions)
    wanted = min(size, max(1, round(share * size), size - present))
    additions += spread_over_targets(hints, max(0, wanted - in_neuron), rng)
    excess = present + sum(each.num_connections for each in additions) - size
    noisy = hints.importance * rng.lognormal(0, _NOISE, present)
    noisy[hints.spare] = -np.inf
    return additions, np.argsort(noisy, kind="stable")[: max(len(hints.spare), excess)]


def spread_over_targets(hints: Hints, count: int, rng: Generator) -> list[Addition]:
    """A target's best sources are much alike, so every target gets one before any gets two."""
    connections = [each for each in hints.additions if each.activation is None]
    noisy = [each.gain for each in connections] * rng.lognormal(0, _NOISE, len(connections))
    taken: Counter[tuple[int, ...]] = Counter()
    turns: list[tuple[int, int, Addition]] = []
    for index in np.argsort(-noisy, kind="stable").tolist():
        turns.append((taken[connections[index].targets], len(turns), connections[index]))
        taken[connections[index].targets] += 1
    return [connection for _, _, connection in sorted(turns)[:count]]


def _from_trials(
    hints: Hints, size: int, share: float, rng: Generator
) -> tuple[list[Addition], Indices]:
    """The spare connections go, and the best additions fill the room. Only size forces more."""
    removals = hints.spare[rng.random(len(hints.spare)) < share]
    room, additions = size - len(hints.importance) + len(removals), []
    if room < 0:
        others = np.setdiff1d(np.arange(len(hints.importance)), removals)
        by_importance = others[np.argsort(hints.importance[others], kind="stable")]
        return [], np.append(removals, by_importance[:-room])
    for addition in hints.additions:
        if rng.random() < share and addition.num_connections <= room:
            additions.append(addition)
            room -= addition.num_connections
    return additions, removals
