"""A search's first networks: random ones, or saved ones."""

import itertools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from search.evolution import Evolution
from search.guided.ladder import rungs
from search.mutation import initial_network
from wann import Hinting, InputError, Network, Preprocessing
from wann.errors import blaming
from wann.evaluation import Task, preprocessing_for
from wann.files import MAX_RESULTS, MAX_VALUES, require_count
from wann.graph import BIAS

_CONNECTIONS_PER_HIDDEN = 24
_WIDEST_FIRST_LAYER, _FIRST_FAN_IN = 40, 2


def first_population(
    num_inputs: int, num_outputs: int, saved: Sequence[Network], settings: Evolution, rng: Generator
) -> list[Network]:
    require_affordable(num_inputs, num_outputs, settings, settings.population_size)
    places = range(settings.population_size)
    if not saved:
        top = rungs(num_inputs, num_outputs, settings)[0]
        return [
            _linear(num_inputs, num_outputs, top, settings, rng)
            if settings.linear_start and place % 2 == 0
            else first_network(num_inputs, num_outputs, settings, rng)
            for place in places
        ]
    saved = [_adopted(network, num_inputs, num_outputs, settings) for network in saved]
    if not settings.guided:
        if len(saved) > len(places):  # Evenly spaced, and with the last: a front's best.
            saved = [saved[-1 - place * len(saved) // len(places)] for place in places]
        return [saved[place % len(saved)] for place in places]
    # Each rung takes the networks that are nearest to its size.
    nearest = [
        sorted(saved, key=lambda net: abs(math.log(max(1, net.num_connections) / size)))
        for size in rungs(num_inputs, num_outputs, settings)
    ]
    return [nearest[place % len(nearest)][place // len(nearest) % len(saved)] for place in places]


def require_affordable(num_inputs: int, num_outputs: int, settings: Evolution, count: int) -> None:
    """Of `count` first networks."""
    pairs = num_inputs * num_outputs
    blind = math.ceil(pairs * settings.p_initial_connection_enabled)
    size = rungs(num_inputs, num_outputs, settings)[0] if settings.guided else blind
    with blaming("the first population"):
        require_count(pairs, MAX_VALUES, "pairs of an input and an output")
        require_count(count * size, MAX_RESULTS, "connections")


def first_network(
    num_inputs: int, num_outputs: int, settings: Evolution, rng: Generator
) -> Network:
    top, hinting = rungs(num_inputs, num_outputs, settings)[0], settings.hinting
    if hinting and hinting.path_length:
        return _layered(num_inputs, num_outputs, top, hinting, rng)
    if hinting and settings.inherit_weights:
        # Where weights carry over, pruning a large network ends better than growing a small one.
        return _with_one_hidden_layer(num_inputs, num_outputs, top, hinting, rng)
    if hinting:
        settings = settings.model_copy(update={"max_connections": top})
    return initial_network(num_inputs, num_outputs, settings, rng)


def load_networks(paths: Iterable[str], task: Task, settings: Evolution) -> list[Network]:
    """From files, folders of files, and run folders, which stand for their fronts."""
    networks = []
    for path in map(Path, paths):
        folder = path / "front" if (path / "front").is_dir() else path
        files = sorted(folder.glob("*.json")) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{folder} holds no network to start from")
        for file in files:
            network = Network.load(file)
            with blaming(file):
                adopted = _adopted(network, task.num_inputs, task.num_outputs, settings)
                networks.append(adopted.with_preprocessing(None))
                _require_same_columns(network.preprocessing, preprocessing_for(task))
    return networks


def _require_same_columns(old: Preprocessing | None, new: Preprocessing | None) -> None:
    if old and new and old.input_names and new.input_names:
        from wann.data.tables.table import loosely

        for place, (was, now) in enumerate(
            zip(old.input_names, new.input_names, strict=True), start=1
        ):
            if loosely(was.removesuffix(" (log)")) != loosely(now.removesuffix(" (log)")):
                raise InputError(f"its input {place} is '{was}', and the data's is '{now}'")


def _adopted(network: Network, num_inputs: int, num_outputs: int, settings: Evolution) -> Network:
    if (network.num_inputs, network.num_outputs) != (num_inputs, num_outputs):
        raise InputError(
            f"the network to start from has {network.num_inputs} inputs and {network.num_outputs}"
            f" outputs, but the search needs {num_inputs} and {num_outputs}"
        )
    network = network.without_dead_parts().with_metadata({})
    if settings.guided and settings.path_length:
        network.layers(settings.path_length)  # Refuses paths of other lengths.
    if not settings.guided and not settings.allows(network):
        raise InputError(
            f"the network's {network.num_connections} connections are over max_connections, and"
            " blind search removes none"
        )
    return network if settings.inherit_weights else network.with_weights(None)


def _linear(
    num_inputs: int, num_outputs: int, size: int, settings: Evolution, rng: Generator
) -> Network:
    """As much of the whole linear model as fits in `size`."""
    sources = np.append(np.arange(num_inputs), [BIAS] * (settings.biases != "none")).astype(int)
    count = len(sources) * num_outputs
    chosen = np.sort(rng.choice(count, min(size, count), replace=False))
    pairs = np.column_stack([sources[chosen // num_outputs], num_inputs + chosen % num_outputs])
    return Network(num_inputs, num_outputs, pairs, ["linear"] * num_outputs)


def _with_one_hidden_layer(
    num_inputs: int, num_outputs: int, size: int, hinting: Hinting, rng: Generator
) -> Network:
    width = math.ceil(size / min(_CONNECTIONS_PER_HIDDEN, num_inputs + num_outputs))
    first_hidden = num_inputs + num_outputs
    outgoing = rng.choice(width * num_outputs, min(size // 3, width * num_outputs), replace=False)
    count = min(size - len(outgoing), num_inputs * width)
    incoming = rng.choice(num_inputs * width, count, replace=False)
    pairs = [
        np.column_stack([incoming // width, first_hidden + incoming % width]),
        np.column_stack([first_hidden + outgoing % width, num_inputs + outgoing // width]),
    ]
    names = ["linear"] * num_outputs + rng.choice(hinting.activations, width).tolist()
    return Network(num_inputs, num_outputs, np.concatenate(pairs), names).without_dead_parts()


def _layered(
    num_inputs: int, num_outputs: int, size: int, hinting: Hinting, rng: Generator
) -> Network:
    """Thin layers that take up to half of `size`, and leave the rest to the hints."""
    hidden_layers = range(1, hinting.path_length or 1)
    width = max(1, min(_WIDEST_FIRST_LAYER, size // (2 * _FIRST_FAN_IN * len(hidden_layers))))
    names, layers = ["linear"] * num_outputs, [np.arange(num_inputs)]
    for layer in hidden_layers:
        layers.append(num_inputs + len(names) + np.arange(width))
        names += rng.choice(hinting.activations_in(layer), width).tolist()
    layers.append(num_inputs + np.arange(num_outputs))
    pairs = [
        (source, target)
        for sources, targets in itertools.pairwise(layers)
        for target in targets
        for source in rng.choice(sources, min(_FIRST_FAN_IN, len(sources)), replace=False)
    ]
    return Network(num_inputs, num_outputs, pairs[:size], names).without_dead_parts()
