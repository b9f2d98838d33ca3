"""The cuda engine's face to Python: pack, stage the rows, launch a kernel."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.contract import NO_CONTINUAL_ON_CUDA, Elastic, Episodes, Policy, Signals
from wann.engines.cpu.agents import Program, program_of
from wann.engines.cpu.control import in_lanes
from wann.engines.cpu.packing import Offsets
from wann.engines.cuda import agents, control, inference
from wann.engines.cuda.compiling import LANES
from wann.engines.cuda.device import Device, Population, passes_per_launch, spans
from wann.engines.cuda.training import CudaTrainer
from wann.engines.learning import Learning
from wann.errors import InputError
from wann.functions.losses import Loss
from wann.functions.motion import Motion
from wann.network.network import Network
from wann.network.unrolling import Unrolled


class CudaEngine:
    name = "cuda"

    def __init__(self, loss: Loss | None = None) -> None:
        self._device = Device(loss)

    def trainer(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        feedback: Sequence[Floats] | None,
        training: Learning,
        elastic: Elastic | None = None,
    ) -> CudaTrainer:
        if elastic is not None:
            raise InputError(NO_CONTINUAL_ON_CUDA)
        return CudaTrainer(networks, weights, feedback, training, self._device)

    def classify(
        self, networks: Sequence[Network], weights: Sequence[Floats], scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        device, population = self._device, Population(networks, self._device)
        arguments = population.values(weights), device.put(scales)
        totals = device.zeros(len(networks) * len(scales) * 2 * LANES, torch.float64)
        for rows in _in_order(data, len(scales) * population.operations):
            population.launch(inference.classify, *arguments, device.tiles(data, rows), totals)
        # On the host, since torch's order of summing depends on the number of networks.
        sums = totals.cpu().numpy().reshape(len(networks), len(scales), 2, LANES).sum(axis=3)
        return sums[..., 0] / len(data.y), sums[..., 1] / len(data.y)

    def outputs(self, network: Network, weights: Floats, x: Floats) -> Floats:
        return self.policy(network, weights, np.ones(len(x), np.float32))(x)

    def fisher(self, network: Network, weights: Floats, data: Split) -> Floats:
        raise InputError(NO_CONTINUAL_ON_CUDA)

    def row_losses(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        data: Split,
        rows: Indices | None = None,
    ) -> Floats:
        data = data if rows is None else data.at(rows)
        population, parts = Population(networks, self._device), []
        values = population.values(weights)
        for some in _in_order(data, population.operations):
            tiles = self._device.tiles(data, some)
            losses = self._device.zeros(len(networks) * len(tiles.labels))
            population.launch(inference.row_losses, values, tiles, losses)
            parts.append(losses.cpu().numpy().reshape(len(networks), -1)[:, : some.size])
        return np.concatenate(parts, axis=1)

    def signals(self, network: Network, weights: Floats, data: Split) -> Signals:
        population, ones = Population([network], self._device, 0), np.ones(len(data.y), np.float32)
        own = population.values([weights])
        values, errors = self._signals(population, own, ones, data, population.packed.place)
        return Signals(np.vstack([data.x.T, values, ones]), errors)

    def policy(self, network: Network, weights: Floats, scales: Floats) -> Policy:
        population = Population([network], self._device, 0)
        own, outputs = population.values([weights]), population.packed.place[: network.num_outputs]

        def act(observations: Floats) -> Floats:
            unlabelled = Split(observations, np.full(len(observations), -1, np.int32))
            return self._signals(population, own, scales, unlabelled, outputs)[0, :].T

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
        device, population = self._device, Population(networks, self._device)
        episodes = device.put(np.column_stack([starts, scales]).astype(np.float32))
        results = device.zeros(len(networks) * len(starts) * 2)
        size = motion.state_size
        tables = device.zeros(len(networks) * (1 + motion.num_observed + size) * LANES)
        population.use(motion=motion)
        arguments = population.values(weights), episodes, size, tables, results
        operations = population.operations + len(motion.advance.steps)
        has_ended = results.view(len(networks), len(starts), 2)[..., 1]
        for first in range(0, len(starts), LANES):
            for steps in _stretches(max_steps, operations, has_ended[:, first : first + LANES]):
                population.launch(control.play, *arguments, first, *steps)
        played = results.cpu().numpy().reshape(len(networks), len(starts), 2)
        return Episodes(played[..., 0].astype(float), played[..., 1] > 0)

    def agents(self, wiring: Unrolled, parameters: Floats) -> Policy:
        program, device = program_of(wiring), self._device
        own = _on_device(device, program, parameters)
        tables = own.tables.view(-1, program.num_rows, LANES)

        def act(observations: Floats) -> Floats:
            inputs = in_lanes(observations, LANES)
            tables[:, 1 : 1 + inputs.shape[1]] = device.put(inputs).view(inputs.shape)
            device.launch(agents.act.using(program.functions), len(tables), 0, own)
            outputs = tables[:, -wiring.network.num_outputs :].transpose(1, 2).flatten(0, 1)
            return np.array(outputs[: len(parameters)].cpu().numpy())

        return act

    def play_agents(
        self, motion: Motion, wiring: Unrolled, parameters: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        program, device = program_of(wiring), self._device
        worlds = in_lanes(np.pad(starts, [(0, 0), (1 + motion.num_observed, 0)]), LANES)
        results = device.zeros(2 * len(starts))
        kernel = agents.play.using(program.functions._replace(motion=motion))
        arguments = _on_device(device, program, parameters), device.put(worlds)
        sizes = motion.num_observed, motion.state_size, program.num_rows - motion.num_actions
        operations = np.full(len(worlds), len(program.order) + len(motion.advance.steps) + 1)
        for steps in _stretches(max_steps, operations, results[1::2]):
            device.launch(kernel, len(worlds), 0, *arguments, *sizes, *steps, results)
        returns, ended = results.cpu().numpy().reshape(-1, 2).T
        return Episodes(returns.astype(float), ended > 0)

    def _signals(
        self, one: Population, weights: torch.Tensor, scales: Floats, data: Split, places: Offsets
    ) -> Floats:
        """Values and errors of the neurons at `places`: 2 x neurons x rows."""
        device, neurons = self._device, len(one.packed.place)
        result = np.empty((2, len(places), len(data.y)), np.float32)
        wanted = device.put(places.astype(np.int64))
        for rows in _in_order(data, one.operations, 2 * neurons):
            tiles = device.tiles(data, rows)
            count = len(tiles.labels)
            tables = device.zeros(2 * neurons * count).view(2, -1)
            own_scales = device.put(np.resize(scales[rows[0]], count))
            arguments = one.wiring, weights, own_scales, tiles, *tables
            device.launch(inference.signals.using(one.functions), count // LANES, 0, *arguments)
            lines = tables.view(2, -1, neurons, LANES)[:, :, wanted].transpose(1, 2).flatten(2)
            result[..., rows[0]] = lines[..., : rows.size].cpu().numpy()
        return result


def _on_device(device: Device, program: Program, parameters: Floats) -> agents.Agents:
    own = in_lanes(parameters[:, program.order], LANES)
    tables = device.zeros(len(own) * program.num_rows * LANES)
    tables.view(len(own), -1)[:, :LANES] = 1
    wiring = [device.put(array.astype(np.int32)) for array in program[:4]]
    sizes = [len(array) for array in program[:4]]
    return agents.Agents._make([*wiring, *sizes, device.put(own), tables, program.num_rows])


def _in_order(data: Split, operations: Indices, more_per_row: int = 0) -> Iterator[Indices]:
    """All rows, as batches of 1 x as many as one launch takes."""
    count, width = data.x.shape
    for tiles in spans(
        -(-count // LANES), LANES, width + more_per_row, passes_per_launch(operations)
    ):
        yield np.arange(tiles.start * LANES, min(count, tiles.stop * LANES))[None]


def _stretches(
    max_steps: int, operations: Indices, has_ended: torch.Tensor
) -> Iterator[tuple[int, int]]:
    """The first step and the end of each launch, until all the episodes have ended."""
    length = passes_per_launch(operations)
    for first in range(0, max_steps, length):
        if first and bool(has_ended.all()):
            return
        yield first, min(max_steps, first + length)
