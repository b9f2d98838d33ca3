"""The command that sets a network against rewired copies."""

import json
from typing import Annotated, Any

from typer import Option

from search.analysis.controls import KINDS, LABELS, against_rewired
from search.analysis.trials import pool_for, require_test_split
from search.cli import options, printing
from search.cli.saved import config_of, fitting_task, training_from_scratch
from search.config.schema import Config
from search.metrics import NAMES, shown_as, sizes
from wann import InputError, Network
from wann.errors import counted
from wann.scoring.scoring import Scoring


@options.with_flags(*options.KNOWN_DATA, "seed", *options.POOL)
def rewire(
    file: options.NetworkFile,
    copies: Annotated[
        int, Option(min=1, max=10_000, metavar="N", help="Make this many copies of each kind.")
    ] = 20,
    repeats: Annotated[
        int, Option(min=1, max=10_000, metavar="N", help="Score each network with this many seeds.")
    ] = 3,
    inputs: options.Size = None,
    outputs: options.Size = None,
    as_json: options.AsJson = False,
    *,
    overrides: options.Overrides,
) -> None:
    """Set a network's wiring against random wiring of the same size and shape.

    The network and its copies are all scored from scratch, as the search scored them.

    Example: wann rewire runs/mnist/champion.json --copies 50
    """
    network = Network.load(file, inputs, outputs)
    config = config_of(network, file, overrides)
    if config.own_weights:
        raise InputError(
            f"{file}: its weights were evolved with its wiring, so a copy cannot be scored from"
            " scratch. rewire is for networks that were trained, or that share one weight"
        )
    task = fitting_task(network, file, config)
    require_test_split(task)
    scoring = _scoring(network, config, overrides)
    with pool_for(config.with_made_up_rows(task), scoring, config.run) as pool:
        report = against_rewired(network, scoring, pool, copies, repeats, config.seed)
    if as_json:
        origin = {"network": str(file), "seed": config.seed, "scoring": scoring.model_dump()}
        print(json.dumps(origin | report, indent=2, allow_nan=False))
        return
    print(f"Network: {file}, {printing.size(sizes(network))}")
    print(f"Task:    {config.describe_task()}")
    print(f"Weights: {_weights(config, scoring)}")
    print(_table(report, "reward" if config.fitness else task.metric))


def _scoring(network: Network, config: Config, overrides: options.Overrides) -> Scoring:
    if config.agnostic:
        return config.agnostic.model_copy(update={"num_samples": None, "weight_jitter": 0.0})
    return training_from_scratch(network, config, overrides) if config.training else config.scoring


def _weights(config: Config, scoring: Any) -> str:
    if config.training:
        return f"trained anew with {scoring.describe()}, for {scoring.num_epochs} epochs"
    if config.agnostic:
        return f"shared, at each of {', '.join(f'{value:g}' for value in scoring.weight_values)}"
    return "learnt anew, task by task" if config.continual else "left to the fitness function"


def _table(report: dict[str, Any], metric: str) -> str:
    def shown(value: float | None) -> str:
        return "failed" if value is None else shown_as(value, metric)

    where = "test " * (metric in ("accuracy", "r2"))
    lines = [
        f"  {where}{NAMES[metric]}, as a mean over {counted(report['repeats'], 'seed')}"
        f" (± deviation of {report['copies']} copies)",
        f"  {'as it is':<22}{shown(report['original']):>7}",
    ]
    for kind in KINDS:
        row = report[kind]
        line = f"  {LABELS[kind]:<22}{shown(row['mean']):>7}"
        if row["mean"] is not None:
            line += f" ± {shown(row['spread'])}, best {shown(row['best'])}"
            line += f", {row['as_good']} as good" + f", {row['failed']} failed" * bool(
                row["failed"]
            )
        lines.append(line)
    return "\n".join(lines)
