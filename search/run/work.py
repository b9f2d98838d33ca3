"""Work that is counted and not timed, so that every machine stops a search at the same place.

The prices make a unit about a second of one core. They were fitted to the default searches.
"""

from collections.abc import Sequence

from search.config.schema import Config
from wann import Dataset, Dynamics, Network, Score
from wann.tasks.task import Task

_PER_NETWORK, _PER_HINTED_NETWORK, _PER_GYMNASIUM_STEP = 1e-4, 7e-3, 5e-5
_PER_FUSED_OPERATION, _PER_TRAINED_OPERATION, _PER_HINTED_PAIR = 8e-11, 1e-10, 5e-11
_OPERATIONS_PER_NEURON, _PAIRS_PER_SOURCE = 8, 100


def work_of(scored: Sequence[tuple[Network, Score]], config: Config, task: Task) -> float:
    """Of scoring one generation and its rivals for champion, and of breeding from it."""
    networks = [network for network, _ in scored]
    total = _PER_NETWORK * len(networks)
    if isinstance(task, Dynamics):
        fixed = len(task.motion.advance.steps)
        operations = sum(score.steps * (fixed + _operations(net)) for net, score in scored)
        return total + _PER_FUSED_OPERATION * operations
    if not isinstance(task, Dataset):
        return total + _PER_GYMNASIUM_STEP * sum(score.steps for _, score in scored)
    rows = len(task.learnt.y)
    if training := config.training:
        rows = max(rows * training.num_epochs, training.min_steps * min(rows, training.batch_size))
    total += _PER_TRAINED_OPERATION * rows * sum(map(_operations, networks))
    if config.evolution.guided:
        pairs = sum(
            net.num_neurons * (_hidden_and_outputs(net) + _PAIRS_PER_SOURCE) for net in networks
        )
        total += _PER_HINTED_PAIR * min(rows, config.evolution.hinted_rows) * pairs
        total += _PER_HINTED_NETWORK * len(networks)
    return total


def _operations(network: Network) -> int:
    return network.num_connections + _OPERATIONS_PER_NEURON * _hidden_and_outputs(network)


def _hidden_and_outputs(network: Network) -> int:
    return network.num_neurons - network.num_inputs
