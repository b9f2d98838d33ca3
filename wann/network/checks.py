"""What a network's parts must satisfy. Each check gives the part as the network keeps it."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wann.arrays import Floats, Ints
from wann.errors import InputError
from wann.functions.plasticity import COEFFICIENTS
from wann.network import graph
from wann.network.graph import BIAS


def checked_connections(
    connections: ArrayLike,
    num_inputs: int,
    num_outputs: int,
    num_neurons: int,
    delayed: NDArray[np.bool_] | None = None,
    may_repeat: bool = False,
) -> Ints:
    """A delayed connection may start anywhere but at the constant, and may close a cycle."""
    try:
        pairs = np.asarray(connections)
    except ValueError:
        raise InputError("connections must all be (source, target) pairs") from None
    if pairs.size == 0:
        return np.zeros((0, 2), np.int32)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError("connections must be (source, target) pairs of whole numbers")

    def refuse(faulty: NDArray[np.bool_], reason: str) -> None:
        if faulty.any():
            raise InputError(f"connection {pairs[faulty.argmax()].tolist()} {reason}")

    sources, targets = pairs.T
    is_outside = (sources < BIAS) | (targets < 0) | (pairs >= num_neurons).any(axis=1)
    refuse(is_outside, f"names a neuron outside 0 to {num_neurons - 1}")
    checked = pairs.astype(np.int32, order="C")
    delayed = np.zeros(len(pairs), bool) if delayed is None else delayed
    graph.depths(checked[~delayed], num_neurons)
    refuse(delayed & (sources == BIAS), "is a bias, which cannot be delayed")
    refuse(targets < num_inputs, "ends at an input")
    is_from_output = (sources >= num_inputs) & (sources < num_inputs + num_outputs)
    refuse(is_from_output & ~delayed, "starts at an output")
    is_repeat = np.ones(len(pairs), bool)
    is_repeat[np.unique(2 * checked.view(np.int64)[:, 0] + delayed, return_index=True)[1]] = False
    refuse(is_repeat & (not may_repeat), "is listed twice")
    return checked


def checked_weights(weights: ArrayLike | None, num_connections: int) -> Floats | None:
    if weights is None:
        return None
    values = finite_floats(weights)
    if values.shape != (num_connections,):
        raise InputError(f"{num_connections} connections need as many weights, not {values.shape}")
    return values


def checked_delays(delayed: ArrayLike | None, connections: ArrayLike) -> NDArray[np.bool_] | None:
    if delayed is None:
        return None
    flags, count = np.asarray(delayed), len(np.asarray(connections, object))
    if flags.shape != (count,) or not np.isin(flags, (0, 1)).all():
        raise InputError(f"delayed needs True or False for each of {count} connections")
    return flags.astype(bool)


def checked_plasticity(plasticity: ArrayLike | None, count: int, has_rule: bool) -> Floats | None:
    """A row of coefficients for each connection. A rate of 0 makes a connection fixed."""
    if plasticity is None:
        if has_rule:
            raise InputError("a plastic_rule needs plasticity, with a rate for each connection")
        return None
    width = 1 if has_rule else len(COEFFICIENTS)
    try:
        values = finite_floats(plasticity)
    except (ValueError, TypeError):
        values = np.zeros(1 + count, np.float32)
    if values.shape != (count, width) and not (has_rule and values.shape == (count,)):
        needed = "a rate" if has_rule else f"a finite row of {', '.join(COEFFICIENTS)}"
        raise InputError(f"plasticity needs {needed} for each of {count} connections")
    table = np.zeros((count, len(COEFFICIENTS)), np.float32)
    table[:, :width] = values.reshape(count, width)
    table[table[:, 0] == 0] = 0
    return table


def checked_places(places: Iterable[int | None], count: int, kind: str) -> Ints:
    """Each one is among `count` earlier inputs or outputs, or is None, which becomes -1."""
    given = list(places)
    kept = [place for place in given if place is not None]
    are_numbers = all(np.issubdtype(type(place), np.integer) for place in kept)
    if not (given and are_numbers and len(set(kept).intersection(range(count))) == len(kept)):
        raise InputError(
            f"give one or more {kind}: each None, or a different number from 0 to {count - 1}"
        )
    return np.array([-1 if place is None else place for place in given], np.int32)


def strict_json(metadata: Any) -> str:
    try:
        return json.dumps(metadata, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"the metadata is not strict JSON ({error})") from None


def finite_floats(weights: ArrayLike) -> Floats:
    with np.errstate(over="ignore"):
        values = np.asarray(weights, np.float32)
    if not np.isfinite(values).all():
        raise InputError("weights must be finite 32-bit numbers")
    return values
