"""A network as JSON values, for a file of its own or inside another."""

import functools
import json
from typing import Annotated, Any

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    StrictInt,
    ValidationInfo,
)

from wann.errors import unknown
from wann.files import Format, gained_optional_keys
from wann.functions.activations import IDS, MAX_OWN, Activation
from wann.functions.function import Function, as_record
from wann.functions.imports import without_imports
from wann.functions.local_rules import LocalRule
from wann.network.memory import Memory
from wann.network.network import Network
from wann.settings import Settings

FORMAT = Format("wann.network", (gained_optional_keys,) * 3)


class _Record(Settings):
    num_inputs: int
    num_outputs: int
    activations: list[str | StrictInt]
    """A built-in one's name, or a place in `formulas`."""
    formulas: list[dict[str, Any]] = Field(default_factory=list, max_length=MAX_OWN)
    connections: list[tuple[int, int]]
    weights: list[float] | None = None
    metadata: dict[str, Any] | None = None
    delayed: list[bool] | None = None
    plasticity: list[float] | list[list[float]] | None = None
    plastic_rule: str | dict[str, Any] | None = None


def to_record(network: Network) -> dict[str, Any]:
    own = network.own_activations
    return {
        "num_inputs": network.num_inputs,
        "num_outputs": network.num_outputs,
        "metadata": network.metadata,
        "activations": [a if isinstance(a, str) else own.index(a) for a in network.activations],
        **({"formulas": list(map(as_record, own))} if own else {}),
        "connections": network.connections.tolist(),
        "weights": None if network.weights is None else network.weights.tolist(),
        **(_memory_of(network) if network.has_memory else {}),
    }


def _memory_of(network: Network) -> dict[str, Any]:
    plasticity, rule = network.plasticity, network.plastic_rule
    return {
        "delayed": network.delayed.tolist(),
        "plasticity": None if plasticity is None else plasticity.tolist(),
        "plastic_rule": rule and as_record(rule),
    }


def from_record(record: object) -> Network:
    if isinstance(record, Network):
        return record
    parts = dict(_Record.model_validate(record))
    known: dict[str | int, Any] = dict(enumerate(map(Activation.of, parts.pop("formulas"))))
    for name in set(parts["activations"]) - known.keys() - IDS.keys():
        raise unknown("activation", name, IDS)
    parts["activations"] = [known.get(each, each) for each in parts["activations"]]
    with without_imports():
        return Network(**parts)


def _stored(network: Network, info: SerializationInfo) -> Any:
    """With a stream as the context, the arrays go there, and only their lengths are given."""
    if info.context is None:
        return to_record(network)
    sizes, *arrays, own, memory, metadata, encoding = network.__getstate__()
    arrays.append(memory and memory.rows)
    rule = memory and memory.rule and as_record(memory.rule)
    lengths = [None if array is None else info.context.write(array) for array in arrays]
    return sizes, lengths, list(map(as_record, own)), rule, metadata, encoding


def _restored(record: Any, info: ValidationInfo) -> Network:
    if info.context is None:
        return from_record(record)
    sizes, lengths, own, rule, *texts = record
    *arrays, rows = (None if length is None else info.context.read(length) for length in lengths)
    activations = tuple(_function(Activation, json.dumps(each)) for each in own)
    memory = rows and Memory(rows, rule and _function(LocalRule, json.dumps(rule)))
    network = object.__new__(Network)
    network.__setstate__((tuple(sizes), *arrays, activations, memory, *texts))
    return network


@functools.lru_cache(maxsize=256)
def _function(kind: type[Function], record: str) -> Any:
    with without_imports():
        return kind.of(json.loads(record))


StoredNetwork = Annotated[Network, PlainValidator(_restored), PlainSerializer(_stored)]
"""The type of a network in another file's schema."""
