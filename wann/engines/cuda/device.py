"""Memory on the card, and launches.

torch allocates, so that its cache is shared and running out raises the error that splits a batch.
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
from numba import config, cuda
from numpy.typing import NDArray

from wann.arrays import Floats, Indices
from wann.data.split import Split
from wann.engines import gpu
from wann.engines.compiling import Kernel
from wann.engines.cuda.compiling import LANES
from wann.engines.cuda.memory import Scratch, Tiles
from wann.engines.packing import Packed
from wann.engines.passes.losses import loss_kind
from wann.engines.passes.wiring import Outgoing
from wann.functions.losses import Loss

_Tuple = TypeVar("_Tuple", bound=tuple[Any, ...])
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
        """Flat. Offsets are signed here, since torch can do little with unsigned ones."""
        flat = array.ravel().astype(np.int32) if array.dtype == np.uint32 else array.ravel()
        return torch.tensor(flat, device=self._place)

    def put_all(self, fields: _Tuple) -> _Tuple:
        """A named tuple, with each of its arrays sent once."""
        sent = {id(field): self.put(field) for field in fields if isinstance(field, np.ndarray)}
        return type(fields)(*(sent.get(id(field), field) for field in fields))

    def zeros(self, size: int, kind: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.zeros(size, dtype=kind, device=self._place)

    def tiles(self, data: Split, batches: Indices) -> Tiles:
        """Each of `batches`, which is steps x rows, starts a new tile."""
        spare = -batches.shape[1] % LANES
        # Spare lanes repeat a real sample, so they overflow only if that does.
        rows = self.put(np.pad(batches, [(0, 0), (0, spare)], "edge"))
        x, y = self._resident(data.x), self._resident(data.y)
        weights = self.put(np.pad(np.ones(batches.shape, np.float32), [(0, 0), (0, spare)]))
        if data.weights is not None:
            weights *= self._resident(data.weights)[rows]
        shape, label_rows = (len(rows) // LANES, LANES), math.prod(y.shape[1:])
        labels = y[rows].float().view(*shape, label_rows).transpose(1, 2).reshape(-1)
        inputs = x.new_ones((shape[0], 1 + x.shape[1], LANES))
        inputs[:, 1:] = x[rows].view(*shape, -1).transpose(1, 2)
        kind = loss_kind(data, self.loss, is_training=True)  # No exp is shared here.
        return Tiles(inputs.view(-1), labels, weights, 1 + x.shape[1], label_rows, kind)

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
        if self._index is None:
            return argument.numpy()
        # An empty tensor has no address to pass.
        filled = argument if len(argument) else argument.new_zeros(1)
        return cuda.as_cuda_array(filled, sync=False)[: len(argument)]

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


class DeviceNetworks:
    """Packed networks on the card, each with `tables` tables of neurons, and one for the softmax.

    Their rows count from the first neuron's, since the inputs have a table of their own.
    """

    def __init__(self, packed: Packed, device: Device, tables: int = 1) -> None:
        self.packed, self._device, wiring = packed, device, packed.wiring
        neurons = np.diff(wiring.first_neuron).astype(np.int64)
        self.operations = np.diff(packed.first_connection) + neurons
        """Of each network's pass over one tile."""
        rows = {name: getattr(wiring, name) - packed.input_rows for name in ("row", "output_row")}
        self.wiring = device.put_all(wiring._replace(**rows))
        floats = LANES * (tables * neurons + wiring.num_outputs)
        fits = floats <= SHARED_FLOATS
        self._shared_floats = int(floats.max(initial=0, where=fits))
        first = np.cumsum([0, *np.where(fits, 0, floats)])
        self._scratch = Scratch(device.zeros(int(first[-1])), device.put(first))

    def __len__(self) -> int:
        return len(self.operations)

    def outgoing(self) -> Outgoing:
        outgoing = self.packed.outgoing()
        rows = outgoing.target_row - self.packed.input_rows
        return self._device.put_all(outgoing._replace(target_row=rows))

    def values(self, per_connection: Floats) -> torch.Tensor:
        return self._device.put(self.packed.in_order(per_connection))

    def launch(self, kernel: Kernel, *arguments: Any, **functions: Any) -> None:
        compiled = kernel.using(self.packed.functions._replace(**functions))
        first = self.wiring, self._scratch
        self._device.launch(compiled, len(self), self._shared_floats, *first, *arguments)


def passes_per_launch(operations: Indices) -> int:
    """For blocks that each take so many for one pass."""
    total = max(int(operations.sum()), _BLOCKS_AT_ONCE * int(operations.max()))
    return max(1, OPERATIONS_PER_LAUNCH // total)


def spans(count: int, rows_each: int, width: int, most_tiles: int) -> Iterator[slice]:
    """Of `count` batches, as many at a time as can be staged, and worked through in one launch."""
    tiles_each = -(-rows_each // LANES)
    step = max(1, min(STAGED_FLOATS // (LANES * (1 + width)), most_tiles) // tiles_each)
    return (slice(start, start + step) for start in range(0, count, step))
