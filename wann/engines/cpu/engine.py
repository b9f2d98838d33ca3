"""The cpu engine's face to Python: pack, allocate, call a kernel."""

from collections.abc import Sequence

import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.contract import Elastic, Episodes, Policy, Signals
from wann.engines.cpu import agents, control, inference, playing, sharing, signals
from wann.engines.cpu.fisher import add_squared_gradients
from wann.engines.cpu.packing import num_rows, pack, pack_values, unpack_values
from wann.engines.cpu.tiles import LANES, new_table, new_tile, read_only, tile_and_rows
from wann.engines.cpu.training import CpuTrainer
from wann.engines.learning import Learning
from wann.functions.losses import Loss
from wann.functions.motion import Motion
from wann.network.network import Network
from wann.network.unrolling import Unrolled


class CpuEngine:
    name = "cpu"

    def __init__(self, loss: Loss | None = None) -> None:
        self._loss = loss

    def trainer(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        feedback: Sequence[Floats] | None,
        training: Learning,
        elastic: Elastic | None = None,
    ) -> CpuTrainer:
        return CpuTrainer(networks, weights, feedback, training, elastic, self._loss)

    def classify(
        self, networks: Sequence[Network], weights: Sequence[Floats], scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        (packed, functions), count = pack(networks, self._loss), len(data.y)
        totals = np.zeros((2, len(networks), len(scales)))
        values, (tile, x, y) = pack_values(packed, weights), tile_and_rows(packed, data, self._loss)
        rest = x, y, np.arange(count), totals
        if shared := sharing.shared_nodes(packed, values):
            tile = tile._replace(activities=new_table(shared.counts[1], LANES))
            sharing.classify.using(functions)(shared, read_only(scales), tile, *rest)
            totals = totals[:, shared.twin]
        else:
            inference.classify.using(functions)(packed, values, read_only(scales), tile, *rest)
        return totals[0] / count, totals[1] / count

    def outputs(self, network: Network, weights: Floats, x: Floats) -> Floats:
        packed, functions = pack([network])
        outputs = np.empty((len(x), network.num_outputs), np.float32)
        values, samples = pack_values(packed, [weights]), np.arange(len(x))
        inference.predict.using(functions)(
            packed, values, new_tile(packed), read_only(x), samples, outputs
        )
        return outputs

    def fisher(self, network: Network, weights: Floats, data: Split) -> Floats:
        (packed, functions), count = pack([network], self._loss), len(data.y)
        values, sums = pack_values(packed, [weights]), np.zeros(len(weights), np.float32)
        add_squared_gradients.using(functions)(
            packed, values, *tile_and_rows(packed, data, self._loss), np.arange(count), sums
        )
        return unpack_values(packed, sums / np.float32(count))[0]

    def row_losses(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        data: Split,
        rows: Indices | None = None,
    ) -> Floats:
        rows = np.arange(len(data.y)) if rows is None else rows
        (packed, functions), count = pack(networks, self._loss), len(rows)
        table, values = _tiled(len(networks), count), pack_values(packed, weights)
        signals.row_losses.using(functions)(
            packed, values, *tile_and_rows(packed, data, self._loss), rows, table
        )
        return table.reshape(len(table), -1)[:, :count]

    def signals(self, network: Network, weights: Floats, data: Split) -> Signals:
        (packed, functions), count = pack([network], self._loss), len(data.y)
        values = _tiled(network.num_neurons + 1, count)
        errors = _tiled(network.num_neurons - network.num_inputs, count)
        values[-1] = 1
        signals.signals.using(functions)(
            packed,
            pack_values(packed, [weights]),
            *tile_and_rows(packed, data, self._loss),
            np.arange(count),
            np.zeros(len(weights), np.float32),
            values,
            errors,
        )
        return Signals(*(table.reshape(len(table), -1)[:, :count] for table in (values, errors)))

    def policy(self, network: Network, weights: Floats, scales: Floats) -> Policy:
        packed, functions = pack([network])
        values, lanes = pack_values(packed, [weights]), control.in_lanes(scales[:, None])
        table = new_table(num_rows(packed), control.EPISODE_LANES)

        kernel = control.act.using(functions)

        def act(observations: Floats) -> Floats:
            outputs = np.empty((len(scales), network.num_outputs), np.float32)
            kernel(packed, values, lanes, table, observations, outputs)
            return outputs

        return act

    def play(
        self,
        motion: Motion,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        scales: Floats,
        starts: Doubles,
        max_steps: int,
    ) -> Episodes:
        packed, functions = pack(networks)
        lanes = control.in_lanes(np.column_stack([scales, starts]))
        results = np.empty((len(networks), len(lanes), 2, control.EPISODE_LANES), np.float32)
        group = playing.new_group(packed, motion.state_size)
        kernel = playing.play.using(functions._replace(motion=motion))
        kernel(packed, pack_values(packed, weights), lanes, max_steps, group, results)
        per_episode = results.transpose(2, 0, 1, 3).reshape(2, len(networks), -1)[
            ..., : len(starts)
        ]
        return Episodes(per_episode[0].astype(float), per_episode[1] > 0)

    def agents(self, wiring: Unrolled, parameters: Floats) -> Policy:
        program = agents.program_of(wiring)
        kernel = agents.act.using(program.functions)
        arguments = *program[:4], *_in_tiles(program, parameters)
        shape = len(parameters), wiring.network.num_outputs

        def act(observations: Floats) -> Floats:
            kernel(*arguments, observations, outputs := np.empty(shape, np.float32))
            return outputs

        return act

    def play_agents(
        self, motion: Motion, wiring: Unrolled, parameters: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        program, states = agents.program_of(wiring), control.in_lanes(starts)
        results = np.empty((len(states), 2, control.EPISODE_LANES), np.float32)
        kernel = agents.play.using(program.functions._replace(motion=motion))
        first = program.num_rows - motion.num_actions
        kernel(*program[:4], *_in_tiles(program, parameters), states, first, max_steps, results)
        returns, ended = results.transpose(1, 0, 2).reshape(2, -1)[:, : len(starts)]
        return Episodes(returns.astype(float), ended > 0)


def _in_tiles(program: agents.Program, parameters: Floats) -> tuple[Floats, Floats]:
    """The parameters, and fresh tables of activities."""
    own = control.in_lanes(parameters[:, program.order])
    tables = new_table(len(own) * program.num_rows, control.EPISODE_LANES)
    tables[:: program.num_rows] = 1
    return own, tables.reshape(len(own), program.num_rows, -1)


def _tiled(lines: int, count: int) -> Floats:
    return np.empty((lines, -(-count // LANES), LANES), np.float32)
