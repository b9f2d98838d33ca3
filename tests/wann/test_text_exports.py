"""The NumPy module and the equations are evaluated, and must give what the network does."""

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import wann
from tests.builders import ACTIVATIONS, EVERY_OPERATION, fitted, mixed_table, random_network
from tests.builders import with_memory as remembering

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")


def executed(text):
    exec(text, names := {})
    return names


def evaluated(network, values, **options):
    outputs = executed(wann.equations(network, "sympy", **options))["outputs"]
    numbers = {sympy.Symbol(name): sympy.Float(value, 30) for name, value in values.items()}
    return {name: float(own.xreplace(numbers)) for name, own in outputs.items()}


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([0, 0.4]))
def test_both_agree_for_every_activation(seed, density):
    network = random_network(seed, 3, 2, 5, density, [*ACTIVATIONS, EVERY_OPERATION])
    x = np.random.default_rng(seed).normal(size=(5, 3))
    expected = wann.predict(network, x)
    np.testing.assert_allclose(executed(wann.to_python(network))["outputs"](x), expected, atol=1e-4)
    found = evaluated(network, {f"x{at}": value for at, value in enumerate(x[0])})
    np.testing.assert_allclose(list(found.values()), expected[0], atol=1e-4)


@pytest.mark.parametrize("target", ["label", "depth"])
def test_a_table_goes_in_as_it_is(target):
    frame = mixed_table().query("depth > -999" if target == "depth" else "depth == depth")
    network = fitted(data := wann.prepare_dataset(frame, target), hidden=3)
    expected, module = wann.predict_labels(network, frame), executed(wann.to_python(network))
    for rows in frame, frame.drop(columns=target).astype(str).to_numpy():
        assert module["predict"](rows).tolist() == pytest.approx(expected.tolist(), abs=1e-4)

    row, known = frame.dropna().query("depth > -999").iloc[5:6], data.preprocessing
    values = dict(
        zip(known.input_names, known.inputs(wann.feature_matrix(network, row))[0], strict=True)
    )
    values |= dict(zip(known.features, wann.feature_matrix(network, row)[0], strict=True))
    outputs = wann.predict(network, row)[0] * known.target_scale + known.target_shift
    found = evaluated(network, {name: float(value) for name, value in values.items()})
    np.testing.assert_allclose(list(found.values()), outputs, atol=1e-4)


def test_raw_images_are_prepared():
    known = wann.Preprocessing(pictures={"white": 255, "size": 8, "deskew": True}, classes=[0, 1])
    network = random_network(0, 64, 2).with_preprocessing(known)
    raw = np.random.default_rng(0).integers(256, size=(4, 28, 28)) * np.tri(28, dtype=int)
    found = executed(wann.to_python(network))["outputs"](raw)
    np.testing.assert_allclose(found, wann.predict(network, known.inputs(raw)), atol=1e-4)


def test_a_policy_goes_from_step_to_step():
    network, x = remembering(), np.random.default_rng(0).normal(size=(8, 3))
    agent, policy = (
        wann.Agent(network, wann.Pendulum()),
        executed(wann.to_python(network))["Policy"](),
    )
    expected = [agent.act(row) for row in x]
    np.testing.assert_allclose([policy.step(row) for row in x], expected, atol=1e-4)
    text = wann.equations(network)
    assert "'h1 before'" in text and "'next weight_1' = weight_1 + change(" in text


def test_names_stay_text():
    names = ['"""; raise SystemExit #', "\\input{x}$%_\n", "h1"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=names)
    network = fitted(wann.Dataset(frame, np.resize(names, 30)))
    found = executed(wann.to_python(network))["predict"](
        frame.set_axis(network.preprocessing.features, axis=1)
    )
    assert found.tolist() == wann.predict_labels(network, frame).tolist()
    assert len(executed(wann.equations(network, "sympy"))["outputs"]) == 3
    assert "\\input" not in wann.equations(network, "latex")
    assert "*'h1'" in wann.equations(network)


def test_importance_follows_what_the_answers_depend_on():
    frame = mixed_table().drop(columns="day")
    data = wann.prepare_dataset(frame, "label")
    linear, training = wann.dense_network(data.num_inputs, [], 2), wann.Training(num_epochs=300)
    shares = wann.importances(wann.evaluate([linear], data, training)[0].network, data.x)
    by_name = dict(zip(data.preprocessing.features, shares, strict=True))
    assert sum(shares) == pytest.approx(1) and by_name["size"] + by_name["colour"] > 0.8
