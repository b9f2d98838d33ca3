"""The published mutations, two more, and the user's own."""

import functools
from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from search.strategies.random_networks import Mutating
from search.strategies.strategy import own_mutation
from wann import InputError, Network, Population
from wann.arrays import Doubles, Indices
from wann.network.numbering import is_active_at_zero, numbered
from wann.threads import num_cores, start_in_threads

_LEAST_CONNECTIONS_PER_THREAD = 100_000


class Mutations(Mutating):
    p_add_connection: float = Field(0.8, ge=0)
    """The relative chance that a mutation adds a connection.

    With shared weights it defaults to 0.25.
    """
    p_add_node: float = Field(0.2, ge=0)
    """The relative chance that a mutation splits a connection with a new neuron.

    With shared weights it defaults to 0.25.
    """
    p_change_activation: float = Field(0.0, ge=0)
    """The relative chance that a mutation changes a hidden neuron's activation.

    With shared weights it defaults to 0.5.
    """
    p_add_delay: float = Field(0.0, ge=0)
    """The relative chance that a mutation adds a delayed connection, in an environment."""
    p_remove_connection: float = Field(0.0, ge=0)
    """The relative chance that a mutation removes a connection.

    Neurons that then have no use go with it.
    """
    connect_to_outputs: bool = True
    """With false, connections are added only into hidden neurons."""
    num_mutations_per_generation: int = Field(1, ge=0, le=10_000)
    """Each child gets this many mutations."""

    @model_validator(mode="after")
    def _can_breed(self) -> Self:
        if not (
            self.p_add_connection or self.p_add_node or self.p_change_activation or self.mutations
        ):
            raise InputError("p_add_connection, p_add_node and p_change_activation are all 0")
        return self

    @property
    def may_add_memory(self) -> bool:
        return self.p_add_delay > 0

    @property
    def _rates(self) -> Doubles:
        first = self.p_add_connection, self.p_add_node, self.p_change_activation
        return np.array([*first, self.p_add_delay, self.p_remove_connection])

    @property
    def _needs_networks(self) -> bool:
        """The user's functions and a limit in bytes need a `Network` of every child."""
        return bool(self.mutations or self.has_budget_per_network)

    def mutated(
        self, networks: Population, parents: Indices, counts: Indices, rng: Generator
    ) -> Population:
        """A child of each of the parents, with so many mutations.

        Each mutation is drawn by its weight from those that can apply.
        """
        rates = self._rates
        if not self._needs_networks:
            return self._built_in(networks, parents, counts, rates, rng)
        children = list(networks.taken(parents))
        for done in range(counts.max()):
            self._mutate_as_networks(children, np.flatnonzero(counts > done), rates, rng)
        return Population.of(children)

    def _mutate_as_networks(
        self, children: list[Network], waiting: Indices, rates: Doubles, rng: Generator
    ) -> None:
        """Once each."""
        functions, weights = list(self.mutations), np.append(rates, list(self.mutations.values()))
        kinds = np.flatnonzero(weights)
        # Of exponential waiting times, each is the shortest with a chance proportional to its rate.
        times = rng.standard_exponential((len(children), len(kinds))) / weights[kinds]
        for choices in kinds[times.argsort(axis=1)].T:
            is_done = np.zeros(len(children), bool)
            for kind in np.unique(choices[waiting]).tolist():
                places = waiting[choices[waiting] == kind]
                parents = Population.of(children[at] for at in places)
                ones = np.ones(len(places), int)
                mutants = (
                    self._built_in(parents, ones.cumsum() - 1, ones, np.eye(len(rates))[kind], rng)
                    if kind < len(rates)
                    else [own_mutation(functions[kind - len(rates)], net, rng) for net in parents]
                )
                for place, mutant in zip(places.tolist(), mutants, strict=True):
                    mutant = mutant.with_biases() if mutant and self.biases == "all" else mutant
                    if mutant and mutant != children[place] and self.allows(mutant):
                        children[place], is_done[place] = mutant, True
            waiting = waiting[~is_done[waiting]]

    def _built_in(
        self,
        networks: Population,
        parents: Indices,
        counts: Indices,
        rates: Doubles,
        rng: Generator,
    ) -> Population:
        from search.strategies.blind.mutation_kernel import Options, children_of  # It loads Numba.

        choices, own = numbered(self.activations, networks.own_activations)
        networks = networks.with_kinds(
            lambda kind: kind._replace(own_activations=own, metadata="{}")
        )
        kind = networks.kinds[networks.kind_of[0]]
        options = Options(
            num_inputs=kind.num_inputs,
            first_hidden=kind.num_inputs + kind.num_outputs,
            rates=rates,
            activations=choices,
            is_active_at_zero=is_active_at_zero(own),
            wires_biases=self.biases == "evolved",
            all_have_biases=self.biases == "all",
            connects_to_outputs=self.connect_to_outputs,
            max_connections=self.max_connections or 2**31,
        )
        # Each child has a seed of its own, so the number of threads changes nothing.
        seeds = rng.integers(2**64, size=len(parents), dtype=np.uint64)
        most = networks.num_connections[parents].sum() // _LEAST_CONNECTIONS_PER_THREAD
        shares = np.array_split(
            np.arange(len(parents)), min(num_cores(), most, len(parents)) if most > 1 else 1
        )
        calls = [
            functools.partial(children_of, networks, parents[at], counts[at], seeds[at], options)
            for at in shares
        ]
        # This thread takes a share too, since a confirmation may hold one of the others.
        wait = start_in_threads(calls[1:])
        return Population.joined([calls[0](), *wait()])
