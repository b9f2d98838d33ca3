"""The training of a population, with many steps in each launch."""

from typing import Any

import numpy as np
from numba import cuda, float32

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.compiling import piece
from wann.engines.cuda.compiling import LANES, Array, kernel
from wann.engines.cuda.device import Device, DeviceNetworks, passes_per_launch, spans
from wann.engines.cuda.memory import Scratch, Tiles, lane_of, workspace
from wann.engines.fused_training import Steps, first_state, functions_for
from wann.engines.learning import Extras, Learning
from wann.engines.packing import pack
from wann.engines.passes import derived, losses, updates
from wann.engines.passes.lanes import ONE, ZERO
from wann.engines.passes.network import forward
from wann.engines.passes.updates import RATES_PER_STEP, State
from wann.engines.passes.wiring import Outgoing, Wiring, neurons_of
from wann.network.population import Population

PARTS = 8
"""Threads that share a connection's sum. Each keeps its own part, so that no atomics are needed and
the order is fixed. Eight floats are one sector of global memory."""
_TALLIES = 2 * LANES


class CudaTrainer:
    def __init__(
        self, networks: Population, training: Learning, extras: Extras, device: Device
    ) -> None:
        packed, self._steps = pack(networks, device.loss), Steps(training.lr)
        self._device, self._networks = device, DeviceNetworks(packed, device, tables=2)
        self._rules = functions_for(packed, training).rules
        state = first_state(packed, networks.connections["weight"], extras, training, None)
        self._state: Any = device.put_all(state)
        self._ways_back = (
            self._networks.outgoing(),
            device.put(packed.target_row - packed.input_rows),
        )
        self._parts = device.zeros((len(packed.origin) + len(state.sums)) * PARTS)

    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        device, networks = self._device, self._networks
        schedule = self._steps.schedule(batches, rates).reshape(-1, RATES_PER_STEP)
        self._state.largest_local_update.zero_()
        batch_size, launches = batches.shape[1], []
        most_tiles = passes_per_launch(3 * networks.operations)
        for span in spans(len(batches), batch_size, data.x.shape[1], most_tiles):
            curves = device.zeros(len(networks) * len(batches[span]) * 2)
            steps = (
                device.tiles(data, batches[span]),
                batch_size,
                device.put(schedule[span]),
                curves,
            )
            networks.launch(
                train, *self._ways_back, self._state, self._parts, *steps, rules=self._rules
            )
            launches.append(curves.cpu().numpy().reshape(len(networks), -1, 2))
        losses, accuracies = np.moveaxis(np.concatenate(launches, axis=1), 2, 0)
        return losses, accuracies

    def weights(self) -> Floats:
        weights = np.empty(len(self._state.weights), np.float32)
        weights[self._networks.packed.origin] = self._state.weights.cpu().numpy()
        return weights

    def largest_local_update(self) -> float:
        return float(self._state.largest_local_update.cpu().numpy().max(initial=0))


@kernel
def train(
    wiring: Wiring,
    scratch: Scratch,
    outgoing: Outgoing,
    target_row: Array,
    state: State,
    parts: Array,
    tiles: Tiles,
    batch_size: int,
    schedule: Array,
    curves: Array,
) -> None:
    """`parts` is results x connections x PARTS, and `curves` networks x steps x (loss, merit)."""
    network, lane = cuda.blockIdx.x, cuda.threadIdx.x
    tallies = cuda.shared.array(_TALLIES, float32)
    tables = workspace(scratch, network, cuda.shared.array(0, float32))
    first_neuron, _, end_neuron = neurons_of(wiring, network)
    count, kind = end_neuron - first_neuron, tiles.kind
    rows, errors = lane_of(tables, 0, count, lane), lane_of(tables, count, count, lane)
    exps = lane_of(tables, 2 * count, wiring.num_outputs, lane)
    first, into_outputs, end = connections = updates.learning_connections(wiring, network, state)
    size, values = len(state.weights), derived.coefficients_of(ZERO, state.coefficients, network)
    num_steps, tiles_per_step = len(schedule) // RATES_PER_STEP, (batch_size + LANES - 1) // LANES

    for step in range(num_steps):
        total_loss, total_merit = ZERO, ZERO
        for tile in range(step * tiles_per_step, (step + 1) * tiles_per_step):
            inputs = lane_of(tiles.inputs, tile * tiles.input_rows, tiles.input_rows, lane)
            labels = lane_of(tiles.labels, tile * tiles.label_rows, tiles.label_rows, lane)
            row_weight = tiles.weights[tile * LANES + lane]
            forward(wiring, network, state.weights, inputs, rows, None, errors)
            loss, merit, denominator = losses.loss_of(wiring, network, kind, rows, labels, exps)
            losses.output_errors(
                wiring, network, kind, rows, errors, labels, exps, denominator, ONE, errors
            )
            updates.find_hidden_errors(wiring, outgoing, network, state, rows, errors)
            total_loss += row_weight * loss
            total_merit += row_weight * merit
            cuda.syncthreads()  # From a thread for each sample, to PARTS for each connection.
            for connection in range(first + lane // PARTS, end, LANES // PARTS):
                ends = wiring.source_row[connection], target_row[connection], count
                for result in range(updates.num_results(state)):
                    what = result, connection >= into_outputs, connection
                    part = _part(what, ends, state, values, tiles, tile, tables, lane)
                    parts[(result * size + connection) * PARTS + lane % PARTS] += part
            tallies[lane], tallies[LANES + lane] = total_loss, total_merit
            cuda.syncthreads()  # The tables may now be overwritten, and parts and tallies read.

        for connection in range(first + lane, end, LANES):
            for result in range(updates.num_results(state)):
                total = _taken_sum(parts, (result * size + connection) * PARTS, PARTS)
                mean = total / np.float32(batch_size)
                updates.add_result((state.gradients, state.sums), result, connection, size, mean)
        cuda.syncthreads()  # Another thread may take a connection's step.
        updates.update(state, connections, size, schedule, step, lane, LANES)
        if lane < 2:
            total = _taken_sum(tallies, lane * LANES, LANES)
            curves[(network * num_steps + step) * 2 + lane] = total / np.float32(batch_size)
        cuda.syncthreads()  # Every thread reads every weight.


@piece
def _part(
    what: tuple[int, bool, int],
    ends: tuple[int, int, int],
    state: State,
    values: Any,
    tiles: Tiles,
    tile: int,
    tables: Array,
    lane: int,
) -> Any:
    """This thread's part of one of a rule's results, summed over the samples by their weights.

    It takes every PARTS-th sample. Starting at its own lane keeps a warp on 32 different banks.
    """
    (result, is_output, at), (source, target, count), total = what, ends, ZERO
    is_input, weight, size = source < tiles.input_rows, state.weights[at], len(state.weights)
    table = tiles.inputs if is_input else tables
    row = source + tile * tiles.input_rows if is_input else source - tiles.input_rows
    for turn in range(LANES // PARTS):
        sample = (lane + turn * PARTS) & (LANES - 1)
        pre, post = (
            table[np.uint32(row * LANES + sample)],
            tables[np.uint32(target * LANES + sample)],
        )
        error = tables[np.uint32((count + target) * LANES + sample)]
        pre_error = ZERO if is_input else tables[np.uint32((count + row) * LANES + sample)]
        total += tiles.weights[tile * LANES + sample] * derived.rule_result(
            result, is_output, pre, post, weight, error, pre_error, values, state.means, size, at
        )
    return total


@piece
def _taken_sum(terms: Array, first: int, count: int) -> Any:
    """They are then 0."""
    total = ZERO
    for index in range(first, first + count):
        total, terms[index] = total + terms[index], ZERO
    return total
