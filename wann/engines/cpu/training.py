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
from wann.engines.cpu.vectors import Rows, Vector, vectors
from wann.engines.fused_training import Steps, first_state
from wann.engines.learning import Learning
from wann.engines.packing import pack
from wann.engines.passes import derived
from wann.engines.passes.losses import loss_kind
from wann.engines.passes.network import add_gradients, backward, forward
from wann.engines.passes.updates import Rule, State, learning_connections, reordered, update
from wann.engines.passes.wiring import NO_OUTGOING, Outgoing, Wiring, neurons_of
from wann.functions.losses import Loss
from wann.network.population import Population

_ROWS_WORTH_PRUNING = 8192


class CpuTrainer:
    def __init__(
        self,
        networks: Population,
        feedback: Floats | None,
        training: Learning,
        elastic: Elastic | None,
        loss: Loss | None,
    ) -> None:
        self._given, self._loss = networks.connections["weight"], loss
        self._packed, self._steps = pack(networks, loss), Steps(training.lr)
        self._state = first_state(self._packed, self._given, feedback, training, elastic)
        functions = self._packed.functions
        self._train = train.using(functions._replace(rule=training.local_rule or functions.rule))
        # Only where a weight without a gradient stays down.
        self._prunes = not (elastic or training.weight_decay or training.local_rule)
        self._outgoing: Outgoing | None = None
        self._rows_seen, self._next_pruning = 0, _ROWS_WORTH_PRUNING

    def _prepare(self, data: Split) -> Outgoing:
        """Most neurons that die do so early, so each pruning waits longer than the last."""
        state, is_first = self._state, self._outgoing is None
        is_due = self._rows_seen >= self._next_pruning and state.rule == Rule.BACKPROP
        if self._prunes and (is_due or (is_first and len(data.y) >= _ROWS_WORTH_PRUNING)):
            self._packed, order = live_part(
                self._packed, state.weights, state.first_moment, data.has_negative_inputs
            )
            self._state, self._outgoing = reordered(state, order), None
            self._next_pruning = max(self._next_pruning, 4 * self._rows_seen)
        if is_first and state.rule == Rule.LAST_LAYER:
            self._share_hidden_neurons()
        if self._outgoing is None:
            self._outgoing = self._packed.outgoing() if state.rule == Rule.BACKPROP else NO_OUTGOING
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
        self._train(wiring, outgoing, self._state, tile, read_only(batches), schedule, curves)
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
    tile: Tile,
    batches: Indices,
    schedule: Floats,
    curves: Doubles,
) -> None:
    """Networks take turns on each tile, so the data is fetched and transposed once for all."""
    num_steps, batch_size = batches.shape
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    occupied, factor = vectors(tile.occupied, LANES), np.float32(1 / batch_size)
    count = len(wiring.first_neuron) - 1
    first_dead = np.int64(wiring.first_incoming[wiring.first_neuron[count]])
    for step in range(num_steps):
        for start in range(0, batch_size, LANES):
            tiles.load(tile, batches[step, start:])
            for network in range(count):
                forward(wiring, network, state.weights, rows, rows, None, slopes)
                tiles.work_out_losses(wiring, network, tile)
                tiles.add_results(tile, curves[step, :, network])
                tiles.put_output_errors(wiring, network, tile, factor, tile.activities)
                if state.rule == Rule.BACKPROP:
                    backward(
                        wiring,
                        outgoing,
                        network,
                        state.feedback,
                        rows,
                        slopes,
                        rows,
                        state.gradients,
                    )
                elif state.rule != Rule.NONE:
                    _add_changes_without_backward(
                        wiring, network, state, rows, occupied[0] * factor
                    )
                if start + LANES >= batch_size:
                    update(
                        state,
                        learning_connections(wiring, network, state.rule),
                        schedule,
                        step,
                        0,
                        1,
                    )
        # The optimizer still carries the weights of neurons that have died.
        update(state, (first_dead, first_dead, len(state.weights)), schedule, step, 0, 1)


@piece
def _add_changes_without_backward(
    wiring: Wiring, network: int, state: State, rows: Rows, share: Vector
) -> None:
    """The gradients into the outputs and, for the hidden neurons, a local rule's changes."""
    first, first_output, end = neurons_of(wiring, network)
    # Backwards, since the rows that were read last are still in the nearest cache.
    for neuron in range(end - 1, (first if state.rule == Rule.LOCAL else first_output) - 1, -1):
        start, stop = wiring.first_incoming[neuron], wiring.first_incoming[neuron + 1]
        held, sources = rows[wiring.row[neuron]], wiring.source_row
        if neuron < first_output:
            derived.add_changes(
                start, stop, sources, held, share, rows, state.weights, state.gradients
            )
        else:
            add_gradients(wiring, start, stop, held, rows, state.gradients)
