"""A scanning network as the fused passes read it."""

import functools
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wann.arrays import Indices
from wann.engines.compiling import Functions, set_with
from wann.engines.packing import Packed
from wann.engines.passes.scanning import Maps
from wann.engines.passes.wiring import Wiring
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.numbering import renumbered
from wann.network.population import offsets
from wann.network.scan_plan import Map, ScanPlan, scan_plan_of
from wann.network.taps import MAX

SPAN = 8
"""The most positions that an engine computes at once."""


class PackedScan(NamedTuple):
    packed: Packed
    maps: Maps
    ones: Indices
    """The rows that hold the constant."""


class _Layout:
    """Gives each map its rows of the table. Maps of one size have one pitch."""

    def __init__(self, plan: ScanPlan) -> None:
        self.start: dict[Map, int] = {}
        self.end = 0
        self._beside: dict[tuple[int, int], int] = defaultdict(int)
        self._above: dict[Map, int] = defaultdict(int)
        for stage in filter(plan.scans, plan.stages):
            for read in map(plan.reads.__getitem__, stage.columns):
                self._above[read.map] = max(self._above[read.map], read.row)
                self._beside[read.map[1:3]] = max(self._beside[read.map[1:3]], abs(read.column))

    def pitch(self, of: Map) -> int:
        """An odd last column is pooled with a zero."""
        return of.columns + max(self._beside[of[1:3]], of.columns % 2 * (of.columns > 1))

    def length(self, of: Map) -> int:
        return -(-of.rows * self.pitch(of) // SPAN) * SPAN

    def add(self, of: Map) -> None:
        """A row of zeros follows it, for an odd last row to be pooled with."""
        self.start[of] = self.end + self._above[of] * self.pitch(of) + self._beside[of[1:3]]
        self.end = self.start[of] + max(self.length(of), (of.rows + 1) * self.pitch(of))

    def positions(self, of: Map) -> Indices:
        rows, columns = np.indices(of[1:3])
        return self.start[of] + (rows * self.pitch(of) + columns).ravel()  # type: ignore[no-any-return]

    def halving(self, smaller: Map, larger: Map) -> list[int]:
        pitch, is_max = self.pitch(larger), smaller.pool == MAX
        source, target = self.start[larger], self.start[smaller]
        if larger.columns == 1:  # Its rows are neighbours in the table.
            return [source, 0, 0, target, 0, 1, smaller.rows, is_max]
        below = pitch * (larger.rows > 1)
        return [source, 2 * pitch, below, target, self.pitch(smaller), *smaller[1:3], is_max]


def pack_scan(network: Network) -> PackedScan:
    return _pack_topology(network.with_weights(None))


@functools.lru_cache(maxsize=16)
def _pack_topology(network: Network) -> PackedScan:
    plan, first = scan_plan_of(network), network.num_inputs
    hidden = [neuron for stage in plan.stages if not stage.is_output for neuron in stage.neurons]
    order = np.array([*hidden, *range(first, network.first_hidden)], np.int64)
    computed, layout = [plan.maps[neuron] for neuron in order.tolist()], _Layout(plan)
    masks = [Map(BIAS, *each[1:3]) for each in computed]
    channels = [plan.maps[channel] for channel in range(plan.shape[2])]
    pooled = defaultdict(list)
    for each in plan.halved:
        pooled[max(each.neuron, first - 1)].append(each)  # All the channels' come together.
    for each in *dict.fromkeys(masks), *channels, *pooled[first - 1]:
        layout.add(each)
    first_computed = layout.end
    for each in (one for whole in computed for one in (whole, *pooled[whole.neuron])):
        layout.add(each)

    place_of = order.argsort()[network.targets - first]
    origin = np.lexsort((plan.read_of, place_of))
    source_row = []
    for connection in origin.tolist():
        (source, row, column), place = plan.reads[plan.read_of[connection]], place_of[connection]
        source = masks[place] if source.neuron == BIAS else source
        direction = -1 if computed[place].neuron in plan.scanning else 1
        source_row.append(layout.start[source] + direction * (row * layout.pitch(source) + column))

    own = set_with(set(network.own_activations))
    rows = _offsets([layout.start[each] for each in computed])
    wiring = Wiring(
        network.num_outputs,
        _offsets([0, len(order)]),
        rows[len(hidden) :].copy(),
        rows,
        renumbered(network.activation_ids, network.own_activations, own)[order - first],
        _offsets(offsets(np.bincount(place_of, minlength=len(order)))),
        _offsets(source_row),
    )
    groups = [pooled[neuron] for neuron in (first - 1, *order.tolist())]
    halvings = [layout.halving(each, plan.halved[each]) for group in groups for each in group]
    maps = Maps(
        _offsets([layout.length(each) for each in computed]),
        _offsets([layout.start[each] for each in masks]),
        _offsets(offsets(list(map(len, groups)))),
        _offsets(halvings),
        first_computed,
        np.column_stack([layout.positions(each) for each in channels]).ravel(),
        np.array([1 / (each.rows * each.columns) for each in computed], np.float32),
    )
    # A run that starts at a map's last position, or left of its first, reaches beyond it.
    num_rows = layout.end + SPAN + layout.pitch(channels[0])
    return PackedScan(
        Packed(wiring, 0, num_rows, rows[order.argsort()], _offsets(origin), Functions(own)),
        maps,
        np.concatenate([layout.positions(each) for each in dict.fromkeys(masks)]),
    )


def _offsets(values: object) -> np.typing.NDArray[np.uint32]:
    return np.array(values, np.uint32).ravel()
