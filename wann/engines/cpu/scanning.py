"""Scanning networks, one at a time. A vector holds eight positions of 16 samples.

So a network's maps stay in cache, and a small batch wastes nothing.
"""

from typing import NamedTuple

import numpy as np

from wann import deadline
from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.compiling import piece
from wann.engines.contract import Elastic
from wann.engines.cpu import tiles
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.tiles import LANES, Tile, new_table, new_tile, read_only
from wann.engines.cpu.vectors import BLOCK, Rows, Vector, dot, filled, folded, narrowed, vectors
from wann.engines.fused_training import Steps, first_state
from wann.engines.learning import Learning
from wann.engines.passes import losses, scanning
from wann.engines.passes.lanes import ONE, ZERO
from wann.engines.passes.losses import loss_kind
from wann.engines.passes.scanning import Maps
from wann.engines.passes.updates import Rule, State, learning_connections, update
from wann.engines.passes.wiring import Wiring, neurons_of
from wann.engines.scan_packing import SPAN, pack_scan
from wann.functions.losses import Loss, squared_error
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import own_weights

_ROWS_AT_ONCE = 16 * LANES
_NOTHING = np.zeros(0, np.float32)


class _Tables(NamedTuple):
    """Rows x `BLOCK` lanes."""

    values: Floats
    slopes: Floats
    errors: Floats
    input_row: Indices
    share_of_position: Floats


class _Kept(NamedTuple):
    """Each may be empty."""

    lines: Floats
    """The outputs and then the loss, x the batches' rows in whole blocks."""
    squares: Floats
    """Per connection, the sum of each row's squared gradient. With them no step is taken."""


class Scanner:
    """One network with its tables and its optimizer's state."""

    def __init__(
        self,
        network: Network,
        loss: Loss | None,
        training: Learning = Learning(lr=0),  # noqa: B008
        feedback: Floats | None = None,
        elastic: Elastic | None = None,
    ) -> None:
        self._packed, self._maps, input_row, ones, shares = pack_scan(network)
        self._loss, self._steps = loss, Steps(training.lr)
        self.state = first_state(self._packed, own_weights(network), feedback, training, elastic)
        values, slopes, errors = (new_table(self._packed.num_rows, BLOCK) for _ in range(3))
        values[0], values[ones] = 0, 1
        self._tables = _Tables(values, slopes, errors, input_row, shares)
        functions = self._packed.functions._replace(loss=loss or squared_error)
        self._scan = scan.using(functions._replace(rule=training.local_rule or functions.rule))

    def run(
        self,
        data: Split,
        batches: Indices,
        rates: Doubles | None = None,
        kept: _Kept = _Kept(_NOTHING, _NOTHING),  # noqa: B008
    ) -> Doubles:
        """Each batch's summed loss and merit."""
        wiring, sums = self._packed.wiring, np.zeros((len(batches), 2))
        kind = loss_kind(data, self._loss, is_training=True)
        tile = new_tile(1 + data.x.shape[1], wiring.num_outputs, data, kind)
        given = wiring, self._maps, self.state, self._tables, tile, read_only(batches)
        self._scan(*given, self._steps.schedule(batches, rates), sums, kept)
        return sums

    def examine(self, data: Split, rows: Indices) -> tuple[Doubles, Floats]:
        """The summed loss and merit, and a line for each output and one for the loss."""
        count, sums = self._packed.wiring.num_outputs + 1, np.zeros(2)
        lines = np.empty((count, len(rows)), np.float32)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            deadline.check()
            some = rows[start : start + _ROWS_AT_ONCE]
            part = np.empty((count, -(-len(some) // BLOCK) * BLOCK), np.float32)
            sums += self.run(data, some[None], kept=_Kept(part.ravel(), _NOTHING))[0]
            lines[:, start : start + len(some)] = part[:, : len(some)]
        return sums, lines

    def in_own_order(self, values: Floats) -> Floats:
        return values[self._packed.origin.argsort()]


def moments(network: Network, loss: Loss | None, data: Split) -> tuple[Floats, Floats]:
    scanner, count = Scanner(network, loss, Learning()), len(data.y)
    squares = np.zeros(network.num_connections, np.float32)
    if len(squares):
        scanner.run(data, np.arange(count)[None], kept=_Kept(_NOTHING, squares))
    return scanner.in_own_order(scanner.state.gradients), scanner.in_own_order(squares * count)


class ScanTrainer:
    def __init__(
        self,
        networks: Population,
        feedback: Floats | None,
        training: Learning,
        elastic: Elastic | None,
        loss: Loss | None,
    ) -> None:
        self._scanners = []
        for place, network in enumerate(networks):
            span = slice(*networks.first_connection[place : place + 2])
            its_feedback = None if feedback is None else feedback[span]
            springs = elastic and Elastic(
                elastic.stiffness[span], elastic.anchors[span], elastic[2]
            )
            self._scanners.append(Scanner(network, loss, training, its_feedback, springs))

    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        for scanner in self._scanners:
            scanner.state.largest_local_update.fill(0)
        sums = np.array([scanner.run(data, batches, rates) for scanner in self._scanners])
        with np.errstate(over="ignore"):
            means = (sums / batches.shape[1]).astype(np.float32)
        return means[..., 0], means[..., 1]

    def weights(self) -> Floats:
        return np.concatenate([each.in_own_order(each.state.weights) for each in self._scanners])

    def largest_local_update(self) -> float:
        return float(max(each.state.largest_local_update.max(initial=0) for each in self._scanners))


@kernel
def scan(
    wiring: Wiring,
    maps: Maps,
    state: State,
    tables: _Tables,
    tile: Tile,
    batches: Indices,
    schedule: Floats,
    sums: Doubles,
    kept: _Kept,
) -> None:
    num_steps, batch_size = batches.shape
    cells, slopes = vectors(tables.values, BLOCK), vectors(tables.slopes, BLOCK)
    lines, num_blocks = vectors(kept.lines, BLOCK), -(-batch_size // BLOCK)
    for step in range(num_steps):
        for block in range(num_blocks):
            lane = block * BLOCK % LANES
            if lane == 0:
                tiles.load(tile, batches[step, block * BLOCK :])
            inputs, labels = _block_of(tile.activities, lane), _block_of(tile.labels, lane)
            exps, weight = _block_of(tile.exps, lane), _block_of(tile.occupied, lane)[0]
            for place in range(len(tables.input_row)):
                cells[tables.input_row[place]] = inputs[1 + place]
            _forward(wiring, maps, state.weights, tables)
            loss, merit, denominator = losses.loss_of(wiring, 0, tile.kind, cells, labels, exps)
            sums[step, 0] += dot(loss, weight)
            sums[step, 1] += dot(merit, weight)
            if len(kept.lines):
                for output in range(wiring.num_outputs):
                    lines[output * num_blocks + block] = cells[wiring.output_row[output]]
                lines[wiring.num_outputs * num_blocks + block] = loss
            if state.rule != Rule.NONE:
                share, errors = weight * np.float32(1 / batch_size), vectors(tables.errors, BLOCK)
                losses.output_errors(
                    wiring, 0, tile.kind, cells, slopes, labels, exps, denominator, share, errors
                )
                _backward(wiring, maps, state, tables, share, kept.squares)
        if not len(kept.squares):
            update(state, learning_connections(wiring, 0, state.rule), schedule, step, 0, 1)


@piece
def _forward(wiring: Wiring, maps: Maps, weights: Floats, tables: _Tables) -> None:
    runs, slopes = _runs_of(tables.values), _runs_of(tables.slopes)
    for neuron in range(-1, len(wiring.row)):
        if neuron >= 0:
            scanning.compute_map(wiring, maps, neuron, weights, runs, slopes, SPAN)
        scanning.halve(maps, neuron + 1, vectors(tables.values, BLOCK))


@piece
def _backward(
    wiring: Wiring, maps: Maps, state: State, tables: _Tables, share: Vector, squares: Floats
) -> None:
    """It leaves the errors of every map at 0."""
    runs, slopes, errors = _runs_of(tables.values), _runs_of(tables.slopes), _runs_of(tables.errors)
    _, first_output, end = neurons_of(wiring, 0)
    is_backprop = state.rule == Rule.BACKPROP
    for neuron in range(end - 1, first_output - 1 if state.rule == Rule.LAST_LAYER else -1, -1):
        row, length = np.int64(wiring.row[neuron]), np.int64(maps.length[neuron])
        is_local = neuron < first_output and not is_backprop
        if neuron < first_output and is_backprop:
            cells = vectors(tables.values, BLOCK)
            scanning.unhalve(maps, neuron + 1, cells, vectors(tables.errors, BLOCK))
            scanning.errors_at_sums(wiring, maps, neuron, runs, slopes, errors, SPAN)
        for at in range(wiring.first_incoming[neuron], wiring.first_incoming[neuron + 1]):
            source = np.int64(wiring.source_row[at])
            if is_local:
                mask, weight = np.int64(maps.mask_row[neuron]), state.weights[at]
                total = scanning.local_change(source, row, mask, length, weight, runs, SPAN)
                change = folded(total) * share * tables.share_of_position[neuron]
            elif is_backprop and source >= maps.first_computed:
                back = state.feedback[at]
                change = folded(scanning.pass_back(source, row, length, back, runs, errors, SPAN))
            else:
                change = folded(scanning.pass_back(source, row, length, None, runs, errors, SPAN))
            state.gradients[at] += dot(change, filled(change, ONE))
            if len(squares):
                squares[at] += dot(change, change)
        for position in range(0, length, SPAN):
            errors[row + position] = filled(errors, ZERO)


@piece
def _runs_of(table: Floats) -> Rows:
    return narrowed(vectors(table, BLOCK), 0, LANES)


@piece
def _block_of(table: Floats, lane: int) -> Rows:
    return narrowed(vectors(table, LANES), lane, BLOCK)
