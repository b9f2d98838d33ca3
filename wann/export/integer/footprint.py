"""The flash and RAM that an integer export takes on an AVR, without asking a compiler.

The tables are counted exactly. The sizes of code are bounds for avr-gcc at -Os, which the tests
hold them to. Start-up code and the self-test are not counted.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from wann.encoding.encoder import recipes
from wann.encoding.preprocessing import Preprocessing
from wann.export.integer import header, pictures
from wann.export.integer.tables import Table, is_exact
from wann.export.integer.twin import IntegerNetwork
from wann.functions.activations import Activation
from wann.network.network import Network

_CODE, _PER_KIND, _LOOKUP, _PER_AMOUNT, _STACK = 620, 32, 170, 70, 64
_PIXELS, _RESIZING, _DESKEWING = 160, 520, 1100
# By kind of input: its function, and each use of that. 64-bit features take several times as much.
_FUNCTIONS = {"value": 220, "log": 640, "wave": 760, "equals": 0, "gap": 0}
_USES = {"value": 100, "log": 110, "wave": 80, "equals": 44, "gap": 44}
_PER_SENTINEL, _WIDE = 24, 3
_PER_NEURON, _PER_CONNECTION = 7, 2


class Overhead(NamedTuple):
    """The bytes that a task's encoding takes at most, whatever the network."""

    fixed: int
    per_input: int
    is_image: bool

    @classmethod
    def of(cls, known: Preprocessing) -> Self:
        each = [(k, own) for own in known.columns or () for k, *_ in recipes(own)]
        kinds = {kind for kind, _ in each} or {"value"}
        factor = _WIDE if known.needs_double_inputs else 1
        if known.pictures:
            return cls(_code(known, (), 1), 0, True)
        uses = (_USES[kind] + _PER_SENTINEL * len(own.sentinels) for kind, own in each)
        return cls(_code(known, kinds, factor), factor * max(uses, default=_USES["value"]), False)

    def most_connections(self, budget: int) -> int:
        return (budget - self.fixed) // _PER_CONNECTION

    def room_like(self, network: Network, budget: int) -> int:
        """About how many connections it could have, a few less to be safe."""
        each = (self.flash_for(network) - self.fixed) / max(1, network.num_connections)
        return int(0.99 * (budget - self.fixed) / each)

    def flash_for(self, network: Network) -> int:
        """With 8-bit weights. It needs no rows, so a search can ask it of every network."""
        neurons, sources = network.num_neurons - network.num_inputs, network.connections[:, 0]
        used = len(np.unique(sources[(sources >= 0) & (sources < network.num_inputs)]))
        bridges = (used + neurons) // header.END
        if self.is_image:
            bridges = network.num_inputs // header.END + neurons // header.END
        each = _PER_NEURON + self.is_image + _PER_CONNECTION * bridges
        tables = [_table_bytes(Activation.of(own)) for own in set(network.activations)]
        code = self.fixed + self.per_input * used + _LOOKUP * any(tables) + _PER_KIND * len(tables)
        return code + sum(tables) + each * neurons + _PER_CONNECTION * int((sources >= 0).sum())


def flash_bytes(twin: IntegerNetwork) -> int:
    kinds, factor = header.kinds_of(twin), _WIDE if twin.input_bits == 64 else 1
    tables = [2 * len(own.entries) for own in kinds if isinstance(own, Table)]
    uses = sum(_USES[own.kind] + _PER_SENTINEL * len(own.sentinels) for own in twin.inputs)
    code = _code(twin.program.known, {own.kind for own in twin.inputs}, factor) + factor * uses
    code += _LOOKUP * bool(tables) + _PER_KIND * len(kinds)
    return code + sum(tables) + len(header.stream_of(twin))


def ram_bytes(twin: IntegerNetwork) -> int:
    """On the stack, beside the caller's features."""
    own, image = twin.program.known.pictures, 0
    if own and pictures.needs_preparing(own):
        image = own.size * (own.size + 1)
    return _STACK + image + 2 * (len(twin.inputs) + len(twin.neurons)) + 8 * len(twin.program.outputs)


def _code(known: Preprocessing, kinds: Iterable[str], factor: int) -> int:
    size = _CODE + factor * sum(_FUNCTIONS[kind] for kind in kinds)
    size += (_PER_AMOUNT if known.classes is None else 1) * known.num_outputs
    if own := known.pictures:
        resizing = (_RESIZING + 4 * own.size) * pictures.needs_preparing(own)
        size += _PIXELS + resizing + _DESKEWING * own.deskew * (1 if own.size <= 16 else 2)
    return size


@functools.lru_cache(maxsize=64)
def _table_bytes(activation: Activation) -> int:
    if is_exact(activation):
        return 0
    return 2 * len((Table.for_any_sum(activation) or Table.up_to(activation, 1)).entries)
