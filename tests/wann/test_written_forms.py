"""Cells and columns that are a little off the usual, and the one right reading of each."""

import numpy as np
import pandas as pd
import pytest

import wann

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")
RNG = np.random.default_rng(0)
NOISE, OTHER = RNG.normal(size=(2, 120)).round(3)


def prepared(target=NOISE, **columns):
    return wann.prepare_dataset(pd.DataFrame(columns).assign(z=OTHER, y=target), "y")


def read(data, *cells):
    inputs = data.num_inputs
    network = wann.dense_network(inputs, [], 1).with_preprocessing(data.preprocessing)
    return wann.feature_matrix(network, pd.DataFrame({"x": cells, "z": 0.0}))[:, 0].tolist()


def seconds(*dates):
    return [pd.Timestamp(date).timestamp() for date in dates]


def test_a_bare_number_has_the_unit_that_training_wrote():
    assert read(prepared(x=[f"{5 + at} min" for at in range(120)]), "90", "2 h") == [5400, 7200]
    assert read(prepared(x=[f"{2700 + at * 31}K" for at in range(120)]), "4000") == [4000]


def test_percents_without_their_sign_never_change_a_neighbours_reading():
    data = prepared(x=[f"{at % 60}%" for at in range(120)])
    assert read(data, "35", "12") == [0.35, 0.12] and read(data, "0.5") == [0.5]
    with pytest.raises(wann.InputError, match="lack their unit"):
        read(data, "0.5", "35", "12")


def test_dates_are_read_near_those_of_training():
    data = prepared(x=pd.date_range("2022-01-01", periods=120, freq="3D").astype(str))
    assert read(data, "23-03-02") == seconds("2023-03-02")
    for month in "Mar-22", "03/2022", "2022M03":
        assert read(data, month) == seconds("2022-03-01")
    assert read(data, "2022-W10") == seconds("2022-03-07")
    assert 0 in data.preprocessing.columns[0].sentinels


def test_years_carry_on_whatever_their_name_and_a_length_of_stay_does_not():
    years, days = RNG.integers((2010, 1), (2020, 15), (120, 2)).T
    columns = prepared(FY=years, days=days).preprocessing.columns
    assert columns[0].limits[1] > 2100 and columns[1].limits[1] < 99


def test_a_surveys_two_codes_are_gaps():
    answers = np.resize([1, 2, 3, 4, 5, 1, 2, 3, 98, 99], 120)
    assert set(prepared(x=answers).preprocessing.columns[0].sentinels) == {98, 99}


def test_subtotals_need_no_word():
    parts = np.split(RNG.uniform(10, 99, (120, 3)).round(2), 6)
    rows = np.vstack([np.vstack([part, part.sum(axis=0)]) for part in parts])
    data = wann.prepare_dataset(pd.DataFrame(rows, columns=["a", "b", "y"]), "y")
    assert sum(len(split.y) for split in data.splits.values()) == 120


def test_shuffled_ids_and_one_hot_targets_are_left_out():
    labels = np.arange(120) % 3
    marks = {f"is{label}": 1 * (labels == label) for label in range(3)}
    ids = 1_000_000 * (1 + labels) + RNG.permutation(9999)[:120]
    assert prepared(labels, patient_no=ids, **marks).preprocessing.features == ("z",)
    assert "is0" in prepared(labels, is0=marks["is0"]).preprocessing.features


def test_a_sensor_with_its_own_noise_is_no_recoding():
    counts = RNG.integers(4096, size=120)
    exact = 0.0244 * counts - 20
    assert "adc" in prepared(exact + 0.02 * NOISE, adc=counts).preprocessing.features
    assert "x" not in prepared(exact + 50, x=235.2 / (exact + 50)).preprocessing.features


def test_copies_that_differ_in_one_column_stay_together():
    rows = pd.DataFrame(RNG.normal(size=(100, 3)), columns=list("abc")).assign(y=np.arange(100) % 2)
    data = wann.prepare_dataset(pd.concat([rows] * 3).assign(at=RNG.normal(size=300)), "y")
    assert not set(data.features("test")[:, 0]) & set(data.features("train")[:, 0])


def test_edited_rows_are_no_test_rows(tmp_path):
    rows = pd.DataFrame({"a": NOISE, "town": np.resize(list("pqrs"), 120), "target": OTHER})
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    first = wann.load_dataset(path)
    rows.replace("p", "p1").to_csv(path, index=False)
    again = wann.tasks.data_source.DataSource(name=str(path)).load(first.preprocessing, False)
    assert set(again.features("test")[:, 0]) < set(first.features("test")[:, 0])


def test_an_integer_export_keeps_whole_units_and_takes_a_wild_trend_for_a_gap():
    x, people = 48 + NOISE / 1000, np.arange(120) % 6
    warmth = np.where(np.arange(120) % 15, OTHER, -999.9)
    data = prepared(1e4 * (x - 48) + people, x=x, people=people, warmth=warmth)
    line = wann.dense_network(data.num_inputs, [], 1)
    network = wann.evaluate([line], data, wann.Training(min_steps=1000))[0].network
    twin, rows = wann.quantise(network, data, 16), np.array([[0, 3, 0, 0], [np.nan, 3, 0, 0]])
    wild, missing = twin.predict(twin.in_units(rows))
    assert twin.units[1] == 1 and wild == missing
