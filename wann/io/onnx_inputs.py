"""The part of an ONNX model that turns the user's rows into the network's inputs."""

import math
import unicodedata
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from wann.encoding.columns import OTHER, Column
from wann.encoding.encoder import Encoder
from wann.encoding.images import Pictures, deskewed
from wann.encoding.options import gaps_of
from wann.encoding.preprocessing import Preprocessing
from wann.io.onnx_graph import Graph, Value


class Port(NamedTuple):
    """An input or output of the model, which is rows x `width`."""

    name: str
    kind: int
    width: int | str


def text_places(known: Preprocessing) -> list[int]:
    return [place for place, column in enumerate(known.columns or ()) if column.is_text]


def network_inputs(g: Graph, known: Preprocessing, num_inputs: int) -> tuple[Value, list[Port]]:
    """From `input`, which has the numbers and dates, and `text`, which has the other columns."""
    kind = TensorProto.DOUBLE if known.needs_double_inputs else TensorProto.FLOAT
    values, texts = Value(g, "input"), text_places(known)
    numbers = sorted(set(range(len(known.columns or ()) or num_inputs)) - set(texts))
    ports = [Port("input", kind, "pixels" if known.pictures else len(numbers))] * bool(numbers)
    if known.is_bare:
        return values, ports
    if known.pictures:
        values = _prepared(g, g.single(values), known.pictures)
    parts = [g.double(values)] if numbers else []
    if known.columns and texts:
        ports.append(Port("text", TensorProto.STRING, len(texts)))
        for at, place in enumerate(texts):
            parts.append(_codes(g, g.columns(Value(g, "text"), [at]), known.columns[place], known))
        parts = [g.columns(g.joined(parts), np.argsort([*numbers, *texts]).tolist())]
    values = Encoder(known.columns)(g, parts[0]) if known.columns else parts[0]
    return g.single((values - g.constant(known.shift)) / g.constant(known.scale)), ports


def _codes(g: Graph, cells: Value, column: Column, known: Preprocessing) -> Value:
    """ONNX can only look texts up, so each is listed in the spellings that are usual."""
    exact = {str(text): float(code) for code, text in enumerate(column.categories)}
    codes: dict[str, float] = {}
    for text, code in exact.items():
        for spelt in (text.lower(), text.upper(), text.title(), unicodedata.normalize("NFD", text)):
            codes[spelt] = code if codes.get(spelt, code) == code else OTHER
    codes |= exact | dict.fromkeys(["", "nan", *gaps_of(known.gaps)], math.nan)
    codes |= {f" {text}": code for text, code in codes.items()}
    looked_up = g(
        "LabelEncoder",
        cells,
        domain="ai.onnx.ml",
        keys_strings=list(codes),
        values_floats=list(map(float, codes.values())),
        default_float=float(OTHER),
    )
    return g.double(looked_up)


def _prepared(g: Graph, pixels: Value, pictures: Pictures) -> Value:
    """As `Pictures.prepared`, for flat rows of any number of pixels."""
    size, count = pictures.size, g("Gather", g("Shape", pixels), g.whole([1]))
    height = g("Cast", g("Sqrt", g.single(count)), to=TensorProto.INT64)
    if pictures.shape:
        is_raw_shape = count == g.whole(math.prod(pictures.shape))
        height = g("Where", is_raw_shape, g.whole(pictures.shape[:1]), height)
    is_raw = g("ReduceMax", pixels, axes=[1]) > g.singles(1)
    pixels = pixels / g("Where", is_raw, g.singles(pictures.white), g.singles(1))
    images = g("Reshape", pixels, g.joined([g.whole([0, 1]), height, count / height]))
    sizes = g.joined([g("Gather", g("Shape", pixels), g.whole([0])), g.whole([1, size, size])])
    images = g("Resize", images, Value(g, ""), Value(g, ""), sizes, mode="linear")
    flat = g("Flatten", images)
    if not pictures.deskew:
        return flat
    upright = g("Flatten", deskewed(g, g("Squeeze", images, g.whole([1])), size))
    return g("Where", is_raw | g("Not", count == g.whole(size**2)), upright, flat)
