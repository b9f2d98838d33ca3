"""`wann choose`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from search.choosing import chosen_among, front_in
from search.cli import options
from search.metrics import NAMES


def choose(
    directory: Annotated[Path, Argument(metavar="DIR", help="The folder of a search.")],
    within: Annotated[
        float | None,
        Option(metavar="POINTS", help="Take the smallest that is this close to the best."),
    ] = None,
    max_connections: Annotated[
        int | None, Option(min=0, metavar="N", help="Take none with more connections.")
    ] = None,
    max_columns: Annotated[
        int | None, Option(min=0, metavar="N", help="Take none that uses more inputs.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Copy it to a new file.")] = None,
) -> None:
    """List a run's front with its scores, and choose one network. No test row is used.

    Example: wann choose runs/wine --within 1 --out small.json
    """
    out = out and options.new_file(out, "chosen")
    front = front_in(directory)
    chosen = chosen_among(front, within, max_connections, max_columns)
    print(f"The scores are for {front.rows}.")
    print(f"{'connections':>13}{'columns':>9}{NAMES[front.metric]:>16}")
    for candidate in front.candidates:
        mark = "*" if candidate is chosen else " "
        print(
            f"{mark}{candidate.network.num_connections:>12}{candidate.columns:>9}{candidate.score:>16.2f}"
        )
    if out:
        chosen.network.save(out)
    print(f"Chosen: {chosen.file}" + f", copied to {out}" * bool(out))
