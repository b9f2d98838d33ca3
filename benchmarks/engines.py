"""Our engines beside each other and beside neat-python, on the same networks and one core.

neat-python does not train, and has no swing-up of its own, so its networks drive our NumPy physics.
"""

import math
from functools import partial

import numpy as np
from neat.activations import identity_activation, relu_activation
from neat.aggregations import sum_aggregation
from neat.nn import FeedForwardNetwork

import wann
from benchmarks import workload
from benchmarks.workload import TO_THE_END
from wann.engines.torch.engine import played_by
from wann.network import graph
from wann.randomness import Stream, generator

AGNOSTIC = wann.WeightAgnostic()
FUNCTIONS = {"linear": identity_activation, "relu": relu_activation}


def in_neat(network: wann.Network, weight: float) -> FeedForwardNetwork:
    links = {neuron: [] for neuron in range(network.num_inputs, network.num_neurons)}
    for source, target in network.connections.tolist():
        links[target].append((source, weight))
    depths, names = graph.depths(network.connections, network.num_neurons), network.activations
    steps = [
        (
            neuron,
            FUNCTIONS[names[neuron - network.num_inputs]],
            sum_aggregation,
            0,
            1,
            links[neuron],
        )
        for neuron in sorted(links, key=depths.__getitem__)
    ]
    ends = range(network.num_inputs), range(network.num_inputs, network.first_hidden)
    return FeedForwardNetwork(*map(list, ends), steps)


def neat_classifies(network: wann.Network, data: wann.Dataset) -> float:
    nets = [in_neat(network, weight) for weight in AGNOSTIC.weight_values]
    outputs = np.array([[net.activate(row) for row in data.x.tolist()] for net in nets])
    right = outputs[:, np.arange(len(data.y)), data.y]
    return float((right - np.logaddexp.reduce(outputs, axis=2)).mean())


def neat_swings(network: wann.Network, task: wann.SwingUp) -> float:
    trials, weights = TO_THE_END.num_trials, TO_THE_END.weight_values
    nets = [in_neat(network, weight) for weight in weights for _ in range(trials)]
    rng = generator(0, Stream.EPISODES)
    starts = np.array([task.start(rng) for _ in range(trials)] * len(weights))

    def policy(observations):
        return np.array([n.activate(o) for n, o in zip(nets, observations.tolist(), strict=True)])

    return played_by(task.motion, policy, starts, task.max_steps).returns.mean()


def compare(name: str, networks, task, scoring, neat=None) -> list[str]:
    """The slower ones score only the first network, and must agree on its reward."""
    reward = wann.evaluate(networks[:1], task, scoring, engine="cpu")[0].reward
    ours = workload.least_seconds(partial(wann.evaluate, networks, task, scoring, engine="cpu"))
    ours /= len(networks)

    def beside(score) -> str:
        rewards = []
        seconds = workload.least_seconds(lambda: rewards.append(score()), repeats=2)
        if not math.isclose(rewards[0], reward, rel_tol=0.02):
            raise RuntimeError(f"{name}: a reward of {rewards[0]} against cpu's {reward}")
        return f"{seconds * 1e3:,.1f} ms ({seconds / ours:,.0f}x)"

    return [
        name,
        f"{networks[0].num_connections:,}",
        f"{ours * 1e3:.3g} ms",
        beside(lambda: wann.evaluate(networks[:1], task, scoring, engine="torch")[0].reward),
        beside(partial(neat, networks[0], task)) if neat else "",
    ]


def comparisons():
    many, few = workload.random_rows(60_000), workload.random_rows(1000)
    for size in (200, 1200):
        networks = workload.classifiers(48, size)
        yield compare("five epochs of 60,000 rows", networks, many, wann.Training())
    for size in (200, 1200):
        networks = workload.classifiers(480, size)
        yield compare("six weights on 1,000 rows", networks, few, AGNOSTIC, neat_classifies)
    policies = workload.policies(96)
    yield compare("18 swing-up episodes", policies, wann.SwingUp(), TO_THE_END, neat_swings)


def main() -> None:
    workload.print_table(["job", "connections", "`cpu`", "`torch`", "neat-python"], comparisons())


if __name__ == "__main__":
    main()
