"""`wann play`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from search.cli import options
from search.cli.saved import config_of, fitting_task
from search.config.reading import naming_task
from wann import InputError, Network
from wann.errors import blaming
from wann.files import write_atomically
from wann.tasks.task import Environment


@options.with_flags("seed")
def play(
    file: options.NetworkFile,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write this new .gif, by default under runs/.")
    ] = None,
    data: Annotated[
        str | None,
        Option(metavar="ENVIRONMENT", help="Play here, and not where the network was found."),
    ] = None,
    weight: options.SharedWeight = None,
    inputs: options.Size = None,
    outputs: options.Size = None,
    *,
    overrides: options.Overrides,
) -> None:
    """Record one episode as an animated picture.

    Example: wann play runs/lander/champion.json --out episode.gif
    """
    from search.report.episode import recorded

    out = options.new_file(out, file.stem, ".gif")
    if out.suffix.lower() != ".gif":
        raise InputError(f"{out} must end in .gif")
    network = Network.load(file, inputs, outputs)
    config = config_of(network, file, overrides | naming_task(data))
    if config.task_section != "environment":
        raise InputError(f"{file} names no environment; give one with --data")
    task = fitting_task(network, file, config).reported
    assert isinstance(task, Environment)
    with blaming(file):
        if network.weights is None and weight is None and "shared_weight" not in network.metadata:
            raise InputError("has no weights; give --weight, or run `wann tune` first")
        episode = recorded(network, task, config.seed, weight)
    out.parent.mkdir(exist_ok=True)
    write_atomically(out, episode.as_gif())
    print(f"Wrote {out}: {episode.describe()}")
