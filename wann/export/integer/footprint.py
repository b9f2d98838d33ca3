"""The flash and RAM that an integer export takes on an AVR, without asking a compiler.

The tables are counted exactly. The sizes of code are bounds for avr-gcc at -Os, which the tests
hold them to. Start-up code and the self-test are not counted.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from wann.encoding.preprocessing import Preprocessing
from wann.export.c_stream import pool_table
from wann.export.integer import header, pictures
from wann.export.integer.columns import WholeInput, bits_for, unit_of
from wann.export.integer.tables import LookupTable, is_exact
from wann.export.integer.twin import IntegerNetwork
from wann.export.program import inputs_of
from wann.functions.activations import Activation
from wann.network.network import Network
from wann.network.streaming import Streamed, stream_of
from wann.network.taps import Shape

_CODE, _PER_KIND, _LOOKUP, _PER_AMOUNT, _STACK, _STACK_FOR_WIDE = 420, 32, 170, 70, 72, 110
_PIXELS, _RESIZING, _DESKEWING, _DESKEWING_LARGE = 160, 420, 1100, 4500
# By kind of input. With 64-bit features, code is several times as large.
_FUNCTIONS = {"value": 260, "log": 700, "wave": 560, "equals": 0, "gap": 0, "trend": 80}
_ENCODING, _WIDE = 400, 2.5
_PER_ACTION, _PER_REMEMBERED, _PLASTICITY, _PER_PLASTIC = 60, 30, 1500, 260
_PER_WIDE_AMOUNT, _FAR_AMOUNT = 360, 1000
_CALM_PLAY = np.array([-1, 1]) / np.pi**2
"""A narrow range of an observation, in its encoding's units. Its ends are not round."""
_PER_NEURON, _PER_CONNECTION = 7, 2
_SCANNING_SIGNALS, _SCANNING_IMAGES, _STACK_FOR_SCANNING = 1600, 1950, 60


class Overhead(NamedTuple):
    """The bytes that a task's encoding takes at most, whatever the network."""

    fixed: int
    per_input: int
    is_image: bool
    grid: Shape | None = None
    """That of its stream, if it has one."""

    @classmethod
    def of(cls, known: Preprocessing, scanned: Shape | None = None) -> Self:
        if grid := scanned or (known.cases and known.cases.shape):
            codes = max(map(len, known.cases.sentinels), default=0) if known.cases else 0
            if known.pictures:
                return cls(_code(known, set(), 8, grid), 0, False, grid)
            return cls(_code(known, {"value"}, 32, grid), 4 * (7 + codes), False, grid)
        if known.pictures:
            return cls(_code(known, set(), 8), 0, True)
        count = sum(column.num_inputs for column in known.columns or ()) or len(known.shift)
        inputs, is_policy = [], bool(known.policy)
        for read in inputs_of(
            known, count, list(range(count if known.columns or is_policy else 0))
        ):
            # Without rows, it is taken to have fractions, which need the most digits.
            values = read.shift + read.scale * _CALM_PLAY if is_policy else np.array([0.5])
            inputs.append(WholeInput.of(read, unit_of(read.column, values), values, is_policy))
        bits, kinds = bits_for(inputs, 0), _kinds(inputs) or {"value"}
        words = max(
            (2 + len(read.sentinels + read.reach + read.parameters) for read in inputs), default=7
        )
        code = _code(known, kinds, bits)
        if is_policy:
            is_far = np.abs(known.target_shift) > _FAR_AMOUNT * np.abs(known.target_scale)
            code += _PER_WIDE_AMOUNT * known.num_outputs * bool(is_far.any())
        return cls(code, words * bits // 8, False)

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
        if self.grid:
            stream = stream_of(network, self.grid)
            used, planned = len(stream.channels), _plan_bytes(stream)
            ends = [each.slots.max(initial=0) for each in stream.filters]
            ends += [stream.rest.num_neurons] * len(stream.rest.neuron_columns)
            bridges = int(sum(end // header.END for end in ends))
        else:
            planned, bridges = 0, self._most_bridges(network, used)
        entries = int((sources >= 0).sum()) + bridges
        tables = [
            _table_bytes(Activation.of(activation)) for activation in set(network.activations)
        ]
        code = self.fixed + self.per_input * used + _LOOKUP * any(tables) + _PER_KIND * len(tables)
        listed = (_PER_NEURON + self.is_image) * neurons + _PER_CONNECTION * entries
        remembered = len(np.unique(sources[network.delayed]))
        plastic = np.count_nonzero(network.connection_columns["plasticity"][:, 0])
        return code + sum(tables) + planned + listed + _memory_code(remembered, int(plastic))

    def _most_bridges(self, network: Network, used: int) -> int:
        """The entries that only skip places. A weight that rounds to 0 adds at most the one that
        it saves. Only pixels have their places before the export."""
        sources, targets = network.connections[network.connections[:, 0] >= 0].T.astype(np.int64)
        is_pixel, stride = self.is_image & (sources < network.num_inputs), 2 * network.num_inputs
        places = np.sort(targets[is_pixel] * stride + sources[is_pixel])
        skipped = np.minimum(np.diff(places, prepend=-1) - 1, places % stride)
        values = network.num_neurons - network.num_inputs + used * (not self.is_image)
        lists = len(np.unique(targets[~is_pixel]))
        return int((skipped // header.END).sum()) + lists * (values // header.END)


def flash_bytes(twin: IntegerNetwork) -> int:
    kinds = header.kinds_of(twin)
    tables = [2 * len(kind.entries) for kind in kinds if isinstance(kind, LookupTable)]
    stream = twin.program.stream
    code = _code(twin.program.known, _kinds(twin.inputs), twin.input_bits, stream and stream.shape)
    code += _plan_bytes(stream) if stream else 0
    code += _LOOKUP * bool(tables) + _PER_KIND * len(kinds)
    code += _PER_WIDE_AMOUNT * len(twin.amounts) * (twin.output_bits == 64)
    code += _memory_code(len(twin.first_remembered), len(twin.plastic))
    recipes = len(header.recipes_of(twin)) * twin.input_bits // 8
    return code + sum(tables) + recipes + len(header.neuron_bytes(twin))


def ram_bytes(twin: IntegerNetwork) -> int:
    """On the stack and in a stream's state, beside the caller's features."""
    form, is_wide = twin.program.known.pictures, twin.input_bits == 64
    size = _STACK + 2 * (len(twin.inputs) + len(twin.neurons)) + 8 * len(twin.program.outputs)
    size += 4 * len(twin.first_state()) + _STACK_FOR_WIDE * bool(twin.plastic)
    if stream := twin.program.stream:
        size += stream.state_layout(twin.program.known.hop)[1] - 2 * len(twin.neurons)
        size += _STACK_FOR_SCANNING + 2 * stream.shape[1] + twin.input_bits // 8 * stream.shape[2]
    if form and pictures.needs_preparing(form):
        size, is_wide = size + form.size * (form.size + 1), form.deskew and form.size > 16
    return size + _STACK_FOR_WIDE * is_wide


def _memory_code(num_remembered: int, num_plastic: int) -> int:
    plasticity = _PLASTICITY * bool(num_plastic) + _PER_PLASTIC * num_plastic
    return _PER_REMEMBERED * num_remembered + plasticity


def _plan_bytes(stream: Streamed) -> int:
    plan = pool_table(stream)
    return len(plan) * np.min_scalar_type(max(plan, default=0)).itemsize


def _kinds(inputs: Sequence[WholeInput]) -> set[str]:
    return {each.kind for each in inputs} | {"trend" for each in inputs if each.reach}


def _code(known: Preprocessing, kinds: set[str], input_bits: int, grid: Shape | None = None) -> int:
    encoding = _ENCODING * bool(kinds) + sum(_FUNCTIONS[kind] for kind in kinds)
    size = _CODE + round(encoding * (_WIDE if input_bits == 64 else 1))
    size += (_PER_AMOUNT if known.classes is None else 1) * known.num_outputs
    size += _PER_ACTION * known.num_outputs * bool(known.policy)
    if grid:
        size += _SCANNING_IMAGES if grid[1] > 1 else _SCANNING_SIGNALS
    if form := known.pictures:
        size += _PIXELS * (not grid) + (_RESIZING + 4 * form.size) * pictures.needs_preparing(form)
        size += form.deskew * (_DESKEWING if form.size <= 16 else _DESKEWING_LARGE)
    return size


@functools.lru_cache(maxsize=64)
def _table_bytes(activation: Activation) -> int:
    if is_exact(activation):
        return 0
    return 2 * len(
        (LookupTable.for_any_sum(activation) or LookupTable.up_to(activation, 1)).entries
    )
