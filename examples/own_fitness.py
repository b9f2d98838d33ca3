"""Ask and tell with a fitness of your own: wiring that computes XOR with every weight at 1."""

import numpy as np

import search
import wann
import workers


def closeness_to(targets):
    # The workers get this closure as it is. Large arrays belong in the task, which is sent once.
    def fitness(network, inputs, seed):
        outputs = wann.predict(network, inputs, shared_weight=1)
        return -np.mean((outputs[:, 0] - targets) ** 2)

    return fitness


inputs, fitness = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), closeness_to([0, 1, 1, 0])
evolution = search.Search(
    num_inputs=2,
    num_outputs=1,
    population_size=128,
    activations=["abs", "inverse", "relu"],
    p_initial_connection_enabled=0.5,
    p_change_activation=0.5,
    num_mutations_per_generation=3,
    p_complexity_objective=0.1,
    tournament_size=2,
)
with workers.WorkerPool(inputs) as pool:
    for _ in range(40):
        evolution.tell(pool.evaluate(evolution.ask(), fitness, seed=evolution.generation))

best = evolution.best.network
print(best, "gives", wann.predict(best, inputs, shared_weight=1).ravel())
