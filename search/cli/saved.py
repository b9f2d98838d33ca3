"""The settings and the task that a saved network was found with."""

import contextlib
import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from search.config.paths import paths_in
from search.config.reading import build_config, load_config
from search.config.schema import Config
from search.run.folder_base import Folder
from wann import InputError, Network, Training
from wann.engines.learning import RULE_KEYS
from wann.errors import blaming
from wann.files import absolute
from wann.functions.imports import imported, names_code, without_imports
from wann.tasks.task import Task

_OF_CODE = "fitness", "loss", "learning_rule", "output_rule", "metric", "metric.name", "teacher"
_OF_ROWS = "training", "augmentation", "continual", "tasks", "network", "growth"
UNTRAINED = "agnostic", "own_weights", "fitness", "continual", "tasks"
"""The sections to leave out, for a network that is to be trained whatever its search did."""
# A search that inherits weights trains for an epoch or two at a time: too few from scratch.
_LEAST_EPOCHS = 30


def config_of(
    network: Network, file: Path, overrides: dict[str, Any], leave_out: Sequence[str] = ()
) -> Config:
    metadata = network.metadata
    saved = {
        key: metadata[key] for key in metadata.keys() & Config.model_fields.keys() - set(leave_out)
    }
    if "environment.id" in overrides:  # What was saved about training has no use there.
        saved = {key: value for key, value in saved.items() if key not in _OF_ROWS}
        for name in filter(saved.__contains__, ("agnostic", "own_weights")):
            saved[name] = saved[name] | {"loss": None}
    if metadata.get("engine") not in (None, "cuda"):  # Opening a network must not need a GPU.
        saved["run"] = {"engine": metadata["engine"]}
    if isinstance(more := saved.get("augmentation"), dict):  # A file's teacher is only a name.
        saved["augmentation"] = more | {"teacher": None, "unlabelled": None}
        if more.get("teacher") and "augmentation.teacher" not in overrides:
            saved["augmentation"]["num_rows"] = 0
    for section, key in paths_in(saved):
        section[key] = _located(section[key], file)
    if isinstance(data := saved.get("data"), dict) and data.get("labels"):
        is_same = absolute(str(overrides.get("data.name", data["name"]))) == absolute(data["name"])
        data["labels"] = data["labels"] if is_same and "data.target" not in overrides else None
    test = saved.get("data", {}).get("test")
    if test and Path(test).absolute() == Path(str(overrides.get("data.name"))).absolute():
        saved["data"] = saved["data"] | {"test": None}
    # The user's flags may name code, and the file may not.
    overrides = {
        key: imported(value) if key.endswith(_OF_CODE) and names_code(str(value)) else value
        for key, value in overrides.items()
    }
    if isinstance(values := overrides.get("training.coefficients"), dict):  # The others stay.
        del overrides["training.coefficients"]
        overrides |= {f"training.coefficients.{name}": value for name, value in values.items()}
    if "training" in saved:
        saved["training"] = _without_other_rules_settings(saved["training"], overrides)
    with without_imports():
        return build_config(saved, overrides, source=f"{file}: metadata")


def _without_other_rules_settings(saved: Any, overrides: dict[str, Any]) -> Any:
    """The coefficients, feedback and output rule that were saved belong to the rule that was."""
    if "training.learning_rule" not in overrides or not isinstance(saved, dict):
        return saved
    with blaming("training.learning_rule"):
        rule = Training(learning_rule=overrides["training.learning_rule"]).model_dump(mode="json")
    if rule["learning_rule"] == saved.get("learning_rule"):
        return saved
    return {key: value for key, value in saved.items() if key not in RULE_KEYS}


def config_to_study(network: Network, file: Path, overrides: dict[str, Any]) -> Config:
    """For training alone. A network without settings gets those of `Training`, not of a search."""
    plain = {"evolution.guided": False, "training.metric": None}
    return config_of(network, file, plain | overrides, UNTRAINED)


def training_from_scratch(network: Network, config: Config, overrides: dict[str, Any]) -> Training:
    """A rule that was found for the network keeps the length of training that it was found for."""
    training = config.training or Training()
    if "training.num_epochs" in overrides or "rule" in network.metadata or training.num_samples:
        return training
    return training.model_copy(update={"num_epochs": max(training.num_epochs, _LEAST_EPOCHS)})


def _located(name: str, network_file: Path) -> str:
    """A network names its data without the full path, which its run's config still has."""
    folders = network_file.absolute().parents[:3]
    candidates = [Path(name), *(folder / name for folder in folders), Path(Path(name).name)]
    for config in (folder / "config.yaml" for folder in folders[:2] if Folder(folder).holds_run()):
        with contextlib.suppress(InputError):
            paths = (
                Path(section[key]) for section, key in paths_in(load_config(config).sections())
            )
            candidates[:0] = [path for path in paths if path.match(glob.escape(name))]
    return str(next(filter(Path.exists, candidates), Path(name)).absolute())


def fitting_task(
    network: Network, file: Path, config: Config, splits_new_rows: bool = True
) -> Task:
    if config.data and config.data.is_own and not Path(config.data.name).exists():
        raise InputError(f"there is no {config.data.name}; say where the data is with --data")
    if config.data and config.data.test and splits_new_rows and not Path(config.data.test).exists():
        raise InputError(f"there is no {config.data.test}; say where the test rows are with --test")
    with blaming(file):
        known = config.preprocessing_of(network)
    task = config.load_task(known, splits_new_rows)
    try:
        task.require_fit(network)
    except InputError as error:
        raise InputError(f"{file}: {error}; choose other data with --data") from None
    return task
