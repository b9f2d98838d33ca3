"""From a network and its task to its integer twin: the rows to calibrate on, and the bits."""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from wann.data.split import SplitName
from wann.encoding import grids
from wann.encoding.columns import Column
from wann.environments.watching import controller_of, watched
from wann.errors import InputError, quoted
from wann.export.integer.columns import WholeInput, bits_for, unit_of
from wann.export.integer.fitting import Fitting
from wann.export.integer.footprint import flash_bytes
from wann.export.integer.memory import Replayed, replayed
from wann.export.integer.policies import returns_of
from wann.export.integer.tables import LARGEST, is_exact
from wann.export.integer.twin import IntegerNetwork
from wann.export.program import Program
from wann.network.network import Network
from wann.tasks.dataset import Dataset
from wann.tasks.task import Environment
from wann.threads import one_blas_thread

_MOST_ROWS, _MOST_VALUES, _EPISODES = 8192, 2**25, 16
_TOLERATED_LOSS, _TOLERATED_SHARE = 0.001, 0.005
"""For weights of 8 bits in place of 16: of the training rows' accuracy or R², and of the return."""


def quantise(
    network: Network,
    data: Dataset | Environment,
    bits: int = 16,
    shared_weight: float | None = None,
) -> IntegerNetwork:
    """The network in whole numbers, calibrated on the training rows or on its own episodes.

    Args:
        network: a classifier, a regression or a policy.
        data: the data set or the environment that it was found on.
        bits: of each weight, 8 or 16. Values always have 16 bits, and sums 32.
        shared_weight: one weight for all connections, in place of the network's own.

    >>> import wann
    >>> digits = wann.load_dataset("digits")
    >>> linear = wann.dense_network(64, [], 10)
    >>> [trained] = wann.evaluate([linear], digits, wann.Training(num_epochs=50))
    >>> twin = wann.quantise(trained.network, digits, bits=8)
    >>> twin.score(twin.features(digits.features("test")), digits.test.y) > 0.9
    True
    """
    if bits not in (8, 16):
        raise InputError(f"weights have 8 or 16 bits, not {bits}")
    if isinstance(data, Environment):
        known = cast(Environment, data.reported).encoding_of(network)
        return _of_policy(Program.of(network.with_preprocessing(known), shared_weight), data, bits)
    program = Program.of(network, shared_weight)
    require_whole_form(program)
    if program.is_policy:
        raise InputError("a policy is calibrated in its environment, and not on rows")
    data.require_fit(network)
    features = data.features("train")
    cases = program.known.cases
    features = (grids.flattened(cases, features) if cases else features).reshape(len(features), -1)
    twin = _without_neurons(program, features, bits)
    count = min(_MOST_ROWS, max(256, _MOST_VALUES // network.num_neurons))
    if program.stream:
        in_maps = sum(map(math.prod, program.stream.sizes)) + network.num_neurons
        count = min(count, max(16, _MOST_VALUES // 4 // in_maps))
    rows = np.unique(np.linspace(0, len(features) - 1, count).astype(int))
    with one_blas_thread(), np.errstate(all="ignore"):
        return Fitting(twin, features[rows]).fitted()


def chosen_twin(
    network: Network, task: Dataset | Environment, bits: int | None, weight: float | None = None
) -> IntegerNetwork:
    """By default with 8 bits, unless 16 do better and fit in the search's budget."""
    if bits is not None:
        return quantise(network, task, bits, weight)
    narrow, wide = (quantise(network, task, width, weight) for width in (8, 16))
    if isinstance(budget := network.metadata.get("max_bytes"), int) and flash_bytes(wide) > budget:
        return narrow
    if isinstance(task, Dataset):
        loss = score_on(wide, task, "train") - score_on(narrow, task, "train")
        return narrow if loss <= _TOLERATED_LOSS else wide
    low, high = (returns_of(twin, task, _EPISODES, 1000).mean() for twin in (narrow, wide))
    return narrow if high - low <= _TOLERATED_SHARE * abs(high) else wide


def score_on(twin: IntegerNetwork, rows: Dataset, split: SplitName) -> float:
    scored = rows.splits[split]
    return twin.score(twin.in_units(rows.features(split)), scored.y, scored.weights)


def _of_policy(program: Program, environment: Environment, bits: int) -> IntegerNetwork:
    require_whole_form(program)
    known, form = program.known, program.known.policy
    assert form
    if known.classes and (len(form.low) > 1 or any(float(label) % 1 for label in known.classes)):
        raise InputError("an integer export needs classes that are whole actions")
    controller = controller_of(program.network, known, _EPISODES)
    _, features, is_running, _ = watched(environment, known, controller, _EPISODES, 0).required()
    twin = _without_neurons(program, rows := features[is_running], bits)
    some = np.unique(np.linspace(0, len(rows) - 1, _MOST_ROWS).astype(int))
    with one_blas_thread(), np.errstate(all="ignore"):
        memory = Replayed(*(each[:, some] for each in replayed(program, features, is_running)))
        return Fitting(twin, rows[some], memory).fitted()


def require_whole_form(program: Program) -> None:
    if program.plastic and program.network.plastic_rule:
        raise InputError("an integer export takes only the ABCD rule for plastic connections")
    for slot in program.outputs:
        activation = program.neurons[slot - program.first_neuron].activation
        if not is_exact(activation) or activation.name == "step":
            raise InputError(
                f"an integer export cannot take outputs with the activation {quoted(activation)}"
            )


def _without_neurons(program: Program, features: NDArray[Any], bits: int) -> IntegerNetwork:
    if program.known.pictures:
        if features.max() > 255 or features.min() < 0 or (features % 1).any():
            raise InputError("an integer export takes pixels that are whole numbers up to 255")
        return IntegerNetwork(program, bits, 8, (1.0,) * program.num_features, ())
    columns, cases = program.known.columns or [Column()] * program.num_features, program.known.cases
    if cases:
        features = grids.on_grid(cases, features.reshape(-1, *cases.raw_shape))
        features = features.reshape(-1, cases.shape[2]).astype(float)
        columns = [Column(sentinels=codes) for codes in cases.sentinels or [()] * cases.shape[2]]
        for values, column in zip(features.T, columns, strict=True):
            values[np.isin(values, column.sentinels)] = np.nan
    units = [unit_of(column, values) for column, values in zip(columns, features.T, strict=True)]
    inputs, in_memory = [], {*program.remembered, *(each.source for each in program.plastic)}
    for slot, read in enumerate(program.inputs, 1):
        values = features[:, read.feature]
        if cases:  # A channel's range must hold the value that is encoded as 0.
            read = read._replace(column=columns[read.feature])
            values = np.append(values, read.shift)
        roles = program.is_policy, slot in in_memory
        inputs.append(WholeInput.of(read, units[read.feature], values, *roles))
        if slot in in_memory and abs(inputs[-1].zero) > LARGEST:
            raise InputError(f"input {read.place} stays too far from 0 for a memory in integers")
    largest = float(np.abs(np.nan_to_num(features / units)).max())
    return IntegerNetwork(program, bits, bits_for(inputs, largest), tuple(units), tuple(inputs))
