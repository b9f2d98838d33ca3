"""Rieke's flat parameter files, rearranged into our sections."""

import math
from typing import Any

from pydantic import BaseModel

from search.strategies.evolution import OWNERS
from wann import SwingUp, Training
from wann.errors import InputError, unknown

_COMMON = {key: ("evolution", key) for key in OWNERS} | {
    "dataset": ("data", "name"),
    "num_generations": ("run", "generations"),
    "num_workers": ("run", "workers"),
    "use_cuda": ("run", "use_cuda"),
}
_TRAINED = _COMMON | {key: ("training", key) for key in Training.model_fields}
_AGNOSTIC = _COMMON | {
    "env_name": ("environment", "id"),
    "batch_size": ("agnostic", "num_samples"),
    "num_trials": ("agnostic", "num_trials"),
}
# These follow from the task, or concern only how his code ran.
_WITHOUT_PLACE = (
    "num_inputs",
    "num_outputs",
    "train_only_outputs",
    "take_argmax_action",
    "test_every",
    "use_torch",
)


def is_rieke_file(document: dict[str, Any]) -> bool:
    return "num_inputs" in document or "num_generations" in document


def translate(flat: dict[str, Any]) -> dict[str, Any]:
    is_agnostic = "env_name" in flat or (
        "p_change_activation" in flat and not flat.keys() & {"learning_rule", "optimizer", "lr"}
    )
    places = _AGNOSTIC if is_agnostic else _TRAINED
    sections: dict[str, Any] = (
        {"agnostic": {}, "evolution": {"guided": False}}
        if is_agnostic
        else {"evolution": {"guided": False, "connect_to_outputs": False}}
    )
    for key, value in flat.items():
        if key in places:
            section, name = places[key]
            sections.setdefault(section, {})[name] = value
        elif key not in _WITHOUT_PLACE:
            raise unknown("key", key, [*places, *_WITHOUT_PLACE])
    if flat.get("train_only_outputs"):
        sections.setdefault("training", {})["learning_rule"] = "last_layer"
    if flat.get("env_name") == "CartPoleSwingUp":
        sections["environment"]["id"] = SwingUp.name
    if "env_name" not in flat:
        sections.setdefault("data", {}).update(_image_size(flat), validation_fraction=0)
    return sections


class _Sizes(BaseModel):
    dataset: str = "digits"
    num_inputs: int | None = None
    num_outputs: int = 10


def _image_size(flat: dict[str, Any]) -> dict[str, int]:
    """His files give the size of the images as a number of inputs."""
    sizes = _Sizes.model_validate(flat)
    if sizes.num_outputs != 10:
        raise InputError(f"num_outputs is {sizes.num_outputs}, but {sizes.dataset} has 10 classes")
    if sizes.num_inputs is None:
        return {}
    sides = [8] if sizes.dataset == "digits" else range(1, 29)
    if sizes.num_inputs not in [side**2 for side in sides]:
        raise InputError(f"num_inputs is {sizes.num_inputs}, which does not fit {sizes.dataset}")
    return {} if sizes.dataset == "digits" else {"size": math.isqrt(sizes.num_inputs)}
