"""A network as JSON values, for a file of its own or inside another."""

import functools
import json
from typing import Annotated, Any, BinaryIO

import numpy as np
from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    StrictInt,
    TypeAdapter,
    ValidationInfo,
)

from wann.errors import unknown
from wann.files import Format, gained_optional_keys
from wann.functions.activations import IDS, MAX_OWN, Activation
from wann.functions.function import Function, as_record
from wann.functions.imports import without_imports
from wann.functions.local_rules import MAX_COEFFICIENTS, LocalRule
from wann.network.columns import TYPES, Columns
from wann.network.network import Network
from wann.network.parts import Attributes
from wann.network.population import Population
from wann.network.taps import Scanning
from wann.settings import Settings

FORMAT = Format("wann.network", (gained_optional_keys,) * 3)
_PER_NETWORK = {"num_connections": int, "num_computed": int, "has_weights": bool, "kind_of": int}


class _Scanning(Settings):
    shape: tuple[int, int, int]
    levels: list[int | None]
    taps: list[tuple[str, int, int, int] | None]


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
    scanning: _Scanning | None = None
    coefficients: dict[str, float] = Field(default_factory=dict, max_length=2 * MAX_COEFFICIENTS)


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
        **({"scanning": _as_lists(scanning)} if (scanning := network.scanning) else {}),
        **({"coefficients": values} if (values := network.coefficients) else {}),
    }


def _as_lists(scanning: Scanning) -> dict[str, Any]:
    taps = [tap and list(tap) for tap in scanning.taps]
    return {"shape": list(scanning.shape), "levels": scanning.levels, "taps": taps}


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
    parts["scanning"] = parts["scanning"] and Scanning(**dict(parts["scanning"]))
    coefficients = tuple(parts.pop("coefficients").items())
    with without_imports():
        network = Network(**parts)
    attributes = network.attributes._replace(coefficients=coefficients)
    return Network.assembled(attributes, network.connection_columns, network.neuron_columns)


def _stored(network: Network, info: SerializationInfo) -> Any:
    if info.context is None:
        return to_record(network)
    return _in_stream(Population.of([network]), info.context)


def _restored(record: Any, info: ValidationInfo) -> Network:
    if info.context is None:
        return from_record(record)
    if isinstance(record, list):
        return _from_stream_of_version_2(record, info.context)
    return _from_stream(record, info.context)[0]


def _all_stored(networks: Population, info: SerializationInfo) -> Any:
    if info.context is None:
        return list(map(to_record, networks))
    return _in_stream(networks, info.context)


def _all_restored(records: Any, info: ValidationInfo) -> Population:
    if isinstance(records, Population):
        return records
    if info.context is not None and isinstance(records, dict):
        return _from_stream(records, info.context)
    return Population.of(_NETWORKS.validate_python(records, context=info.context))


def _in_stream(networks: Population, stream: BinaryIO) -> dict[str, Any]:
    """The columns go to the stream, and only their names and their start are given.

    Pydantic may write a member of a union twice, so they cannot simply be read in order.
    """
    start = stream.tell()
    for columns in networks.connections, networks.neurons:
        stream.writelines(columns.as_bytes.values())
    kinds = [
        kind._asdict()
        | {
            "own_activations": list(map(as_record, kind.own_activations)),
            "plastic_rule": kind.plastic_rule and as_record(kind.plastic_rule),
        }
        for kind in networks.kinds
    ]
    names = {
        "start": start,
        "connections": list(networks.connections),
        "neurons": list(networks.neurons),
    }
    return names | {"kinds": kinds} | {key: getattr(networks, key).tolist() for key in _PER_NETWORK}


def _from_stream(record: dict[str, Any], stream: BinaryIO) -> Population:
    def columns(names: list[str], length: int) -> Columns:
        return Columns(length, {name: stream.read(length * TYPES[name].itemsize) for name in names})

    stream.seek(record["start"])
    return Population(
        connections=columns(record["connections"], sum(record["num_connections"])),
        neurons=columns(record["neurons"], sum(record["num_computed"])),
        kinds=tuple(_attributes(**kind) for kind in record["kinds"]),
        **{key: np.array(record[key], kind) for key, kind in _PER_NETWORK.items()},
    )


def _from_stream_of_version_2(record: list[Any], stream: BinaryIO) -> Network:
    """A checkpoint of that version has pairs, and a table that starts with a column of delays."""
    sizes, lengths, activations, rule, metadata, encoding = record
    pairs, ids, weights, memory = (
        None if length is None else np.frombuffer(stream.read(length), kind)
        for length, kind in zip(lengths, ("(2,)<i4", "u1", "<f4", "(6,)<f4"), strict=True)
    )
    assert pairs is not None
    connections = Columns.of(source=pairs[:, 0], target=pairs[:, 1], weight=weights)
    if memory is not None:
        connections = connections.changed(delayed=memory[:, 0], plasticity=memory[:, 1:])
    rest = {"encoding": encoding, "metadata": metadata}
    attributes = _attributes(activations, rule, num_inputs=sizes[0], num_outputs=sizes[1], **rest)
    return Network.assembled(attributes, connections, Columns.of(activation=ids))


def _attributes(
    own_activations: list[Any],
    plastic_rule: Any,
    shape: Any = None,
    coefficients: Any = (),
    **rest: Any,
) -> Attributes:
    return Attributes(
        coefficients=tuple(map(tuple, coefficients)),
        shape=shape and tuple(shape),
        own_activations=tuple(_function(Activation, json.dumps(each)) for each in own_activations),
        plastic_rule=plastic_rule and _function(LocalRule, json.dumps(plastic_rule)),
        **rest,
    )


@functools.lru_cache(maxsize=256)
def _function(kind: type[Function], record: str) -> Any:
    with without_imports():
        return kind.of(json.loads(record))


StoredNetwork = Annotated[Network, PlainValidator(_restored), PlainSerializer(_stored)]
"""The type of a network in another file's schema. A stream as the context takes its arrays."""
StoredPopulation = Annotated[
    Population, PlainValidator(_all_restored), PlainSerializer(_all_stored)
]
_NETWORKS = TypeAdapter(list[StoredNetwork], config={"defer_build": True})
