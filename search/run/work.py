"""Work that is counted and not timed, so that every machine stops a search at the same place.

The prices make a unit about a second of one core. They were fitted to the default searches.
"""

import numpy as np

from search.config.schema import Config
from wann import Dataset, Dynamics, Population, Scores
from wann.network.costs import multiply_adds
from wann.tasks.task import Task

_PER_NETWORK, _PER_HINTED_NETWORK, _PER_GYMNASIUM_STEP = 1e-4, 7e-3, 5e-5
_PER_FUSED_OPERATION, _PER_TRAINED_OPERATION, _PER_HINTED_PAIR = 8e-11, 1e-10, 5e-11
_OPERATIONS_PER_NEURON, _PAIRS_PER_SOURCE = 8, 100
_PER_SCANNED, _PER_SCANNING_NETWORK = 1.5, 0.1


def work_of(networks: Population, scores: Scores, config: Config, task: Task) -> float:
    """Of scoring the networks, and of breeding from them."""
    total, computed = _PER_NETWORK * len(networks), networks.num_computed.astype(float)
    operations = networks.num_connections + _OPERATIONS_PER_NEURON * computed
    if networks.scans.any():
        operations = _PER_SCANNED * np.array(list(map(multiply_adds, networks)))
        total += _PER_SCANNING_NETWORK * len(networks)
    if isinstance(task, Dynamics):
        each_step = len(task.motion.advance.steps) + operations
        return total + _PER_FUSED_OPERATION * float((scores.steps * each_step).sum())
    if not isinstance(task, Dataset):
        return total + _PER_GYMNASIUM_STEP * float(scores.steps.sum())
    rows = len(task.learnt.y)
    if training := config.training:
        rows = training.num_samples or rows
        rows = max(rows * training.num_epochs, training.min_steps * min(rows, training.batch_size))
    total += _PER_TRAINED_OPERATION * rows * float(operations.sum())
    if hinting := config.evolution.hinting:
        pairs = float(((task.num_inputs + computed) * (computed + _PAIRS_PER_SOURCE)).sum())
        total += _PER_HINTED_PAIR * min(rows, hinting.num_rows) * pairs
        total += _PER_HINTED_NETWORK * len(networks)
    return total
