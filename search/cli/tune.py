"""The command that fits a network's weights, or the coefficients of its learning rule."""

import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from search.analysis import trials, tuning
from search.analysis.rule_tuning import RuleTuner, require_rule_keys
from search.cli import networks, options, printing
from search.cli.saved import UNTRAINED, config_of, config_to_study, fitting_task
from search.metrics import NAMES
from search.run.interruption import INTERRUPTED, terminate_as_interrupt, uninterrupted
from search.run.time_limit import TimeLimit
from wann import Network, Training
from wann.files import MAX_TRIALS
from wann.randomness import Stream, derived_seed
from wann.scoring.training import rows_of
from wann.using.thresholds import without_threshold
from workers import WorkerPool

_TEST_STARTS, _SHARE_FOR_TUNING = 20, 0.9


@options.with_flags(*options.KNOWN_DATA, *options.METRIC, "time_limit", "seed", *options.POOL)
def tune(
    file: options.NetworkFile,
    out: options.OutFile = None,
    rule: Annotated[
        str | None,
        Option(
            "--rule",
            metavar="RULE",
            help="Tune the coefficients of this rule: my_module:rule, term_pool, or saved for the"
            " network's own.",
        ),
    ] = None,
    num_trials: Annotated[
        int | None,
        Option(
            "--trials",
            min=1,
            max=MAX_TRIALS,
            metavar="N",
            help="Take each figure over this many trials: by default 100, or for a rule 20.",
        ),
    ] = None,
    inputs: options.Size = None,
    outputs: options.Size = None,
    *,
    overrides: options.Overrides,
) -> None:
    """Fit each connection's weight: by gradients on data, and by CMA-ES in an environment.

    With --rule, find the coefficients with which the network learns best from fresh weights.

    Example: wann tune runs/swingup/champion.json --set tuning.generations=1000 --out tuned.json
    """
    from search.cli.progress import StatusBar

    started, out = time.monotonic(), options.new_file(out, "tuned")
    network = without_threshold(Network.load(file, inputs, outputs))
    if rule is not None:
        named = {} if rule == "saved" else {"training.learning_rule": rule}
        return _tune_rule(
            file, network, out, overrides | named, started, num_trials or _TEST_STARTS
        )
    num_trials = num_trials or 100
    config = config_of(network, file, overrides, leave_out=("continual", "tasks"))
    task = fitting_task(network, file, config)
    networks.require_metric(network, config, task)
    # Gradient descent on one network is a single job.
    pool = (
        networks.in_this_process(config, task)
        if config.data
        else WorkerPool.from_settings(task, config.run, suits_threads=not task.is_slow)
    )
    limit = TimeLimit(config.run.time_limit, started, is_slow=task.is_slow)
    best, is_interrupted = None, False
    with pool, StatusBar() as show, terminate_as_interrupt():
        measurer = config.measurer(task, pool.evaluate, num_trials)
        show(0, "tuning 0%", is_news=False)
        try:
            for best in tuning.tune(network, measurer, config.tuning, limit.work_ends):
                status = f"tuning {best.progress:.0%}  best {best.reward:.4g}"
                show(best.progress, status, is_news=best.engine is not None)
        except KeyboardInterrupt:
            is_interrupted = True
        if best is not None:
            more = {"engine": best.engine, "tuning": config.tuning.model_dump()}
            more["guided"] = network.metadata.get("guided")
            if "rule" in network.metadata and config.training:
                more |= config.training.as_metadata()
            with uninterrupted():
                tuned = networks.save(best.network, out, config, task, **more)
        if best is None or is_interrupted:
            kept = f"The best weights so far are in {out}" if best else "Nothing was written."
            print(f"Interrupted. {kept}", file=sys.stderr)
            raise typer.Exit(INTERRUPTED)
        show(best.progress, "measuring the tuned network", is_news=False)

        def measured(count: int) -> dict[str, Any]:
            return networks.measured(tuned, out, config, replace(measurer, trials=count))

        report = limit.fullest(measured, num_trials, varies=task.is_random)
    networks.show(report, config)
    if report.get("trials", num_trials) < num_trials:
        print(printing.SHORTENED)
    if best.progress < 1 and network.num_connections:
        print(f"The time limit was reached at {best.progress:.0%}. To go on, tune {out}")


def _tune_rule(
    file: Path,
    network: Network,
    out: Path,
    overrides: options.Overrides,
    started: float,
    starts: int,
) -> None:
    from search.cli.progress import StatusBar

    require_rule_keys(key.partition(".")[2] for key in overrides if key.startswith("tuning."))
    config = config_to_study(network, file, overrides)
    data, training = rows_of(fitting_task(network, file, config)), config.training or Training()
    # The rule is judged by the loss, but the network that it trains keeps its metric.
    saved = config_of(network, file, overrides, UNTRAINED).training or Training()
    metric = {"metric": saved.metric}
    config = config.model_copy(update={"training": training.model_copy(update=metric)})
    networks.require_metric(network, config, data)
    ends = started + _SHARE_FOR_TUNING * (config.run.time_limit or math.inf)
    best, is_interrupted, bare = None, False, network.with_weights(None)
    pool = trials.pool_for(trials.with_held_out_rows(data), training, config.run)
    with pool, StatusBar() as show, terminate_as_interrupt():
        show(0, "tuning 0%", is_news=False)
        try:
            for best in RuleTuner(
                bare, training, pool.evaluate, config.tuning, config.seed
            ).results(ends):
                show(best.progress, f"tuning {best.progress:.0%}  held-out loss {best.loss:.4g}")
        except KeyboardInterrupt:
            is_interrupted = True
    if best is None:
        print("Interrupted. Nothing was written.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED)
    found = best.training
    origin = found.model_copy(update=metric).as_metadata() | {
        "tuning": config.tuning.model_dump(),
        "guided": network.metadata.get("guided"),
    }
    with uninterrupted():  # At once, since the training that follows may be long.
        networks.save(bare, out, config, data, **origin)
    if is_interrupted:
        print(f"Interrupted. The best rule so far is in {out}", file=sys.stderr)
        raise typer.Exit(INTERRUPTED)
    print(f"Rule:    {found.describe()}", f"Task:    {config.describe_task()}", sep="\n")
    print(*printing.rule(found.equations()), sep="\n")
    print(
        "Coefficients:",
        ", ".join(f"{key} {value:.4g}" for key, value in found.all_coefficients.items()),
    )
    with trials.pool_for(data, training, config.run) as pool:
        plain = found.model_copy(update={"evaluation_period": "last_epoch"})
        if trained := pool.evaluate([bare], plain, config.seed)[0].network:
            networks.save(trained, out, config, data, **origin)
        print(f"Wrote {out}: the rule, and the network{' as it trained it' * bool(trained)}.")
        if data.test is not None:
            seeds = [derived_seed(config.seed, Stream.REPORTS, at) for at in range(starts)]
            _print_test_figures(bare, plain, training, pool, seeds)
    if best.progress < 1:
        print(f"The time limit ended it at {best.progress:.0%}. To go on, tune {out} --rule saved")


def _print_test_figures(
    bare: Network, found: Training, given: Training, pool: WorkerPool, seeds: list[int]
) -> None:
    trainings = found.with_values(given.all_coefficients), found
    scores = [trials.from_scratch([bare], each, pool.evaluate, seeds)[0] for each in trainings]
    metric, results = trials.tested_results(scores, pool.task)
    print(f"  test {NAMES[metric]} from {len(seeds)} fresh starts, with its 95% interval")
    for name, line in zip(("as given", "tuned"), results, strict=True):
        figure = *trials.interval_of(line), metric, sum(map(math.isnan, line))
        print(f"  {name:<10}{printing.with_interval(*figure)}")
