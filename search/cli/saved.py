"""The settings and the task that a saved network was found with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from search.config.reading import build_config
from search.config.schema import Config
from wann import InputError, Network
from wann.errors import blaming
from wann.evaluation import Task, check_fit


def config_of(
    network: Network, file: Path, overrides: dict[str, Any], leave_out: Sequence[str] = ()
) -> Config:
    metadata = network.metadata
    saved = {
        key: metadata[key] for key in metadata.keys() & Config.model_fields.keys() - set(leave_out)
    }
    if metadata.get("engine") not in (None, "cuda"):  # Opening a network must not need a GPU.
        saved["run"] = {"engine": metadata["engine"]}
    return build_config(saved, overrides, source=f"{file}: metadata")


def fitting_task(
    network: Network, file: Path, config: Config, splits_new_rows: bool = True
) -> Task:
    if config.data and config.data.is_own and not Path(config.data.name).exists():
        raise InputError(f"there is no {config.data.name}; say where the data is with --data")
    with blaming(file):
        known = network.preprocessing
    task = config.load_task(known, splits_new_rows)
    try:
        check_fit(network, task)
    except InputError as error:
        raise InputError(f"{file}: {error}; choose other data with --data") from None
    return task
