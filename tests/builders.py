"""Networks, data and commands that many tests need."""

import contextlib
import io
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

import wann
from wann.functions.activations import NAMES

ROOT = Path(__file__).resolve().parents[1]
ACTIVATIONS = list(NAMES.values())
WANN = [str(Path(sys.executable).with_name("wann"))]


def random_network(
    seed, num_inputs=64, num_outputs=10, num_hidden=6, density=0.2, activations=("relu", "tanh")
):
    """Any acyclic wiring: with biases, dead ends, neurons without sources and shuffled order."""
    rng = np.random.default_rng(seed)
    first_hidden = num_inputs + num_outputs
    hidden = rng.permutation(np.arange(first_hidden, first_hidden + num_hidden)).tolist()
    sources, pairs = [wann.BIAS, *range(num_inputs)], []
    for target in [*hidden, *range(num_inputs, first_hidden)]:
        pairs += [(source, target) for source in sources if rng.random() < density]
        if target >= first_hidden:
            sources.append(target)
    names = ["linear"] * num_outputs + list(rng.choice(np.array(activations, object), num_hidden))
    pairs = [pairs[i] for i in rng.permutation(len(pairs))]
    return wann.Network(num_inputs, num_outputs, pairs, names, rng.normal(0, 0.3, len(pairs)))


def random_data(seed, rows, num_inputs, num_outputs):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(rows, num_inputs)), rng.integers(num_outputs, size=rows)
    return wann.Dataset(x, y, num_classes=num_outputs)


def random_amounts(seed, rows, num_inputs):
    rng = np.random.default_rng(seed)
    return wann.Dataset(rng.normal(size=(rows, num_inputs)), rng.normal(size=rows))


def random_weighted(seed, rows, has_classes):
    """Three inputs, two classes or two amounts, and a weight for each row."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows) if has_classes else rng.normal(size=(rows, 2))
    return wann.Dataset(rng.normal(size=(rows, 3)), y, sample_weight=rng.random(rows))


def mixed_table(rows=400):
    """Text, gaps, dates, a sentinel and a heavy tail. The label follows colour and size."""
    import pandas as pd

    rng = np.random.default_rng(0)
    size, colour = rng.normal(size=rows), rng.choice(["red", "green", "blue"], rows)
    frame = pd.DataFrame(
        {
            "size": np.where(np.arange(rows) % 25, size, np.nan),
            "colour": np.where(np.arange(rows) % 30, colour, None),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "income": rng.lognormal(0, 4, rows),
            "depth": np.where(np.arange(rows) % 10, rng.normal(size=rows), -999.9),
            "label": np.where(size + 2 * (colour == "red") > 0.5, "yes", "no"),
        }
    )
    frame.loc[[1, 7], "colour"] = "mauve", "Green"
    return frame


@wann.activation
def EVERY_OPERATION(x):
    from scipy.special import erf

    bent = np.where(x <= -9, np.floor(x) + (x == 7), np.minimum(np.arctan(x), 1) - erf(x) / 2)
    return bent + np.log(1 + np.sqrt(1 + x * x)) / (2 + abs(x)) ** 0.3


@wann.local_rule
def EVERY_VARIABLE(pre, post, weight, error, pre_error, *, rate=1.0, cross=0.3, memory=0.2):
    trace = wann.running_mean(pre, memory)
    threshold = wann.running_mean(post * trace, 0.5)
    return -rate * error * trace - cross * error * pre_error + np.tanh(weight * pre) * threshold


def fitted(data, activations=("relu", "tanh"), hidden=None):
    """A network with each activation, which has the data set's encoding."""
    hidden, density = hidden or len(activations), min(0.6, 30 / data.num_inputs)
    network = random_network(1, data.num_inputs, data.num_outputs, hidden, density)
    for neuron in range(network.first_hidden, network.num_neurons):
        network = network.with_activation(neuron, activations[neuron % len(activations)])
    return network.with_preprocessing(data.preprocessing)


def with_memory():
    """For the pendulum. It has a loop, a delayed input, and a plastic connection and bias."""
    pairs = [[0, 4], [4, 4], [1, 4], [wann.BIAS, 4], [4, 3], [2, 3], [3, 4]]
    plasticity = np.zeros((7, 5))
    plasticity[[0, 3]] = [0.1, 1, -0.5, 0.3, 0.2], [0.2, 0, 0, -1, 0]
    weights, delayed = [0.5, 0.7, -0.4, 0.1, 0.6, 0.1, 0.3], np.isin(range(7), [1, 2, 6])
    return wann.Network(3, 1, pairs, ["linear", "tanh"], weights, None, delayed, plasticity)


def networks(activations=ACTIVATIONS, num_outputs=None):
    return st.builds(
        random_network,
        seed=st.integers(0, 10_000),
        num_inputs=st.sampled_from([1, 3, 16, 21]),
        num_outputs=st.integers(1, 4) if num_outputs is None else num_outputs,
        num_hidden=st.integers(0, 9),
        density=st.sampled_from([0.3, 0.1, 0.6, 0, 1]),
        activations=st.just(activations),
    )


def run_wann(*arguments, cwd=None, env=None):
    """The installed command in a process of its own."""
    return subprocess.run(
        [*WANN, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=900,
    )


def run_python(script, cwd=None):
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=cwd, capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_script(script, folder):
    """As `run_python`, but unless it uses Ray in this process, which has its imports already."""
    if re.search(r"\b(ray|workers)\.", script):
        return run_python(script, folder)
    (file := folder / "script.py").write_text(script, "utf-8")
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(file), run_name="__main__")
    return printed.getvalue()


def preprocess(images, size, deskew):
    pictures = {"white": 255, "size": size, "deskew": deskew}
    return wann.Preprocessing(pictures=pictures).inputs(images)


def mutants(network, strategy, seed, count=1, mutations=1):
    parents, counts = np.zeros(count, int), np.full(count, mutations)
    return strategy.mutated(
        wann.Population.of([network]), parents, counts, np.random.default_rng(seed)
    )


def alone(network, weights=None):
    """As the engines take it."""
    return wann.Population.of([network if weights is None else network.with_weights(weights)])
