"""The cpu engine's face to Python: pack, allocate, call a kernel."""

from collections.abc import Sequence

import numpy as np

from wann.arrays import Doubles, Floats
from wann.control.episodes import Episodes, Policy
from wann.data.dataset import Split
from wann.engines import Elastic, Signals
from wann.engines.cpu import control, inference, signals
from wann.engines.cpu.fisher import add_squared_gradients
from wann.engines.cpu.packing import num_rows, pack, pack_values, unpack_values
from wann.engines.cpu.tiles import LANES, new_table, new_tile, read_only, tile_and_rows
from wann.engines.cpu.training import CpuTrainer
from wann.network import Network
from wann.scoring import Training


class CpuEngine:
    name = "cpu"

    def trainer(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        feedback: Sequence[Floats] | None,
        training: Training,
        elastic: Elastic | None = None,
    ) -> CpuTrainer:
        return CpuTrainer(networks, weights, feedback, training, elastic)

    def classify(
        self, networks: Sequence[Network], weights: Sequence[Floats], scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        packed, count = pack(networks), len(data.y)
        totals = np.zeros((2, len(networks), len(scales)))
        inference.classify(
            packed,
            pack_values(packed, weights),
            read_only(scales),
            *tile_and_rows(packed, data),
            np.arange(count),
            totals,
        )
        return totals[0] / count, totals[1] / count

    def outputs(self, network: Network, weights: Floats, x: Floats) -> Floats:
        packed = pack([network])
        outputs = np.empty((len(x), network.num_outputs), np.float32)
        values, samples = pack_values(packed, [weights]), np.arange(len(x))
        inference.predict(packed, values, new_tile(packed), read_only(x), samples, outputs)
        return outputs

    def fisher(self, network: Network, weights: Floats, data: Split) -> Floats:
        packed, count = pack([network]), len(data.y)
        values, sums = pack_values(packed, [weights]), np.zeros(len(weights), np.float32)
        add_squared_gradients(packed, values, *tile_and_rows(packed, data), np.arange(count), sums)
        return unpack_values(packed, sums / np.float32(count))[0]

    def row_losses(
        self, networks: Sequence[Network], weights: Sequence[Floats], data: Split
    ) -> Floats:
        packed, count = pack(networks), len(data.y)
        table, values = _tiled(len(networks), count), pack_values(packed, weights)
        signals.row_losses(packed, values, *tile_and_rows(packed, data), np.arange(count), table)
        return table.reshape(len(table), -1)[:, :count]

    def signals(self, network: Network, weights: Floats, data: Split) -> Signals:
        packed, count = pack([network]), len(data.y)
        values = _tiled(network.num_neurons + 1, count)
        errors = _tiled(network.num_neurons - network.num_inputs, count)
        values[-1] = 1
        signals.signals(
            packed,
            pack_values(packed, [weights]),
            *tile_and_rows(packed, data),
            np.arange(count),
            np.zeros(len(weights), np.float32),
            values,
            errors,
        )
        return Signals(*(table.reshape(len(table), -1)[:, :count] for table in (values, errors)))

    def policy(self, network: Network, weights: Floats, scales: Floats) -> Policy:
        packed = pack([network])
        values, lanes = pack_values(packed, [weights]), control.in_lanes(scales[:, None])
        table = new_table(num_rows(packed), control.EPISODE_LANES)

        def act(observations: Floats) -> Floats:
            outputs = np.empty((len(scales), network.num_outputs), np.float32)
            control.act(packed, values, lanes, table, observations, outputs)
            return outputs

        return act

    def swing_up(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        scales: Floats,
        starts: Doubles,
        max_steps: int,
    ) -> Episodes:
        packed, lanes = pack(networks), control.in_lanes(np.column_stack([starts, scales]))
        table = new_table(num_rows(packed), control.EPISODE_LANES)
        results = np.empty((len(networks), len(lanes), 2, control.EPISODE_LANES), np.float32)
        control.swing_up(packed, pack_values(packed, weights), lanes, max_steps, table, results)
        per_episode = results.transpose(2, 0, 1, 3).reshape(2, len(networks), -1)[
            ..., : len(starts)
        ]
        return Episodes(per_episode[0].astype(float), per_episode[1] > 0)


def _tiled(lines: int, count: int) -> Floats:
    return np.empty((lines, -(-count // LANES), LANES), np.float32)
