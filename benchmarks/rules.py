"""Online learning without weight transport: a tuned rule beside its rivals, and its speed.

python -m benchmarks.rules accuracy    tunes a rule on MNIST, and tries it there and elsewhere
python -m benchmarks.rules speed       the time for a row at a batch size of 1
"""

import sys
import time

import numpy as np

import search
import wann

SHAPE, OTHER_SHAPE = [64, 48, 32, 24], [64, 32]
ONLINE = {"batch_size": 1, "num_epochs": 1, "num_samples": 1000}
SPREADS, SECONDS = ("he", "xavier"), 295
RIVALS = [
    ("backprop", "sgd"),
    ("backprop", "adam"),
    ("feedback_alignment", "sgd"),
    ("feedback_alignment", "adam"),
    ("direct_feedback_alignment", "sgd"),
    ("direct_feedback_alignment", "adam"),
]


def perceptron(hidden):
    """Without biases."""
    network = wann.dense_network(256, hidden, 10)
    return network.without_connections(np.flatnonzero(network.connections[:, 0] == wann.BIAS))


def images(name):
    return wann.load_dataset(name, size=16, deskew=name == "mnist")


def tuned_rule():
    training = wann.Training(
        learning_rule="term_pool",
        output_rule="output_pool",
        feedback="direct",
        starting_weights="xavier",
        feedback_weights="xavier",
        lr=0.01,
        term_cost=0.005,
        **ONLINE,
    )
    began = time.perf_counter()
    tuned = search.tune_rule(
        perceptron(SHAPE), images("mnist"), training, time_limit=SECONDS, rule_generations=160
    )
    print(f"Found in {time.perf_counter() - began:.0f} s:", *tuned.training.equations(), sep="\n")
    return tuned.training


def accuracy():
    """Each rival gets its best rate and its better spread of weights, on the validation split."""
    rules = {"tuned": tuned_rule()}
    for name, hidden in ("mnist", SHAPE), ("fashion-mnist", SHAPE), ("mnist", OTHER_SHAPE):
        data, network = images(name), perceptron(hidden)
        for rule, optimizer in RIVALS:
            rules[f"{rule}, {optimizer}"] = best_settings(network, data, rule, optimizer)
        print(f"\n{name}, {hidden}")
        for row in search.compare([network], data, rules, seeds=range(20), copies=0).table:
            spread = rules[row["rule"]].starting_weights
            figure = f"{row['score']:.1%} ± {row['interval']:.1%}, {row['failed']} failed"
            print(f"  {row['rule']:<32}{figure}  (lr {row['lr']:g}, {spread})")


def best_settings(network, data, rule, optimizer):
    def mean_accuracy(training):
        scores = wann.evaluate([network] * 16, data, training, range(100, 116))
        return np.mean([score.accuracy or 0 for score in scores])

    shared = {"learning_rule": rule, "optimizer": optimizer, "evaluation_period": "validation"}
    choices = (
        wann.Training(lr=lr, starting_weights=spread, feedback_weights=spread, **shared, **ONLINE)
        for spread in SPREADS
        for lr in 0.0005 * 2.0 ** np.arange(8)
    )
    return max(choices, key=mean_accuracy)


@wann.local_rule
def instar(pre, post, weight):
    return post * (pre - weight)


def speed():
    """It uses only what earlier releases have too, so that it can be run on them."""
    data, network, rng = images("mnist"), perceptron(SHAPE), np.random.default_rng(0)
    rows = wann.Dataset(data.x[:1000], data.y[:1000])
    starts = [
        network.with_weights(each) for each in rng.normal(0, 0.1, (64, network.num_connections))
    ]
    for rule, optimizer in ("backprop", "sgd"), ("backprop", "adam"), (instar, "sgd"):
        settings = {"optimizer": optimizer, "lr": 0.001, "batch_size": 1, "num_epochs": 1}
        training, seconds = wann.Training(learning_rule=rule, **settings), []
        for _ in range(3):
            began = time.perf_counter()
            wann.evaluate(starts, rows, training)
            seconds.append(time.perf_counter() - began)
        print(f"{rule}, {optimizer}: {1e6 * min(seconds) / 64_000:.2f} µs a row")


if __name__ == "__main__":
    {"accuracy": accuracy, "speed": speed}[sys.argv[1]]()
