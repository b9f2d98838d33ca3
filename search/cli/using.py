"""`wann predict`, and opening a network that is ready to use."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from search.cli import options, predictions
from search.continual.origin import network_for_task
from wann import InputError, Network
from wann.data import bundles, reading
from wann.encoding.options import DateOrder, DecimalMark, Preparation
from wann.errors import blaming
from wann.files import write_atomically
from wann.using.prediction import preprocessing_of, weights_for

_NOT_TEXT = (*reading.OTHER_TABLE_SUFFIXES, *bundles.SUFFIXES, ".gz", ".zip", ".json", ".xls")
LearnersTask = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Let this task of a learner.h5 answer, counted from 1."),
]


def predict(
    file: options.NetworkFile,
    data: Annotated[Path, Argument(metavar="DATA", help="A table, or an NPZ, HDF5 or IDX file.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write this new CSV or TSV file, in place of printing."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Copy this column to the result. It may be repeated."),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class.")
    ] = False,
    weight: options.SharedWeight = None,
    decimal: Annotated[
        DecimalMark | None,
        Option(help="Read 1.234 with this decimal mark, and not as in training."),
    ] = None,
    dates: Annotated[
        DateOrder | None, Option(help="Read 01/02/2024 in this order, and not as in training.")
    ] = None,
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="Read the file in this encoding, in place of UTF-8."),
    ] = None,
    task: LearnersTask = None,
    inputs: options.Size = None,
    outputs: options.Size = None,
) -> None:
    """Predict for each row of a file. It needs only the columns that the network uses, by name.

    Example: wann predict runs/wine/champion.json new.csv --keep id --out predictions.csv
    """
    if out and out.suffix.lower() in _NOT_TEXT:
        raise InputError(f"predictions are written as text, so name a .csv or .tsv, not {out}")
    if out is None and sys.__stdout__ is None:
        raise InputError("standard output is closed; name a file with --out")
    out = out and options.new_file(out, "predictions")
    network = usable(file, inputs, outputs, weight, task)
    with blaming(data):
        how = Preparation(ignore=tuple(keep or ()), decimal=decimal, dates=dates)
        kept, features = predictions.read_rows(network, data, how, encoding)
        delimiter = "\t" if out and out.suffix.lower() == ".tsv" else ","
        parts = predictions.parts_of_table(
            network, kept, features, weight, probabilities, delimiter
        )
    if out is None:
        for part in parts:
            sys.stdout.write(part)
    else:
        write_atomically(out, map(str.encode, parts))
        print(f"Wrote {len(features):,} predictions to {out}")


def usable(
    file: Path, inputs: int | None, outputs: int | None, weight: float | None, task: int | None
) -> Network:
    is_learner = file.suffix.lower() == ".h5"
    if task is not None and not is_learner:
        raise InputError(f"--task is for a learner's .h5 file, and {file} is a network")
    network = network_for_task(file, task) if is_learner else Network.load(file, inputs, outputs)
    with blaming(file):
        if network.weights is None and weight is None and "shared_weight" not in network.metadata:
            raise InputError("has no weights; give --weight, or run `wann tune` first")
        weights_for(network, weight)
        preprocessing_of(network)
    return network
