"""The command that trains networks under several learning rules."""

import csv
import io
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from search.analysis import rule_study
from search.analysis.controls import KINDS, require_test_split
from search.analysis.rule_study import OF_A_RULE, Comparison, Row
from search.cli import options, printing
from search.cli.predictions import inert
from search.cli.saved import UNTRAINED, config_of, fitting_task, training_from_scratch
from search.metrics import NAMES
from search.run.folder import RunFolder
from search.run.interruption import terminate_as_interrupt, uninterrupted
from search.run.naming import unused_path
from search.sweep.plan import parse_seeds
from wann import InputError, Network, Training
from wann.errors import blaming, counted, quoted
from wann.files import require_writable, short_path, write_atomically
from wann.scoring.training import rows_of

_WIRING: dict[object, str] = {True: "chosen with gradients", False: "chosen blindly"}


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
    configs = {name: config_of(networks[name], files[name], overrides, UNTRAINED) for name in files}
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
    with StatusBar() as show, terminate_as_interrupt():
        for name, data in tasks.items():
            show(
                len(parts) / (len(tasks) * len(trainings)),
                f"training {quoted(name)}",
                is_news=False,
            )
            with rule_study.pool_for_study(data, trainings, configs[name].run) as pool:
                for part in rule_study.study(
                    name, networks[name], trainings, pool, numbers, copies
                ):
                    parts.append(part)
                    with uninterrupted():  # An interruption then keeps what is done.
                        _write_tables(Comparison.joined(parts), out)
                    done = len(parts), len(tasks) * len(trainings)
                    show(done[0] / done[1], "{} of {} done".format(*done), is_news=False)
    whole = Comparison.joined(parts)
    _draw_curves(whole, out / "curves.png")
    for name, network in networks.items():
        wiring = _WIRING.get(network.metadata.get("guided"), "of unknown origin")
        size, task = counted(network.num_connections, "connection"), configs[name].describe_task()
        print(f"{quoted(name, 200)}: {size}, {wiring}, on {task}")
        print(_table([row for row in whole.table if row["network"] == name], copies))
    if len({data.checksum() for data in tasks.values()}) > 1:
        print(
            "The networks have different rows or encodings, so compare each only with its copies."
        )
    print(_method(next(iter(trainings.values())), len(numbers), copies))
    print(f"The table, every trial and the learning curves are in {out}")


def _name_of(path: Path, paths: list[Path]) -> str:
    name = short_path(path)
    namesakes = list(dict.fromkeys(other for other in paths if short_path(other) == name))
    return name if len(namesakes) == 1 else f"{name} ({namesakes.index(path) + 1})"


def _trainings(
    rules: str | None, saved: dict[str, Training], overrides: options.Overrides
) -> dict[str, Training]:
    """All have the first network's settings. A rule that a network was saved with is as saved."""
    first = next(iter(saved.values()))
    stated = {key.split(".")[1] for key in overrides if key.startswith("training.")}
    left_out = {"lr", *OF_A_RULE} - stated
    shared = {key: value for key, value in first if key not in left_out}
    base = Training.model_construct(**shared)
    own = [
        Training.model_construct(**shared | {key: getattr(each, key) for key in _own_keys(each)})
        for each in saved.values()
    ]
    chosen: list[Training] = []
    for name in map(str.strip, rules.split(",")) if rules else ["backprop"]:
        found = [each for each in own if str(each.learning_rule) == name and each.coefficients]
        if not found:
            with blaming("--rules"):
                plain = rule_study.under_rule(base, name)
            found = [
                each for each in own if each.rules[0] == plain.rules[0] and each.coefficients
            ] or [plain]
        chosen += found
    chosen = list(dict.fromkeys(chosen if rules else [*own, *chosen]))
    return dict(zip(rule_study.labels_of(chosen), chosen, strict=True))


def _own_keys(training: Training) -> tuple[str, ...]:
    """Coefficients were found for one learning rate."""
    return (*OF_A_RULE, "lr") if training.coefficients else OF_A_RULE


def _table(rows: list[Row], copies: int) -> str:
    metric = rows[0]["metric"]
    gains = [
        f"gain over {kind.replace('_', ', ', 1).replace('_', ' ')}" for kind in KINDS if copies
    ]
    lines = [["rule", "lr", f"test {NAMES[metric]}", *gains, "angle"]]
    for row in rows:
        cells = [row["rule"], f"{row['lr']:g}"]
        cells.append(printing.with_interval(row["score"], row["interval"], metric, row["failed"]))
        for kind in KINDS if copies else ():
            gain = row[f"gain_over_{kind}"], row[f"gain_over_{kind}_interval"]
            cells.append(printing.with_interval(*gain, metric, row[f"{kind}_failed"]))
        angles = (row[f"angle_{when}"] for when in ("before", "after"))
        lines.append(
            [*cells, " to ".join("-" if each is None else f"{each:.0f}°" for each in angles)]
        )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _method(training: Training, num_seeds: int, copies: int) -> str:
    rows = f" of {training.num_samples:,} rows" if training.num_samples else ""
    controls = f", and {copies} copies of each kind" * bool(copies)
    return (
        f"Each trained for {counted(training.num_epochs, 'epoch')}{rows} in batches of"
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
            lines.setdefault(key[0], {})[key[1]] = Line(x, y, (edges[0], edges[1]))
    metrics = {row["network"]: row["metric"] for row in comparison.table}
    panels = [
        Panel(
            f"{name}: training {NAMES[metrics[name]]}",
            "rows seen",
            each,
            metrics[name] == "accuracy",
            settles=True,
        )
        for name, each in lines.items()
    ]
    if panels:
        write_atomically(path, rendered(lambda: figure_of(panels), "png"))
