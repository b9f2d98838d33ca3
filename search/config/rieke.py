"""Rieke's flat parameter files, rearranged into our sections."""

import math
from typing import Any

from search.evolution import Evolution
from wann import Training
from wann.errors import InputError, unknown

_RENAMED = {
    "dataset": ("data", "name"),
    "num_generations": ("run", "generations"),
    "num_workers": ("run", "workers"),
    "use_cuda": ("run", "use_cuda"),
}
_PLACES = (
    {key: ("training", key) for key in Training.model_fields}
    | {key: ("evolution", key) for key in Evolution.model_fields}
    | _RENAMED
)
_DERIVED = ("num_inputs", "num_outputs", "train_only_outputs")


def is_rieke_file(document: dict[str, Any]) -> bool:
    return "num_inputs" in document or "num_generations" in document


def translate(flat: dict[str, Any]) -> dict[str, Any]:
    # What his code does without being told.
    sections: dict[str, Any] = {
        "data": {"validation_fraction": 0},
        "evolution": {"connect_to_outputs": False},
    }
    for key, value in flat.items():
        if key in _PLACES:
            section, name = _PLACES[key]
            sections.setdefault(section, {})[name] = value
        elif key not in _DERIVED:
            raise unknown("key", key, [*_PLACES, *_DERIVED])
    if flat.get("train_only_outputs"):
        sections.setdefault("training", {})["learning_rule"] = "last_layer"
    sections["data"] |= _image_size(flat)
    return sections


def _image_size(flat: dict[str, Any]) -> dict[str, int]:
    """His files give the size of the images as a number of inputs."""
    if flat.get("num_outputs", 10) != 10:
        raise InputError(f"num_outputs is {flat['num_outputs']}, but the data has 10 classes")
    is_digits = flat.get("dataset", "digits") == "digits"
    inputs = flat.get("num_inputs", 64 if is_digits else 256)
    if inputs not in ([64] if is_digits else [size**2 for size in range(1, 29)]):
        raise InputError(f"num_inputs is {inputs}, which is not a number of pixels of the data")
    return {} if is_digits else {"size": math.isqrt(int(inputs))}
