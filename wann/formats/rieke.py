"""The JSON of Rieke's evolution-learning code: linear outputs, one hidden activation, no bias."""

from typing import Any

from pydantic import BaseModel, Field

from wann.errors import InputError, unknown
from wann.functions.activations import IDS
from wann.network.network import MAX_NEURONS, Network


class _Record(BaseModel):
    """The keys that describe the network. His mutation rates and layer lists are ignored."""

    in_size: int
    out_size: int = Field(le=MAX_NEURONS)
    num_neurons: int = Field(le=MAX_NEURONS)
    activation_name: str = "relu"
    connections: list[tuple[int, int]]
    weights: list[float] | None = None


def from_record(document: dict[str, Any]) -> Network:
    record = _Record.model_validate(document)
    num_hidden = record.num_neurons - record.in_size - record.out_size
    if num_hidden < 0 or min(record.in_size, record.out_size) < 1:
        raise InputError("in_size and out_size must be positive, and within num_neurons together")
    if record.activation_name not in IDS:
        raise unknown("activation", record.activation_name, IDS)
    activations = ["linear"] * record.out_size + [record.activation_name] * num_hidden
    return Network(record.in_size, record.out_size, record.connections, activations, record.weights)
