import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import torch
from hypothesis import example, given

import wann
from tests.builders import ACTIVATIONS, mixed_table, networks, random_network
from tests.wann.contract import AWKWARD
from wann.export.onnx_model import to_onnx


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


def with_random_network(data):
    network = random_network(0, data.num_inputs, data.num_outputs, density=0.5)
    return network.with_preprocessing(data.preprocessing)


def session_of(network, **options):
    onnx.checker.check_model(model := to_onnx(network, **options), full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString())


@pytest.mark.filterwarnings("ignore::wann.DataWarning")
def test_text_gaps_and_dates_are_encoded_alike():
    frame = mixed_table()
    network = with_random_network(wann.prepare_dataset(frame, "label"))
    frame.loc[2:5, "colour"], frame.loc[6, "size"] = ["RED", " blue", "unseen", "?"], 1e6
    expected = wann.predict(network, frame)
    module = network.to_torch(preprocess=True)
    for x in (frame, torch.tensor(wann.feature_matrix(network, frame))):
        np.testing.assert_allclose(module(x).detach(), expected, atol=1e-5)

    session = session_of(network, probabilities=True)
    names = {
        key: json.loads(own) for key, own in session.get_modelmeta().custom_metadata_map.items()
    }
    numbers = frame.assign(day=(frame.day - pd.Timestamp(0)).dt.total_seconds())[names["features"]]
    feed = {"input": numbers.to_numpy(), "text": frame[names["text"]].fillna("").to_numpy(object)}
    outputs, chances = session.run(["output", "probabilities"], feed)
    np.testing.assert_allclose(outputs, expected, atol=1e-5)
    np.testing.assert_allclose(chances, torch.tensor(expected).softmax(dim=1), atol=1e-5)


def test_unix_seconds_keep_their_digits():
    x = 1.7e9 + np.arange(100.0)[:, None]
    network = with_random_network(wann.prepare_dataset(x, x[:, 0] + 0.5))
    expected, module = wann.predict_labels(network, x), network.to_torch(preprocess=True)
    [outputs] = session_of(network).run(None, {"input": x})
    for got in (outputs, module(torch.tensor(x)).detach()):
        np.testing.assert_allclose(got[:, 0], expected, atol=1e-3, rtol=0)
    with pytest.raises(wann.InputError, match="use float64"):
        module(torch.tensor(x).float())


@both_ways
@pytest.mark.parametrize("shape", [(28, 28), (16, 16), (12, 20)])
def test_raw_pictures_are_prepared_alike_and_each_by_itself(through, shape):
    pictures = {"white": 255, "size": 16, "deskew": True, "shape": shape}
    known = wann.Preprocessing(pictures=pictures, classes=[0, 1, 2])
    network = random_network(0, 256, 3).with_preprocessing(known)
    rng = np.random.default_rng(0)
    x = (rng.integers(256, size=(6, *shape)) * np.tri(*shape)).reshape(6, -1)
    x[1], x[2] = x[1] / 255, 0
    expected = np.vstack([wann.predict(network, known.inputs(row[None])) for row in x])
    np.testing.assert_array_equal(wann.predict(network, known.inputs(x)), expected)
    np.testing.assert_allclose(through(network, x, None, True), expected, atol=1e-4)
