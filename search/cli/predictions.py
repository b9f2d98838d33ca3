"""The table that `wann predict` writes."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wann import InputError, Network
from wann.arrays import Floats
from wann.data.cases import stacked
from wann.data.reading import read_features, tables_in
from wann.encoding.options import Preparation
from wann.errors import blaming, counted, warn
from wann.export.program import is_policy
from wann.using.prediction import cases_in, finite_outputs, preprocessing_of, table_features

if TYPE_CHECKING:
    from wann.data.tables.table import Table

_VALUES_AT_ONCE = 2**18
Column = tuple[str, list[Any]]

# What a spreadsheet would take for the start of a formula. A signed number or a lone sign is none.
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?\Z))")


def read_rows(
    network: Network, path: Path, options: Preparation, encoding: str | None
) -> tuple[list[Column], Any]:
    """The columns to keep, which `options` lists as `ignore`, and the features."""
    known = preprocessing_of(network)
    if known.cases and known.cases.recording and path.is_dir() and (files := tables_in(path)):
        return _of_files(network, path, files, options, encoding)
    rows = read_features(path, known, encoding, options.ignore)
    if isinstance(rows, np.ndarray):
        if options.ignore:
            raise InputError("--keep is for files whose columns have names")
        return [], rows
    warn(rows.warnings)
    if known.cases and (form := known.cases.recording):
        cases, ends = cases_in(rows, network, options)
        names = [*filter(rows.has, filter(None, (form.group, form.time))), *options.ignore]
        columns = [_column(rows, name, ends) for name in dict.fromkeys(map(rows.find, names))]
        has_time = form.time and rows.has(form.time)
        return columns + [("row", rows.row_names[ends].tolist())] * (not has_time), cases
    if (is_empty := rows.is_empty_row).any():
        warn(
            [
                f"no cell is filled in {counted(is_empty.sum(), 'row')}, first row"
                f" {rows.row_names[is_empty.argmax()]}; each gets a line all the same"
            ]
        )
    columns = [_column(rows, name) for name in dict.fromkeys(map(rows.find, options.ignore))]
    return columns, table_features(rows, network, options)


def _of_files(
    network: Network, folder: Path, files: list[Path], options: Preparation, encoding: str | None
) -> tuple[list[Column], Any]:
    cases, lines = list[Any](), list[dict[str, Any]]()
    for file in files:
        with blaming(name := file.relative_to(folder)):
            columns, its_cases = read_rows(network, file, options, encoding)
        cases += list(its_cases[:])
        for at in range(len(its_cases)):
            lines.append({"file": inert(str(name))} | {key: cells[at] for key, cells in columns})
    keys = dict.fromkeys(key for line in lines for key in line)
    return [(key, [line.get(key, "") for line in lines]) for key in keys], stacked(cases)


def _column(table: "Table", name: str, rows: Any = slice(None)) -> Column:
    cells = table.cells(name)
    return name, list(map(inert, cells.texts.take(cells.codes[rows]).to_pylist()))


def parts_of_table(
    network: Network,
    kept: Sequence[Column],
    features: Any,
    shared_weight: float | None,
    with_probabilities: bool,
    delimiter: str,
) -> Iterator[str]:
    """Some lines at a time, since many classes' probabilities take far more room as text."""
    known, step = preprocessing_of(network), max(1, _VALUES_AT_ONCE // network.num_outputs)
    if with_probabilities and known.classes is None:
        raise InputError("a regression has no probabilities")
    outputs = finite_outputs(network, features, shared_weight)

    def parts() -> Iterator[str]:
        for start in range(0, len(outputs), step):
            columns = [(name, cells[start : start + step]) for name, cells in kept]
            answers = _columns(network, outputs[start : start + step], with_probabilities)
            is_of_windows = known.cases and known.cases.recording
            columns = answers + columns if is_of_windows else columns + answers
            writer = csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n")
            writer.writerows([[inert(name) for name, _ in columns]] * (not start))
            writer.writerows(zip(*(cells for _, cells in columns), strict=True))
            yield text.getvalue()

    return parts()


def _columns(network: Network, outputs: Floats, with_probabilities: bool) -> list[Column]:
    known = preprocessing_of(network)
    if is_policy(network):
        columns: list[Column] = [
            (f"output {i}", _short(amounts)) for i, amounts in enumerate(known.amounts(outputs).T)
        ]
        actions: Any = known.answers(outputs).reshape(len(outputs), -1).T if known.policy else []
        return columns + [
            (f"action {i}", list(map(str, action))) for i, action in enumerate(actions)
        ]
    answers = known.answers(outputs)
    if known.classes is None:
        digits = 15 if known.needs_double_outputs else 9
        if answers.ndim == 1:
            return [("prediction", _short(answers, digits))]
        amounts = zip(known.target_names or range(known.num_outputs), answers.T, strict=True)
        return [(f"prediction({name})", _short(values, digits)) for name, values in amounts]
    columns = [("prediction", list(map(inert, answers.tolist())))]
    if with_probabilities:
        chances = zip(known.classes, known.probabilities(outputs).T, strict=True)
        columns += [(f"p({label})", _short(column)) for label, column in chances]
    return columns


def inert(cell: object) -> object:
    """An apostrophe makes a spreadsheet show the text, and not run it."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _short(values: np.ndarray[Any, Any], digits: int = 9) -> list[str]:
    """A whole amount keeps its point, so that a reader takes the column for amounts."""
    texts = (f"{value:.{digits}g}" for value in values.tolist())
    return [text if "." in text or "e-" in text else repr(float(text)) for text in texts]
