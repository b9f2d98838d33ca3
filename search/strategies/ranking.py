"""Which is better: by Pareto ranks on two objectives to be maximised, or by paired rewards."""

import bisect
import math

import numpy as np

from wann.arrays import Doubles, Indices

_EVIDENCE = 2.5
"""Standard errors by which one must lead. A lineage is tested in every generation."""


def rank(rewards: Doubles, second: Doubles) -> Indices:
    """Indices from best to worst: by front, then crowding distance, then reward.

    Those whose reward is not finite come last.
    """
    is_scored = np.isfinite(rewards)
    scored = np.flatnonzero(is_scored)
    rewards, second = rewards[scored], second[scored]
    front = fronts(rewards, second)
    crowding = crowding_distances(rewards, front) + crowding_distances(second, front)
    return np.append(scored[np.lexsort((-rewards, -crowding, front))], np.flatnonzero(~is_scored))


def fronts(first: Doubles, second: Doubles) -> Indices:
    """Each point's front, 0 for those that nothing dominates, in O(n log n)."""
    front = np.empty(len(first), np.int64)
    # Going by falling first objective, a front's latest point is its best in the second, so the
    # front dominates a new point exactly if that point does.
    latest: list[tuple[float, float]] = []
    order = np.lexsort((-second, -first))
    points = zip((-second[order]).tolist(), (-first[order]).tolist(), strict=True)
    for index, point in zip(order.tolist(), points, strict=True):
        front[index] = number = bisect.bisect_left(latest, point)
        latest[number : number + 1] = [point]
    return front


def crowding_distances(values: Doubles, front: Indices) -> Doubles:
    """The gap between each point's neighbours in its front, as a share of the front's range."""
    order = np.lexsort((values, front))
    ordered, own_front = values[order], front[order]
    first = np.searchsorted(own_front, own_front, side="left")
    last = np.searchsorted(own_front, own_front, side="right") - 1
    span, position = ordered[last] - ordered[first], np.arange(len(values))
    gaps = np.roll(ordered, -1) - np.roll(ordered, 1)
    shares = np.divide(gaps, span, out=np.zeros(len(values)), where=span > 0)
    distances = np.empty(len(values))
    distances[order] = np.where((position == first) | (position == last), np.inf, shares)
    return distances


def smallest_for_their_reward(rewards: Doubles, sizes: Doubles) -> Indices:
    """The reward-against-size front, by growing size. Of equal points, the first is kept."""
    order = np.lexsort((-rewards, sizes))
    best_before = np.append(-np.inf, np.maximum.accumulate(rewards[order])[:-1])
    improving: Indices = order[rewards[order] > best_before]
    return improving


def lead_beyond_chance(gains: Doubles) -> float:
    """The mean of paired differences, less what chance explains."""
    return float(gains.mean() - _EVIDENCE * gains.std() / math.sqrt(max(1, len(gains) - 1)))
