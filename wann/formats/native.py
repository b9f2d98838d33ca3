"""A network as JSON values, for a file of its own or inside another."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from wann.files import Format, gained_optional_keys
from wann.network import Network
from wann.settings import Settings

FORMAT = Format("wann.network", (gained_optional_keys,))


class _Record(Settings):
    num_inputs: int
    num_outputs: int
    activations: list[str]
    connections: list[tuple[int, int]]
    weights: list[float] | None = None
    metadata: dict[str, Any] | None = None


def to_record(network: Network) -> dict[str, Any]:
    return {
        "num_inputs": network.num_inputs,
        "num_outputs": network.num_outputs,
        "metadata": network.metadata,
        "activations": network.activations,
        "connections": network.connections.tolist(),
        "weights": None if network.weights is None else network.weights.tolist(),
    }


def from_record(record: object) -> Network:
    if isinstance(record, Network):
        return record
    return Network(**dict(_Record.model_validate(record)))


StoredNetwork = Annotated[Network, PlainValidator(from_record), PlainSerializer(to_record)]
"""The type of a network in another file's schema."""
