"""The second objective: what a search keeps small, beside making the reward large."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from wann import InputError, Network
from wann.errors import unknown
from wann.functions.imports import Reference, names_code
from wann.network import graph


def _depth(network: Network) -> int:
    alive = network.without_dead_parts()
    return int(graph.depths(alive.instant_connections, alive.num_neurons).max())


BUILT_IN: dict[str, Callable[[Network], int]] = {
    "connections": lambda network: network.num_connections,
    "neurons": lambda network: network.num_hidden,
    "inputs": lambda network: len(network.used_inputs),
    "depth": _depth,
}


def _objective(given: Any) -> str | Reference:
    if not isinstance(given, str) or names_code(given):
        return Reference.to(given)
    if given not in BUILT_IN:
        raise unknown("objective", given, BUILT_IN)
    return given


Objective = Annotated[str | Reference, PlainValidator(_objective), PlainSerializer(str)]


def cost_of(network: Network, objective: str | Reference) -> float:
    cost = BUILT_IN[objective](network) if isinstance(objective, str) else objective(network)
    if not isinstance(cost, int | float | np.number) or not math.isfinite(cost):
        raise InputError(f"the objective {objective} gave {cost!r:.60}, and not a finite number")
    return float(cost)


def title_of(objective: str | Reference) -> str:
    return str(objective).rpartition(":")[2]
