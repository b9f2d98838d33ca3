"""The commands that put a saved network to use."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from search.cli import options
from wann import InputError, Network
from wann.data.rows import DecimalMark
from wann.errors import blaming
from wann.files import write_atomically
from wann.prediction import preprocessing_of, weights_for


def predict(
    file: options.NetworkFile,
    data: Annotated[Path, Argument(metavar="DATA", help="A CSV, TSV, NPZ, HDF5 or IDX file.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new CSV or TSV file. By default, printed.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Copy it to the result, as for an id. May be repeated."),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class.")
    ] = False,
    weight: options.SharedWeight = None,
    decimal: Annotated[
        DecimalMark | None, Option(help="The decimal mark, where the file leaves it open.")
    ] = None,
    inputs: options.Size = None,
    outputs: options.Size = None,
) -> None:
    """Predict for each row of a file. Columns are matched by name, and others are ignored.

    Example: wann predict runs/wine/champion.json new.csv --keep id --out predictions.csv
    """
    from search import predictions  # It imports pandas.

    out = out and options.new_file(out, "predictions")
    network = _usable(file, inputs, outputs, weight)
    with blaming(data):
        columns = predictions.columns_for(network, data, weight, keep or [], probabilities, decimal)
    text = predictions.as_text(columns, "\t" if out and out.suffix.lower() == ".tsv" else ",")
    if out is None:
        sys.stdout.write(text)
    else:
        write_atomically(out, text.encode())
        print(f"Wrote {len(columns[0][1]):,} predictions to {out}")


def export(
    file: options.NetworkFile,
    out: options.OutFile = None,
    weight: options.SharedWeight = None,
    bare: Annotated[
        bool, Option("--bare", help="Leave out the scaling of the features and the target.")
    ] = False,
    inputs: options.Size = None,
    outputs: options.Size = None,
) -> None:
    """Write a network as ONNX, with its scaling, and its feature and class names as metadata.

    Example: wann export runs/wine/champion.json --out wine.onnx
    """
    from wann.portable.onnx_model import to_onnx

    out = options.new_file(out, file.stem, ".onnx")
    network = _usable(file, inputs, outputs, weight)
    out.parent.mkdir(exist_ok=True)
    write_atomically(out, to_onnx(network, weight, not bare).SerializeToString())
    print(
        f"Wrote {out}: from 'input' (rows x {network.num_inputs}, float32) to 'output'"
        f" (rows x {network.num_outputs})"
    )
    if pictures := preprocessing_of(network).pictures:
        deskewed = ", deskewed" * pictures.deskew
        print(f"It takes images of {pictures.size}x{pictures.size} pixels in [0, 1]{deskewed}.")


def _usable(file: Path, inputs: int | None, outputs: int | None, weight: float | None) -> Network:
    network = Network.load(file, inputs, outputs)
    with blaming(file):
        if network.weights is None and weight is None and "shared_weight" not in network.metadata:
            raise InputError("has no weights; give --weight, or run `wann tune` first")
        weights_for(network, weight)
        preprocessing_of(network)
    return network
