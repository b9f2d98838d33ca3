"""Train the hidden layer by Grossberg's instar rule, and the outputs by their gradient."""

import wann


@wann.local_rule
def instar(pre, post, weight):
    return post * (pre - weight)


if __name__ == "__main__":
    data, network = wann.load_dataset("digits"), wann.dense_network(64, [64], 10, "sine")
    for rule in instar, "hebbian":
        training = wann.Training(learning_rule=rule, lr=0.003, batch_size=32, num_epochs=30)
        [score] = wann.evaluate([network], data, training)
        print(rule, f"{score.accuracy:.1%}")
