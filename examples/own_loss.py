"""Predict the amount that nine rows in ten stay below."""

import numpy as np

import wann


@wann.loss
def quantile(output, target):
    return np.maximum(0.9 * (target - output), 0.1 * (output - target))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (4000, 1))
    y = x[:, 0] * rng.normal(2, 1, 4000)
    training = wann.Training(loss=quantile, num_epochs=40, lr_schedule="linear")
    [score] = wann.evaluate([wann.dense_network(1, [8], 1)], wann.Dataset(x, y), training)
    print(f"{np.mean(y < wann.predict_labels(score.network, x)):.1%} of the rows are below")
