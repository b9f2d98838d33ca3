"""The table that `wann predict` writes."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wann import InputError, Network
from wann.data.reading import read_features
from wann.data.rows import DecimalMark
from wann.data.table import Table
from wann.prediction import finite_outputs, preprocessing_of, probabilities_of, table_features

Column = tuple[str, list[Any]]

# What a spreadsheet would take for the start of a formula. A signed number or a lone sign is none.
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?\Z))")


def columns_for(
    network: Network,
    path: Path,
    shared_weight: float | None,
    keep: Sequence[str],
    with_probabilities: bool,
    decimal: DecimalMark | None,
) -> list[Column]:
    known = preprocessing_of(network)
    rows = read_features(path, known, decimal, keep)
    columns: list[Column] = []
    if isinstance(rows, Table):
        kept = list(map(rows.find, keep))
        columns += [(name, rows.frame[name].fillna("").tolist()) for name in kept]
        rows = table_features(rows, network, kept)
    elif keep:
        raise InputError("--keep is for CSV and TSV files")
    outputs = finite_outputs(network, rows, shared_weight)
    if "environment" in network.metadata:
        return columns + [(f"output {i}", _short(own)) for i, own in enumerate(outputs.T)]
    answers = known.answers(outputs)
    columns.append(("prediction", _short(answers) if known.classes is None else answers.tolist()))
    if with_probabilities:
        if known.classes is None:
            raise InputError("a regression has no probabilities")
        chances = zip(known.classes, probabilities_of(outputs).T, strict=True)
        columns += [(f"p({label})", _short(own)) for label, own in chances]
    return columns


def as_text(columns: Sequence[Column], delimiter: str) -> str:
    text = io.StringIO()
    rows = zip(*([name, *cells] for name, cells in columns), strict=True)
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        map(_inert, row) for row in rows
    )
    return text.getvalue()


def _inert(cell: object) -> object:
    """An apostrophe makes a spreadsheet show the text, and not run it."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _short(values: np.ndarray[Any, Any]) -> list[float]:
    return [float(f"{value:.9g}") for value in values.tolist()]
