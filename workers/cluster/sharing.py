"""A pool's fair part of a cluster, beside other pools and the user's own tasks and actors.

Pools need no coordinator. Each one's actors are named after it, so all see what the others have
asked for, and work out the same division.
"""

import math
import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

NAMESPACE = "wann-workers"
_ROUNDING = 1e-6


class Claims(NamedTuple):
    """On one resource, by everybody but the pool that asks."""

    total: float
    of_pools: Sequence[float] = ()
    in_use: float = 0
    """By others than pools, as are the rest. It cannot be taken back."""
    waiting: float = 0
    largest_waiting: float = 0

    def leave_for(self, wanted: float) -> float:
        theirs = self.in_use + self.waiting
        level = _level(self.total, [wanted, theirs, *self.of_pools])
        theirs = max(min(theirs, level), self.in_use, min(theirs, self.largest_waiting))
        return min(wanted, _level(max(0, self.total - theirs), [wanted, *self.of_pools]))


def _level(total: float, claims: list[float]) -> float:
    """The most that anybody gets, when those who claim less get all that they claim."""
    for place, claim in enumerate(sorted(claims)):
        if claim > (equal := total / (len(claims) - place)):
            return equal
        total -= claim
    return math.inf


class View(NamedTuple):
    needs: dict[str, float]
    """Of one worker."""
    claims: dict[str, Claims]
    others_wait: bool

    @property
    def larger_one_waits(self) -> bool:
        """Whether somebody needs the places of several workers at once."""
        return any(self.claims[name].largest_waiting > need for name, need in self.needs.items())

    def workers_for(self, wanted: int) -> int:
        return min(
            math.floor(self.claims[name].leave_for(wanted * need) / need + _ROUNDING)
            for name, need in self.needs.items()
        )


class Share:
    """One pool's place among the cluster's users. `needs` are a worker's resources."""

    def __init__(self, needs: dict[str, float]) -> None:
        self._needs, self._numbers = needs, count()
        self._pool = f"{needs.get('CPU', 0)} {needs.get('GPU', 0)} {uuid.uuid4().hex}"

    def next_name(self) -> str:
        return f"{self._pool} {next(self._numbers)}"

    def look(self, nodes: list[dict[str, float]], asked: int, unstarted: int) -> View:
        """With the numbers of the pool's own workers."""
        import ray
        from ray.autoscaler.v2.sdk import get_cluster_status

        status = get_cluster_status(ray.get_runtime_context().gcs_address)
        used = defaultdict(float, {u.resource_name: u.used for u in status.cluster_resource_usage})
        demands = status.resource_demands
        waiting = [
            (each.bundle, each.count)
            for demand in [*demands.ray_task_actor_demand, *demands.placement_group_demand]
            for each in demand.bundles_by_count
            if any(_fits(each.bundle, node) for node in nodes)
        ]
        pools = Counter(
            actor["name"].rpartition(" ")[0]
            for actor in ray.util.list_named_actors(all_namespaces=True)
            if isinstance(actor, dict) and actor["namespace"] == NAMESPACE
        )
        del pools[self._pool]
        claims, others_wait = {}, False
        for name, need in self._needs.items():
            of_pools = [float(pool.split()[name == "GPU"]) * size for pool, size in pools.items()]
            pending = sum(bundle.get(name, 0) * number for bundle, number in waiting)
            beyond_pools, own_pending = used[name] - sum(of_pools) - asked * need, unstarted * need
            theirs = max(0, beyond_pools + pending)
            in_use = max(0, beyond_pools + min(pending, own_pending))
            total = sum(node.get(name, 0) for node in nodes)
            sizes = (bundle.get(name, 0) for bundle, _ in waiting)
            largest = max((size for size in sizes if in_use + size <= total), default=0)
            claims[name] = Claims(total, of_pools, in_use, theirs - in_use, largest)
            others_wait |= pending > own_pending + _ROUNDING
        return View(self._needs, claims, others_wait)


def _fits(bundle: dict[str, float], node: dict[str, float]) -> bool:
    return all(amount <= node.get(name, 0) for name, amount in bundle.items())
