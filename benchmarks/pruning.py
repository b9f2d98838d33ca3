"""The rival of guided search: gradual pruning of a dense network, on the same kernels."""

import itertools
import time

import numpy as np

import wann
from wann.data.split import Split
from wann.engines.choice import choose_engine

HIDDEN = {300: 16, 600: 24, 1200: 40}
"""The width to start from, for each final size."""
# Shares of the time: dense until the first, pruning until the second, and then a falling rate.
PRUNING_BEGINS, PRUNING_ENDS = 0.05, 0.8
STEPS_PER_ROUND, SALIENCY_ROWS, BATCH_SIZE, LR, WEIGHT_DECAY = 200, 8192, 256, 0.01, 0.02


def pruned(
    data: wann.Dataset, size: int, seconds: float, seed: int, width: int = 0
) -> wann.Network:
    """Keeps the largest |w| sqrt(mean squared gradient), on a cubic schedule in CPU time.

    It trains on the rows that a search would, made-up ones included.
    """
    network = with_skips(
        wann.dense_network(data.num_inputs, [width or HIDDEN[size]], data.num_outputs)
    )
    dense, rng, began = network.num_connections, np.random.default_rng(seed), time.process_time()
    count = min(len(data.learnt.y), STEPS_PER_ROUND * BATCH_SIZE)
    for round_ in itertools.count():
        done = (time.process_time() - began) / seconds
        if done >= 1 and network.num_connections <= size:
            return network.without_dead_parts()
        training = wann.Training(
            lr=LR * min(1, max(0.01, (1 - done) / (1 - PRUNING_ENDS))),
            weight_decay=WEIGHT_DECAY,
            batch_size=BATCH_SIZE,
            num_epochs=1,
            min_steps=STEPS_PER_ROUND,
        )
        rows = data.learnt.at(rng.choice(len(data.learnt.y), count, replace=False))
        augmented = data.with_made_up(rows)
        network = wann.evaluate([network], augmented, training, seed * 10**6 + round_)[0].network
        left = np.clip((PRUNING_ENDS - done) / (PRUNING_ENDS - PRUNING_BEGINS), 0, 1)
        excess = network.num_connections - round(size + (dense - size) * left**3)
        if excess > 0:
            sample = Split(rows.x[:SALIENCY_ROWS], rows.y[:SALIENCY_ROWS])
            moment = choose_engine().fisher(network, network.weights, sample)
            saliency = np.abs(network.weights) * np.sqrt(moment)
            network = network.without_connections(np.argsort(saliency)[:excess])


def with_skips(network: wann.Network) -> wann.Network:
    inputs, outputs = range(network.num_inputs), range(network.num_inputs, network.first_hidden)
    pairs = [*network.connections.tolist(), *itertools.product(inputs, outputs)]
    return wann.Network(network.num_inputs, network.num_outputs, pairs, network.activations)
