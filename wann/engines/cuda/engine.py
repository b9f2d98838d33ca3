"""The cuda engine's face to Python: pack, stage the rows, launch a kernel."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.contract import (
    NO_CONTINUAL_ON_CUDA,
    UNSCALED,
    Elastic,
    Episodes,
    Policy,
    Signals,
    Trainer,
)
from wann.engines.cuda import inference
from wann.engines.cuda.compiling import LANES
from wann.engines.cuda.device import Device, DeviceNetworks, passes_per_launch, spans
from wann.engines.cuda.scanning import CudaScanner
from wann.engines.cuda.training import CudaTrainer
from wann.engines.learning import NO_EXTRAS, Extras, Learning
from wann.engines.packing import PackedAgent, pack, pack_agent
from wann.engines.passes.episodes import RUNNING, ended_episodes, in_lanes, starting_tables
from wann.engines.scanners import Scanners
from wann.errors import InputError
from wann.functions.losses import Loss
from wann.functions.motion import Motion
from wann.network.network import Network
from wann.network.population import Population
from wann.network.unrolling import Unrolled


class CudaEngine:
    name = "cuda"

    def __init__(self, loss: Loss | None = None) -> None:
        self._device = Device(loss)
        self._scanners = Scanners(functools.partial(CudaScanner, self._device))

    def trainer(
        self,
        networks: Population,
        training: Learning,
        extras: Extras = NO_EXTRAS,
        elastic: Elastic | None = None,
    ) -> Trainer:
        if elastic is not None:
            raise InputError(NO_CONTINUAL_ON_CUDA)
        if networks.scans.any():
            return self._scanners.trainer(networks, training, extras, None)
        return CudaTrainer(networks, training, extras, self._device)

    def takes_own_batches(self, networks: Population, training: Learning) -> bool:
        return False

    def classify(
        self, networks: Population, scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        if networks.scans.any():
            return self._scanners.classify(networks, scales, data)
        sums, _ = self._classified(networks, scales, data, keeps_rows=False)
        return sums[..., 0] / len(data.y), sums[..., 1] / len(data.y)

    def row_losses(self, networks: Population, data: Split, rows: Indices | None = None) -> Floats:
        if networks.scans.any():
            return self._scanners.row_losses(networks, data, rows)
        data = data if rows is None else data.at(rows)
        return self._classified(networks, UNSCALED, data, keeps_rows=True)[1]

    def _classified(
        self, networks: Population, scales: Floats, data: Split, keeps_rows: bool
    ) -> tuple[Doubles, Floats]:
        device, placed, losses = self._device, self._placed(networks), []
        arguments = placed.values(networks.connections["weight"]), device.put(scales)
        totals = device.zeros(len(networks) * len(scales) * 2 * LANES, torch.float64)
        for rows in _in_order(data, len(scales) * placed.operations):
            tiles = device.tiles(data, rows)
            per_row = device.zeros(len(networks) * len(tiles.weights) * keeps_rows)
            placed.launch(inference.classify, *arguments, tiles, totals, per_row, keeps_rows)
            losses.append(per_row.cpu().numpy().reshape(len(networks), -1)[:, : rows.size])
        # On the host, since torch's order of summing depends on the number of networks.
        sums = totals.cpu().numpy().reshape(len(networks), len(scales), 2, LANES).sum(axis=3)
        return sums, np.concatenate(losses, axis=1)

    def outputs(self, network: Network, weights: Floats, x: Floats) -> Floats:
        unlabelled = Split(x, np.zeros((len(x), 0), np.float32))
        if network.scans:
            return self._scanners.outputs(network, weights, unlabelled)
        return self._signals(network, weights, unlabelled, network.num_outputs)[0, :].T

    def moments(self, network: Network, data: Split) -> tuple[Floats, Floats]:
        return self._scanners.moments(network, data)

    def fisher(self, network: Network, weights: Floats, data: Split) -> Floats:
        raise InputError(NO_CONTINUAL_ON_CUDA)

    def signals(self, network: Network, weights: Floats, data: Split) -> Signals:
        values, errors = self._signals(network, weights, data, len(network.neuron_columns))
        return Signals(np.vstack([data.x.T, values, np.ones_like(values[0])]), errors)

    def _signals(self, network: Network, weights: Floats, data: Split, count: int) -> Floats:
        """Values and errors of the first `count` neurons after the inputs: 2 x neurons x rows."""
        device, placed, neurons = self._device, self._placed(network), len(network.neuron_columns)
        packed, result = placed.packed, np.empty((2, count, len(data.y)), np.float32)
        wanted = device.put(packed.row_of[:count].astype(np.int64) - packed.input_rows)
        kernel = inference.signals.using(packed.functions)
        arguments = placed.wiring, placed.outgoing(), placed.values(weights)
        for rows in _in_order(data, placed.operations, 3 * neurons):
            tiles = device.tiles(data, rows)
            tables = device.zeros(3 * neurons * len(tiles.weights))
            device.launch(kernel, len(tiles.weights) // LANES, 0, *arguments, tiles, tables)
            lines = tables.view(-1, 3, neurons, LANES)[:, :2, wanted].permute(1, 2, 0, 3).flatten(2)
            result[..., rows[0]] = lines[..., : rows.size].cpu().numpy()
        return result

    def play(
        self, motion: Motion, networks: Population, scales: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        device, placed, ends = self._device, self._placed(networks), []
        weights = placed.values(networks.connections["weight"])
        input_rows = placed.packed.input_rows
        operations = placed.operations + len(motion.advance.steps)
        for tile in _without_spare_lanes(starting_tables(starts, scales, LANES), len(starts)):
            with_inputs = np.vstack([tile, np.ones((input_rows, LANES), np.float32)])
            tables = device.put(with_inputs).repeat(len(networks))
            shaped, sizes = tables.view(len(networks), -1, LANES), (len(tile), input_rows)
            for steps in _stretches(max_steps, operations, shaped[:, RUNNING]):
                placed.launch(inference.play, weights, tables, *sizes, *steps, motion=motion)
            ends.append(shaped[:, : RUNNING + 1].cpu().numpy())
        return ended_episodes(np.stack(ends, axis=1), len(starts))

    def agents(self, wiring: Unrolled, parameters: Floats) -> Policy:
        agent, device = pack_agent(wiring), self._device
        kernel = inference.act.using(agent.packed.functions)
        arguments = self._agent(agent, parameters)
        tables = arguments[-1].view(-1, agent.packed.num_rows, LANES)

        def act(observations: Floats) -> Floats:
            inputs = in_lanes(observations, LANES)
            tables[:, 1 : 1 + inputs.shape[1]] = device.put(inputs).view(inputs.shape)
            device.launch(kernel, len(tables), 0, *arguments)
            outputs = tables[:, -wiring.network.num_outputs :].transpose(1, 2).flatten(0, 1)
            return np.array(outputs[: len(parameters)].cpu().numpy())

        return act

    def play_agents(
        self, motion: Motion, wiring: Unrolled, parameters: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        agent, device = pack_agent(wiring), self._device
        first = _without_spare_lanes(starting_tables(starts, 1, LANES), len(starts))
        kernel = inference.play_agents.using(agent.packed.functions._replace(motion=motion))
        arguments, states = self._agent(agent, parameters), device.put(first)
        operations = np.full(len(first), len(agent.order) + len(motion.advance.steps) + 1)
        for steps in _stretches(max_steps, operations, states.view(first.shape)[:, RUNNING]):
            device.launch(kernel, len(first), 0, *arguments, states, *steps)
        return ended_episodes(states.view(first.shape).cpu().numpy(), len(starts))

    def _placed(self, networks: Population | Network) -> DeviceNetworks:
        return DeviceNetworks(pack(networks, self._device.loss), self._device)

    def _agent(self, agent: PackedAgent, parameters: Floats) -> tuple[Any, ...]:
        device, tables = self._device, agent.tables(parameters, LANES)
        return (
            device.put_all(agent.packed.wiring),
            device.put_all(agent.memory),
            *map(device.put, tables),
        )


def _without_spare_lanes(tables: Floats, num_episodes: int) -> Floats:
    """Their threads then end at once."""
    tables[-1, RUNNING, (num_episodes - 1) % LANES + 1 :] = 0
    return tables


def _in_order(data: Split, operations: Indices, more_per_row: int = 0) -> Iterator[Indices]:
    """All rows, as batches of 1 x as many as one launch takes."""
    count, width = data.x.shape
    most_tiles = passes_per_launch(operations)
    for tiles in spans(-(-count // LANES), LANES, width + more_per_row, most_tiles):
        yield np.arange(tiles.start * LANES, min(count, tiles.stop * LANES))[None]


def _stretches(
    max_steps: int, operations: Indices, running: torch.Tensor
) -> Iterator[tuple[int, int]]:
    """The first step and the end of each launch, until all the episodes have ended."""
    length = passes_per_launch(operations)
    for first in range(0, max_steps, length):
        if first and not running.any():
            return
        yield first, min(max_steps, first + length)
