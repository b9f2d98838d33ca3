"""The commands that draw. They import Matplotlib when they are run."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from search.cli import options
from search.run.folder_base import Folder
from search.sweep.plan import SweepPlan
from wann import InputError, Network
from wann.errors import blaming
from wann.files import require_writable, write_atomically

_KINDS = (".svg", ".png", ".pdf")


def draw(
    file: options.NetworkFile,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write this new .svg, .png or .pdf, by default under runs/."),
    ] = None,
    data: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Name the task, if the file does not: swingup, digits or mnist."
        ),
    ] = None,
    inputs: options.Size = None,
    outputs: options.Size = None,
) -> None:
    """Draw a network. One for images has its inputs on the pixel grid.

    Example: wann draw runs/wine/champion.json --out wine.svg
    """
    from search.report.canvas import rendered
    from search.report.drawing import draw_network

    out = options.new_file(out, file.stem, ".svg")
    if out.suffix.lower() not in _KINDS:
        raise InputError(f"{out} must end in one of {', '.join(_KINDS)}")
    network = Network.load(file, inputs, outputs)
    with blaming(file):
        picture = rendered(lambda: draw_network(network, data), out.suffix.lower()[1:])
    out.parent.mkdir(exist_ok=True)
    write_atomically(out, picture)
    print(f"Wrote {out}")


def report(
    directories: Annotated[
        list[Path], Argument(metavar="DIR...", help="The folders of runs or sweeps.")
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write this page, by default report.html in the folder or here."
        ),
    ] = None,
) -> None:
    """Write one HTML page on a run, finished or not. Several runs are compared.

    Example: wann report runs/seed-0 runs/seed-1 runs/seed-2
    """
    from search.report import page

    out = out or (directories[0] if len(directories) == 1 else Path()) / "report.html"
    if out.exists() and not page.is_report(out):
        raise InputError(f"{out} exists and is not a report; choose another --out")
    require_writable(out)
    runs = []
    for path in directories:
        is_sweep = Folder(path).holds_sweep()
        runs += (
            [path / member.folder for member in SweepPlan.load(path).runs] if is_sweep else [path]
        )
    write_atomically(out, page.html_for(runs).encode())
    print(f"Wrote {out}")
