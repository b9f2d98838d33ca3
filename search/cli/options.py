"""The options that several commands share, and the overrides that they stand for."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from search.config.reading import naming_task, parse_assignments
from search.run.naming import unused_path
from wann import InputError
from wann.files import MAX_TRIALS, require_writable

Data = Annotated[
    str | None,
    Option(
        metavar="NAME|PATH",
        help="A table, an NPZ or HDF5 file, an IDX folder, digits, mnist, fashion-mnist, swingup"
        ", a Gymnasium id or my_module:MyDynamics.",
    ),
]
Target = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN", help="What to predict, in your own file. Repeat it for several amounts."
    ),
]
Test = Annotated[
    str | None, Option(metavar="FILE", help="The test split, in place of held-out rows.")
]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Rows that share its value stay in one split.")
]
Time = Annotated[str | None, Option("--time", metavar="COLUMN", help="Hold out the latest rows.")]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="How much each row counts.")]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Not a feature. May be repeated.")
]
TaskKind = Annotated[
    str | None,
    Option(metavar="KIND", help="classification or regression. By default the target decides."),
]
SharedWeight = Annotated[
    float | None,
    Option(metavar="W", help="One weight for all connections. By default, what the file holds."),
]
Generations = Annotated[int | None, Option(metavar="N", help="The run's total.")]
TimeLimit = Annotated[
    float | None,
    Option(metavar="SECONDS", help="For the whole command, its report included."),
]
Seed = Annotated[int | None, Option(metavar="N", help="Decides every random draw.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="By default one per core. 0 runs without Ray.")
]
Address = Annotated[
    str | None,
    Option(metavar="HOST:PORT", help="A Ray cluster to join. Or auto, or local for none."),
]
Engine = Annotated[str | None, Option(metavar="NAME", help="auto, cpu, torch or cuda.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="SECTION.KEY=VALUE", help="Change a setting. May be repeated."),
]
NetworkFile = Annotated[
    Path, Argument(metavar="NETWORK", help="Our JSON, Rieke's JSON or a WANN .out file.")
]
OutFile = Annotated[Path | None, Option(metavar="FILE", help="A new file. By default under runs/.")]
OutFolder = Annotated[
    Path | None, Option(metavar="DIR", help="A new folder. By default under runs/.")
]
Size = Annotated[int | None, Option(metavar="N", help="For a .out file, if inferred wrongly.")]
Trials = Annotated[
    int, Option(min=1, max=MAX_TRIALS, metavar="N", help="Episodes or random draws per figure.")
]
TensorBoard = Annotated[
    bool, Option("--tensorboard", help="Also log to the folder's tensorboard/.")
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]

_SETTINGS = {
    "generations": "run.generations",
    "time_limit": "run.time_limit",
    "seed": "seed",
    "workers": "run.workers",
    "address": "run.address",
    "baseline": "run.baseline",
    "engine": "run.engine",
    "start_from": "run.start_from",
    "tensorboard": "run.tensorboard",
    "target": "data.target",
    "ignore": "data.ignore",
    "task": "data.task",
    "test": "data.test",
    "group": "data.group",
    "time": "data.time",
    "weight": "data.weight",
}


def overrides(
    assignments: list[str] | None, data: str | None = None, **flags: Any
) -> dict[str, Any]:
    given = {
        _SETTINGS[name]: value
        for name, value in flags.items()
        if value is not None and value is not False and value != []
    }
    if len(targets := given.get("data.target", ())) == 1:
        given["data.target"] = targets[0]
    return (
        parse_assignments(assignments or []) | given | ({} if data is None else naming_task(data))
    )


def new_file(out: Path | None, stem: str, suffix: str = ".json") -> Path:
    """Checked before the work, so that the result is not lost for want of a place."""
    path = out or unused_path(stem, suffix)
    if path.exists():
        raise InputError(f"{path} already exists; choose another --out")
    if out is not None and not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent} to write {out.name} in")
    require_writable(path if path.parent.exists() else path.parent)
    return path
