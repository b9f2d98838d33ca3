"""The lines that verbose training prints."""

import time

import numpy as np

from wann.arrays import Doubles, Floats
from wann.data.split import Split
from wann.engines.contract import UNSCALED, Engine, Trainer
from wann.network.network import Network
from wann.network.population import Population
from wann.tasks.dataset import Dataset

_LARGE_WEIGHT = 1000
_LARGE_HEBBIAN_UPDATE = 10


class Log:
    """Prints how a trainer's first network is doing."""

    def __init__(
        self, trainer: Trainer, network: Network, data: Dataset, engine: Engine, verbose: int
    ) -> None:
        self._trainer, self._network, self._data, self._engine = trainer, network, data, engine
        self._verbose, self._started = verbose, time.perf_counter()

    def epoch(self, number: int, count: int, curves: Floats) -> None:
        """`curves` is the epoch's losses and accuracies."""
        line = _result("train", self._data.train, curves[0], curves[1], self._started)
        weights = self._trainer.weights()[: self._network.num_connections]
        if (test := self._data.test) is not None:
            started = time.perf_counter()
            trained = Population.of([self._network]).with_weights(weights)
            tested = self._engine.classify(trained, UNSCALED, test)
            line += "; " + _result("test", test, *tested, started)
        print(f"Epoch {number}/{count}: {line}", flush=True)
        if self._verbose >= 2:
            print(_weight_report(weights, self._trainer.largest_local_update()))
        self._started = time.perf_counter()


def _result(
    name: str, split: Split, losses: Floats | Doubles, accuracies: Floats | Doubles, started: float
) -> str:
    loss, seconds = losses.mean(dtype=float), time.perf_counter() - started
    accuracy = split.with_r2(losses, accuracies)[1].mean()
    shown = f"R² {accuracy:.4f}" if split.is_regression else f"accuracy {accuracy:.2%}"
    return f"{name} loss {loss:.4f}, {shown} ({seconds:.2f} s)"


def _weight_report(weights: Floats, largest_local_update: float) -> str:
    finite = weights[np.isfinite(weights)].astype(float)
    lines = []
    if len(finite):
        histogram = np.histogram(finite, bins=9, range=(-1, 1))[0]
        lines += [
            f"weights: mean {finite.mean():.4g}, deviation {finite.std():.4g},"
            f" range {finite.min():.4g} to {finite.max():.4g}",
            f"histogram over [-1, 1]: {' '.join(map(str, histogram))}",
        ]
    if large := len(weights) - np.count_nonzero(np.abs(finite) <= _LARGE_WEIGHT):
        lines.append(f"warning: {large} weights are beyond {_LARGE_WEIGHT}")
    if largest_local_update > _LARGE_HEBBIAN_UPDATE:
        lines.append(
            f"warning: a Hebbian update of {largest_local_update:.4g} is beyond"
            f" {_LARGE_HEBBIAN_UPDATE}"
        )
    return "\n".join(f"  {line}" for line in lines)
