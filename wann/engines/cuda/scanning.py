"""Scanning networks, one at a time. Each thread takes a sample through all of its positions."""

from typing import Any

import numpy as np
import torch
from numba import cuda

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.contract import Elastic
from wann.engines.cuda.compiling import LANES, Array, kernel
from wann.engines.cuda.device import STAGED_FLOATS, Device
from wann.engines.cuda.memory import Tiles, lane_in_block, lane_of
from wann.engines.learning import Extras, Learning
from wann.engines.passes import losses, scanning
from wann.engines.passes.lanes import ONE
from wann.engines.passes.scanning import Maps
from wann.engines.passes.updates import State, learning_connections, update
from wann.engines.passes.wiring import Wiring
from wann.engines.scanners import Scanner
from wann.network.network import Network

_MOST_BLOCKS = 128


class CudaScanner(Scanner):
    def __init__(
        self,
        device: Device,
        network: Network,
        training: Learning,
        extras: Extras,
        elastic: Elastic | None,
    ) -> None:
        super().__init__(network, device.loss, training, extras, elastic)
        self._device, self._tables = device, device.zeros(0)
        self._wiring, self._maps = device.put_all(self.packed.wiring), device.put_all(self.maps)
        self._state: Any = None

    def train(self, data: Split, batches: Indices, schedule: Floats) -> Doubles:
        device, sums = self._device, []
        self._state = self._state or device.put_all(self.state)
        state: Any = self._state
        state.largest_local_update.zero_()
        rates = device.put(schedule)
        for step, batch in enumerate(batches):
            its_sums, _, totals = self._passed(state, data, batch, num_moments=1)
            state.gradients.copy_(totals[0])
            state.sums.copy_(totals[2:].flatten())
            device.launch(take_step.using(self.functions), 1, 0, self._wiring, state, rates, step)
            sums.append(its_sums)
        for name in "weights", "largest_local_update":
            getattr(self.state, name)[:] = getattr(state, name).cpu().numpy()
        return torch.stack(sums).cpu().numpy()

    def examine(self, data: Split, rows: Indices) -> tuple[Doubles, Floats]:
        sums, lines, _ = self._passed(self._device.put_all(self.state), data, rows, num_moments=0)
        return sums.cpu().numpy(), lines.cpu().numpy()

    def gradients(self, data: Split) -> tuple[Floats, Floats]:
        state, rows = self._device.put_all(self.state), np.arange(len(data.y))
        means, squares = self._passed(state, data, rows, num_moments=2)[2].cpu().numpy()
        return means, squares

    def _passed(
        self, state: State, data: Split, rows: Indices, num_moments: int
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The summed loss and merit, the lines, and the sums of `scan`'s parts."""
        device, height, count = self._device, self.packed.num_rows, len(self.state.weights)
        most = int(np.clip(STAGED_FLOATS // (3 * height * LANES), 1, _MOST_BLOCKS))
        kinds = 2 + len(self.state.sums) // max(1, count)
        totals, sums, lines = device.zeros(kinds * count).view(kinds, count), 0, []
        for start in range(0, len(rows), most * LANES):
            tiles = device.tiles(data, rows[None, start : start + most * LANES])
            blocks, width = len(tiles.weights) // LANES, 2 * self.packed.wiring.num_outputs + 2
            if len(self._tables) < blocks * 3 * height * LANES:
                self._tables = device.zeros(blocks * 3 * height * LANES)
                self._tables.view(blocks, -1, LANES)[:, device.put(self.ones)] = 1
            results, parts = (
                device.zeros(blocks * size * LANES) for size in (width, kinds * count)
            )
            tables = self._tables[: blocks * 3 * height * LANES], results, parts
            given = (
                self._wiring,
                self._maps,
                state,
                tiles,
                *tables,
                len(rows),
                num_moments,
            )
            device.launch(scan.using(self.functions), blocks, 0, *given)
            found = results.view(blocks, width, LANES).transpose(0, 1).flatten(1)[: width // 2 + 1]
            sums = sums + (found[-2:] * tiles.weights).double().sum(1)
            totals += parts.view(blocks, kinds, count, LANES).sum((0, 3))
            lines.append(found[:-1])
        return torch.as_tensor(sums), torch.cat(lines, 1)[:, : len(rows)], totals


@kernel
def scan(
    wiring: Wiring,
    maps: Maps,
    state: State,
    tiles: Tiles,
    tables: Array,
    results: Array,
    parts: Array,
    batch_size: int,
    num_moments: int,
) -> None:
    """A block has a tile, and in each of these arrays some lines of lanes.

    `tables` has the values, slopes and errors. `results` has the outputs, the loss, the merit and
    room for the softmax. `parts` has each connection's gradient, then their squares, and then
    the `sums` of the state.
    """
    tile, blocks, lane = cuda.blockIdx.x, cuda.gridDim.x, cuda.threadIdx.x
    height, count = len(tables) // (3 * blocks * LANES), len(state.weights)
    cells = lane_of(tables, 3 * tile * height, height, lane)
    slopes = lane_of(tables, (3 * tile + 1) * height, height, lane)
    errors = lane_of(tables, (3 * tile + 2) * height, height, lane)
    inputs = lane_of(tiles.inputs, tile * tiles.input_rows, tiles.input_rows, lane)
    for place in range(len(maps.input_row)):
        cells[maps.input_row[place]] = inputs[1 + place]
    scanning.forward(wiring, maps, state.weights, cells, cells, slopes, 1)
    found, outputs = lane_in_block(results, tile, blocks, lane), wiring.num_outputs
    for output in range(outputs):
        found[output] = cells[wiring.output_row[output]]
    if not tiles.label_rows:
        return
    labels = lane_of(tiles.labels, tile * tiles.label_rows, tiles.label_rows, lane)
    exps = lane_of(results, (tile + 1) * (2 * outputs + 2) - outputs, outputs, lane)
    loss, merit, denominator = losses.loss_of(wiring, 0, tiles.kind, cells, labels, exps)
    found[outputs], found[outputs + 1] = loss, merit
    if num_moments and (state.hidden or state.outputs):
        share = tiles.weights[tile * LANES + lane] / np.float32(batch_size)
        factor = ONE if state.needs_formulas else share
        losses.output_errors(
            wiring, 0, tiles.kind, cells, slopes, labels, exps, denominator, factor, errors
        )
        mine = lane_in_block(parts, tile, blocks, lane)
        squares, sums = mine[count : count * num_moments], (mine[:count], mine[2 * count :])
        as_cells, as_runs = (cells, errors), (cells, slopes, errors)
        scanning.backward(wiring, maps, state, as_cells, as_runs, share, sums, squares, 1)


@kernel
def take_step(wiring: Wiring, state: State, schedule: Array, step: int) -> None:
    connections = learning_connections(wiring, 0, state)
    update(state, connections, len(state.weights), schedule, step, cuda.threadIdx.x, LANES)
