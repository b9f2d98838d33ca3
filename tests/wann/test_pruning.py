"""The cpu engine skips dead neurons in long trainings, which must change no result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from tests.builders import random_network
from wann.engines.cpu import training
from wann.engines.cpu.pruning import live_part
from wann.engines.packing import pack


@given(
    seed=st.integers(0, 1000),
    rule=st.sampled_from(["backprop", "feedback_alignment", "last_layer", "hebbian"]),
    optimizer=st.sampled_from(["adam", "sgd", "adadelta"]),
    weight_decay=st.sampled_from([0, 0, 0.1]),
    lowest=st.sampled_from([0, 0, -1]),
)
def test_skipping_dead_neurons_changes_no_bit(seed, rule, optimizer, weight_decay, lowest):
    rng, activations = np.random.default_rng(seed), ("relu",) * 5 + ("tanh",)
    networks = [random_network(seed + i, 6, 3, 25, 0.15, activations) for i in range(4)]
    data = wann.Dataset(rng.uniform(lowest, 1, (300, 6)), np.arange(300) % 3)
    settings = {"optimizer": optimizer, "weight_decay": weight_decay, "lr": 0.1, "batch_size": 4}
    scoring = wann.Training(learning_rule=rule, num_epochs=4, **settings)

    def results(fewest_rows):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(training, "_ROWS_WORTH_PRUNING", fewest_rows)
            scores = wann.evaluate(networks, data, scoring, seed, engine="cpu")
        return [(score.reward, score.accuracy, score.network) for score in scores]

    assert results(8) == results(10**9)


@pytest.mark.parametrize(
    ("weight", "mean_gradient", "has_negative_inputs", "connections_left"),
    [(-1, 0, False, 1), (1, 0, False, 5), (-1, -0.1, False, 5), (-1, 0, True, 5)],
)
def test_a_neuron_that_can_never_fire_goes_with_those_that_only_it_hears(
    weight, mean_gradient, has_negative_inputs, connections_left
):
    pairs = [(0, 1), (0, 2), (2, 3), (0, 3), (3, 1)]
    packed = pack(wann.Network(1, 1, pairs, ["linear", "relu", "relu"]))
    weights = packed.in_order(np.array([1, 1, weight, -1, 1]))
    mean_gradients = packed.in_order(np.array([0, 0, mean_gradient, 0, 0]))
    live, _ = live_part(packed, weights, mean_gradients, has_negative_inputs)
    assert len(live.wiring.source_row) == connections_left
