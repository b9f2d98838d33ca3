"""The options that several commands share, and the overrides that they stand for."""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from search.config.reading import parse_assignments

Data = Annotated[str | None, Option(metavar="NAME", help="digits, mnist or fashion-mnist.")]
Generations = Annotated[int | None, Option(metavar="N", help="The run's total.")]
TimeLimit = Annotated[
    float | None, Option(metavar="SECONDS", help="Stop after the generation that passes this.")
]
Seed = Annotated[int | None, Option(metavar="N", help="Decides every random draw.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="By default one per core. 0 runs without Ray.")
]
Engine = Annotated[str | None, Option(metavar="NAME", help="auto, cpu or torch.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="SECTION.KEY=VALUE", help="Change a setting. May be repeated."),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]

_SETTINGS = {
    "data": "data.name",
    "generations": "run.generations",
    "time_limit": "run.time_limit",
    "seed": "seed",
    "workers": "run.workers",
    "engine": "run.engine",
}


def overrides(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    given = {_SETTINGS[name]: value for name, value in flags.items() if value is not None}
    return parse_assignments(assignments or []) | given


def unused_path(stem: str, suffix: str = "") -> Path:
    """A default for --out."""
    name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}"
    path, number = Path("runs", name + suffix), 1
    while path.exists():
        number += 1
        path = Path("runs", f"{name}-{number}{suffix}")
    return path
