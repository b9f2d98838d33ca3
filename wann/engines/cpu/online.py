"""Training on batches of a few rows. A lane is then a network, and not a row.

Networks with one topology lie side by side, each with its own weights, coefficients and rows.
"""

from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.compiling import piece
from wann.engines.cpu import tiles
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.tiles import LANES, Tile, block_of, new_table, new_tile, read_only
from wann.engines.cpu.vectors import BLOCK, Rows, Vector, vectors
from wann.engines.fused_training import Steps, first_state, functions_for
from wann.engines.learning import Extras, Learning
from wann.engines.packing import pack
from wann.engines.passes import derived, losses, updates
from wann.engines.passes.lanes import ONE, ZERO, absolute, filled, where
from wann.engines.passes.losses import loss_kind
from wann.engines.passes.network import forward
from wann.engines.passes.updates import Optimizer, State, Stepping
from wann.engines.passes.wiring import NO_OUTGOING, Outgoing, Wiring, neurons_of
from wann.functions.losses import Loss
from wann.network.population import Population

MOST_ROWS = 4
"""In a batch. With more, a lone network is quicker with a row in each lane."""


class _Tables(NamedTuple):
    """Rows x `BLOCK` lanes."""

    values: Floats
    errors: Floats


class _Pass(NamedTuple):
    """A row's way through the networks, for the rules to read."""

    wiring: Wiring
    state: State
    size: int
    """The number of connections."""
    rows: Rows
    errors: Rows
    share: Vector
    values: Any
    """The coefficients."""


class OnlineTrainer:
    def __init__(
        self, networks: Population, training: Learning, extras: Extras, loss: Loss | None
    ) -> None:
        self._networks, self._loss, self._steps = networks, loss, Steps(training.lr)
        self._weights = networks.divided(networks.connections["weight"])
        self._blocks: list[tuple[list[int], Any, Outgoing, State]] = []
        each = extras.divided(networks, training.feedback_used)
        for places in networks.by_topology():
            packed = pack(networks[places[0]], loss)
            packed = packed._replace(functions=functions_for(packed, training))
            outgoing = NO_OUTGOING if training.feedback_used == "none" else packed.outgoing()
            for start in range(0, len(places), BLOCK):
                # Spare lanes repeat a real network, so they meet no number that is slow to compute.
                lanes = np.resize(some := places[start : start + BLOCK], BLOCK).tolist()
                weights = np.stack([self._weights[at] for at in lanes], axis=1)
                state = first_state(
                    packed, weights, Extras.in_lanes([each[at] for at in lanes]), training, None
                )
                self._blocks.append((some, packed, outgoing, _aligned(state)))

    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        batches = np.broadcast_to(batches, (len(self._networks), *batches.shape[-2:]))
        schedule = self._steps.schedule(batches[0], rates)
        curves = np.empty((2, *batches.shape[:2]), np.float32)
        for places, packed, outgoing, state in self._blocks:
            kind, wiring = loss_kind(data, self._loss, is_training=True), packed.wiring
            tile = new_tile(packed.input_rows, wiring.num_outputs, data, kind)
            tables = _Tables(
                new_table(packed.num_rows, BLOCK), tiles.aligned(packed.num_rows, BLOCK)
            )
            state.largest_local_update.fill(0)
            rows = read_only(batches[np.resize(places, BLOCK)].transpose(1, 2, 0).ravel())
            sums = np.zeros((batches.shape[1], 2, BLOCK), np.float32)
            given = wiring, outgoing, state, tile, tables, rows, batches.shape[2], schedule
            train_online.using(packed.functions)(*given, sums)
            curves[:, places] = sums.transpose(1, 2, 0)[:, : len(places)]
        return curves[0], curves[1]

    def weights(self) -> Floats:
        each = list(self._weights)
        for places, packed, _, state in self._blocks:
            lines = np.ascontiguousarray(state.weights[packed.origin.argsort()].T)
            for place, line in zip(places, lines, strict=False):
                each[place] = line
        return np.concatenate(each)

    def largest_local_update(self) -> float:
        states = (block[-1] for block in self._blocks)
        return float(max((each.largest_local_update.max(initial=0) for each in states), default=0))


def _aligned(state: State) -> State:
    """Each array as a table whose rows are cache lines."""
    arrays = {name: array for name, array in state._asdict().items() if np.ndim(array)}
    tables: dict[int, Any] = {
        id(array): tiles.aligned(array.size // BLOCK, BLOCK) for array in arrays.values()
    }
    for name in "weights", "feedback", "direct", "coefficients":
        tables[id(arrays[name])][:] = arrays[name].reshape(-1, BLOCK)
    return state._replace(**{name: tables[id(array)] for name, array in arrays.items()})


@kernel
def train_online(
    wiring: Wiring,
    outgoing: Outgoing,
    arrays: State,
    tile: Tile,
    tables: _Tables,
    samples: Indices,
    batch_size: int,
    schedule: Floats,
    curves: Floats,
) -> None:
    """`samples` is steps x rows x lanes, and `curves` steps x (loss, merit) x lanes."""
    state, size, sums = _as_vectors(arrays), len(arrays.weights), vectors(curves, BLOCK)
    rows, errors = vectors(tables.values, BLOCK), vectors(tables.errors, BLOCK)
    values, one = derived.coefficients_of(rows, state.coefficients, 0), filled(rows, ONE)
    first, first_output, end = neurons_of(wiring, 0)
    # A step for each row needs no sums, which would be most of the traffic to memory.
    is_simple = state.optimizer == Optimizer.ADAM or state.optimizer == Optimizer.SGD
    at_once = batch_size == 1 and is_simple and not state.follows_signs
    for turn in range(len(samples) // BLOCK):
        step, lane = turn // batch_size, turn * BLOCK % LANES
        if lane == 0:
            tiles.load(tile, samples[turn * BLOCK :])
        inputs, labels = block_of(tile.activities, lane), block_of(tile.labels, lane)
        share = block_of(tile.occupied, lane)[0] * np.float32(1 / batch_size)
        for row in range(1, len(tile.activities)):
            rows[row] = inputs[row]
        forward(wiring, 0, state.weights, rows, rows, None, errors)
        exps = block_of(tile.exps, 0)
        loss, merit, denominator = losses.loss_of(wiring, 0, tile.kind, rows, labels, exps)
        sums[2 * step] = sums[2 * step] + loss * share
        sums[2 * step + 1] = sums[2 * step + 1] + merit * share
        losses.output_errors(
            wiring, 0, tile.kind, rows, errors, labels, exps, denominator, one, errors
        )
        updates.find_hidden_errors(wiring, outgoing, 0, state, rows, errors)
        start, stop = (
            first if state.hidden else first_output,
            end if state.outputs else first_output,
        )
        seen = _Pass(wiring, state, size, rows, errors, share, values)
        for neuron in range(stop - 1, start - 1, -1):
            if at_once:
                _step_at_once(seen, neuron, neuron >= first_output, schedule, step)
            else:
                _add_results(seen, neuron, neuron >= first_output)
        if not at_once and (turn + 1) % batch_size == 0:
            connections = updates.learning_connections(wiring, 0, state)
            updates.update(state, connections, size, schedule, step, 0, 1)


@piece
def _add_results(seen: _Pass, neuron: int, is_output: bool) -> None:
    wiring, state, size, rows, errors, share, values = seen
    post, error = rows[wiring.row[neuron]], errors[wiring.row[neuron]]
    for result in range(updates.num_results(state)):
        for at in range(wiring.first_incoming[neuron], wiring.first_incoming[neuron + 1]):
            pre, pre_error = rows[wiring.source_row[at]], errors[wiring.source_row[at]]
            value = derived.rule_result(
                result,
                is_output,
                pre,
                post,
                state.weights[at],
                error,
                pre_error,
                values,
                state.means,
                size,
                at,
            )
            updates.add_result((state.gradients, state.sums), result, at, size, value * share)


@piece
def _step_at_once(seen: _Pass, neuron: int, is_output: bool, schedule: Floats, step: int) -> None:
    wiring, state, size, rows, errors, share, values = seen
    post, error = rows[wiring.row[neuron]], errors[wiring.row[neuron]]
    is_optimized = (state.outputs if is_output else state.hidden) == Stepping.OPTIMIZED
    rates, largest = updates.rates_of(state, schedule, step), filled(rows, ZERO)
    lr, kept, means = rates[0], rates[1] if is_optimized else ONE, state.means
    is_adam = is_optimized and state.optimizer == Optimizer.ADAM
    for at in range(wiring.first_incoming[neuron], wiring.first_incoming[neuron + 1]):
        pre, pre_error = rows[wiring.source_row[at]], errors[wiring.source_row[at]]
        weight = state.weights[at]
        change = share * derived.rule_result(
            0, is_output, pre, post, weight, error, pre_error, values, means, size, at
        )
        # From the last, since a running mean may depend on what an earlier one was.
        for result in range(state.num_means, 0, -1):
            mean = derived.rule_result(
                result, is_output, pre, post, weight, error, pre_error, values, means, size, at
            )
            place = (result - 1) * size + np.int64(at)
            means[place] = where(share > ZERO, updates.flushed(mean), means[place])
        if is_adam:
            updates.adam_step(state, at, ZERO - change, rates)
        else:
            state.weights[at] = updates.flushed(weight * kept + lr * change)
            largest = _larger(absolute(change), largest)
    if not is_optimized and size:
        state.largest_local_update[0] = _larger(lr * largest, state.largest_local_update[0])


@piece
def _larger(first: Vector, second: Vector) -> Vector:
    return where(first > second, first, second)


@piece
def _as_vectors(state: State) -> State:
    return State(
        state.hidden,
        state.outputs,
        state.needs_formulas,
        state.goes_back,
        state.is_direct,
        state.follows_signs,
        state.optimizer,
        state.num_means,
        state.weight_decay,
        state.momentum,
        _rows(state.weights),
        _rows(state.feedback),
        _rows(state.gradients),
        _rows(state.first_moment),
        _rows(state.second_moment),
        _rows(state.largest_local_update),
        _rows(state.stiffness),
        _rows(state.anchors),
        _rows(state.means),
        _rows(state.sums),
        _rows(state.direct),
        _rows(state.coefficients),
    )


@piece
def _rows(table: Floats) -> Rows:
    return vectors(table, BLOCK)
