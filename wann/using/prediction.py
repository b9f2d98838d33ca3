"""Running a finished network on rows."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats, Indices
from wann.data import strange_values
from wann.data.cases import with_one_length
from wann.data.fitting import recode
from wann.data.windows import Windows
from wann.encoding.encoder import Encoder
from wann.encoding.inputs import as_array, as_features, as_numbers, is_frame
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.engines.choice import choose_engine
from wann.errors import InputError, blaming, counted, warn
from wann.files import MAX_VALUES, require_count
from wann.network.network import Network
from wann.network.weights import own_weights

if TYPE_CHECKING:
    from wann.data.tables.table import Table

_VALUES_AT_ONCE = 2**22


def predict(
    network: Network, x: Any, shared_weight: float | None = None, engine: str = "auto"
) -> Floats:
    """The network's outputs, as rows x outputs.

    Args:
        network: one without memory.
        x: an array is taken as the inputs themselves, as a `Dataset` holds them. A DataFrame is
            taken as your own table, and goes through the network's preprocessing. A policy takes
            rows of raw observations, and its outputs are in the actions' units.
        shared_weight: one weight for all connections, in place of the network's own.
        engine: as for `evaluate`.

    >>> import wann
    >>> wann.predict(wann.Network(2, 1, [[0, 2], [1, 2]], weights=[1, 10]), [[3, 2]]).tolist()
    [[23.0]]
    """
    known = preprocessing_of(network)
    is_raw = is_frame(x) or known.policy
    inputs = inputs_for(network, feature_matrix(network, x)) if is_raw else x
    outputs = _outputs(network, as_features(inputs), shared_weight, engine)
    return known.amounts(outputs).astype(np.float32) if known.policy else outputs


def _outputs(
    network: Network, features: Floats, shared_weight: float | None, engine: str
) -> Floats:
    if features.shape[1] != network.num_inputs:
        raise InputError(
            f"the network has {network.num_inputs} inputs, but x has {features.shape[1]} features"
        )
    with blaming("the result"):
        require_count(len(features) * network.num_outputs, MAX_VALUES, "values")
    return choose_engine(engine).outputs(network, weights_for(network, shared_weight), features)


def predict_labels(network: Network, x: Any, shared_weight: float | None = None) -> NDArray[Any]:
    """Each row's class, amount or action, as in the data or environment that it was found on.

    Args:
        network: a classifier or a regression.
        x: raw rows, as a DataFrame or an array. Both go through the network's preprocessing.
        shared_weight: one weight for all connections, in place of the network's own.

    >>> import wann
    >>> data = wann.Dataset([[-1], [1]], ["cold", "warm"])
    >>> [score] = wann.evaluate([wann.dense_network(1, [], 2)], data, wann.Training(min_steps=500))
    >>> wann.predict_labels(score.network, [[0.9], [-0.9]]).tolist()
    ['warm', 'cold']
    """
    outputs = finite_outputs(network, feature_matrix(network, x), shared_weight)
    return preprocessing_of(network).answers(outputs)


def finite_outputs(network: Network, features: Any, shared_weight: float | None = None) -> Floats:
    known = preprocessing_of(network)
    parts: Iterable[Any] = [features]
    if isinstance(features, Windows):
        step = 1 + _VALUES_AT_ONCE // features.values_each
        parts = (features[at : at + step] for at in range(0, len(features), step))
    each = (_outputs(network, inputs_for(network, part), shared_weight, "auto") for part in parts)
    outputs = np.concatenate(list(each))
    if known.cases:
        warn(strange_values.about_new_cases(features, known, used_channels(network)))
    if not (is_finite := np.isfinite(outputs).all(axis=1)).all():
        raise InputError(f"the network overflows on row {is_finite.argmin() + 1} of the data")
    return outputs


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


def inputs_for(network: Network, features: Any) -> Floats:
    return preprocessing_of(network).inputs(features)


def used_channels(network: Network) -> list[int]:
    shape = preprocessing_of(network).grid
    assert shape
    return list(np.unique(network.used_inputs % shape[2]).tolist())


def used_features(network: Network) -> list[int]:
    """The places of those that reach an output."""
    columns, inputs = preprocessing_of(network).columns, network.used_inputs
    return list(np.unique(Encoder(columns).sources[inputs] if columns else inputs).tolist())


def feature_matrix(network: Network, x: Any) -> NDArray[Any]:
    """Raw rows as numbers, in the order of the network's features, as its exports take them.

    A text is its place among the column's categories or -1, a date is Unix seconds, and a gap is
    NaN. Strange values get a `DataWarning`.

    Args:
        network: its preprocessing says what the columns are.
        x: a DataFrame, which needs only the columns that the network uses, or an array.

    >>> import pandas as pd, wann
    >>> table = pd.DataFrame({"colour": ["blue", "red"] * 10, "ripe": ["no", "yes"] * 10})
    >>> data = wann.Dataset(table, "ripe")
    >>> net = wann.dense_network(data.num_inputs, [], 2).with_preprocessing(data.preprocessing)
    >>> wann.feature_matrix(net, table[:2]).tolist()
    [[0.0], [1.0]]
    """
    known = preprocessing_of(network)
    if not is_frame(x):
        x = as_array(with_one_length(x, True) if known.cases else x)
        has_text = any(column.is_text for column in known.columns or ())
        if not (known.features and x.ndim == 2 and (has_text or x.dtype.kind in "OU")):
            x = as_numbers(x, allow_gaps=bool(known.columns or known.cases))
            strange_values.require_like_training(x, known)
            if known.columns and x.shape[1:] == (len(known.columns),):
                warn(
                    strange_values.about_new_rows(x, known, used_features(network), lambda row: row)
                )
            return np.asarray(x)
        if x.shape[1] != len(known.features):
            raise InputError(f"the rows have {x.shape[1]} features, not {len(known.features)}")
        import pandas as pd

        x = pd.DataFrame(x, columns=list(known.features))
    from wann.data.tables.table import Table

    return table_features(Table.of_frame(x), network, Preparation())


def table_features(table: "Table", network: Network, options: Preparation) -> Doubles:
    """By name if the network has names. Otherwise in order, without a column of labels."""
    from wann.data.tables.features import known_features, lined_up

    known = preprocessing_of(network)
    if not len(table):
        raise InputError("there are 0 rows")
    if known.cases:
        return cases_in(table, network, options)[0][:]
    width, used = len(known.columns or ()) or network.num_inputs, used_features(network)
    table = lined_up(table, known)
    x, read, names = known_features(
        table, known, options, *(() if known.pictures else (width, used))
    )
    if known.columns:
        recode(x, read, known.columns)
        warn(
            strange_values.about_new_rows(
                x,
                known,
                used,
                table.row_names.__getitem__,
                lambda row, place: table.cells(names[place]).text_at(row),
            )
        )
        return x
    for place, name in names.items():
        if (is_gap := np.isnan(x[:, place])).any():
            where = table.where_is(name, int(is_gap.argmax()))
            if known.pictures or not known.scales_inputs:
                raise InputError(f"{where} is a gap, which this network cannot fill")
            warn([f"{where} is the first of {counted(is_gap.sum(), 'gap')}, taken as the mean"])
    return np.where(np.isnan(x), known.shift[0] if known.pictures else known.shift, x)


def cases_in(
    table: "Table", network: Network, options: Preparation
) -> tuple[Windows | Doubles, Indices]:
    """A table's signals, each with the row at which it ends."""
    from wann.data.tables import archives, recordings

    known = preprocessing_of(network)
    assert known.cases
    if known.cases.recording:
        return recordings.cases_to_predict(table, options, known, used_channels(network))
    x = archives.steps_to_predict(table, options, known)
    is_flat = x.shape[1] == network.num_inputs
    return x if is_flat else known.cases.from_steps(x[..., None]), np.arange(len(x))
