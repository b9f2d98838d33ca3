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
from wann.encoding.options import Preparation
from wann.errors import counted, warn
from wann.export.program import is_policy
from wann.scoring.prediction import (
    finite_outputs,
    preprocessing_of,
    probabilities_of,
    table_features,
)

Column = tuple[str, list[Any]]

# What a spreadsheet would take for the start of a formula. A signed number or a lone sign is none.
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?\Z))")


def read_rows(
    network: Network, path: Path, options: Preparation, encoding: str | None
) -> tuple[list[Column], Any]:
    """The columns to keep, which `options` lists as `ignore`, and the features."""
    rows = read_features(path, preprocessing_of(network), encoding, options.ignore)
    if isinstance(rows, np.ndarray):
        if options.ignore:
            raise InputError("--keep is for files whose columns have names")
        return [], rows
    warn(rows.warnings)
    if (is_empty := rows.is_empty_row).any():
        warn(
            [
                f"no cell is filled in {counted(is_empty.sum(), 'row')}, first row"
                f" {rows.row_names[is_empty.argmax()]}; each gets a line all the same"
            ]
        )
    kept = {name: rows.cells(name) for name in map(rows.find, options.ignore)}
    columns = [(name, own.texts.take(own.codes).to_pylist()) for name, own in kept.items()]
    return columns, table_features(rows, network, options)


def columns_for(
    network: Network, features: Any, shared_weight: float | None, with_probabilities: bool
) -> list[Column]:
    known, outputs = preprocessing_of(network), finite_outputs(network, features, shared_weight)
    if is_policy(network):
        return [(f"output {i}", _short(own)) for i, own in enumerate(outputs.T)]
    answers = known.answers(outputs)
    if known.classes is None:
        if with_probabilities:
            raise InputError("a regression has no probabilities")
        digits = 15 if known.needs_double_outputs else 9
        if answers.ndim == 1:
            return [("prediction", _short(answers, digits))]
        amounts = zip(known.target_names or range(known.num_outputs), answers.T, strict=True)
        return [(f"prediction({name})", _short(own, digits)) for name, own in amounts]
    columns = [("prediction", answers.tolist())]
    if with_probabilities:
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


def _short(values: np.ndarray[Any, Any], digits: int = 9) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values.tolist()]
