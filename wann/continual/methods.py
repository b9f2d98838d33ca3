"""What differs between a learner's two methods: how each starts, and how it takes a task."""

import numpy as np

from wann.arrays import Indices
from wann.continual import features, wiring
from wann.continual.discriminant import Discriminant
from wann.continual.elastic import ElasticState, TaskRows
from wann.continual.feature_search import first_features
from wann.continual.settings import Growth, Method
from wann.engines.contract import Engine
from wann.errors import InputError
from wann.network.dense import dense_network
from wann.network.network import Network
from wann.randomness import Stream, generator
from wann.tasks.dataset import Dataset
from wann.threads import one_blas_thread

Begun = ElasticState | Discriminant
State = Begun | None
_USUAL_HIDDEN = (100,)


def starting_from(network: Network, method: Method, seed: int) -> Begun:
    if method.method == "ewc":
        if network.scans:
            raise InputError("EWC cannot train a network that scans; use the discriminant")
        return ElasticState.none(network, seed)
    if method.num_features or method.feature_generations:
        raise InputError("the network's neurons are the features, so their number cannot be set")
    return Discriminant.none(features.features_of(wiring.with_weights(network, seed)))


def starting_with(data: Dataset, method: Method, seed: int, engine: Engine) -> Begun:
    """For a learner that was given no network."""
    if method.method == "ewc":
        dense = dense_network(data.num_inputs, _USUAL_HIDDEN, data.num_outputs)
        return ElasticState.none(dense, seed)
    rng, shape = generator(seed, Stream.FIRST_NETWORKS), data.preprocessing.grid
    with one_blas_thread():
        return Discriminant.none(first_features(data.x, shape, method, rng, engine))


def own_outputs(state: Begun, data: Dataset) -> Indices:
    """In the task scenario. EWC swaps its heads, and a discriminant has them side by side."""
    first = len(state.counts) if isinstance(state, Discriminant) else 0
    return first + np.arange(data.num_outputs)


def require_fit(state: Begun, data: Dataset, method: Method) -> None:
    network = state.features if isinstance(state, Discriminant) else state.network
    has_heads = (method.method, method.scenario) == ("ewc", "task")
    if data.num_inputs != network.num_inputs and not has_heads:
        raise InputError(
            f"the learner has {network.num_inputs} inputs, but {data.name} has {data.num_inputs}"
        )
    if has_heads and (
        data.num_inputs != network.num_inputs or data.num_outputs > network.num_outputs
    ):
        raise InputError(
            f"the learner has {network.num_inputs} inputs and {network.num_outputs} outputs,"
            f" but {data.name} needs {data.num_inputs} and {data.num_outputs}"
        )


def after_task(
    state: Begun, rows: TaskRows, method: Method, growth: Growth | None, seed: int, engine: Engine
) -> tuple[Begun, float, int]:
    """With the penalty, and the number of times that the network grew."""
    if isinstance(state, Discriminant):
        with one_blas_thread():
            return state.with_rows(rows.train, rows.num_outputs, engine), 0.0, 0
    if shares_head := method.scenario != "task":
        state = state.with_num_outputs(rows.num_outputs)
    tried, expansions = state.attempt(rows, method, seed, engine), 0
    while growth and _should_grow(state.network, tried.accuracy, growth):
        state = state.grown(growth.scale_factor, seed, shares_head)
        tried, expansions = state.attempt(rows, method, seed, engine), expansions + 1
    return state.consolidated(tried.network, rows, method, seed, engine), tried.penalty, expansions


def _should_grow(network: Network, accuracy: float, growth: Growth) -> bool:
    size = wiring.size_after_growth(network, growth.scale_factor)
    can_grow = network.num_connections < size <= growth.max_connections
    return can_grow and accuracy < growth.accuracy_threshold
