"""The part of an ONNX model that turns the user's rows into the network's inputs."""

import math
import unicodedata
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from wann.encoding import grids
from wann.encoding.cells import category_codes
from wann.encoding.columns import Column
from wann.encoding.encoder import Encoder
from wann.encoding.images import prepared
from wann.encoding.options import gaps_of
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, meaning
from wann.export.onnx_graph import Graph, Tensor


class Port(NamedTuple):
    """An input or output of the model, which is rows x `width`."""

    name: str
    kind: int
    width: int


def text_places(known: Preprocessing) -> list[int]:
    return [place for place, column in enumerate(known.columns or ()) if column.is_text]


def network_inputs(g: Graph, known: Preprocessing, num_inputs: int) -> tuple[Tensor, list[Port]]:
    """From `input`, which has the numbers and dates, and `text`, which has the other columns."""
    kind = TensorProto.DOUBLE if known.needs_double_inputs else TensorProto.FLOAT
    values, texts = Tensor(g, "input"), text_places(known)
    numbers = sorted(set(range(len(known.columns or ()) or num_inputs)) - set(texts))
    width = math.prod(known.pictures.raw_shape) if known.pictures else len(numbers)
    ports = [Port("input", kind, width)] * bool(numbers)
    if known.is_bare:
        return values, ports
    if known.pictures:
        values = prepared(g, known.pictures, values, known.pictures.raw_shape)
    parts = [g.double(values)] if numbers else []
    if known.columns and texts:
        ports.append(Port("text", TensorProto.STRING, len(texts)))
        for at, place in enumerate(texts):
            parts.append(_codes(g, g.columns(Tensor(g, "text"), [at]), known.columns[place], known))
        parts = [g.columns(g.joined(parts), np.argsort([*numbers, *texts]).tolist())]
    values = Encoder(known.columns)(g, parts[0]) if known.columns else parts[0]
    values = grids.encoded(g, known.cases, values) if known.cases else values
    return g.single((values - g.constant(known.shift)) / g.constant(known.scale)), ports


def _codes(g: Graph, cells: Tensor, column: Column, known: Preprocessing) -> Tensor:
    """ONNX can only look texts up, so each is listed in the spellings that are usual."""
    texts = {
        variant for text in (*column.categories, *column.spellings) for variant in _usual(str(text))
    }
    codes = dict(zip(sorted(texts), category_codes(sorted(texts), column).tolist(), strict=True))
    codes |= dict.fromkeys(["", "nan", *gaps_of(known.gaps)], math.nan)
    codes = {
        f"{a}{text}{b}": code for text, code in codes.items() for a in ("", " ") for b in ("", " ")
    }
    looked_up = g(
        "LabelEncoder",
        cells,
        domain="ai.onnx.ml",
        keys_strings=list(codes),
        values_floats=list(map(float, codes.values())),
        default_float=float(OTHER),
    )
    return g.double(looked_up)


def _usual(text: str) -> set[str]:
    spaced = {
        text,
        text.replace(" ", ""),
        text.replace(" ", "  "),
        unicodedata.normalize("NFD", text),
    }
    if isinstance(number := meaning(text), float):
        spaced |= {f"{number:.15g}", str(number), *[str(bool(number))] * (number in (0, 1))}
    cases = str, str.lower, str.upper, str.title, str.capitalize
    return {case(spelling) for spelling in spaced for case in cases}
