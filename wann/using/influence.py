"""How much a network's answers depend on each column, and in which way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats
from wann.encoding.encoder import Encoder
from wann.errors import InputError
from wann.network.network import Network
from wann.randomness import Stream, generator
from wann.using.prediction import predict, preprocessing_of

_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 2000, 100, 2 * 10**8
_ROWS_PER_POINT = 200


def importances(network: Network, inputs: Floats, shared_weight: float | None = None) -> Doubles:
    """Per column, channel or pixel, how far the answers move if it is shuffled among the rows.

    They sum to 1, unless no column matters. It needs no labels. Columns that rise and fall together
    can each look less or more important than they are together.

    Args:
        network: a classifier or regression.
        inputs: encoded rows, such as a `Dataset`'s `x`.
        shared_weight: one weight for all connections, in place of the network's own.

    >>> import numpy as np, wann
    >>> rows = np.random.default_rng(0).normal(size=(1000, 3))
    >>> net = wann.Network(3, 1, [[0, 3], [1, 3]], weights=[3, 1])
    >>> wann.importances(net, rows).round(1).tolist()
    [0.8, 0.2, 0.0]
    """
    known, rng = preprocessing_of(network), generator(0, Stream.REPORTS)
    width = len(known.columns or ()) or network.num_inputs
    if grid := network.attributes.shape or (known.cases and known.cases.shape):
        width = grid[2]
    column_of = np.arange(network.num_inputs) % width
    column_of = Encoder(known.columns).sources if known.columns else column_of
    used = np.unique(column_of[network.used_inputs])
    if not len(inputs):
        raise InputError("there are 0 rows")
    count = np.clip(_MOST_VALUES // (1 + len(used) * len(column_of)), _FEWEST_ROWS, _MOST_ROWS)
    rows, others = (np.asarray(inputs)[rng.integers(len(inputs), size=count)] for _ in range(2))
    answers, moves = _answers(network, rows, shared_weight), np.zeros(width)
    for column in used:
        shuffled = _answers(network, np.where(column_of == column, others, rows), shared_weight)
        moves[column] = np.nanmean(np.abs(shuffled - answers))
    return np.asarray(moves / (moves.sum() or 1))


def responses(network: Network, features: NDArray[Any], column: int, values: Doubles) -> Doubles:
    """Values x outputs: the mean probabilities or amounts, were every row to have that value."""
    known = preprocessing_of(network)
    rows = features[:: -(-len(features) // _ROWS_PER_POINT)].astype(float)
    changed = np.tile(rows, (len(values), 1))
    changed[:, column] = np.repeat(values, len(rows))
    means = (
        _answers(network, known.inputs(changed)).reshape(len(values), len(rows), -1).mean(axis=1)
    )
    return np.asarray(means * known.target_scale + known.target_shift)


def _answers(network: Network, inputs: Any, shared_weight: float | None = None) -> Doubles:
    outputs = predict(network, inputs, shared_weight)
    known = preprocessing_of(network)
    return outputs.astype(float) if known.classes is None else known.probabilities(outputs)
