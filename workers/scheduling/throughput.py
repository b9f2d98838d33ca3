"""How fast each worker is, and from that, who gets which networks."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence, Set
from itertools import accumulate, pairwise
from statistics import fmean, median

from wann import Population
from wann.arrays import Indices

# In connections: what a neuron's activation, or an output's part of the loss, roughly costs.
_COST_OF_A_NEURON = 8
# A call has costs of its own, which favours few; short ones lose less and even out better.
_SECONDS_PER_CALL, _SHORTEST_SHARE, _LONGEST_SHARE, _LONGEST_TURN = 0.003, 0.015, 10.0, 1.0
# Speeds waver, so of shares longer than these seconds a part is kept to even out the finish.
_LONG_SHARE, _KEPT_BACK = 1.5, 0.2
# Until speeds are known, a worker gets this part of its fair share at a time.
_PROBE = 1 / 8
# With this many networks in a share, one more or less matters little.
_MANY = 48
_WEIGHT_OF_NEWS, _BENEFIT_OF_THE_DOUBT = 0.3, 1.25


def estimated_costs(networks: Population) -> Indices:
    return networks.num_connections + _COST_OF_A_NEURON * networks.num_computed


def shares_of(networks: Population, sizes: list[float]) -> list[list[int]]:
    """For threads, in these proportions. Of many networks, neighbours stay together."""
    costs = dict(enumerate(estimated_costs(networks).tolist()))
    if len(costs) > _MANY * len(sizes):
        return list(filter(None, _in_runs(costs, sizes, math.inf)))
    by_cost = dict(sorted(costs.items(), key=lambda item: -item[1]))
    return [sorted(share) for share in _in_turn(by_cost, sizes, math.inf) if share]


class Throughput:
    """For one way of scoring. A speed is in cost per second."""

    def __init__(self, timeout: float | None = None, has_clients: bool = False) -> None:
        """With clients who wait for their turns, shares are short from the first."""
        longest = _LONGEST_TURN if has_clients else _LONGEST_SHARE
        self._longest_share = min(longest, (timeout or math.inf) / 4)
        self._probe = 0 if has_clients else _PROBE
        self._speeds: dict[Hashable, float] = {}
        self._warm: set[Hashable] = set()

    def note(self, worker: Hashable, cost: float, seconds: float) -> None:
        """A worker's first call is not counted, since it loads or compiles kernels."""
        if worker in self._warm:
            before = 1 / self._speeds[worker] if worker in self._speeds else seconds / cost
            self._speeds[worker] = 1 / (before + _WEIGHT_OF_NEWS * (seconds / cost - before))
        self._warm.add(worker)

    def keep_only(self, workers: Set[Hashable]) -> None:
        self._speeds = {
            worker: speed for worker, speed in self._speeds.items() if worker in workers
        }
        self._warm.intersection_update(workers)

    def is_warm(self, worker: Hashable) -> bool:
        return worker in self._warm

    def expected_seconds(self, worker: Hashable, cost: float) -> float | None:
        if not self._speeds:
            return None
        return cost / (self._speeds.get(worker) or median(self._speeds.values()))

    def workers_of_use(self, costs: Sequence[float]) -> int:
        if not self._speeds:
            return len(costs)
        seconds = sum(costs) / median(self._speeds.values())
        return min(len(costs), math.ceil(seconds / _SHORTEST_SHARE))

    def deal(
        self,
        waiting: Mapping[int, float],
        idle: Sequence[Hashable],
        busy: Mapping[Hashable, float],
        keeps_relatives: bool = False,
    ) -> list[list[int]]:
        """A share for each idle worker, so that all finish together. Some work may be left over.

        Args:
            waiting: each network's cost, the highest first.
            busy: the seconds that each other worker still needs for its share.
            keeps_relatives: together. Mixed shares even out better, as wrong costs cancel.
        """
        typical = median(self._speeds.values()) if self._speeds else 1.0
        speeds = {worker: self._speeds.get(worker, typical) for worker in [*idle, *busy]}
        work = sum(waiting.values())
        horizon = _time_to_finish(work, speeds, busy)
        mean_cost, fastest = work / len(waiting), max(speeds.values())
        slowest_useful = 2 * max(horizon, mean_cost / fastest)
        if not self._speeds:
            horizon *= self._probe
        else:
            horizon *= 1 - _KEPT_BACK * (horizon > _LONG_SHARE and len(speeds) > 1)
            horizon = min(max(horizon, _SHORTEST_SHARE), self._longest_share)

        turns = [(mean_cost / speeds[worker], place) for place, worker in enumerate(idle)]
        turns = [turn for turn in turns if turn[0] <= slowest_useful]
        if self._speeds:
            turns = sorted(turns)[: math.ceil(work / fastest / _SHORTEST_SHARE)]
        places, shares = [place for _, place in turns], [list[int]() for _ in idle]
        own_speeds = [speeds[idle[place]] for place in places]
        has_many = places and min(work / len(places), horizon * min(own_speeds)) > _MANY * mean_cost
        deal = _in_runs if has_many and keeps_relatives else _in_turn
        for place, share in zip(places, deal(waiting, own_speeds, horizon), strict=True):
            shares[place] = share
        for worker, share in zip(idle, shares, strict=True):
            if not share and worker in self._speeds:  # Or it would never be measured again.
                self._speeds[worker] = min(fastest, _BENEFIT_OF_THE_DOUBT * speeds[worker])
        return shares


def _in_turn(waiting: Mapping[int, float], speeds: list[float], horizon: float) -> list[list[int]]:
    """Each network goes to the worker that would finish one more soonest."""
    mean_cost, shares = fmean(waiting.values()), [list[int]() for _ in speeds]
    turns = sorted((mean_cost / speed, place, 0.0) for place, speed in enumerate(speeds))
    for index, cost in waiting.items():
        if not turns:
            break
        _, place, seconds = heapq.heappop(turns)
        shares[place].append(index)
        if (seconds := seconds + cost / speeds[place]) < horizon:
            heapq.heappush(turns, (seconds + mean_cost / speeds[place], place, seconds))
    return shares


def _in_runs(waiting: Mapping[int, float], speeds: list[float], horizon: float) -> list[list[int]]:
    """Relatives have nearly the same cost, so they stay together, and their neurons are shared."""
    indices, totals = list(waiting), list(accumulate(waiting.values()))
    seconds = min(horizon, totals[-1] / sum(speeds))
    ends = [1 + bisect_left(totals, seconds * speed) for speed in accumulate(speeds)]
    return [indices[start:end] for start, end in pairwise([0, *ends])]


def _time_to_finish(
    work: float, speeds: Mapping[Hashable, float], busy: Mapping[Hashable, float]
) -> float:
    """If each busy worker joins in when it is free."""
    speed = sum(speed for worker, speed in speeds.items() if worker not in busy)
    for worker in sorted(busy, key=busy.__getitem__):
        if (seconds := busy[worker] + _SECONDS_PER_CALL) < work / speed:
            work, speed = work + seconds * speeds[worker], speed + speeds[worker]
    return work / speed
