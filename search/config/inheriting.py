"""The settings that a search takes over from the network that it starts from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from search.config.schema import SCORING_SECTIONS
from wann import Network
from wann.data import reading
from wann.encoding.options import names_in
from wann.errors import blaming, warn
from wann.functions.imports import names_code

_COLUMNS = "target", "ignore", "group", "time", "weight", "keep_case"
_OTHER_DATA_KEYS = (
    "task",
    "window",
    "hop",
    "axes",
    "gaps",
    "decimal",
    "dates",
    "last_year",
    "merge_case",
    "class_weights",
)
_THRESHOLD_KEYS = "recall", "miss_cost"
_OF_TWO_CLASSES = tuple(f"metric.{key}" for key in ("positive", *_THRESHOLD_KEYS))


def of_data(saved: Sequence[Network], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """How its file was read, as far as the new one has those columns."""
    then = saved[-1].metadata.get("data") if saved else None
    if not isinstance(then, dict):
        return {}
    then = then | {key[5:]: None for key in overrides if key.startswith("data.")}
    taken = {key: then[key] for key in _OTHER_DATA_KEYS if then.get(key)}
    kinds = then.get("columns") or {}
    named = {name for key in _COLUMNS[:-1] for name in names_in(overrides.get(f"data.{key}"))}
    columns = {key: names_in(then.get(key)) for key in _COLUMNS}
    wanted = {name for names in columns.values() for name in names} - named | kinds.keys()
    with blaming(path := Path(overrides["data.name"])):
        present = reading.columns_among(path, wanted, overrides.get("data.encoding"))
    for key, names in columns.items():
        if kept := [name for name in names if name in present]:
            taken[key] = kept if len(kept) > 1 or key == "ignore" else kept[0]
    stated = {key.split(".", 2)[-1] for key in overrides if key.startswith("data.columns.")}
    taken |= {f"columns.{name}": kinds[name] for name in sorted(kinds.keys() & present - stated)}
    if columns["target"] and not present.issuperset(columns["target"]):
        taken.pop("target", None)
    return {f"data.{key}": value for key, value in taken.items()}


def of_metric(saved: Sequence[Network], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Its metric, and what its threshold was chosen for."""
    sections = [saved[-1].metadata.get(name) for name in SCORING_SECTIONS] if saved else []
    then = next((s["metric"] for s in sections if isinstance(s, dict) and s.get("metric")), None)
    given = {key.partition("metric")[2] for key in overrides if "metric" in key.split(".")}
    is_replaced = overrides.keys() & set(SCORING_SECTIONS) - {"training"} or "" in given
    if not isinstance(then, dict) or is_replaced or "metric" in (overrides.get("training") or ()):
        return {}
    taken = {key: value for key, value in then.items() if value is not None}
    if ".name" in given or names_code(str(taken.get("name"))):
        if ".name" not in given:
            warn([f"a file cannot hold the metric {taken['name']}; give it again with --metric"])
        taken = {key: taken[key] for key in taken.keys() - {"name", "probabilities"}}
    if given & {f".{key}" for key in _THRESHOLD_KEYS}:
        taken = {key: taken[key] for key in taken.keys() - set(_THRESHOLD_KEYS)}
    return {f"metric.{key}": taken[key] for key in sorted(taken) if f".{key}" not in given}


def announced(taken: dict[str, Any], num_classes: int) -> dict[str, Any]:
    """Without what needs two classes, if there no longer are two."""
    if num_classes != 2 and taken.keys() & set(_OF_TWO_CLASSES):
        warn(["the network to start from loses its threshold, which needs two classes"])
        taken = {key: value for key, value in taken.items() if key not in _OF_TWO_CLASSES}
    if taken:
        settings = ", ".join(f"{key}={value}" for key, value in taken.items())
        warn([f"as for the network to start from, {settings}"])
    return taken
