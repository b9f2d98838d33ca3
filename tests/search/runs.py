"""A small search, and what to compare runs of it by."""

import json
from pathlib import Path

import h5py
import numpy as np

from search.config.reading import DEFAULT, load_config
from search.run import driver
from search.run.folder import RunFolder

SMALL = {"evolution.population_size": 12, "training.num_epochs": 3}
SETTINGS = [f"--set={key}={value}" for key, value in SMALL.items()]
QUICK = [*SETTINGS, "--workers=0", "--generations=3"]


def results(folder):
    """All that a run found, without its timings."""
    with h5py.File(Path(folder, "history.h5")) as file:
        history = {
            name: np.nan_to_num(file[name], nan=-1).tolist()
            for name in file
            if "seconds" not in name
        }
    files = [Path(folder, "champion.json"), *Path(folder).glob("front/*.json")]
    return history, {path.name: path.read_bytes() for path in files}


def undisturbed(folder, generations):
    config = load_config(DEFAULT, SMALL | {"run.workers": 0, "run.generations": generations})
    driver.start(config, RunFolder(folder), lambda checkpoint: None)
    return results(folder)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def generations_saved(folder):
    checkpoint = folder / "checkpoint.json"
    return json.loads(checkpoint.read_text())["search"]["generation"] if checkpoint.exists() else 0
