"""A search's first networks: random ones, or saved ones."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from numpy.random import Generator

from search.strategies.blind.strategy import Blind
from search.strategies.matching import matched
from search.strategies.random_networks import Mutating, with_outputs_of
from search.strategies.strategy import Offspring, Strategy
from wann import Dataset, InputError, Network, Preprocessing
from wann.data.seen_rows import SeenRows
from wann.encoding.grids import feature_places
from wann.errors import blaming
from wann.files import MAX_RESULTS, MAX_VALUES, require_count
from wann.tasks.task import Environment, Probe, Task
from wann.using.prediction import weights_for


def first_generation(
    sizes: tuple[int, int],
    saved: Sequence[Network],
    strategy: Strategy,
    rng: Generator,
    probe: Probe | None = None,
) -> Offspring:
    require_affordable(*sizes, strategy, strategy.population_size)
    adopted = [_adopted(network, *sizes, strategy) for network in saved]
    return strategy.first(sizes, adopted, probe or Probe(), rng)


def first_network(num_inputs: int, num_outputs: int, strategy: Strategy, rng: Generator) -> Network:
    """One to train. Evolved weights have none of their own."""
    maker = strategy if isinstance(strategy, Mutating) else Blind()
    require_affordable(num_inputs, num_outputs, maker, count=1)
    return with_outputs_of(strategy, maker.first_network((num_inputs, num_outputs), rng))


def require_affordable(num_inputs: int, num_outputs: int, strategy: Strategy, count: int) -> None:
    """Of `count` first networks."""
    size = strategy.first_size(num_inputs, num_outputs)
    with blaming("the first population"):
        require_count(num_inputs * num_outputs, MAX_VALUES, "pairs of an input and an output")
        require_count(count * size, MAX_RESULTS, "connections")


def saved_networks(paths: Iterable[str]) -> Iterator[tuple[Path, Network]]:
    """From files, folders of files, and run folders, which stand for their fronts."""
    for path in map(Path, paths):
        folder = path / "front" if (path / "front").is_dir() else path
        files = sorted(folder.glob("*.json")) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{folder} holds no network to start from")
        yield from ((file, Network.load(file)) for file in files)


def encoding_for(
    task: Task, saved: Sequence[Network], standardises: bool | None = None
) -> Preprocessing | None:
    """Of a search in an environment: that of the networks it starts from, or a new one."""
    if not isinstance(task, Environment):
        return None
    if not saved:
        return task.fitted_encoding(standardises)
    with blaming("a network to start from"):
        first, *others = map(cast(Environment, task.reported).encoding_of, saved)
    if any(other != first for other in others):
        raise InputError(
            "the networks to start from scale the observations or actions differently; name only"
            " those of one run"
        )
    if standardises is not None and standardises != first.scales_inputs:
        raise InputError(
            "a search keeps the encoding of the networks that it starts from, so"
            f" environment.standardise cannot be {str(standardises).lower()}"
        )
    return first


def sizes_of(task: Task, encoding: Preprocessing | None) -> tuple[int, int]:
    """The numbers of inputs and outputs of a search's networks."""
    if encoding is None:
        return task.num_inputs, task.num_outputs
    return encoding.num_inputs(task.num_inputs), encoding.num_outputs


def adopted_networks(
    saved: Iterable[tuple[object, Network]], task: Task, sizes: tuple[int, int], strategy: Strategy
) -> list[Network]:
    networks = []
    for file, network in saved:
        with blaming(file):
            _require_same_order(network.preprocessing, task.preprocessing)
            network_now = matched(network, task.preprocessing, strategy.biases != "none")
            if not strategy.allows(network_now):
                network_now = matched(network, task.preprocessing, may_add_biases=False)
            networks.append(_adopted(network_now, *sizes, strategy))
            _require_unseen_test(network.preprocessing, task)
    return networks


def _require_unseen_test(old: Preprocessing | None, task: Task) -> None:
    """A file is split so that this holds, but a data set from Python has its splits already."""
    if not (isinstance(task, Dataset) and task.test and old and old.row_hashes):
        return
    if task.tests_on(SeenRows.unpacked(old.row_hashes)):
        raise InputError(
            f"it has trained on test rows of {task.name}; name the data's file in place of a"
            " Dataset, or give that no test split"
        )


def _require_same_order(old: Preprocessing | None, new: Preprocessing | None) -> None:
    is_reordered = new and new.cases and (np.diff(feature_places(new.cases).ravel()) < 0).any()
    if old and not old.cases and is_reordered:
        raise InputError(
            "it takes the array's values as they lie, and a search now orders them by step or"
            " pixel; go on with `wann train` or `wann resume`, or search anew"
        )


def _adopted(network: Network, num_inputs: int, num_outputs: int, strategy: Strategy) -> Network:
    if (network.num_inputs, network.num_outputs) != (num_inputs, num_outputs):
        raise InputError(
            f"the network to start from has {network.num_inputs} inputs and {network.num_outputs}"
            f" outputs, but the search needs {num_inputs} and {num_outputs}"
        )
    if strategy.evolve_weights and "shared_weight" in network.metadata:
        network = network.with_weights(weights_for(network))
    network = with_outputs_of(strategy, network.without_dead_parts().with_metadata({}))
    if network.scans and not strategy.scanned_shape:
        raise InputError("the network to start from scans, so set evolution.scan to true")
    strategy.require_usable(network)
    return network if strategy.keeps_weights else network.with_weights(None)
