import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from hypothesis import example, given

import wann
from tests.builders import ACTIVATIONS, networks, random_network
from tests.wann.contract import AWKWARD
from wann.portable.onnx_model import to_onnx


def through_onnx(network, x, *options):
    onnx.checker.check_model(model := to_onnx(network, *options), full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(["output"], {"input": np.float32(x)})[0]


def through_torch(network, x, *options):
    return network.to_torch(*options)(torch.tensor(x, dtype=torch.float32)).detach().numpy()


def rows_for(network):
    return np.random.default_rng(0).normal(size=(200, network.num_inputs))


both_ways = pytest.mark.parametrize("through", [through_onnx, through_torch])


@both_ways
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation_agrees_with_predict(through, activation):
    network = random_network(0, 6, 3, num_hidden=5, density=0.5, activations=[activation])
    x = rows_for(network)
    np.testing.assert_allclose(through(network, x), wann.predict(network, x), atol=1e-5, rtol=0)


@both_ways
@given(networks())
@example(AWKWARD)
def test_any_wiring_agrees_with_predict(through, network):
    x = rows_for(network)
    np.testing.assert_allclose(through(network, x), wann.predict(network, x), atol=2e-5, rtol=1e-5)


@both_ways
def test_a_shared_weight_is_the_given_or_the_saved_one(through):
    bare, x = AWKWARD.with_weights(None).with_metadata({"shared_weight": -1.5}), rows_for(AWKWARD)
    np.testing.assert_allclose(through(bare, x), wann.predict(AWKWARD, x, -1.5), atol=1e-5)
    np.testing.assert_allclose(through(bare, x, 0.5), wann.predict(AWKWARD, x, 0.5), atol=1e-5)


@both_ways
def test_a_regression_is_in_the_users_units(through):
    network = random_network(0, 3, 1, density=0.7)
    x = 50 + 10 * rows_for(network)
    network = network.with_preprocessing(wann.prepare_dataset(x, 9 * x[:, 0]).preprocessing)
    expected = wann.predict_labels(network, x)
    assert expected.mean() > 300
    np.testing.assert_allclose(through(network, x, None, True)[:, 0], expected, rtol=1e-5)
    np.testing.assert_allclose(through(network, x, None, False), wann.predict(network, x), 1e-4)


def test_onnx_carries_the_names():
    names = {"features": ["a", "b"], "classes": ["no", "yes"], "target": "answer"}
    model = to_onnx(AWKWARD.with_preprocessing(wann.Preprocessing(**names)))
    assert {entry.key: json.loads(entry.value) for entry in model.metadata_props} == names


def test_the_module_trains_and_keeps_its_wiring(digits):
    network = random_network(0)
    module, x, y = network.to_torch(), torch.tensor(digits.x), torch.tensor(digits.y).long()
    optimizer = torch.optim.AdamW(module.parameters(), lr=0.1)
    for _ in range(60):
        optimizer.zero_grad()
        (loss := torch.nn.functional.cross_entropy(module(x), y)).backward()
        optimizer.step()
    assert sum(each.numel() for each in module.parameters()) == network.num_connections
    trained = module.to_network()
    assert trained.connections.tolist() == network.connections.tolist()
    [score] = wann.evaluate([trained], digits, wann.FixedWeights())
    assert score.accuracy > 0.7 and -score.reward == pytest.approx(loss.item(), rel=0.05)
