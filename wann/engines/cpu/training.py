"""The whole training of a population in one kernel."""

import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.compiling import piece
from wann.engines.contract import Elastic
from wann.engines.cpu import tiles
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.pruning import live_part
from wann.engines.cpu.sharing import Sharing, shared
from wann.engines.cpu.tiles import LANES, Tile, new_tile, read_only
from wann.engines.cpu.vectors import Vector, vectors
from wann.engines.fused_training import Steps, first_state, functions_for
from wann.engines.learning import Extras, Learning
from wann.engines.packing import pack
from wann.engines.passes import derived
from wann.engines.passes.lanes import ONE, filled
from wann.engines.passes.losses import loss_kind
from wann.engines.passes.network import add_gradients, backward, forward
from wann.engines.passes.updates import (
    State,
    find_hidden_errors,
    learning_connections,
    reordered,
    update,
    way_back,
)
from wann.engines.passes.wiring import NO_OUTGOING, Outgoing, Wiring, neurons_of
from wann.functions.losses import Loss
from wann.network.population import Population

_ROWS_WORTH_PRUNING = 8192


class CpuTrainer:
    def __init__(
        self,
        networks: Population,
        training: Learning,
        extras: Extras,
        elastic: Elastic | None,
        loss: Loss | None,
    ) -> None:
        self._given, self._loss = networks.connections["weight"], loss
        self._packed, self._steps = pack(networks, loss), Steps(training.lr)
        self._state = first_state(self._packed, self._given, extras, training, elastic)
        self._train = train.using(functions_for(self._packed, training))
        # Only where a weight without a gradient stays down, and an unheard neuron has none.
        is_usual = not (training.output_rule or training.needs_formulas or self._state.is_direct)
        self._prunes = is_usual and not (elastic or training.weight_decay)
        self._outgoing: Outgoing | None = None
        self._rows_seen, self._next_pruning = 0, _ROWS_WORTH_PRUNING

    def _prepare(self, data: Split) -> Outgoing:
        """Most neurons that die do so early, so each pruning waits longer than the last."""
        state, is_first = self._state, self._outgoing is None
        is_due = self._rows_seen >= self._next_pruning and state.goes_back
        if self._prunes and (is_due or (is_first and len(data.y) >= _ROWS_WORTH_PRUNING)):
            self._packed, order = live_part(
                self._packed, state.weights, state.first_moment, data.has_negative_inputs
            )
            self._state, self._outgoing = reordered(state, order), None
            self._next_pruning = max(self._next_pruning, 4 * self._rows_seen)
        if is_first and state.outputs and not (state.hidden or state.needs_formulas):
            self._share_hidden_neurons()
        if self._outgoing is None:
            self._outgoing = self._packed.outgoing() if state.goes_back else NO_OUTGOING
        return self._outgoing

    def _share_hidden_neurons(self) -> None:
        """Their weights never change, so they stay the same in all the networks that have them."""
        packed = self._packed
        nodes = shared(packed, self._state.weights, Sharing(keeps_outputs=True))
        order = nodes.origin[: nodes.wiring.first_incoming[nodes.wiring.first_neuron[-1]]]
        self._state = reordered(self._state, order)
        self._packed = packed._replace(
            wiring=nodes.wiring, num_rows=nodes.num_rows, origin=packed.origin[order]
        )

    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        outgoing, schedule = self._prepare(data), self._steps.schedule(batches, rates)
        wiring, self._rows_seen = self._packed.wiring, self._rows_seen + batches.size
        self._state.largest_local_update.fill(0)
        curves = np.zeros((len(batches), 2, len(wiring.first_neuron) - 1))
        tile = new_tile(
            self._packed.num_rows,
            wiring.num_outputs,
            data,
            loss_kind(data, self._loss, is_training=True),
        )
        coefficients = self._state.coefficients if self._state.needs_formulas else None
        given = wiring, outgoing, self._state, coefficients, tile
        self._train(*given, read_only(batches), schedule, curves)
        with np.errstate(over="ignore"):
            means = curves.transpose(1, 2, 0) / batches.shape[1]
            losses, accuracies = means.astype(np.float32, order="C")
        return losses, accuracies

    def weights(self) -> Floats:
        weights = self._given.copy()
        weights[self._packed.origin] = self._state.weights
        return weights

    def largest_local_update(self) -> float:
        return float(self._state.largest_local_update.max(initial=0))


@kernel
def train(
    wiring: Wiring,
    outgoing: Outgoing,
    state: State,
    coefficients: Floats | None,
    tile: Tile,
    batches: Indices,
    schedule: Floats,
    curves: Doubles,
) -> None:
    """Networks take turns on each tile, so the data is fetched and transposed once for all.

    `coefficients` is None unless the rules need their formulas, which are then not compiled.
    """
    num_steps, batch_size = batches.shape
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    factor, count, size = np.float32(1 / batch_size), len(curves[0, 0]), len(state.weights)
    first_dead = np.int64(wiring.first_incoming[wiring.first_neuron[count]])
    for step in range(num_steps):
        for start in range(0, batch_size, LANES):
            tiles.load(tile, batches[step, start:])
            share = vectors(tile.occupied, LANES)[0] * factor
            for network in range(count):
                forward(wiring, network, state.weights, rows, rows, None, slopes)
                tiles.work_out_losses(wiring, network, tile)
                tiles.add_results(tile, curves[step, :, network])
                if coefficients is None:
                    _add_gradients(wiring, outgoing, network, state, tile, share)
                else:
                    _follow_rules(wiring, outgoing, network, state, tile, share)
                if start + LANES >= batch_size:
                    connections = learning_connections(wiring, network, state)
                    update(state, connections, size, schedule, step, 0, 1)
        # The optimizer still carries the weights of neurons that have died.
        update(state, (first_dead, first_dead, size), size, schedule, step, 0, 1)


@piece
def _add_gradients(
    wiring: Wiring, outgoing: Outgoing, network: int, state: State, tile: Tile, share: Vector
) -> None:
    """An error takes its value's place in the table, and has its row's share as a factor."""
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    tiles.put_output_errors(wiring, network, tile, share, tile.activities)
    if state.goes_back:
        backward(wiring, outgoing, network, way_back(state), rows, slopes, rows, state.gradients)
    elif state.outputs:
        _, first_output, end = neurons_of(wiring, network)
        for neuron in range(end - 1, first_output - 1, -1):
            start, stop = wiring.first_incoming[neuron], wiring.first_incoming[neuron + 1]
            add_gradients(wiring, start, stop, rows[wiring.row[neuron]], rows, state.gradients)


@piece
def _follow_rules(
    wiring: Wiring, outgoing: Outgoing, network: int, state: State, tile: Tile, share: Vector
) -> None:
    """An error takes its slope's place in the table."""
    rows, errors = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    first, first_output, end = neurons_of(wiring, network)
    tiles.put_output_errors(wiring, network, tile, filled(rows, ONE), tile.slopes)
    find_hidden_errors(wiring, outgoing, network, state, rows, errors)
    values = derived.coefficients_of(rows, state.coefficients, network)
    # Backwards, since the rows that were read last are still in the nearest cache.
    for neuron in range(end - 1, (first if state.hidden else first_output) - 1, -1):
        start, stop = wiring.first_incoming[neuron], wiring.first_incoming[neuron + 1]
        row = wiring.row[neuron]
        derived.add_rule_results(
            neuron >= first_output,
            start,
            stop,
            wiring.source_row,
            rows[row],
            errors[row],
            share,
            rows,
            errors,
            state,
            values,
        )
