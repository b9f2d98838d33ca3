"""What is made of a table's columns, and that a network keeps it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from tests.builders import mixed_table
from wann import BIAS, DataWarning, InputError

WHOLE = {"test_fraction": 0, "validation_fraction": 0}
pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")


def encoded(values, **settings):
    frame = pd.DataFrame({"a": values, "y": np.arange(len(values)) % 2})
    data = wann.prepare_dataset(frame, "y", **WHOLE | settings)
    return pd.DataFrame(data.x, columns=data.preprocessing.input_names), data.preprocessing


def linear_for(data):
    count = data.num_inputs
    pairs = [(s, count + t) for s in [BIAS, *range(count)] for t in range(data.num_outputs)]
    training = wann.Training(lr=0.1, num_epochs=60, batch_size=64, lr_schedule="linear")
    return wann.evaluate([wann.Network(count, data.num_outputs, pairs)], data, training)[0].network


def test_common_categories_and_gaps_get_an_input_and_rare_ones_none():
    inputs, _ = encoded(["b", "a", "?", " a", "b", "rare", "a", "b", None, "A"])
    assert inputs.to_dict("list") == {
        "a = a": [0, 1, 0, 1, 0, 0, 1, 0, 0, 1],
        "a = b": [1, 0, 0, 0, 1, 0, 0, 1, 0, 0],
        "a is missing": [0, 0, 1, 0, 0, 0, 0, 0, 1, 0],
    }


def test_a_gap_among_numbers_is_the_median_and_is_marked():
    inputs, _ = encoded(["1", "NA", "2", "", "7", "-"], standardise=False)
    assert inputs.to_dict("list") == {"a": [1, 2, 2, 2, 7, 2], "a is missing": [0, 1, 0, 1, 0, 1]}


def test_the_user_can_overrule_a_column():
    inputs, _ = encoded([10, 20, 30] * 3, columns={"A": "category"}, max_categories=2)
    assert list(inputs) == ["a = 10", "a = 20"] and inputs.sum().tolist() == [3, 3]
    assert encoded([1, 2, 3, -1], gaps=[-1])[0]["a is missing"].tolist() == [0, 0, 0, 1]
    assert list(encoded([1, 2, 3, 4], columns={"a": "log"})[0]) == ["a (log)"]
    with pytest.raises(InputError, match="row 1, column 'a' is 'x', not a finite number"):
        encoded(["1", "x"] * 3, columns={"a": "number"})


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M",
        "%d.%m.%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d %b %Y, %H:%M",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_dates_read_alike_in_any_spelling(spelling):
    moments = pd.Series(pd.date_range("2021-01-01", periods=60, freq="175h"))
    inputs, known = encoded(moments.dt.strftime(spelling))
    pd.testing.assert_frame_equal(inputs, encoded(moments)[0])
    assert known.columns[0].range[0] == 1_609_459_200
    np.testing.assert_allclose(
        inputs["a (day, cos)"], np.cos(moments.dt.hour * np.pi / 12), atol=1e-6
    )


def test_dates_that_could_be_either_way_are_asked_about():
    dates = ["01/02/2024", "03/04/2024"] * 2
    with pytest.raises(InputError, match="'01/02/2024' could have the day or the month first"):
        encoded(dates)
    first = encoded(dates, dates="month-first")[1].columns[0].range[0]
    assert pd.Timestamp(first, unit="s") == pd.Timestamp("2024-01-02")


@pytest.mark.parametrize("fault", ["sentinels", "many sentinels", "heavy tail", "outliers"])
def test_scaling_keeps_what_the_usual_rows_say(fault):
    signal = np.random.default_rng(0).normal(size=600)
    place = np.arange(600)
    x = {
        "sentinels": np.where(place % 100, signal, -9999),
        "many sentinels": np.where(place % 5 < 2, signal, 99999),
        "heavy tail": np.exp(5 * signal),
        "outliers": np.where(place % 100, signal, signal * 1e7),
    }[fault][:, None]
    network = linear_for(wann.prepare_dataset(x, signal > 0))
    usual = (place % 5 < 2) & (place % 100 > 0)
    assert np.mean(wann.predict_labels(network, x[usual]) == (signal > 0)[usual]) > 0.95


def test_an_amount_that_follows_a_heavy_tail_gets_it_as_it_is():
    x = np.random.default_rng(0).lognormal(0, 3, (500, 1))
    assert wann.prepare_dataset(x, 2 * x[:, 0]).preprocessing.columns[0].log is None
    assert wann.prepare_dataset(x, np.log(x[:, 0])).preprocessing.columns[0].log


def test_held_out_rows_have_no_part_in_the_encoding():
    frame = mixed_table().assign(order=range(400))
    changed = frame.copy()
    changed.loc[320:, ["size", "colour", "income"]] = 1e9, "green", np.nan
    before, after = (
        wann.prepare_dataset(each, "label", time="order").preprocessing.changed(
            checksum=None, row_hashes=None
        )
        for each in (frame, changed)
    )
    assert before.as_json == after.as_json


def test_every_changed_copy_keeps_the_encoding(tmp_path):
    data = wann.prepare_dataset(frame := mixed_table(), "label")
    network = linear_for(data).with_split(0, "relu")
    network.save(tmp_path / "net.json")
    for copy in (
        network,
        network.without_dead_parts(),
        network.without_connections([0]).with_biases(),
        network.with_weights(None).with_activation(network.first_hidden, "tanh"),
        network.with_connection(0, network.first_hidden),
        network.with_additions([]),
        network.with_metadata({"note": 1}),
        network.to_torch().to_network(),
        pickle.loads(pickle.dumps(network)),
        wann.Network.load(tmp_path / "net.json"),
        wann.evaluate([network], wann.Dataset(*data.train), wann.Training())[0].network,
    ):
        assert copy.preprocessing.as_json == data.preprocessing.as_json
    assert np.mean(wann.predict_labels(linear_for(data), frame) == frame.label) > 0.9


def test_prediction_needs_only_the_columns_in_use_and_warns_of_strange_values():
    data = wann.prepare_dataset(frame := mixed_table(), "label")
    names, output = data.preprocessing.input_names, data.num_inputs
    pairs = [(names.index("size"), output), (names.index("colour = red"), output + 1)]
    network = wann.Network(output, 2, pairs, weights=[1, 1]).with_preprocessing(data.preprocessing)
    expected = wann.predict(network, frame)
    for rows in (frame[["colour", "size"]], frame.assign(income="junk")):
        np.testing.assert_array_equal(wann.predict(network, rows), expected)
    with pytest.warns(DataWarning, match="'size' has values far outside.* first '500' in row 0"):
        wann.predict(network, pd.DataFrame({"size": [500], "colour": ["red"]}))
    with pytest.warns(DataWarning, match="rare or unseen in training in 1 row, first 'pink'"):
        assert not wann.predict(network, pd.DataFrame({"size": [0], "colour": ["pink"]}))[0, 1]


@given(st.lists(st.integers(1, 12), min_size=6, max_size=30), st.integers(0, 9))
def test_a_group_is_in_one_split(sizes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    frame = pd.DataFrame({"a": groups, "who": groups, "y": np.arange(len(groups)) / 7})
    data = wann.prepare_dataset(frame, "y", group="who", split_seed=seed, standardise=False)
    members = [set(split.x[:, 0]) for split in data.splits.values()]
    assert len(members) == 3 and sum(map(len, members)) == len(sizes)
    assert data.preprocessing.features == ("a",)


def test_the_latest_rows_are_held_out():
    days = np.random.default_rng(0).permutation(100) // 2
    frame = pd.DataFrame({"a": days, "when": pd.to_datetime(days, unit="D"), "y": days / 3})
    data = wann.prepare_dataset(frame, "y", time="when", ignore="when", standardise=False)
    spans = {name: (split.x.min(), split.x.max()) for name, split in data.splits.items()}
    assert spans == {"train": (0, 35), "validation": (36, 39), "test": (40, 49)}


def test_weights_come_from_a_column_and_from_the_classes():
    frame = pd.DataFrame({"a": range(5), "w": [1, 3, 0, 2, 2], "y": list("nnnyy")})
    data = wann.prepare_dataset(frame, "y", weight="w", class_weights={"y": 3}, **WHOLE)
    assert (4 * data.train.weights).tolist() == [1, 3, 6, 6] and data.num_inputs == 1
    assert pickle.loads(pickle.dumps(data)).train.weights is not None
    with pytest.raises(InputError, match="row 0 has the weight -1"):
        wann.prepare_dataset(frame.assign(w=-frame.w), "y", weight="w")
