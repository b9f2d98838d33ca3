"""The options that several commands share, and the overrides that they stand for."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from search.config.reading import naming_task, parse_assignments
from search.run.naming import unused_path
from wann import InputError
from wann.files import MAX_TRIALS, require_writable


class _Flag(NamedTuple):
    setting: str
    kind: Any
    metavar: str | None
    help: str


_FLAGS = {
    "data": _Flag(
        "",
        str,
        "NAME|PATH",
        "Use this table, NPZ or HDF5 file, IDX folder, digits, mnist, fashion-mnist, swingup,"
        " Gymnasium id or my_module:MyDynamics.",
    ),
    "target": _Flag(
        "data.target", list[str], "COLUMN", "Predict this column. Repeat it for several amounts."
    ),
    "ignore": _Flag(
        "data.ignore", list[str], "COLUMN", "Leave this column out. It may be repeated."
    ),
    "task": _Flag(
        "data.task",
        str,
        "KIND",
        "Choose classification or regression. By default the target decides.",
    ),
    "test": _Flag("data.test", str, "FILE", "Test on this file, in place of held-out rows."),
    "group": _Flag("data.group", str, "COLUMN", "Keep rows that share its value in one split."),
    "time": _Flag(
        "data.time",
        str,
        "COLUMN",
        "Hold out the latest rows by this column. In a recording, find its breaks.",
    ),
    "weight": _Flag("data.weight", str, "COLUMN", "Count each row by its value in this column."),
    "axes": _Flag(
        "data.axes",
        str,
        "NAMES",
        "Say how an array of cases lies, as in steps,channels or height,width.",
    ),
    "window": _Flag("data.window", int, "N", "Cut a recording into windows of this many samples."),
    "hop": _Flag("data.hop", int, "N", "Start a window every N samples, by default half of one."),
    "teacher": _Flag(
        "augmentation.teacher",
        str,
        "MODEL",
        "Learn from this my_module:model, or from a file or column of its answers.",
    ),
    "unlabelled": _Flag(
        "augmentation.unlabelled", str, "FILE", "Let the teacher label these rows too."
    ),
    "metric": _Flag(
        "metric.name",
        str,
        "NAME",
        "Go by auc, average_precision, f1, balanced_accuracy, log_loss, mae, rmse, r2 or"
        " my_module:function.",
    ),
    "positive": _Flag("metric.positive", str, "CLASS", "Of two classes, look for this one."),
    "recall": _Flag(
        "metric.recall",
        float,
        "SHARE",
        "Set the threshold to find this share of the positive class.",
    ),
    "miss_cost": _Flag(
        "metric.miss_cost",
        float,
        "N",
        "Set the threshold for a miss that is as bad as N false alarms.",
    ),
    "generations": _Flag("run.generations", int, "N", "Stop when the run has this many in all."),
    "target_return": _Flag("run.target_return", float, "R", "Stop once the champion returns this."),
    "time_limit": _Flag(
        "run.time_limit",
        float,
        "SECONDS",
        "End within this time, the report included. In a sweep it holds for each run.",
    ),
    "seed": _Flag("seed", int, "N", "Draw all random numbers from this seed."),
    "workers": _Flag(
        "run.workers",
        int,
        "N",
        "Use this many workers, by default one per core. 0 runs without Ray.",
    ),
    "address": _Flag(
        "run.address",
        str,
        "HOST:PORT",
        "Join this Ray cluster. It may also be auto, or local for none.",
    ),
    "engine": _Flag(
        "run.engine", str, "NAME", "Compute with this engine: auto, cpu, torch or cuda."
    ),
    "start_from": _Flag(
        "run.start_from",
        list[str],
        "PATH",
        "Begin with a saved network, or a run's front. It may be repeated.",
    ),
    "baseline": _Flag(
        "run.baseline", bool, None, "Also learn the tasks with lambda 0, for comparison."
    ),
    "bounds": _Flag("run.bounds", bool, None, "Also learn them unprotected, and all at once."),
    "tensorboard": _Flag("run.tensorboard", bool, None, "Also log to the folder's tensorboard/."),
    "set": _Flag("", list[str], "SECTION.KEY=VALUE", "Change a setting. It may be repeated."),
}
NEW_DATA: tuple[str, ...] = "data", "target", "ignore", "task", "test", "group", "time", "weight"
NEW_DATA += "axes", "window", "hop"
TEACHER, METRIC = ("teacher", "unlabelled"), ("metric", "positive", "recall", "miss_cost")
KNOWN_DATA = "data", "target", "test"
"""For a saved network, which knows how its file is read."""
POOL = "workers", "address", "engine"
Overrides = dict[str, Any]

SharedWeight = Annotated[
    float | None,
    Option(metavar="W", help="Give all connections this weight, in place of what the file holds."),
]
Address = Annotated[str | None, Option(metavar="HOST:PORT", help=_FLAGS["address"].help)]
NetworkFile = Annotated[
    Path, Argument(metavar="NETWORK", help="Our JSON, Rieke's JSON or a WANN .out file.")
]
OutFile = Annotated[
    Path | None, Option(metavar="FILE", help="Write this new file, by default under runs/.")
]
OutFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Write this new folder, by default under runs/.")
]
Size = Annotated[
    int | None,
    Option(metavar="N", help="State this size of a .out file, if it is inferred wrongly."),
]
Trials = Annotated[
    int,
    Option(
        min=1,
        max=MAX_TRIALS,
        metavar="N",
        help="Take each figure over this many episodes or random draws.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def with_flags(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these flags and --set. It gets them as its last argument, `overrides`."""
    flags = {name: _FLAGS[name] for name in (*names, "set")}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(
                **{key: given[key] for key in given.keys() - flags},
                overrides=_overrides({key: given[key] for key in flags}),
            )

        parameters = list(inspect.signature(command).parameters.values())[:-1]
        for name, (_, kind, metavar, text) in flags.items():
            option = Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
            annotation, default = Annotated[kind | None, option], None
            parameters.append(
                Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            )
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _overrides(given: dict[str, Any]) -> Overrides:
    overrides = {
        flag.setting: value
        for name, flag in _FLAGS.items()
        if flag.setting
        and (value := given.get(name)) is not None
        and value is not False
        and value != []
    }
    if len(targets := overrides.get("data.target", ())) == 1:
        overrides["data.target"] = targets[0]
    return parse_assignments(given["set"] or []) | overrides | naming_task(given.get("data"))


def new_file(out: Path | None, stem: str, suffix: str = ".json") -> Path:
    """Checked before the work, so that the result is not lost for want of a place."""
    path = out or unused_path(stem, suffix)
    if path.exists():
        raise InputError(f"{path} already exists; choose another --out")
    if out is not None and not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent} to write {out.name} in")
    require_writable(path if path.parent.exists() else path.parent)
    return path
