"""`wann choose`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from search.choosing import chosen_among, front_in
from search.cli import options
from search.metrics import NAMES, SHARES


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
    max_objective: Annotated[
        float | None, Option(metavar="X", help="Take none with more of the search's objective.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Copy it to a new file.")] = None,
) -> None:
    """List a run's front with its scores, and choose one network. No test row is used.

    Example: wann choose runs/wine --within 1 --out small.json
    """
    out = out and options.new_file(out, "chosen")
    front = front_in(directory)
    chosen = chosen_among(front, within, max_connections, max_columns, max_objective)
    print(f"The scores are for {front.rows}.")
    each, digits = front.candidates, ".2f" if front.metric in (*SHARES, "reward") else ".4g"
    columns = {
        "connections": [str(candidate.network.num_connections) for candidate in each],
        "columns": [str(candidate.columns) for candidate in each],
        front.objective: [f"{candidate.objective:.6g}" for candidate in each],
        NAMES[front.metric]: [format(candidate.score, digits) for candidate in each],
    }
    if each[-1].follows_teacher is not None:
        columns["R² on the teacher"] = [
            f"{candidate.follows_teacher or 0:.3f}" for candidate in each
        ]
    widths = [2 + max(map(len, [title, *cells])) for title, cells in columns.items()]
    marks = [" ", *("*" if candidate is chosen else " " for candidate in each)]
    for mark, cells in zip(
        marks, [list(columns), *zip(*columns.values(), strict=True)], strict=True
    ):
        print(mark + "".join(map(str.rjust, cells, widths)))
    if out:
        chosen.network.save(out)
    print(f"Chosen: {chosen.file}" + f", copied to {out}" * bool(out))
