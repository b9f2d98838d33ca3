"""Memory on the card, and launches.

torch allocates, so that its cache is shared and running out raises the error that splits a batch.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numba import config, cuda
from numpy.typing import NDArray

from wann.arrays import Floats, Indices
from wann.data.split import Split
from wann.engines import gpu
from wann.engines.compiling import Kernel
from wann.engines.cpu.packing import pack, pack_values
from wann.engines.cuda.compiling import LANES
from wann.engines.cuda.passes import Scratch, Tiles, Wiring
from wann.functions.losses import Loss
from wann.network.network import Network

SHARED_FLOATS = 44 * 1024 // 4
"""A block may use 48 KB on any card, and the kernels' own arrays take some."""
STAGED_FLOATS = 2**27
"""Five epochs of MNIST at 16x16 fit. More rows than fit take further launches."""
OPERATIONS_PER_LAUNCH = 2**25
"""Per lane, and summed over the blocks. A display's watchdog may end a launch after two seconds.

At an assumed 150 ns each, a card that runs `_BLOCKS_AT_ONCE` of them needs a third of a second.
"""
_BLOCKS_AT_ONCE = 16


class Device:
    """The process's GPU or, with NUMBA_ENABLE_CUDASIM=1, Numba's simulator."""

    def __init__(self, loss: Loss | None = None) -> None:
        self.loss = loss
        self._index = None if config.ENABLE_CUDASIM else gpu.chosen()
        self._place = torch.device("cpu" if self._index is None else f"cuda:{self._index}")

    def put(self, array: NDArray[Any]) -> torch.Tensor:
        """Flat, and never empty, since an empty array has no address to pass."""
        flat = array.ravel() if array.size else np.zeros(1, array.dtype)
        return torch.tensor(flat, device=self._place)

    def zeros(self, size: int, kind: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.zeros(max(1, size), dtype=kind, device=self._place)

    def tiles(self, data: Split, batches: Indices) -> Tiles:
        """Each of `batches`, which is steps x rows, starts a new tile."""
        spare = -batches.shape[1] % LANES
        # Spare lanes repeat a real sample, so they overflow only if that does.
        rows = self.put(np.pad(batches, [(0, 0), (0, spare)], "edge"))
        x, y = self._resident(data.x), self._resident(data.y)
        targets = y[rows].float().view(len(rows) // LANES, LANES, -1).transpose(1, 2).contiguous()
        classes = y.view(len(y), -1)[rows, 0]
        labels = torch.zeros_like(rows, dtype=torch.int32) if data.is_regression else classes
        labels = labels.view(len(batches), -1)
        labels[:, batches.shape[1] :] = -1
        weights = (labels.view(-1) >= 0).float()
        if data.weights is not None:
            weights *= self._resident(data.weights)[rows]
        inputs = x.new_ones((len(rows) // LANES, 1 + x.shape[1], LANES))
        inputs[:, 1:] = x[rows].view(len(inputs), LANES, -1).transpose(1, 2)
        kinds = (
            int(data.is_regression),
            int(not (data.is_regression or self.loss)),
            int(data.is_soft),
        )
        return Tiles(inputs.view(-1), labels.view(-1), targets.view(-1), weights, *kinds)

    def launch(self, kernel: Any, blocks: int, shared_floats: int, *arguments: Any) -> None:
        """On the default stream, which torch uses too, so each waits for the other."""
        with self._context(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Grid size")  # A few networks cannot fill a card.
            kernel[blocks, LANES, 0, 4 * shared_floats](*map(self._for_numba, arguments))

    def _for_numba(self, argument: Any) -> Any:
        if isinstance(argument, tuple):
            return type(argument)(*map(self._for_numba, argument))
        if not isinstance(argument, torch.Tensor):
            return argument
        return argument.numpy() if self._index is None else cuda.as_cuda_array(argument, sync=False)

    def _resident(self, array: NDArray[Any]) -> torch.Tensor:
        return gpu.resident(array, self._place)

    @contextmanager
    def _context(self) -> Iterator[None]:
        """A context belongs to a thread, and any thread may launch."""
        if self._index is None:
            yield
        else:
            with torch.cuda.device(self._index), cuda.gpus[self._index]:
                yield


class Population:
    """Packed networks on the card, each with room for `tables` tables of neurons x lanes."""

    def __init__(self, networks: Sequence[Network], device: Device, tables: int = 1) -> None:
        packed, self.functions = pack(networks, device.loss)
        self.packed = packed
        self.count, self._device = len(networks), device
        neurons = np.diff(packed.first_neuron).astype(np.int64)
        self.operations = np.diff(packed.first_incoming[packed.first_neuron]) + neurons
        """Of each network's pass over one tile."""
        places = np.arange(neurons.sum()) - np.repeat(packed.first_neuron[:-1], neurons)
        arrays = packed._asdict() | {"target": np.repeat(places, np.diff(packed.first_incoming))}
        self.wiring = Wiring(
            1 + packed.num_inputs,
            packed.num_outputs,
            *(device.put(arrays[name].astype(np.int32)) for name in Wiring._fields[2:]),
        )
        floats = tables * LANES * neurons
        fits = floats <= SHARED_FLOATS
        self._shared_floats = int(floats.max(initial=0, where=fits))
        first = np.cumsum([0, *np.where(fits, 0, floats)])
        self._scratch = Scratch(device.zeros(int(first[-1])), device.put(first))

    def values(self, per_network: Sequence[Floats]) -> torch.Tensor:
        return self._device.put(pack_values(self.packed, per_network))

    def use(self, **functions: Any) -> None:
        self.functions = self.functions._replace(**functions)

    def launch(self, kernel: Kernel, *arguments: Any) -> None:
        own = self.wiring, self._scratch
        self._device.launch(
            kernel.using(self.functions), self.count, self._shared_floats, *own, *arguments
        )


def passes_per_launch(operations: Indices) -> int:
    """For blocks that each take so many for one pass."""
    total = max(int(operations.sum()), _BLOCKS_AT_ONCE * int(operations.max()))
    return max(1, OPERATIONS_PER_LAUNCH // total)


def spans(count: int, rows_each: int, width: int, most_tiles: int) -> Iterator[slice]:
    """Of `count` batches, as many at a time as can be staged, and worked through in one launch."""
    tiles_each = -(-rows_each // LANES)
    step = max(1, min(STAGED_FLOATS // (LANES * (1 + width)), most_tiles) // tiles_each)
    return (slice(start, start + step) for start in range(0, count, step))
