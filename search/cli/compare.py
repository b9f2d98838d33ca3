"""The command that trains networks under several learning rules."""

import csv
import io
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from search.analysis import rule_study
from search.analysis.controls import KINDS, LABELS
from search.analysis.rule_study import Comparison, Row, Study
from search.analysis.trials import require_test_split
from search.cli import options, printing
from search.cli.predictions import inert
from search.cli.saved import config_to_study, fitting_task, training_from_scratch
from search.metrics import NAMES
from search.run.folder import RunFolder
from search.run.interruption import terminate_as_interrupt, uninterrupted
from search.run.naming import unused_path
from search.sweep.plan import parse_seeds
from wann import InputError, Network, Training
from wann.engines.learning import RULE_KEYS, RULE_NAMES
from wann.errors import blaming, counted, quoted
from wann.files import require_writable, short_path, write_atomically
from wann.functions.imports import names_code
from wann.scoring.epochs import epochs_and_batches
from wann.scoring.training import rows_of

_HINTS: dict[object, str] = {True: ", wired with hints from gradients", False: ", wired blindly"}


@options.with_flags(*options.KNOWN_DATA, *options.POOL)
def compare(
    paths: Annotated[
        list[Path],
        Argument(metavar="NETWORK_OR_RUN...", help="A run's folder stands for its champion."),
    ],
    rules: Annotated[
        str | None,
        Option(
            metavar="A,B,...",
            help="Use these built-in rules or my_module:rule, and not the networks' own and"
            " backprop.",
        ),
    ] = None,
    seeds: Annotated[
        str,
        Option(metavar="A,B,...", help="Train from each of these seeds."),
    ] = "0,1,2,3,4",
    copies: Annotated[
        int,
        Option(min=0, max=1000, metavar="N", help="Make this many rewired copies of each kind."),
    ] = 5,
    out: options.OutFolder = None,
    *,
    overrides: options.Overrides,
) -> None:
    """Train networks from fresh weights under several rules, beside rewired copies.

    Each network and rule gets the best of seven learning rates, unless training.lr is set.

    Example: wann compare runs/hebbian runs/backprop --rules backprop,hebbian --out study
    """
    from search.cli.progress import StatusBar

    out, numbers = out or unused_path("comparison"), parse_seeds(seeds)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists; choose another --out")
    files = {
        _name_of(path, paths): RunFolder(path).champion if path.is_dir() else path for path in paths
    }
    networks = {name: Network.load(file) for name, file in files.items()}
    shared = {key: value for key, value in overrides.items() if _rule_key(key) is None}
    configs = {name: config_to_study(networks[name], files[name], shared) for name in files}
    saved = {
        name: training_from_scratch(networks[name], configs[name], overrides) for name in files
    }
    trainings = _trainings(rules, saved, overrides)
    tasks = {
        name: rows_of(fitting_task(networks[name], files[name], configs[name])) for name in files
    }
    for data in tasks.values():
        require_test_split(data)
    out.mkdir(parents=True, exist_ok=True)
    require_writable(out / "table.csv")
    parts: list[Comparison] = []
    study, count = Study(trainings, numbers, copies), len(tasks) * len(trainings)
    with StatusBar() as show, terminate_as_interrupt():
        for name, data in tasks.items():
            show(len(parts) / count, f"training {quoted(name)}", is_news=False)
            for part in study.of(name, networks[name], data, configs[name].run):
                parts.append(part)
                with uninterrupted():  # An interruption then keeps what is done.
                    _write_tables(Comparison.joined(parts), out)
                show(len(parts) / count, f"{len(parts)} of {count} done", is_news=False)
    whole = Comparison.joined(parts)
    _draw_curves(whole, out / "curves.png")
    for name, network in networks.items():
        wiring = _HINTS.get(network.metadata.get("guided"), "")
        wiring += f", saved with {saved[name].describe()}" * ("training" in network.metadata)
        size, task = counted(network.num_connections, "connection"), configs[name].describe_task()
        print(f"{quoted(name, 200)}: {size}{wiring}, on {task}")
        print(_table([row for row in whole.table if row["network"] == name], copies))
    if len({data.checksum() for data in tasks.values()}) > 1:
        print(
            "The networks have different rows or encodings, so compare each only with its copies."
        )
    print(_method(study, len(next(iter(tasks.values())).y)))
    print(f"The table, every trial and the learning curves are in {out}")


def _name_of(path: Path, paths: list[Path]) -> str:
    name = short_path(path)
    namesakes = list(dict.fromkeys(other for other in paths if short_path(other) == name))
    return name if len(namesakes) == 1 else f"{name} ({namesakes.index(path) + 1})"


def _rule_key(override: str) -> str | None:
    section, _, key = override.partition(".")
    return key if section == "training" and key.partition(".")[0] in RULE_KEYS else None


def _stated(overrides: options.Overrides) -> dict[str, Any]:
    """The flags for the rules that are named."""
    stated: dict[str, Any] = {"coefficients": {}}
    for override, value in overrides.items():
        key, _, name = (_rule_key(override) or "").partition(".")
        if key == "coefficients" and (name or isinstance(value, dict)):
            stated[key] |= {name: value} if name else value
        elif key in ("output_rule", "feedback"):
            stated[key] = value
        elif key:
            raise InputError(f"compare cannot use {override}={value}; name the rules with --rules")
    return stated


def _trainings(
    rules: str | None, saved: dict[str, Training], overrides: options.Overrides
) -> dict[str, Training]:
    """All have the first network's settings, but for those that belong to a rule."""
    open_keys = {*RULE_KEYS} if "training.lr" in overrides else {*RULE_KEYS, "lr"}
    shared = {key: value for key, value in next(iter(saved.values())) if key not in open_keys}
    own: list[Training] = []
    for each in saved.values():  # Coefficients were found for one learning rate.
        keys = [
            "learning_rule",
            "output_rule",
            "feedback",
            "coefficients",
            *["lr"] * bool(each.coefficients),
        ]
        own.append(Training(**shared | {key: getattr(each, key) for key in keys}))
    stated, written, kept = _stated(overrides), [], [] if rules else own
    for name in map(str.strip, rules.split(",")) if rules else ["backprop"]:
        namesakes = [each for each in own if str(each.learning_rule) == name.rpartition(":")[2]]
        kept = kept + namesakes
        if names_code(name) or name in RULE_NAMES or not namesakes:
            feedback = {"feedback": namesakes[0].feedback if namesakes else None}
            with blaming("--rules"):
                written.append(rule_study.under_rule(Training(**shared), name, feedback | stated))
    known = {name for each in written for name in each.all_coefficients}
    for name in stated["coefficients"].keys() - known:
        raise InputError(f"none of the rules that --rules names has the coefficient {name!r}")
    chosen = list(dict.fromkeys([*written, *kept]))
    names = [
        each.describe() + ", as saved" * bool(each.coefficients and each not in written)
        for each in chosen
    ]
    return dict(zip(rule_study.numbered(names), chosen, strict=True))


def _table(rows: list[Row], copies: int) -> str:
    metric = rows[0]["metric"]
    gains = [f"gain over {LABELS[kind]}" for kind in KINDS if copies]
    lines = [["rule", "transport", "lr", f"test {NAMES[metric]}", *gains, "angle"]]
    for row in rows:
        cells = [row["rule"], row["transport"], f"{row['lr']:g}"]
        cells.append(printing.with_interval(row["score"], row["interval"], metric, row["failed"]))
        for kind in KINDS if copies else ():
            gain = row[f"gain_over_{kind}"], row[f"gain_over_{kind}_interval"]
            cells.append(printing.with_interval(*gain, metric, row[f"{kind}_failed"]))
        angles = (row[f"angle_{when}"] for when in ("before", "after"))
        lines.append(
            [*cells, " to ".join("-" if each is None else f"{each:.0f}°" for each in angles)]
        )
    return printing.aligned(lines, "  ")


def _method(study: Study, num_rows: int) -> str:
    training, num_seeds = next(iter(study.rules.values())), len(study.seeds)
    epochs = counted(epochs_and_batches(training, num_rows, 1)[0], "epoch")
    controls = f", and {study.copies} copies of each kind" * bool(study.copies)
    return (
        f"Each trained for {epochs} of {training.num_samples or num_rows:,} rows in batches of"
        f" {training.batch_size}, from {counted(num_seeds, 'seed')}{controls}. The intervals are"
        " 95%.\nThe angle is between the hidden connections' update and gradient descent's, before"
        " and after training."
    )


def _write_tables(comparison: Comparison, folder: Path) -> None:
    for name, rows in comparison._asdict().items():
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerows([*map(list, rows[:1]), *(map(inert, row.values()) for row in rows)])
        write_atomically(folder / f"{name}.csv", text.getvalue().encode())


def _draw_curves(comparison: Comparison, path: Path) -> None:
    from search.report.canvas import rendered  # Matplotlib takes a while to import.
    from search.report.charts import Line, Panel, figure_of

    lines: dict[str, dict[str, Any]] = {}
    for row in comparison.table:
        key = row["network"], row["rule"]
        if points := [each for each in comparison.curves if (each["network"], each["rule"]) == key]:
            x, y = ([point[name] for point in points] for name in ("rows_seen", "score"))
            edges = [[p["score"] + sign * (p["interval"] or 0) for p in points] for sign in (-1, 1)]
            lines.setdefault(key[0], {})[key[1]] = Line(x, y, tuple(np.clip(edges, min(y), 1)))
    metrics = {row["network"]: row["metric"].replace("auc", "accuracy") for row in comparison.table}
    panels = [
        Panel(
            f"{name}: training {NAMES[metrics[name]]}",
            "rows seen",
            each,
            metrics[name] == "accuracy",
        )
        for name, each in lines.items()
    ]

    def draw() -> Any:
        figure = figure_of(panels)
        lows, highs = zip(*(axes.get_ylim() for axes in figure.axes), strict=True)
        for axes in figure.axes:  # An R² far below 0 would hide the rest.
            axes.set_ylim(max(min(lows), -0.2 if max(highs) > 0 else -np.inf), max(highs))
        return figure

    if panels:
        write_atomically(path, rendered(draw, "png"))
