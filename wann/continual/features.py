"""The features of a discriminant, as a network of which each output copies one value.

That is an input, a hidden neuron, or a scanning neuron's map at one pool.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from wann.arrays import Doubles, Floats
from wann.continual import wiring
from wann.network.columns import Columns
from wann.network.graph import BIAS
from wann.network.network import Network

_MOST_INPUTS_READ = 1024
_P_HEARS_NEW_INPUT = 0.15


def with_outputs_at(network: Network, sources: Any, taps: Any = None) -> Network:
    """The network's hidden neurons, with an output for each of those sources."""
    count, hidden = (
        len(sources),
        network.without_connections(np.flatnonzero(wiring.in_head(network))),
    )
    features = hidden.with_preprocessing(None).with_outputs([None] * count)
    sources = np.where(sources < network.num_inputs, sources, sources + count - network.num_outputs)
    targets = network.num_inputs + np.arange(count)
    columns = features.connection_columns.extended(
        source=sources, target=targets, weight=np.ones(count), tap=taps
    )
    return Network.assembled(features.attributes, columns, features.neuron_columns)


def features_of(network: Network) -> Network:
    """Its ordinary neurons, the pools that it reads, and its inputs unless they are very many."""
    taps = network.connection_columns["tap"]
    is_pool = taps.any(axis=1) & (network.levels[network.targets] < 0)
    pools = np.unique(np.column_stack([network.sources, taps])[is_pool], axis=0)
    plain: Any = np.flatnonzero(network.levels[:-1] < 0)
    plain = plain[plain >= network.first_hidden]
    if not network.scans and network.num_inputs <= _MOST_INPUTS_READ:
        plain = np.append(np.arange(network.num_inputs), plain)
    elif not (len(plain) or len(pools)):
        plain = np.union1d(network.used_inputs, [0])[:_MOST_INPUTS_READ]
    all_taps = np.vstack([np.zeros((len(plain), 4), np.int32), pools[:, 1:]])
    return with_outputs_at(network, np.append(plain, pools[:, 0]), all_taps)


def joined(first: Network, second: Network) -> Network:
    """The features of both."""
    parts, outputs = [], first.num_outputs + second.num_outputs
    for part, before, skipped in (first, 0, 0), (second, first.num_outputs, first.num_hidden):
        numbers = np.arange(part.num_neurons + 1)
        numbers[part.num_inputs : part.first_hidden] += before
        numbers[part.first_hidden :] += outputs - part.num_outputs + skipped
        numbers[BIAS] = BIAS
        ends = {"source": numbers[part.sources], "target": numbers[part.targets]}
        parts.append(part.connection_columns.changed(**ends))
    of_outputs = [each.neuron_columns.spans([(0, each.num_outputs)]) for each in (first, second)]
    of_hidden = [
        each.neuron_columns.spans([(each.num_outputs, each.num_outputs + each.num_hidden)])
        for each in (first, second)
    ]
    attributes = first.attributes._replace(num_outputs=outputs)
    return Network.assembled(
        attributes, Columns.joined(parts), Columns.joined(of_outputs + of_hidden)
    )


def chosen(features: Network, places: Any) -> Network:
    return features.with_outputs(np.asarray(places).tolist()).without_dead_parts()


def with_more_inputs(features: Network, places: Sequence[int | None], rng: Generator) -> Network:
    """Each new input is a new last feature, and some hidden neurons hear it.

    It was 0 in every earlier row, so no earlier row's features change.
    """
    new = np.flatnonzero([place is None for place in places])
    wider = features.with_inputs(places).with_outputs(
        [*range(features.num_outputs), *[None] * len(new)]
    )
    outputs = np.arange(wider.first_hidden - len(new), wider.first_hidden)
    wider = wiring.with_connections(wider, new, outputs, np.ones(len(new)))
    heard, hidden = np.nonzero(rng.random((len(new), wider.num_hidden)) < _P_HEARS_NEW_INPUT)
    weights = rng.normal(0, 0.5, len(heard))
    return wiring.with_connections(wider, new[heard], wider.first_hidden + hidden, weights)


def with_head(features: Network, weights: Doubles, biases: Doubles) -> Network:
    """An ordinary network, whose outputs are the features times `weights`, plus the `biases`."""
    count, copies = len(biases), features.connection_columns.taken(wiring.in_head(features))
    copies = copies.taken(copies["target"].argsort().repeat(count))
    network = features.with_outputs([None] * count)
    sources = copies["source"]
    sources = np.where(sources < features.num_inputs, sources, sources + count - len(weights))
    outputs = features.num_inputs + np.arange(count)
    head = copies.changed(source=sources, target=np.resize(outputs, len(copies)), weight=weights)
    columns = Columns.joined([network.connection_columns, head])
    network = Network.assembled(network.attributes, columns, network.neuron_columns)
    return wiring.with_connections(network, np.full(count, BIAS), outputs, biases)


def spread_of(values: Floats | Doubles) -> Any:
    """From variances. A feature that hardly varies is not blown up to the size of the others."""
    return np.sqrt(values + 0.1 * values.mean() + 1e-12)
