import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from tests.builders import networks, random_network, run_python
from wann import BIAS, InputError, Network

HIDDEN = ["linear", "relu", "relu"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"connections": [[0, 3], [3, 4], [4, 3]]}, "cycle: (3 -> 4 -> 3|4 -> 3 -> 4)"),
        ({"connections": [[3, 3]]}, "cycle: 3 -> 3"),
        ({"connections": [[3, 2], [2, 3]]}, "cycle"),
        ({"connections": [[0, 5]]}, r"\[0, 5\] names a neuron outside 0 to 4"),
        ({"connections": [[-2, 2]]}, "outside"),
        ({"connections": [[3, 1]]}, "ends at an input"),
        ({"connections": [[2, 3]]}, "starts at an output"),
        ({"connections": [[0, 2], [1, 2], [0, 2]]}, r"\[0, 2\] is listed twice"),
        ({"connections": [[0.5, 2]]}, "whole numbers"),
        ({"connections": [[0, 2], [1]]}, "pairs"),
        ({"connections": [[0, 2]], "weights": [1, 2]}, "1 connections need as many weights"),
        ({"connections": [[0, 2]], "weights": [np.nan]}, "finite"),
        ({"connections": [[0, 2]], "weights": [1e60]}, "finite"),
        ({"activations": ["linear", "rleu"]}, "did you mean 'relu'"),
        ({"metadata": {"lr": np.nan}}, "metadata is not strict JSON"),
        ({"activations": []}, "need an activation each"),
    ],
)
def test_an_invalid_network_cannot_be_made(arguments, message):
    with pytest.raises(InputError, match=message):
        Network(2, 1, **{"activations": HIDDEN} | arguments)


def test_a_network_cannot_be_altered():
    weights = np.ones(1, np.float32)
    network = Network(1, 1, [[0, 1]], weights=weights)
    weights[0] = 2
    assert network.weights[0] == 1
    for array in (network.weights, network.connections):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError):
        network.weights = weights


def test_biases_count_as_connections_and_start_at_zero():
    network = Network(2, 1, [[0, 3], [3, 2], [BIAS, 3]], HIDDEN[:2], [1, 2, 3]).with_biases()
    assert network.connections.tolist() == [[0, 3], [3, 2], [BIAS, 3], [BIAS, 2]]
    assert (network.num_connections, network.weights.tolist()) == (4, [1, 2, 3, 0])


def test_a_split_leaves_the_old_weight_on_the_first_half():
    split = Network(1, 1, [[0, 1]], weights=[3]).with_split(0, "tanh", 0.5)
    assert split == Network(1, 1, [[0, 2], [2, 1]], ["linear", "tanh"], [3, 0.5])


@given(networks(), st.data())
def test_with_connection_accepts_exactly_what_the_constructor_does(network, data):
    neurons = st.integers(-2, network.num_neurons)
    for source, target in data.draw(st.lists(st.tuples(neurons, neurons), min_size=30)):
        pairs = [*network.connections.tolist(), [source, target]]
        sizes = network.num_inputs, network.num_outputs
        try:
            expected = Network(*sizes, pairs, network.activations, [*network.weights, 2])
        except InputError:
            expected = None
        assert network.with_connection(source, target, 2) == expected


@given(networks(), st.booleans())
def test_saving_and_pickling_keep_everything(tmp_path_factory, network, has_weights):
    network = (network if has_weights else network.with_weights(None)).with_metadata({"é": [1]})
    path = tmp_path_factory.mktemp("saved") / "net.json"
    network.save(path)
    for copy in (Network.load(str(path)), pickle.loads(pickle.dumps(network))):
        assert (copy, copy.metadata) == (network, {"é": [1]})
    assert [entry.name for entry in path.parent.iterdir()] == ["net.json"]


def test_version_1_opens_as_an_editor_saves_it(tmp_path):
    text = """{"format": "wann.network", "version": 1, "num_inputs": 1, "num_outputs": 1,\r
        "activations": ["linear", "sine"], "connections": [[0, 2], [-1, 2], [2, 1]],\r
        "weights": [0.5, 1, -2], "metadata": {}}"""
    (tmp_path / "net.json").write_text(text, encoding="utf-8-sig")
    expected = Network(1, 1, [[0, 2], [BIAS, 2], [2, 1]], ["linear", "sine"], [0.5, 1, -2])
    assert Network.load(tmp_path / "net.json") == expected


def test_a_file_of_just_the_arguments_loads(tmp_path):
    arguments = {"num_inputs": 1, "num_outputs": 1, "connections": [[0, 1]], "activations": ["abs"]}
    (tmp_path / "net.json").write_text(json.dumps(arguments))
    assert Network.load(tmp_path / "net.json") == Network(**arguments)


def test_riekes_json_loads(tmp_path):
    record = {"in_size": 2, "out_size": 1, "num_neurons": 4, "activation_name": "tanh"}
    record |= {"connections": [[0, 3], [3, 2]], "weights": [1, 2], "p_add_node": 0.2}
    (tmp_path / "net.json").write_text(json.dumps(record))
    expected = Network(2, 1, [[0, 3], [3, 2]], ["linear", "tanh"], [1, 2])
    assert Network.load(tmp_path / "net.json") == expected


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "truncated"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[]", "list where an object is expected"),
        (lambda text: text.replace('"version":4', '"version":99'), "version 99"),
        (lambda text: text.replace("wann.network", "wann.summary"), "not a wann.network file"),
        (lambda text: text.replace('"weights"', '"wieghts"'), "did you mean 'weights'"),
        (lambda text: text.replace('"num_inputs":64,', ""), "num_inputs: is missing"),
        (lambda text: text.replace(":64,", ":64000000000,"), "over the limit"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(tmp_path, damage, message):
    path = tmp_path / "net.json"
    random_network(0).save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=rf"net\.json: .*{message}"):
        Network.load(path)


def test_predict_computes_the_definition(engine):
    network = Network(2, 1, [[0, 3], [1, 3], [BIAS, 3], [3, 2]], HIDDEN[:2], [1, -2, 0.5, 3])
    x = [[1, 0], [0, 1]]
    assert wann.predict(network, x, engine=engine).tolist() == [[4.5], [0]]
    assert wann.predict(network, x, shared_weight=2, engine=engine).tolist() == [[8], [8]]
    with pytest.raises(InputError, match="no weights"):
        wann.predict(network.with_weights(None), x)
    with pytest.raises(InputError, match="2 inputs, but x has 3"):
        wann.predict(network, [[1, 2, 3]])


def test_imports_are_light():
    script = "import sys, wann, workers, search.cli.commands; print(*sys.modules)"
    assert not {"torch", "numba", "ray", "sklearn"} & set(run_python(script).split())
