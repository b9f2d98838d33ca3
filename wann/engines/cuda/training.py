"""The training of a population, with many steps in each launch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import cuda

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.cpu.packing import unpack_values
from wann.engines.cuda import passes, updates
from wann.engines.cuda.compiling import FLOAT, LANES, ONE, ZERO, Array, at, cell, kernel, piece
from wann.engines.cuda.device import Device, Population, passes_per_launch, spans
from wann.engines.cuda.passes import Scratch, Tiles, Wiring
from wann.engines.cuda.updates import PARTS, State
from wann.engines.learning import BETA1, BETA2, Learning, Rule, rule_and_optimizer
from wann.network.network import Network

_TALLIES = 2 * LANES


class CudaTrainer:
    def __init__(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        feedback: Sequence[Floats] | None,
        training: Learning,
        device: Device,
    ) -> None:
        self._device, self._lr, self._steps_taken = device, training.lr, 0
        self._population = population = Population(networks, device, tables=2)
        population.use(rule=training.local_rule or population.functions.rule)
        own = population.values(weights)
        self._learning = State(
            *rule_and_optimizer(training),
            weight_decay=np.float32(training.weight_decay),
            weights=own,
            feedback=own if feedback is None else population.values(feedback),
            parts=device.zeros(len(own) * PARTS),
            first_moment=device.zeros(len(own)),
            second_moment=device.zeros(len(own)),
            largest_local_update=device.zeros(len(own)),
        )

    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        rates = np.full(len(batches), self._lr) if rates is None else rates
        steps = self._steps_taken + 1 + np.arange(len(batches))
        self._steps_taken += len(batches)
        schedule = np.stack(
            [rates, rates / (1 - BETA1**steps), (1 - BETA2**steps) ** -0.5],
            axis=1,
            dtype=np.float32,
        )
        self._learning.largest_local_update.zero_()
        count, batch_size, parts = self._population.count, batches.shape[1], []
        most_tiles = passes_per_launch(3 * self._population.operations)
        for span in spans(len(batches), batch_size, data.x.shape[1], most_tiles):
            curves = self._device.zeros(count * len(batches[span]) * 2)
            tiles, own_rates = self._device.tiles(data, batches[span]), schedule[span]
            arguments = self._learning, tiles, batch_size, self._device.put(own_rates), curves
            self._population.launch(train, *arguments)
            parts.append(curves.cpu().numpy().reshape(count, -1, 2))
        losses, accuracies = np.moveaxis(np.concatenate(parts, axis=1), 2, 0)
        return losses, accuracies

    def weights(self) -> list[Floats]:
        return self._per_network(self._learning.weights)

    def largest_local_updates(self) -> list[float]:
        largest = self._per_network(self._learning.largest_local_update)
        return [float(values.max(initial=0)) for values in largest]

    def _per_network(self, values: Array) -> list[Floats]:
        packed = self._population.packed
        return unpack_values(packed, values.cpu().numpy()[: len(packed.origin)])


@kernel
def train(
    wiring: Wiring,
    scratch: Scratch,
    learning: State,
    tiles: Tiles,
    batch_size: int,
    schedule: Array,
    curves: Array,
) -> None:
    """`schedule` is steps x (rate, Adam's rate and correction), `curves` networks x steps x 2."""
    network, lane = cuda.blockIdx.x, cuda.threadIdx.x
    shared = cuda.shared.array(0, FLOAT)
    tallies = cuda.shared.array(_TALLIES, FLOAT)
    tables = passes.workspace(scratch, network, shared)
    size = passes.neurons_of(wiring, network)[1] * LANES
    values, errors = tables[:size], tables[size:]
    first, first_optimized, end = _learning_connections(wiring, network, learning.rule)
    num_steps, tiles_per_step = len(schedule) // 3, (batch_size + LANES - 1) // LANES

    for step in range(num_steps):
        loss, right = ZERO, ZERO
        for tile in range(step * tiles_per_step, (step + 1) * tiles_per_step):
            inputs, label = (
                passes.tile_of(wiring, tiles.inputs, tile),
                tiles.labels[cell(tile, lane)],
            )
            weight = tiles.weights[cell(tile, lane)]
            share = weight / np.float32(batch_size)
            own_loss, is_right = _there_and_back(
                wiring, network, learning, tiles, tile, share, values, errors, lane
            )
            if label >= 0:
                loss, right = loss + weight * own_loss, right + weight * is_right
            cuda.syncthreads()  # From a thread for each sample, to PARTS for each connection.
            for connection in range(first + lane // PARTS, end, LANES // PARTS):
                is_local = connection < first_optimized
                updates.add_tile(
                    wiring, learning, connection, is_local, inputs, values, errors, lane
                )
            tallies[cell(0, lane)], tallies[cell(1, lane)] = loss, right
            cuda.syncthreads()  # The tables may now be overwritten, and parts and tallies read.

        lr, adam_lr, correction = schedule[3 * step], schedule[3 * step + 1], schedule[3 * step + 2]
        for connection in range(first + lane, end, LANES):
            total = updates.take_sum(learning, connection)
            if connection < first_optimized:
                updates.follow_local_rule(learning, connection, total, lr)
            else:
                updates.optimize(learning, connection, total, lr, adam_lr, correction)
        if lane < 2:
            total = ZERO
            for other in range(LANES):
                total += tallies[cell(lane, other)]
            curves[(network * num_steps + step) * 2 + lane] = total / np.float32(batch_size)
        cuda.syncthreads()  # Every thread reads every weight.


@piece
def _learning_connections(wiring: Wiring, network: int, rule: int) -> tuple[Any, Any, Any]:
    """Their start, the start of those that the optimizer trains, and the end."""
    first, count = passes.neurons_of(wiring, network)
    start, end = wiring.first_incoming[at(first)], wiring.first_incoming[at(first + count)]
    into_outputs = wiring.first_incoming[at(first + count - wiring.num_outputs)]
    if rule == Rule.NONE:
        return end, end, end
    if rule == Rule.LAST_LAYER:
        return into_outputs, into_outputs, end
    return start, into_outputs if rule == Rule.LOCAL else start, end


@piece
def _there_and_back(
    wiring: Wiring,
    network: int,
    learning: State,
    tiles: Tiles,
    tile: int,
    share: Any,
    values: Array,
    errors: Array,
    lane: int,
) -> tuple[Any, Any]:
    inputs = passes.tile_of(wiring, tiles.inputs, tile)
    passes.forward(wiring, network, learning.weights, ONE, inputs, values, errors, lane)
    loss, is_right, from_loss = passes.loss_of(wiring, network, values, tiles, tile, lane)
    passes.output_errors(wiring, network, values, errors, tiles, tile, from_loss, share, lane)
    if learning.rule == Rule.BACKPROP or learning.rule == Rule.FEEDBACK_ALIGNMENT:
        passes.backward(wiring, network, learning.feedback, errors, lane)
    elif learning.rule == Rule.LOCAL:
        for place in range(passes.neurons_of(wiring, network)[1] - wiring.num_outputs):
            errors[cell(place, lane)] = share
    return loss, is_right
