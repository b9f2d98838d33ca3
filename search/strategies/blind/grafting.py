"""Adding to one network what another has found.

Islands improve different parts of a common ancestor. Were migrants only to compete, all but one
island's work would be thrown away.
"""

from collections import defaultdict
from collections.abc import Hashable, Set

import numpy as np
from numpy.random import Generator

from wann import BIAS, Network
from wann.network import graph

# A large graft is mostly a changed copy of what the host has, and would only swell it.
_LARGEST_GRAFT, _MOST_GRAFTS = 8, 32


class _Wiring:
    """A hidden neuron's `identity` is the same wherever it has the same activation and sources."""

    def __init__(self, network: Network, known: dict[Hashable, int]) -> None:
        self.network = network
        self.incoming: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """Per neuron, each source with its connection's place."""
        for place, (source, target) in enumerate(network.connections.tolist()):
            self.incoming[target].append((source, place))
        self.identity = {neuron: neuron for neuron in range(BIAS, network.first_hidden)}
        depths = graph.depths(network.connections, network.num_neurons)[network.first_hidden :]
        for neuron in (network.first_hidden + np.argsort(depths, kind="stable")).tolist():
            sources = sorted(self.identity[source] for source, _ in self.incoming[neuron])
            key = network.activation_of(neuron), *sources
            self.identity[neuron] = known.setdefault(key, network.first_hidden + len(known))

    def into_outputs(self) -> list[tuple[int, int, int]]:
        outputs = range(self.network.num_inputs, self.network.first_hidden)
        return [
            (source, output, place) for output in outputs for source, place in self.incoming[output]
        ]


class Grafting:
    """A graft is one of the donor's connections into an output, with all the neurons behind it."""

    def __init__(self, host: Network, donor: Network) -> None:
        known: dict[Hashable, int] = {}
        self._host, self._donor = of_host, other = _Wiring(host, known), _Wiring(donor, known)
        present = {
            (of_host.identity[source], target) for source, target, _ in of_host.into_outputs()
        }
        novel = set(other.identity.values()) - set(of_host.identity.values())
        self._grafts = [
            graft
            for graft in other.into_outputs()
            if (other.identity[graft[0]], graft[1]) not in present
            and self._size_behind(graft[0], novel) < _LARGEST_GRAFT
        ]

    def _size_behind(self, neuron: int, novel: Set[int]) -> int:
        """The connections that would come with a donor's neuron, counted up to the limit."""
        size, waiting = 0, [neuron]
        while waiting and size < _LARGEST_GRAFT:
            if self._donor.identity[behind := waiting.pop()] in novel:
                size += len(self._donor.incoming[behind])
                waiting += [source for source, _ in self._donor.incoming[behind]]
        return size

    def child(self, rng: Generator) -> Network | None:
        """With some of the grafts that the host lacks, or None if there are none."""
        if not self._grafts:
            return None
        host, donor = self._host.network, self._donor.network
        count = round(min(len(self._grafts), _MOST_GRAFTS) ** rng.random())
        neuron_of = {identity: neuron for neuron, identity in self._host.identity.items()}
        activations, added = list(host.activations), dict[tuple[int, int], int]()
        waiting = [self._grafts[at] for at in rng.permutation(len(self._grafts))[:count]]
        while waiting:
            source, target, place = waiting.pop()
            if (identity := self._donor.identity[source]) not in neuron_of:
                neuron_of[identity] = new = host.num_inputs + len(activations)
                activations.append(donor.activation_of(source))
                waiting += [(earlier, new, at) for earlier, at in self._donor.incoming[source]]
            added[neuron_of[identity], target] = place
        weights = None
        if host.weights is not None and donor.weights is not None:
            weights = np.append(host.weights, donor.weights[list(added.values())])
        connections = np.concatenate([host.connections, np.array(list(added), np.int32)])
        return Network(host.num_inputs, host.num_outputs, connections, activations, weights)
