"""Work that is counted and not timed, so that every machine stops a search at the same place.

The prices make a unit about a second of one core. They were fitted to the default searches.
"""

from collections.abc import Sequence

from search.config.schema import Config
from wann import Dataset, Dynamics, Network, Score
from wann.tasks.task import Task

_PER_NETWORK, _PER_GYMNASIUM_STEP = 1e-4, 5e-5
_PER_FUSED_OPERATION, _PER_TRAINED_OPERATION, _PER_HINTED_PAIR = 8e-11, 1e-10, 5e-11
_OPERATIONS_PER_NEURON = 8


def work_of(
    networks: Sequence[Network], scores: Sequence[Score], config: Config, task: Task
) -> float:
    """Of scoring one generation, and of breeding from it."""
    total = _PER_NETWORK * len(networks)
    if isinstance(task, Dynamics):
        fixed = len(task.motion.advance.steps)
        pairs = zip(networks, scores, strict=True)
        operations = sum(score.steps * (fixed + _operations(net)) for net, score in pairs)
        return total + _PER_FUSED_OPERATION * operations
    if not isinstance(task, Dataset):
        return total + _PER_GYMNASIUM_STEP * sum(score.steps for score in scores)
    rows = len(task.learnt.y)
    if training := config.training:
        rows = max(rows * training.num_epochs, training.min_steps * min(rows, training.batch_size))
    total += _PER_TRAINED_OPERATION * rows * sum(map(_operations, networks))
    if config.evolution.guided:
        candidates = sum(net.num_neurons * (net.num_neurons - net.num_inputs) for net in networks)
        total += _PER_HINTED_PAIR * min(rows, config.evolution.hinted_rows) * candidates
    return total


def _operations(network: Network) -> int:
    neurons = network.num_neurons - network.num_inputs
    return network.num_connections + _OPERATIONS_PER_NEURON * neurons
