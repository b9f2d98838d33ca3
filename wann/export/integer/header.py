"""An integer network as one C header, with its neurons in a stream of bytes."""

import struct

import numpy as np

from wann.arrays import Indices
from wann.encoding.encoder import KINDS
from wann.errors import InputError
from wann.export.c_stream import as_stored, stream_values, test_features
from wann.export.c_text import interface, rendered
from wann.export.integer import columns, memory, pictures
from wann.export.integer.tables import EXACT, LookupTable
from wann.export.integer.twin import MOST_DOUBLED, IntegerNetwork

END = 255
"""In place of a distance, it ends a list of sources."""


def kinds_of(twin: IntegerNetwork) -> list[str | LookupTable]:
    return list(dict.fromkeys(neuron.activation for neuron in twin.filters + twin.neurons))


def neuron_bytes(twin: IntegerNetwork) -> bytes:
    """Per neuron: its pixels if there are any, its other sources, bias, shift and activation."""
    stream, kinds = bytearray(), kinds_of(twin)
    first_value = twin.first_neuron if twin.reads_pixels else 0
    for activation, sources, weights, bias, shift in twin.filters + twin.neurons:
        is_pixel = sources < first_value
        if first_value:
            stream += _listed(sources[is_pixel], weights[is_pixel], twin.bits // 8)
        stream += _listed(sources[~is_pixel] - first_value, weights[~is_pixel], twin.bits // 8)
        stream += struct.pack("<ibB", bias, shift, kinds.index(activation))
    return bytes(stream)


def _listed(places: Indices, weights: Indices, width: int) -> bytes:
    """Each is the number of places to skip, and a weight. Weights of 0 bridge a long way."""
    entries = bytearray()
    for skipped, weight in zip(np.diff(places, prepend=-1) - 1, weights.tolist(), strict=True):
        bridges, rest = divmod(int(skipped), END)
        entries += bytes([END - 1, *[0] * width]) * bridges
        entries += bytes([rest]) + weight.to_bytes(width, "little", signed=True)
    return bytes([*entries, END])


def to_integer_c(twin: IntegerNetwork, name: str = "model") -> str:
    """The text of a C99 header that uses no floating point.

    Args:
        twin: from `wann.quantise`.
        name: the prefix of everything that the header defines.

    >>> import wann
    >>> data = wann.Dataset([[0], [1], [2]], [0.5, 2.5, 4.5])
    >>> twin = wann.quantise(wann.Network(1, 1, [[0, 1]], weights=[2]), data)
    >>> "float" in wann.to_integer_c(twin).partition("*/")[2]
    False
    """
    program, known = twin.program, twin.program.known
    features = twin.in_units(test_features(program))
    state = twin.first_state()
    outputs = np.vstack([twin.step(state, row[None]) for row in features])
    size = known.pictures.size if known.pictures else 0
    prepares = bool(known.pictures and pictures.needs_preparing(known.pictures))
    return rendered(
        "integers.h.jinja",
        program,
        **interface(program, name, twin.units),
        twin=twin,
        neuron_bytes=list(neuron_bytes(twin)),
        kinds=kinds_of(twin),
        exact={key: exact[0] for key, exact in EXACT.items()},
        recipes=recipes_of(twin),
        input_kinds=KINDS,
        used={read.kind for read in twin.inputs},
        most_doubled=MOST_DOUBLED,
        prepares=prepares,
        **stream_values(program, is_whole=True, prepares=prepares),
        positions=[pictures.positions(n, size) for n in known.pictures.raw_shape]
        if known.pictures
        else [],
        constants=columns,
        memory=memory,
        test_features=as_stored(program, features),
        test_outputs=outputs.ravel().tolist(),
    )


def recipes_of(twin: IntegerNetwork) -> list[int]:
    """Per input: a word for its feature, sentinels and kind, and then its numbers."""
    words = []
    for read in twin.inputs:
        sentinels = () if read.kind == "equals" else read.sentinels
        if len(sentinels) > 127:
            raise InputError("an integer export takes at most 127 numbers that stand for a gap")
        head = read.feature << 11 | bool(read.reach) << 10 | len(sentinels) << 3
        largest = -twin.gap - 1
        reach = (max(-largest, min(end, largest)) for end in read.reach)
        words += [head | KINDS.index(read.kind), *sentinels, *reach]
        first = read.zero if twin.program.stream else read.fill
        words += [first] * (read.kind not in ("equals", "gap")) + list(read.parameters)
    return words
