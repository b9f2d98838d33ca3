"""The settings of the strategies whose networks scan."""

from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, model_validator

from search.strategies.random_networks import with_outputs_of
from search.strategies.strategy import Strategy
from wann import InputError, Network, Population, Preprocessing
from wann.network.costs import multiply_adds, working_bytes
from wann.network.filter_bank import filter_bank
from wann.network.taps import Shape


class ScanSettings(Strategy):
    scan: bool = True
    """With true, neurons scan a signal or an image, with the same weights at every position.

    It is the default for signals.
    """
    shape: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
    """The inputs of a bare `Dataset` lie as rows, columns and channels. Other data says how."""
    max_multiply_adds: int | None = Field(None, ge=1)
    """No network is kept that takes more multiply-adds for one case."""
    max_memory: int | None = Field(None, ge=1)
    """No network is kept whose integer export has a state of more bytes in RAM."""

    hop: PositiveInt | None = None
    """The state holds the windows that overlap at this hop. A search takes it from the data."""

    @model_validator(mode="after")
    def _has_no_other_networks(self) -> Self:
        if self.may_add_memory or getattr(self, "linear_start", False):
            raise InputError("a search that scans takes neither p_add_delay nor linear_start")
        return self

    @property
    def grid(self) -> Shape:
        if self.shape is None:
            raise InputError("evolution.scan needs signals or images: give --axes or --window")
        return self.shape

    @property
    def scanned_shape(self) -> Shape:
        return self.grid

    def for_data(self, known: Preprocessing | None) -> "ScanSettings":
        grid = known and known.grid
        if known and (known.columns or (grid and self.shape not in (None, grid))):
            raise InputError(
                "evolution.scan needs signals or images, which lie as --axes or --window says"
            )
        return self.model_copy(update={"shape": self.shape or grid, "hop": known and known.hop})

    def load_of(self, network: Network) -> float:
        """The largest share that it takes of these two budgets."""
        work = multiply_adds(network) / self.max_multiply_adds if self.max_multiply_adds else 0
        return max(
            work, working_bytes(network, self.hop) / self.max_memory if self.max_memory else 0
        )

    def allows(self, network: Network) -> bool:
        return super().allows(network) and self.load_of(network) <= 1

    def allowed(self, networks: Population) -> NDArray[np.bool_]:
        return np.array(list(map(self.allows, networks)), bool)

    def require_usable(self, saved: Network) -> None:
        if saved.attributes.shape != self.grid:
            raise InputError(f"the network does not scan inputs of the shape {self.grid}")

    def bank(self, num_outputs: int, size: int, rng: Generator) -> Network:
        """A random network of about that size."""
        has_biases = self.biases != "none"
        network = filter_bank(self.grid, num_outputs, size, self.activations, has_biases, rng)
        return with_outputs_of(self, network)

    def within_budgets(
        self, num_outputs: int, size: int, rng: Generator, factor: float | None = None
    ) -> Network:
        """With a `factor`, it may take that many times the work and the memory."""

        def fits(network: Network) -> bool:
            return self.load_of(network) <= factor if factor else self.allows(network)

        while not fits(network := self.bank(num_outputs, size, rng)):
            if size <= 1:
                flash = f", {self._overhead.flash_for(network):,} bytes" * bool(self.max_bytes)
                raise InputError(
                    "no scanning network fits the budget: a small one has"
                    f" {network.num_connections:,} connections, {multiply_adds(network):,}"
                    f" multiply-adds{flash} and {working_bytes(network, self.hop):,} bytes of"
                    " working memory"
                )
            size = size * 7 // 8
        return network
