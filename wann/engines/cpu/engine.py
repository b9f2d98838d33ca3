"""The cpu engine's face to Python: pack, allocate, call a kernel."""

import functools

import numpy as np

from wann import deadline
from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.contract import Elastic, Episodes, Policy, Signals, Trainer
from wann.engines.cpu import inference, playing
from wann.engines.cpu.online import MOST_ROWS, OnlineTrainer
from wann.engines.cpu.playing import EPISODE_LANES
from wann.engines.cpu.scanning import CpuScanner
from wann.engines.cpu.sharing import Sharing, shared
from wann.engines.cpu.tiles import LANES, new_tile, read_only
from wann.engines.cpu.training import CpuTrainer
from wann.engines.learning import NO_EXTRAS, Extras, Learning
from wann.engines.packing import Packed, pack, pack_agent
from wann.engines.passes.episodes import ended_episodes, starting_tables
from wann.engines.passes.losses import loss_kind
from wann.engines.passes.wiring import NO_OUTGOING, Offsets, Outgoing
from wann.engines.scanners import Scanners
from wann.functions.losses import Loss
from wann.functions.motion import Motion
from wann.network.network import Network
from wann.network.population import Population
from wann.network.unrolling import Unrolled

_NO_ROWS = np.zeros(0, np.uint32)
_FEWEST_TO_SHARE = 24
_OPERATIONS_AT_ONCE = 2**25
"""On whole vectors. They take about a tenth of a second."""


class CpuEngine:
    name = "cpu"

    def __init__(self, loss: Loss | None = None) -> None:
        self._loss, self._scanners = loss, Scanners(functools.partial(CpuScanner, loss))

    def trainer(
        self,
        networks: Population,
        training: Learning,
        extras: Extras = NO_EXTRAS,
        elastic: Elastic | None = None,
    ) -> Trainer:
        if networks.scans.any():
            return self._scanners.trainer(networks, training, extras, elastic)
        if self.takes_own_batches(networks, training) and not elastic:
            return OnlineTrainer(networks, training, extras, self._loss)
        return CpuTrainer(networks, training, extras, elastic, self._loss)

    def takes_own_batches(self, networks: Population, training: Learning) -> bool:
        return training.batch_size <= MOST_ROWS and not networks.scans.any()

    def classify(
        self, networks: Population, scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        if networks.scans.any():
            return self._scanners.classify(networks, scales, data)
        count, totals = len(data.y), np.zeros((2, len(networks), len(scales)))
        packed = pack(networks, self._loss)
        weights = packed.in_order(networks.connections["weight"])
        if len(networks) < _FEWEST_TO_SHARE and scales.tolist() == [1]:
            add = functools.partial(self._examine, packed, weights, data, totals=totals[..., 0])
        else:
            kind = loss_kind(data, self._loss)
            nodes = shared(
                packed, weights, Sharing(len(scales) > 1, kind.has_softmax and not kind.is_soft)
            )
            tile = new_tile(nodes.num_rows, packed.wiring.num_outputs, data, kind)
            kernel = inference.classify.using(packed.functions)
            add = functools.partial(kernel, nodes, read_only(scales), tile, totals)
        tiles_at_once = max(1, _OPERATIONS_AT_ONCE // (len(weights) * len(scales) + 1))
        for span in deadline.spans(-(-count // LANES), tiles_at_once):
            add(read_only(np.arange(span.start * LANES, min(count, span.stop * LANES))))
        return totals[0] / count, totals[1] / count

    def outputs(self, network: Network, weights: Floats, x: Floats) -> Floats:
        unlabelled = Split(x, np.zeros((len(x), 0), np.float32))
        if network.scans:
            return self._scanners.outputs(network, weights, unlabelled)
        packed = pack(network)
        values, _, _ = self._examine(
            packed,
            packed.in_order(weights),
            unlabelled,
            np.arange(len(x)),
            packed.wiring.output_row,
        )
        return np.ascontiguousarray(values.T)

    def moments(self, network: Network, data: Split) -> tuple[Floats, Floats]:
        return self._scanners.moments(network, data)

    def fisher(self, network: Network, weights: Floats, data: Split) -> Floats:
        packed, count = pack(network, self._loss), len(data.y)
        rows, sums = np.arange(packed.num_rows, dtype=np.uint32), np.zeros(len(weights), np.float32)
        weights, outgoing = packed.in_order(weights), packed.outgoing()
        ends = packed.wiring.source_row, packed.target_row
        for start in range(0, count, LANES):
            some = np.arange(start, min(count, start + LANES))
            tables = self._examine(packed, weights, data, some, rows, rows, outgoing)[:2]
            squares = (np.pad(np.square(each), [(0, 0), (0, LANES - len(some))]) for each in tables)
            inference.add_products.using()(*squares, *ends, sums)
        sums[packed.origin] = sums / np.float32(count)
        return sums

    def row_losses(self, networks: Population, data: Split, rows: Indices | None = None) -> Floats:
        if networks.scans.any():
            return self._scanners.row_losses(networks, data, rows)
        packed, rows = pack(networks, self._loss), np.arange(len(data.y)) if rows is None else rows
        return self._examine(packed, packed.in_order(networks.connections["weight"]), data, rows)[2]

    def signals(self, network: Network, weights: Floats, data: Split) -> Signals:
        packed, samples = pack(network, self._loss), np.arange(len(data.y))
        rows = np.concatenate([range(1, packed.input_rows), packed.row_of, [0]]).astype(np.uint32)
        values, errors, _ = self._examine(
            packed, packed.in_order(weights), data, samples, rows, packed.row_of, packed.outgoing()
        )
        return Signals(values, errors)

    def _examine(
        self,
        packed: Packed,
        weights: Floats,
        data: Split,
        samples: Indices,
        value_rows: Offsets = _NO_ROWS,
        error_rows: Offsets = _NO_ROWS,
        outgoing: Outgoing = NO_OUTGOING,
        totals: Doubles | None = None,
    ) -> list[Floats]:
        """Those rows' values and errors and, unless they go to `totals`, each network's losses."""
        wiring, num_tiles = packed.wiring, -(-len(samples) // LANES)
        count = len(wiring.first_neuron) - 1
        lines = len(value_rows), len(error_rows), count * (totals is None and data.y.size > 0)
        tables = [np.empty((each, num_tiles, LANES), np.float32) for each in lines]
        tile = new_tile(packed.num_rows, wiring.num_outputs, data, loss_kind(data, self._loss))
        inference.examine.using(packed.functions)(
            *(wiring, outgoing, weights, tile, read_only(samples), value_rows, error_rows),
            *(*tables, np.zeros((2, count)) if totals is None else totals),
        )
        return [table.reshape(len(table), num_tiles * LANES)[:, : len(samples)] for table in tables]

    def play(
        self, motion: Motion, networks: Population, scales: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        packed, tables = pack(networks), starting_tables(starts, scales, EPISODE_LANES)
        results = np.empty((len(networks), len(tables), 2, EPISODE_LANES), np.float32)
        weights = packed.in_order(networks.connections["weight"])
        group = playing.new_group(packed, tables.shape[1])
        kernel = playing.play.using(packed.functions._replace(motion=motion))
        operations = max_steps * (
            len(group.weights) // len(group.turns) + len(motion.advance.steps)
        )
        turns_at_once = max(len(group.turns), _OPERATIONS_AT_ONCE // (operations + 1))
        for turns in deadline.spans(len(networks) * len(tables), turns_at_once):
            kernel(
                packed.wiring, weights, tables, max_steps, group, turns.start, turns.stop, results
            )
        return ended_episodes(results, len(starts))

    def agents(self, wiring: Unrolled, parameters: Floats) -> Policy:
        agent, shape = pack_agent(wiring), (len(parameters), wiring.network.num_outputs)
        kernel = playing.act.using(agent.packed.functions)
        arguments = agent.packed.wiring, agent.memory, *agent.tables(parameters, EPISODE_LANES)

        def act(observations: Floats) -> Floats:
            kernel(*arguments, observations, outputs := np.empty(shape, np.float32))
            return outputs

        return act

    def play_agents(
        self, motion: Motion, wiring: Unrolled, parameters: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        agent, states = pack_agent(wiring), starting_tables(starts, 1, EPISODE_LANES)
        kernel = playing.play_agents.using(agent.packed.functions._replace(motion=motion))
        tables = agent.tables(parameters, EPISODE_LANES)
        operations = max_steps * (len(agent.order) + len(motion.advance.steps) + 1)
        for span in deadline.spans(len(states), max(1, _OPERATIONS_AT_ONCE // operations)):
            some = (table[span] for table in (*tables, states))
            kernel(agent.packed.wiring, agent.memory, *some, max_steps)
        return ended_episodes(states, len(starts))
