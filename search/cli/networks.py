"""The commands that work on one network, in this process."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import wann
from search.cli import options, printing
from search.config.reading import build_config, load_config
from search.config.schema import Config
from search.mutation import initial_network
from wann import InputError, Network
from wann.engines import resolve_engine
from wann.errors import blaming
from wann.evaluation import Task, check_fit
from wann.measures import measure
from wann.randomness import Stream, generator
from wann.scoring import Scoring

NetworkFile = Annotated[Path, Argument(metavar="NETWORK", help="Our JSON or Rieke's.")]
Out = Annotated[Path | None, Option(metavar="FILE", help="A new file. By default under runs/.")]


def evaluate(
    file: NetworkFile,
    data: options.Data = None,
    engine: options.Engine = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Score a saved network, by default on the data that it was found on.

    Example: wann evaluate runs/mnist/champion.json
    """
    network = Network.load(file)
    config = _config_of(network, file, options.overrides(assignments, data=data, engine=engine))
    _report(network, file, config, _fitting_task(network, file, config), as_json)


def train(
    file: Annotated[
        Path | None,
        Argument(
            metavar="[NETWORK]",
            help="A saved network, or a YAML config to train its first random network.",
        ),
    ] = None,
    config_file: Annotated[
        Path | None,
        Option("--config", metavar="FILE", help="By default, the settings saved with the network."),
    ] = None,
    out: Out = None,
    data: options.Data = None,
    seed: options.Seed = None,
    engine: options.Engine = None,
    verbose: Annotated[
        int, Option(min=0, max=2, help="0 is silent, 1 logs each epoch, 2 adds the weights.")
    ] = 1,
    assignments: options.Assignments = None,
) -> None:
    """Train one network, from its weights if it has any, and save the result.

    Example: wann train runs/mnist/champion.json --set training.num_epochs=30 --out trained.json
    """
    if config_file is None and file is not None and file.suffix.lower() in (".yaml", ".yml"):
        file, config_file = None, file
    out = _new_file(out, "trained")
    overrides = options.overrides(assignments, data=data, seed=seed, engine=engine)
    if file is not None:
        network = Network.load(file)
        config = (
            load_config(config_file, overrides)
            if config_file
            else _config_of(network, file, overrides)
        )
        task = _fitting_task(network, file, config)
    elif config_file is not None:
        config = load_config(config_file, overrides)
        task, rng = config.load_task(), generator(config.seed, Stream.FIRST_NETWORKS)
        network = initial_network(task.num_inputs, task.num_outputs, config.evolution, rng)
    else:
        raise InputError("name a network to train, or a config")

    run, training = config.run, config.training
    print(f"Training with {training.learning_rule}, {training.optimizer} and lr {training.lr:g}")
    [score] = wann.evaluate(
        [network], task, training, config.seed, run.engine, run.use_cuda, verbose
    )
    if score.network is None:
        print(f"error: the network {score.failure}; try a lower training.lr", file=sys.stderr)
        raise typer.Exit(1)
    score.network.with_metadata(config.provenance() | {"engine": score.engine}).save(out)
    _report(score.network, out, config, task, as_json=False)


def _config_of(network: Network, file: Path, overrides: dict[str, Any]) -> Config:
    """The settings that were saved with the network."""
    metadata = network.metadata
    saved = {key: metadata[key] for key in Config.model_fields if key in metadata}
    if "engine" in metadata:
        saved["run"] = {"engine": metadata["engine"]}
    return build_config(saved, overrides, source=f"{file}: metadata")


def _fitting_task(network: Network, file: Path, config: Config) -> Task:
    task = config.load_task()
    try:
        check_fit(network, task)
    except InputError as error:
        raise InputError(f"{file}: {error}; choose other data with --data") from None
    return task


def _new_file(out: Path | None, stem: str) -> Path:
    """Checked before the work, so that the result is not lost for want of a place."""
    path = out or options.unused_path(stem, ".json")
    if path.exists():
        raise InputError(f"{path} already exists; choose another --out")
    if out is None:
        path.parent.mkdir(exist_ok=True)
    elif not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent} to write {out.name} in")
    return path


def _report(network: Network, file: Path, config: Config, task: Task, as_json: bool) -> None:
    run = config.run

    def here(networks: Sequence[Network], scoring: Scoring, seed: int) -> list[wann.Score]:
        return wann.evaluate(networks, task, scoring, seed, run.engine, run.use_cuda)

    with blaming(file):
        report = {
            "network": str(file),
            "connections": network.num_connections,
            "hidden_neurons": network.num_hidden,
            "data": config.provenance()["data"],
            "engine": resolve_engine(run.engine, run.use_cuda),
            **measure(network, task, here),
        }
    if as_json:
        print(json.dumps(report, indent=2, allow_nan=False))
        return
    print(f"Network: {file}, {printing.size(report)}")
    print(f"Data:    {config.data}")
    print("Weights: those saved in the file")
    print(printing.measures(report))
