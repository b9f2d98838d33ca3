"""The commands that work on one network."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import wann
from search.cli import options, printing
from search.cli.saved import UNTRAINED, config_of, fitting_task
from search.config import inheriting
from search.config.reading import find_config, load_config
from search.config.schema import Config
from search.continual.origin import network_for_task
from search.metrics import sizes
from search.strategies.starting import first_network
from wann import InputError, Network
from wann.errors import blaming, warn
from wann.functions.imports import Reference
from wann.randomness import Stream, generator
from wann.scoring.measures import Measurer
from wann.tasks.task import Environment, Task
from wann.using.prediction import preprocessing_of
from wann.using.thresholds import require_linear_outputs, with_threshold, without_threshold
from workers import WorkerPool
from workers.cluster.gpus import take_free_gpu

_WEIGHTS = {
    "saved": "those saved in the file",
    "shared": "shared, as it has none",
    "learnt": "learnt now, task by task",
    "own": "as the fitness function uses them",
}


@options.with_flags(*options.KNOWN_DATA, "metric", "positive", "seed", "engine")
def evaluate(
    file: options.NetworkFile,
    trials: options.Trials = 100,
    inputs: options.Size = None,
    outputs: options.Size = None,
    as_json: options.AsJson = False,
    *,
    overrides: options.Overrides,
) -> None:
    """Score a saved network, by default on the task that it was found on.

    One without weights is swept over shared weights. Rows that it has not met, named with
    --data, are scored as a whole. No Ray is started.

    Example: wann evaluate runs/mnist/champion.json
    """
    is_learner = file.suffix.lower() == ".h5"
    network = network_for_task(file, None) if is_learner else Network.load(file, inputs, outputs)
    if is_learner and "data.name" not in overrides:
        raise InputError("name the rows to score a learner on with --data")
    config = config_of(network, file, overrides)
    # A shared weight is chosen on some rows and measured on others, so those need their splits.
    task = fitting_task(network, file, config, splits_new_rows=network.weights is None)
    show(measured(network, file, config, local_measurer(config, task, trials)), config, as_json)


@options.with_flags(*options.KNOWN_DATA, *options.TEACHER, *options.METRIC, "seed", "engine")
def train(
    file: Annotated[
        Path | None,
        Argument(
            metavar="[NETWORK]",
            help="A saved network, or a config to train its first random network.",
        ),
    ] = None,
    config_file: Annotated[
        Path | None,
        Option(
            "--config",
            metavar="FILE",
            help="Train by this config, in place of the network's own settings.",
        ),
    ] = None,
    out: options.OutFile = None,
    verbose: Annotated[
        int, Option(min=0, max=2, help="0 is silent, 1 logs each epoch, 2 adds the weights.")
    ] = 1,
    *,
    overrides: options.Overrides,
) -> None:
    """Train one network, from its weights if it has any, and save the result.

    Example: wann train runs/mnist/champion.json --set training.num_epochs=30 --out trained.json
    """
    if config_file is None and file is not None and _is_config(file):
        file, config_file = None, file
    config_file = config_file and find_config(config_file)
    out = options.new_file(out, "trained")
    if file is not None:
        network = Network.load(file)
        config = (
            _with_saved_metric(network, config_file, overrides)
            if config_file
            else config_of(network, file, overrides, leave_out=UNTRAINED)
        )
        task = fitting_task(network, file, config)
    elif config_file is not None:
        config = load_config(config_file, overrides)
        task, rng = config.load_task(), generator(config.seed, Stream.FIRST_NETWORKS)
        network = first_network(
            task.num_inputs, task.num_outputs, config.evolution.for_data(task.preprocessing), rng
        )
    else:
        raise InputError("name a network to train, or a config")

    # A weight-agnostic network is trained too, and is saved as a trained one.
    training = config.training or wann.Training()
    config = config.model_copy(
        update=dict.fromkeys(("fitness", "agnostic", "own_weights")) | {"training": training}
    )
    if config.continual:
        raise InputError("this config is for a sequence of tasks, so use `wann continual`")
    if config.environment:
        raise InputError(f"{config.source} is an environment, so use `wann tune` in place of train")
    print(f"Training with {training.describe()}, {training.optimizer} and lr {training.lr:g}")
    if (run := config.run).on_gpu:
        take_free_gpu()
    if (network.metadata.get("augmentation") or {}).get("teacher") and not config.teacher:
        warn(["it trains on the real rows alone; give its teacher with --teacher"])
    require_metric(network, config, task)
    rows = config.with_made_up_rows(task)
    [score] = wann.evaluate(
        [without_threshold(network)], rows, training, config.seed, run.engine, run.on_gpu, verbose
    )
    if score.network is None:
        print(f"error: the network {score.failure}; try a lower training.lr", file=sys.stderr)
        raise typer.Exit(1)
    origin = {"engine": score.engine, "guided": network.metadata.get("guided")}
    if "rule" in network.metadata and training.coefficients:
        origin |= training.as_metadata()
    trained = save(score.network, out, config, rows, **origin)
    show(measured(trained, out, config, local_measurer(config, task)), config)


def _with_saved_metric(network: Network, config_file: Path, overrides: dict[str, Any]) -> Config:
    """Unless the config has one. Without it, the network would lose its threshold."""
    others = {key: value for key, value in overrides.items() if "metric" not in key.split(".")}
    if not (training := load_config(config_file, others).training) or training.metric:
        return load_config(config_file, overrides)
    num_classes = len(preprocessing_of(network).classes or ())
    taken = inheriting.announced(inheriting.of_metric([network], overrides), num_classes)
    return load_config(config_file, taken | overrides)


def require_metric(network: Network, config: Config, task: Task) -> None:
    """Before the work, since a saved network holds only the name of the user's function."""
    applied = config.scoring.metric_on(task)
    if applied is None:
        return
    if isinstance(function := applied.settings.name, Reference) and function.function is None:
        raise InputError(f"a file cannot hold the metric {function}; give it with --metric")
    if applied.moves_threshold:
        require_linear_outputs(network)
    applied.require_usable(has_made_up_rows=not isinstance(function, Reference))


def _is_config(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml") or not (file.suffix or file.is_file())


def save(network: Network, out: Path, config: Config, task: Task, **more: Any) -> Network:
    out.parent.mkdir(exist_ok=True)
    network = network.with_metadata(config.provenance() | more)
    real = task.reported
    preprocessing = (
        real.encoding_of(network) if isinstance(real, Environment) else task.preprocessing
    )
    network = network.with_preprocessing(preprocessing) if preprocessing else network
    applied = config.scoring.metric_on(task) if network.weights is not None else None
    if applied and (chosen := applied.threshold_of(network)):  # Training has moved the outputs.
        network = with_threshold(network, *chosen)
    network.save(out)
    return network


def in_this_process(config: Config, task: Task) -> WorkerPool:
    return WorkerPool.from_settings(task, config.run.model_copy(update={"workers": 0}))


def local_measurer(config: Config, task: Task, trials: int = 100) -> Measurer:
    return config.measurer(task, in_this_process(config, task).evaluate, trials)


def measured(network: Network, file: Path, config: Config, measurer: Measurer) -> dict[str, Any]:
    sections = config.provenance()
    with blaming(file):
        return {
            "network": str(file),
            **sizes(network),
            **{key: sections[key] for key in ("data", "tasks", "environment") if key in sections},
            "seed": config.seed,
            **measurer.measure(network),
        }


def show(report: dict[str, Any], config: Config, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(report, indent=2, allow_nan=False))
        return
    print(f"Network: {report['network']}, {printing.size(report)}")
    print(f"Task:    {config.describe_task()}")
    print(f"Weights: {_WEIGHTS[report['weights']]}")
    print(printing.measures(report))
