"""What the fused engines do with scanning networks, which they compute one at a time."""

from collections.abc import Callable

import numpy as np

from wann import deadline
from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.contract import Elastic
from wann.engines.fused_training import Steps, first_state, functions_for
from wann.engines.learning import NO_EXTRAS, Extras, Learning
from wann.engines.scan_packing import pack_scan
from wann.functions.losses import Loss, squared_error
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import own_weights

_ROWS_AT_ONCE = 2048


class Scanner:
    """One network with its optimizer's state. Each engine adds its tables and its kernel."""

    def __init__(
        self,
        network: Network,
        loss: Loss | None,
        training: Learning,
        extras: Extras,
        elastic: Elastic | None,
    ) -> None:
        self.packed, self.maps, self.ones = pack_scan(network)
        self.steps = Steps(training.lr)
        self.state = first_state(self.packed, own_weights(network), extras, training, elastic)
        self.functions = functions_for(self.packed, training)._replace(loss=loss or squared_error)

    def train(self, data: Split, batches: Indices, schedule: Floats) -> Doubles:
        """Each batch's summed loss and merit. `state` is then up to date."""
        raise NotImplementedError

    def examine(self, data: Split, rows: Indices) -> tuple[Doubles, Floats]:
        """The summed loss and merit, and a line for each output and one for the loss."""
        raise NotImplementedError

    def gradients(self, data: Split) -> tuple[Floats, Floats]:
        """The sums of each row's part of the mean gradient, and of its square."""
        raise NotImplementedError

    def in_own_order(self, values: Floats) -> Floats:
        return values[self.packed.origin.argsort()]


Maker = Callable[[Network, Learning, Extras, Elastic | None], Scanner]


class Scanners:
    """The methods of `Engine` that take scanning networks."""

    def __init__(self, make: Maker) -> None:
        self._make = make

    def trainer(
        self,
        networks: Population,
        training: Learning,
        extras: Extras,
        elastic: Elastic | None,
    ) -> "ScanTrainer":
        scanners, each = [], extras.divided(networks, training.feedback_used)
        for place, network in enumerate(networks):
            span = slice(*networks.first_connection[place : place + 2])
            springs = elastic and Elastic(elastic[0][span], elastic[1][span], elastic.momentum)
            scanners.append(self._make(network, training, each[place], springs))
        return ScanTrainer(scanners)

    def classify(
        self, networks: Population, scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        rows, totals = np.arange(len(data.y)), np.zeros((2, len(networks), len(scales)))
        for place, network in enumerate(networks):
            scanner = self._make(network, Learning(lr=0), NO_EXTRAS, None)
            weights = scanner.state.weights.copy()
            for at, scale in enumerate(scales):
                scanner.state.weights[:] = weights * scale
                totals[:, place, at] = _examined(scanner, data, rows)[0]
        return totals[0] / len(rows), totals[1] / len(rows)

    def outputs(self, network: Network, weights: Floats, unlabelled: Split) -> Floats:
        scanner = self._make(network.with_weights(weights), Learning(lr=0), NO_EXTRAS, None)
        lines = _examined(scanner, unlabelled, np.arange(len(unlabelled.y)))[1]
        return np.ascontiguousarray(lines[:-1].T)

    def row_losses(self, networks: Population, data: Split, rows: Indices | None) -> Floats:
        rows = np.arange(len(data.y)) if rows is None else rows
        scanners = (self._make(network, Learning(lr=0), NO_EXTRAS, None) for network in networks)
        return np.array([_examined(scanner, data, rows)[1][-1] for scanner in scanners])

    def moments(self, network: Network, data: Split) -> tuple[Floats, Floats]:
        if not network.num_connections:
            return np.zeros(0, np.float32), np.zeros(0, np.float32)
        scanner = self._make(network, Learning(), NO_EXTRAS, None)
        means, squares = map(scanner.in_own_order, scanner.gradients(data))
        return means, squares * len(data.y)


def _examined(scanner: Scanner, data: Split, rows: Indices) -> tuple[Doubles, Floats]:
    sums = np.zeros(2)
    lines = np.empty((scanner.packed.wiring.num_outputs + 1, len(rows)), np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        deadline.check()
        span = slice(start, start + _ROWS_AT_ONCE)
        its_sums, lines[:, span] = scanner.examine(data, rows[span])
        sums += its_sums
    return sums, lines


class ScanTrainer:
    def __init__(self, scanners: list[Scanner]) -> None:
        self._scanners = scanners

    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        sums = []
        for scanner in self._scanners:
            scanner.state.largest_local_update.fill(0)
            sums.append(scanner.train(data, batches, scanner.steps.schedule(batches, rates)))
        with np.errstate(over="ignore"):
            means = (np.array(sums) / batches.shape[1]).astype(np.float32)
        return means[..., 0], means[..., 1]

    def weights(self) -> Floats:
        return np.concatenate([each.in_own_order(each.state.weights) for each in self._scanners])

    def largest_local_update(self) -> float:
        return float(max(each.state.largest_local_update.max(initial=0) for each in self._scanners))
