"""Choosing the strategy from the settings of evolution, with defaults that suit a task."""

import warnings
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer, PlainValidator
from pydantic_core import to_jsonable_python

from search.strategies.blind.scanning import BlindScanning
from search.strategies.blind.strategy import Blind
from search.strategies.guided.growing import Growing
from search.strategies.guided.ladder import Guided, GuidedFromScratch, Layered
from search.strategies.guided.scanning import GuidedScanning
from search.strategies.strategy import Strategy
from search.strategies.weights.strategy import EvolvedWeights
from wann import InputError, SettingWarning
from wann.errors import unknown
from wann.functions.activations import NAMES

STRATEGIES: tuple[type[Strategy], ...] = (
    Blind,
    Guided,
    GuidedFromScratch,
    Layered,
    Growing,
    GuidedScanning,
    BlindScanning,
    EvolvedWeights,
)
OWNERS = {key: kind for kind in reversed(STRATEGIES) for key in kind.model_fields}
"""Each key, with the first strategy that has it."""
_BLIND_KEYS = {
    *Blind.model_fields,
    *BlindScanning.model_fields,
} - GuidedScanning.model_fields.keys()
DEFAULTS = {
    key: to_jsonable_python(field.get_default(call_default_factory=True), fallback=lambda _: None)
    for key, field in ((key, kind.model_fields[key]) for key, kind in OWNERS.items())
} | {"grow": False, "scan": False}
"""Each key's value in a strategy that lacks it."""
_FOR_SHARED_WEIGHTS = {
    "p_initial_split": 0.0,
    "activations": tuple(NAMES[number] for number in range(1, 11)),
    "biases": "evolved",
    "p_add_connection": 0.25,
    "p_add_node": 0.25,
    "p_change_activation": 0.5,
}
"""Where Gaier and Ha's search differs from the defaults, which suit trained networks."""


class _Choice(BaseModel):
    evolve_weights: bool = False
    guided: bool = False
    path_length: int | None = None
    inherit_weights: bool = True
    grow: bool = False
    scan: bool = False

    @property
    def kind(self) -> type[Strategy]:
        if self.evolve_weights:
            return EvolvedWeights
        if self.scan:
            return GuidedScanning if self.guided else BlindScanning
        if not self.guided:
            return Blind
        if self.path_length is not None:
            return Layered
        return GuidedFromScratch if not self.inherit_weights else Growing if self.grow else Guided


def Evolution(**settings: Any) -> Strategy:
    """The strategy that the settings choose. It has only the keys that it uses.

    Args:
        settings: keys of the section `evolution`, as `Search` and `evolve` take them too.

    >>> import search
    >>> search.Evolution(guided=True).inherit_weights
    True
    """
    kind = _Choice.model_validate(settings).kind
    for key in [key for key in settings if key not in kind.model_fields]:
        if key not in OWNERS:
            raise unknown("key", key, OWNERS)
        # A stored config may list the defaults of other strategies.
        if settings.pop(key) not in (None, DEFAULTS[key], _FOR_SHARED_WEIGHTS.get(key)):
            message = (
                f"evolution.{key} has no effect: this search is {kind.title}, and the key is for"
                f" one that is {OWNERS[key].title}"
            )
            warnings.warn(message, SettingWarning, stacklevel=3)
    return kind(**settings)


def _validated(given: Any) -> Strategy:
    if isinstance(given, Strategy):
        return given
    if not isinstance(given, dict):
        raise InputError("must be a section of keys and values")
    return Evolution(**{str(key): value for key, value in given.items()})


AnyStrategy = Annotated[
    Strategy,
    PlainValidator(_validated),
    PlainSerializer(lambda strategy, info: strategy.model_dump(mode=info.mode)),
]


def can_guide(task: str, scoring: str) -> bool:
    """By the names of their sections."""
    return task == "data" and scoring in ("training", "agnostic")


def with_defaults_for(
    task: str, scoring: str, given: dict[str, Any], evolves_rule: bool = False
) -> dict[str, Any]:
    """A search on a data set is guided, unless it says otherwise or sets up blind mutations."""
    settings = {"guided": can_guide(task, scoring) and _BLIND_KEYS.isdisjoint(given)} | given
    if settings.get("evolve_weights", scoring == "own_weights"):
        memory = "both" if task == "environment" else "none"
        return {"evolve_weights": True, "memory": memory} | settings
    if evolves_rule and settings.setdefault("inherit_weights", False):
        raise InputError(
            "an evolved rule is judged from fresh weights; set evolution.inherit_weights to false"
        )
    if scoring == "training":
        return settings
    settings = {"inherit_weights": False} | settings
    kind = _Choice.model_validate(settings).kind
    defaults = {} if kind is Layered or scoring == "continual" else _FOR_SHARED_WEIGHTS
    if scoring == "agnostic" and kind in (Blind, BlindScanning):
        defaults = defaults | {"migration_interval": 16}  # Its generations are short.
    return {key: value for key, value in defaults.items() if key in kind.model_fields} | settings


def require_blindness_stated(given: Collection[str], in_file: Collection[str] = ()) -> None:
    """Where a search could be guided. A config from before guided search must stay blind."""
    if "guided" in given or not (keys := _BLIND_KEYS.intersection(given)):
        return
    cause = f"evolution.{min(keys)} is a setting of blind search"
    if _BLIND_KEYS.isdisjoint(in_file):
        raise InputError(
            f"{cause}, and this search is guided. Remove it, or also set evolution.guided to false"
        )
    advice = "Remove it for the guided one, or set evolution.guided to false"
    warnings.warn(f"the search is blind, because {cause}. {advice}", SettingWarning, stacklevel=3)
