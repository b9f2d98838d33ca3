"""Scanning networks, one at a time. A vector holds eight positions of 16 samples.

So a network's maps stay in cache, and a small batch wastes nothing.
"""

from typing import NamedTuple

import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.compiling import piece
from wann.engines.contract import Elastic
from wann.engines.cpu import tiles
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.tiles import LANES, Tile, block_of, new_table, new_tile, read_only
from wann.engines.cpu.vectors import BLOCK, Rows, dot, narrowed, vectors
from wann.engines.learning import Extras, Learning
from wann.engines.passes import losses, scanning
from wann.engines.passes.lanes import ONE, filled
from wann.engines.passes.losses import loss_kind
from wann.engines.passes.scanning import Maps
from wann.engines.passes.updates import State, learning_connections, update
from wann.engines.passes.wiring import Wiring
from wann.engines.scan_packing import SPAN
from wann.engines.scanners import Scanner
from wann.functions.losses import Loss
from wann.network.network import Network

_NOTHING = np.zeros(0, np.float32)


class _Tables(NamedTuple):
    """Rows x `BLOCK` lanes."""

    values: Floats
    slopes: Floats
    errors: Floats


class _Kept(NamedTuple):
    """Each may be empty."""

    lines: Floats
    """The outputs and then the loss, x the batches' rows in whole blocks."""
    squares: Floats
    """Per connection, the sum of each row's squared gradient."""


class CpuScanner(Scanner):
    def __init__(
        self,
        loss: Loss | None,
        network: Network,
        training: Learning,
        extras: Extras,
        elastic: Elastic | None,
    ) -> None:
        super().__init__(network, loss, training, extras, elastic)
        self._loss = loss
        self._tables = _Tables(*(new_table(self.packed.num_rows, BLOCK) for _ in range(3)))
        self._tables.values[0], self._tables.values[self.ones] = 0, 1

    def train(self, data: Split, batches: Indices, schedule: Floats) -> Doubles:
        return self._run(data, batches, schedule, _Kept(_NOTHING, _NOTHING))

    def examine(self, data: Split, rows: Indices) -> tuple[Doubles, Floats]:
        shape = self.packed.wiring.num_outputs + 1, -(-len(rows) // BLOCK) * BLOCK
        lines = np.empty(shape, np.float32)
        [sums] = self._run(data, rows[None], _NOTHING, _Kept(lines.ravel(), _NOTHING))
        return sums, lines[:, : len(rows)]

    def gradients(self, data: Split) -> tuple[Floats, Floats]:
        squares = np.zeros_like(self.state.weights)
        self._run(data, np.arange(len(data.y))[None], _NOTHING, _Kept(_NOTHING, squares))
        return self.state.gradients, squares

    def _run(self, data: Split, batches: Indices, schedule: Floats, kept: _Kept) -> Doubles:
        wiring, sums = self.packed.wiring, np.zeros((len(batches), 2))
        kind = loss_kind(data, self._loss, is_training=True)
        tile = new_tile(1 + data.x.shape[1], wiring.num_outputs, data, kind)
        given = wiring, self.maps, self.state, self._tables, tile, read_only(batches)
        scan.using(self.functions)(*given, schedule, sums, kept)
        return sums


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
    """Without a schedule it takes no step."""
    num_steps, batch_size = batches.shape
    as_runs = _runs_of(tables.values), _runs_of(tables.slopes), _runs_of(tables.errors)
    cells, slopes = vectors(tables.values, BLOCK), vectors(tables.slopes, BLOCK)
    lines, num_blocks = vectors(kept.lines, BLOCK), -(-batch_size // BLOCK)
    for step in range(num_steps):
        for block in range(num_blocks):
            lane = block * BLOCK % LANES
            if lane == 0:
                tiles.load(tile, batches[step, block * BLOCK :])
            inputs, labels = block_of(tile.activities, lane), block_of(tile.labels, lane)
            exps, weight = block_of(tile.exps, lane), block_of(tile.occupied, lane)[0]
            for place in range(len(maps.input_row)):
                cells[maps.input_row[place]] = inputs[1 + place]
            scanning.forward(wiring, maps, state.weights, cells, as_runs[0], as_runs[1], SPAN)
            loss, merit, denominator = losses.loss_of(wiring, 0, tile.kind, cells, labels, exps)
            sums[step, 0] += dot(loss, weight)
            sums[step, 1] += dot(merit, weight)
            if len(kept.lines):
                for output in range(wiring.num_outputs):
                    lines[output * num_blocks + block] = cells[wiring.output_row[output]]
                lines[wiring.num_outputs * num_blocks + block] = loss
            if state.hidden or state.outputs:
                share, errors = weight * np.float32(1 / batch_size), vectors(tables.errors, BLOCK)
                factor = filled(share, ONE) if state.needs_formulas else share
                losses.output_errors(
                    wiring, 0, tile.kind, cells, slopes, labels, exps, denominator, factor, errors
                )
                as_cells, totals, squares = (
                    (cells, errors),
                    (state.gradients, state.sums),
                    kept.squares,
                )
                scanning.backward(
                    wiring,
                    maps,
                    state,
                    as_cells,
                    as_runs,
                    share,
                    totals,
                    squares,
                    SPAN,
                )
        if len(schedule):
            connections = learning_connections(wiring, 0, state)
            update(state, connections, len(state.weights), schedule, step, 0, 1)


@piece
def _runs_of(table: Floats) -> Rows:
    return narrowed(vectors(table, BLOCK), 0, LANES)
