"""Blind mutations of networks that scan. Scoring one takes so long that they need no kernel."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from search.strategies.blind.strategy import Tournaments
from search.strategies.scan_settings import ScanSettings
from wann import Network, Population
from wann.arrays import Doubles, Indices
from wann.network.scan_additions import Wirer

_P_NEW_FILTER, _FIRST_CONNECTIONS_PER_OUTPUT = 0.75, 12


class BlindScanning(ScanSettings, Tournaments):
    """Its neurons share their weights across positions. It is chosen by `scan` without `guided`."""

    title = "blind with scanning neurons"

    p_move_tap: float = Field(0.25, ge=0)
    """The relative chance that a mutation draws a connection's offset or pool anew."""

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        return min(_FIRST_CONNECTIONS_PER_OUTPUT * num_outputs, self.most_connections or 10**6)

    def first_network(self, sizes: tuple[int, int], rng: Generator) -> Network:
        return self.within_budgets(sizes[1], self.first_size(*sizes), rng)

    def require_usable(self, saved: Network) -> None:
        ScanSettings.require_usable(self, saved)
        Tournaments.require_usable(self, saved)

    @property
    def _rates(self) -> Doubles:
        return np.append(super()._rates, self.p_move_tap)

    @property
    def _needs_networks(self) -> bool:
        return True

    def _built_in(
        self,
        networks: Population,
        parents: Indices,
        counts: Indices,
        rates: Doubles,
        rng: Generator,
    ) -> Population:
        """Here `rates` picks one kind, and each child gets one mutation."""
        kinds = self._connected, self._grown, self._reactivated, None, self._cut, self._moved
        mutate = kinds[int(rates.argmax())]
        assert mutate
        return Population.of(mutate(networks[at], rng).without_dead_parts() for at in parents)

    def _wirer(self, network: Network, rng: Generator) -> Wirer:
        return Wirer(network, rng, self.biases == "evolved")

    def _connected(self, network: Network, rng: Generator) -> Network:
        addition = self._wirer(network, rng).connection()
        is_barred = addition and addition.targets[0] < network.first_hidden
        if addition is None or (is_barred and not self.connect_to_outputs):
            return network
        return network.with_additions([addition])

    def _grown(self, network: Network, rng: Generator) -> Network:
        if network.num_connections and rng.random() > _P_NEW_FILTER:
            activation = self.activations[rng.integers(len(self.activations))]
            return network.with_split(int(rng.integers(network.num_connections)), activation, 1.0)
        neuron = self._wirer(network, rng).neuron(self.activations, network.weights is not None)
        return network.with_additions([neuron])

    def _reactivated(self, network: Network, rng: Generator) -> Network:
        if not network.num_hidden:
            return network
        neuron = network.first_hidden + int(rng.integers(network.num_hidden))
        return network.with_activation(
            neuron, self.activations[rng.integers(len(self.activations))]
        )

    def _cut(self, network: Network, rng: Generator) -> Network:
        return network.without_connections(rng.permutation(network.num_connections)[:1])

    def _moved(self, network: Network, rng: Generator) -> Network:
        if not len(tapped := np.flatnonzero(network.connection_columns["tap"].any(axis=1))):
            return network
        return self._wirer(network, rng).with_tap_moved(int(rng.choice(tapped)))
