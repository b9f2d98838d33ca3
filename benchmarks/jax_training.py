"""Training beside JAX, our fastest rival at it, on the same networks, rows and core.

JAX is optional: pip install '.[bench]'. It maps Adam over 16 masked 256-32-10 networks, with all
five epochs in one `lax.scan`. Its time does not depend on the mask, and ours does.
"""

import importlib.util
import os
from functools import partial

import numpy as np

import wann
from benchmarks import workload
from benchmarks.workload import INPUTS, OUTPUTS

NUM_NETWORKS, HIDDEN, BATCH_SIZE, NUM_EPOCHS, LR = 16, 32, 256, 5, 0.01
NUM_ROWS = 234 * BATCH_SIZE
DENSE = (INPUTS + OUTPUTS) * HIDDEN
SIZES = 300, 600, 1200, 2400, DENSE


def learnable_rows() -> wann.Dataset:
    """A random linear model labels them, so that the losses show whether both have learnt."""
    rng, x = np.random.default_rng(1), workload.random_rows(NUM_ROWS).x
    return wann.Dataset(x, (x @ rng.standard_normal((INPUTS, OUTPUTS), np.float32)).argmax(axis=1))


def masked_layers(size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Weights that are 0 where there is no connection. Every hidden neuron is in use."""
    layers, into_outputs = [], min(HIDDEN * OUTPUTS, size // 4)
    for others, count in (INPUTS, size - into_outputs), (OUTPUTS, into_outputs):
        draws = rng.random((HIDDEN, others))
        draws[np.arange(HIDDEN), draws.argmin(axis=1)] = -1
        mask = draws <= np.sort(draws, axis=None)[count - 1]
        layers.append(np.float32(mask * rng.normal(0, (HIDDEN / count) ** 0.5, mask.shape)))
    return [layers[0].T, layers[1]]


def as_network(first: np.ndarray, second: np.ndarray) -> wann.Network:
    hidden = INPUTS + OUTPUTS
    offsets = [0, hidden], [hidden, INPUTS]
    pairs = [np.argwhere(layer) + at for layer, at in zip((first, second), offsets, strict=True)]
    weights = np.concatenate([first[first != 0], second[second != 0]])
    activations = ["linear"] * OUTPUTS + ["relu"] * HIDDEN
    return wann.Network(INPUTS, OUTPUTS, np.concatenate(pairs), activations, weights)


def jax_trainer():
    """Gives each network's mean loss over its last epoch."""
    import jax
    import jax.numpy as jnp

    def loss(weights, masks, x, y):
        outputs = jax.nn.relu(x @ (weights[0] * masks[0])) @ (weights[1] * masks[1])
        return -jnp.take_along_axis(jax.nn.log_softmax(outputs), y[:, None], axis=1).mean()

    def adam(weight, gradient, mean, square, count):
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        scale = jnp.sqrt(square / (1 - 0.999**count)) + 1e-8
        return weight - LR * mean / (1 - 0.9**count) / scale, mean, square

    @jax.jit
    def train(weights, x, y, batches):
        masks = [layer != 0 for layer in weights]
        of_all = jax.vmap(jax.value_and_grad(loss), (0, 0, None, None))

        def step(state, rows):
            count, layers = state
            losses, gradients = of_all([layer[0] for layer in layers], masks, x[rows], y[rows])
            layers = [
                adam(weight, gradient, *moments, count)
                for (weight, *moments), gradient in zip(layers, gradients, strict=True)
            ]
            return (count + 1, layers), losses

        first = 1.0, [(layer, 0 * layer, 0 * layer) for layer in weights]
        return jax.lax.scan(step, first, batches)[1][-NUM_ROWS // BATCH_SIZE :].mean(axis=0)

    return lambda *arrays: np.asarray(train(*arrays))


def comparisons():
    import jax

    data, rng, in_jax = learnable_rows(), np.random.default_rng(0), jax_trainer()
    training = wann.Training(lr=LR, batch_size=BATCH_SIZE, num_epochs=NUM_EPOCHS)
    orders = [rng.permutation(NUM_ROWS) for _ in range(NUM_EPOCHS)]
    rows = jax.device_put((data.x, data.y, np.reshape(orders, (-1, BATCH_SIZE))))
    for size in SIZES:
        layers = [masked_layers(size, rng) for _ in range(NUM_NETWORKS)]
        networks = [as_network(*each) for each in layers]
        ours = partial(wann.evaluate, networks, data, training, engine="cpu")
        theirs = partial(in_jax, [np.stack(layer) for layer in zip(*layers, strict=True)], *rows)
        losses = -np.mean([score.reward for score in ours()]), theirs().mean()
        if not np.isclose(*losses, rtol=0.02):
            raise RuntimeError(f"with {size} connections the losses are {losses}")
        # In turns, so that a change in the machine's speed meets both.
        times = [[workload.least_seconds(work, 1) for work in (ours, theirs)] for _ in range(2)]
        cpu, rival = np.min(times, axis=0) / NUM_NETWORKS * 1e3
        cells = f"{size:,}", f"{size / DENSE:.0%}", f"{cpu:.1f} ms", f"{rival:.1f} ms"
        yield [*cells, f"{rival / cpu:.1f}x", " and ".join(f"{loss:.3f}" for loss in losses)]


def main() -> None:
    if not importlib.util.find_spec("jax"):
        print("JAX is not installed, so its table is left out. Run: pip install '.[bench]'")
        return
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # JAX has no setting for its threads.
    heads = ["connections", "density", "`cpu`", "JAX", "ratio", "losses"]
    workload.print_table(heads, comparisons())


if __name__ == "__main__":
    main()
