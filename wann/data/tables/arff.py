"""ARFF files as Weka reads them: dense or sparse, with patterns for dates and weights for rows."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wann.data.tables import delimited
from wann.data.tables.table import Table
from wann.errors import InputError, blaming, quoted
from wann.files import MAX_CELLS, require_count

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|.")
_FIELDS = {
    **{"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"},
    **{letter: f"%{code}" for letter, code in zip("yMdHhmsSaEDZX", "YmdHIMSfpajzz", strict=True)},
}


class _Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]
    """The values that it may have, or the pattern of its dates."""


def read_arff(path: Path, encoding: str | None) -> Table:
    num_lines, lines = delimited.count_lines(path), _token_lines(path, encoding)
    attributes = _attributes(lines)
    require_count(num_lines * len(attributes), MAX_CELLS, "cells")
    # What a sparse row leaves out.
    zeros: list[str | None] = [
        attribute.details[0] if attribute.kind == "{" else "0" for attribute in attributes
    ]
    rows, weights = [], []
    for number, tokens in lines:
        with blaming(f"line {number}"):
            has_weight = len(tokens) > 3 and tokens[-3::2] == ["{", "}"]
            weights.append(_number(tokens[-2]) if has_weight else 1.0)
            rows.append(_cells(tokens[:-3] if has_weight else tokens, zeros))
    if not rows:
        raise InputError("has 0 rows")
    columns = []
    for attribute, cells in zip(attributes, zip(*rows, strict=True), strict=True):
        with blaming(f"attribute {quoted(attribute.name)}"):
            columns.append(_column(attribute, cells))
    categorical = {place for place, attribute in enumerate(attributes) if attribute.kind == "{"}
    names = [attribute.name for attribute in attributes]
    table = Table(names, columns.__getitem__, np.arange(1, len(rows) + 1), categorical)
    table.predicts_last = True
    table.weights = np.array(weights) if set(weights) != {1} else None
    return table


def _token_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(delimited.lines_of(path, encoding), 1):
        if tokens := [token for token in _TOKEN.findall(line) if token[0] != "%"]:
            yield number, tokens


def _text(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _attributes(lines: Iterator[tuple[int, list[str]]]) -> list[_Attribute]:
    attributes = list[_Attribute]()
    for number, (keyword, *words) in lines:
        if keyword.lower() == "@data" and attributes:
            return attributes
        kind = re.sub(r"[\[(].*", "", words[1].lower()) if len(words) > 1 else ""
        is_known = kind in ("numeric", "real", "integer", "string", "date")
        if keyword.lower() == "@attribute" and (is_known or (kind == "{" and len(words) > 3)):
            details = [_text(word) for word in words[2:] if word != "}"]
            attributes.append(_Attribute(_text(words[0]), kind, details))
        elif keyword.lower() != "@relation":
            raise InputError(f"cannot be read as ARFF: line {number} declares no known attribute")
    raise InputError("cannot be read as ARFF: it has no @data line")


def _cells(tokens: list[str], zeros: list[str | None]) -> list[str | None]:
    if tokens[0] != "{":
        if len(tokens) != len(zeros):
            raise InputError(f"has {len(tokens)} values for {len(zeros)} attributes")
        return [None if token == "?" else _text(token) for token in tokens]
    cells, places = zeros.copy(), tokens[1:-1:2]
    if len(tokens) % 2 or not all(
        place.isdecimal() and int(place) < len(cells) for place in places
    ):
        raise InputError("is no sparse row of places and values")
    for place, token in zip(places, tokens[2::2], strict=True):
        cells[int(place)] = None if token == "?" else _text(token)
    return cells


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{quoted(text)} is not a number") from None


def _column(attribute: _Attribute, cells: tuple[str | None, ...]) -> pa.Array:
    if attribute.kind in ("numeric", "real", "integer"):
        return pa.array([None if cell is None else _number(cell) for cell in cells], pa.float64())
    texts = {cell: cell for cell in cells if cell is not None}
    for text in texts.keys() - set(attribute.details) if attribute.kind == "{" else ():
        raise InputError(f"{quoted(text)} is not among the values that it declares")
    if attribute.kind == "date" and attribute.details:
        texts = {text: _plain_date(text, " ".join(attribute.details)) for text in texts}
    return pa.array([cell and texts[cell] for cell in cells], pa.string())


def _plain_date(text: str, java_pattern: str) -> str:
    """In a form that has only one reading. A year of two digits stays so."""

    def field(found: re.Match[str]) -> str:
        literal = (found[0] if found[1] is None else found[1]).replace("%", "%%")
        return _FIELDS.get(found[0], _FIELDS.get(found[2], literal)) if found[2] else literal

    pattern = _FIELD.sub(field, java_pattern.replace("z", "'UTC'"))
    try:
        moment = datetime.datetime.strptime(text, pattern)
    except (ValueError, re.error):
        raise InputError(f"{quoted(text)} is no date of the form {quoted(java_pattern)}") from None
    if not re.search("%[yY]", pattern):
        return moment.time().isoformat()
    return moment.strftime("%d %b %y %H:%M:%S%z") if "%y" in pattern else moment.isoformat()
