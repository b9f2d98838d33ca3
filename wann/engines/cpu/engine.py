"""The cpu engine's face to Python: pack, allocate, call a kernel."""

from collections.abc import Sequence

import numpy as np

from wann.arrays import Doubles, Floats
from wann.data.dataset import Split
from wann.engines.cpu import inference
from wann.engines.cpu.packing import pack, pack_values
from wann.engines.cpu.tiles import new_tile, read_only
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
    ) -> CpuTrainer:
        return CpuTrainer(networks, weights, feedback, training)

    def classify(
        self, networks: Sequence[Network], weights: Sequence[Floats], scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        packed, count = pack(networks), len(data.y)
        totals = np.zeros((2, len(networks), len(scales)))
        inference.classify(
            packed,
            pack_values(packed, weights),
            read_only(scales),
            new_tile(packed),
            read_only(data.x),
            read_only(data.y),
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
