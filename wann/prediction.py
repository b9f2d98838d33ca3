"""Running a finished network on rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats
from wann.data.inputs import as_features, is_frame
from wann.data.preprocessing import Preprocessing
from wann.engines import choose_engine
from wann.errors import InputError
from wann.network import Network
from wann.untrained import own_weights

if TYPE_CHECKING:
    from wann.data.table import Table


def predict(
    network: Network, x: Any, shared_weight: float | None = None, engine: str = "auto"
) -> Floats:
    """The outputs, samples x outputs, with the network's weights or else one shared by all.

    An array is taken as the inputs themselves, as a `Dataset` holds them. A DataFrame is taken as
    the user's own table, and goes through the network's preprocessing.
    """
    features = inputs_for(network, x) if is_frame(x) else as_features(x)
    if features.shape[1] != network.num_inputs:
        raise InputError(
            f"the network has {network.num_inputs} inputs, but x has {features.shape[1]} features"
        )
    return choose_engine(engine).outputs(network, weights_for(network, shared_weight), features)


def predict_labels(network: Network, x: Any, shared_weight: float | None = None) -> NDArray[Any]:
    """From rows as the user has them to classes or amounts as the user wrote them."""
    return preprocessing_of(network).answers(finite_outputs(network, x, shared_weight))


def finite_outputs(network: Network, x: Any, shared_weight: float | None = None) -> Floats:
    outputs = predict(network, inputs_for(network, x), shared_weight)
    if not (is_finite := np.isfinite(outputs).all(axis=1)).all():
        raise InputError(f"the network overflows on row {is_finite.argmin() + 1} of the data")
    return outputs


def probabilities_of(outputs: Floats) -> Doubles:
    exps: Doubles = np.exp(outputs.astype(float) - outputs.max(axis=1, keepdims=True))
    return np.asarray(exps / exps.sum(axis=1, keepdims=True))


def preprocessing_of(network: Network) -> Preprocessing:
    """A network that has none gives the index of its highest output, or its only output."""
    classes = tuple(range(network.num_outputs)) if network.num_outputs > 1 else None
    return network.preprocessing or Preprocessing(classes=classes)


def weights_for(network: Network, shared_weight: float | None = None) -> Floats:
    """A search saves a network without weights with the shared one that it did best with."""
    if shared_weight is None and network.weights is None:
        shared_weight = network.metadata.get("shared_weight")
    if shared_weight is None:
        return own_weights(network)
    if not isinstance(shared_weight, int | float | np.number):
        raise InputError(f"the shared weight is {shared_weight!r}, and not a number")
    return own_weights(network.with_weights(np.full(network.num_connections, shared_weight)))


def inputs_for(network: Network, x: Any) -> Floats:
    known = preprocessing_of(network)
    if is_frame(x):
        from wann.data.table import Table  # It imports pandas.

        x = table_features(Table(x), network)
    return known.inputs(x)


def table_features(table: "Table", network: Network, ignore: Sequence[str] = ()) -> NDArray[Any]:
    """By name if the network has names. Otherwise in order, without a column of labels."""
    from wann.data.table import USUAL_TARGETS

    known = preprocessing_of(network)
    if known.features is not None:
        return table.numbers(table.find_all(known.features))
    if len(table.columns) == network.num_inputs:
        return table.numbers(table.columns)
    return table.numbers(table.others([*ignore, *filter(table.has, USUAL_TARGETS)]))
