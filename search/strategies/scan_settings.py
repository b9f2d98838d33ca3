"""The settings of the strategies whose networks scan."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from search.strategies.strategy import Strategy
from wann import InputError, Network, Population, Preprocessing
from wann.network.streaming import multiply_adds, working_values
from wann.network.taps import Shape


class ScanSettings(Strategy):
    scan: bool = True
    """With true, neurons scan a signal or an image, with the same weights at every position.

    It is the default for signals.
    """
    shape: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
    """The inputs lie as rows, columns and channels. With null, the data says how."""
    max_multiply_adds: int | None = Field(None, ge=1)
    """No network is kept that takes more multiply-adds for one case."""
    max_memory: int | None = Field(None, ge=1)
    """No network is kept for which a device must hold more numbers, beside its weights."""

    @property
    def grid(self) -> Shape:
        if self.shape is None:
            raise InputError("evolution.scan needs signals or images: give --axes or --window")
        return self.shape

    def for_data(self, known: Preprocessing | None) -> "ScanSettings":
        return self.model_copy(update={"shape": self.shape or (known and known.grid)})

    def load_of(self, network: Network) -> float:
        """The largest share that it takes of these two budgets."""
        work = multiply_adds(network) / self.max_multiply_adds if self.max_multiply_adds else 0
        return max(work, working_values(network) / self.max_memory if self.max_memory else 0)

    def allows(self, network: Network) -> bool:
        return super().allows(network) and self.load_of(network) <= 1

    def allowed(self, networks: Population) -> NDArray[np.bool_]:
        return np.array(list(map(self.allows, networks)), bool)

    @staticmethod
    def costs_of(network: Network) -> str:
        return (
            f"{network.num_connections:,} connections, {multiply_adds(network):,} multiply-adds and"
            f" {working_values(network):,} numbers in memory"
        )
