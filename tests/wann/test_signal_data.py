"""Signals as people have them: arrays, the archives' files, recordings and folders."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from tests.builders import fitted
from wann import DataWarning, InputError
from wann.data.reading import read_features
from wann.data.windows import starts_of
from wann.encoding.options import Preparation
from wann.tasks.data_source import DataSource
from wann.using.prediction import cases_in

quietly = pytest.mark.filterwarnings("ignore::wann.DataWarning")
SIGNALS = np.random.default_rng(0).normal([1000, 0], [50, 0.01], (30, 12, 2)).round(5)
LABELS = np.arange(30) % 3


def loaded(path, **settings):
    return DataSource(
        name=str(path), **{"test_fraction": 0, "validation_fraction": 0} | settings
    ).load()


def log(count=1200, stretch=100):
    """The channel `at` is all but the row's number, so a window shows where it was cut."""
    at = np.arange(count)
    columns = {"t": at / 50, "at": at + 2.5 * (at % 2), "noise": np.sin(at**2.0).round(3)}
    return pd.DataFrame(columns | {"doing": np.array(["sit", "walk", "run"])[at // stretch % 3]})


def rows_in(data, split):
    values = data.features(split)[..., 0]
    return np.where(values % 1, values - 2.5, values).astype(int)


def windows(tmp_path, frame, **settings):
    frame.to_csv(tmp_path / "log.csv", index=False)
    return loaded(tmp_path / "log.csv", **{"target": "doing", "window": 20, "time": "t"} | settings)


def test_axes_say_how_an_array_lies_and_each_channel_has_its_own_scale():
    by_steps = wann.prepare_dataset(SIGNALS, LABELS, axes="steps,channels")
    by_channels = wann.prepare_dataset(SIGNALS.transpose(0, 2, 1), LABELS, axes="channels, steps")
    assert by_steps.preprocessing.grid == by_channels.preprocessing.grid == (12, 1, 2)
    for data, x in (by_steps, SIGNALS), (by_channels, SIGNALS.transpose(0, 2, 1)):
        assert data.x.reshape(-1, 2).std(axis=0) == pytest.approx([1, 1], abs=1e-3)
        assert data.preprocessing.inputs(x)[0, 3] == pytest.approx(SIGNALS[0, 1, 1] / 0.01, abs=0.3)
    with pytest.raises(InputError, match=r"shape \(12, 2\), and those of training \(2, 12\)"):
        wann.predict_labels(fitted(by_channels), SIGNALS)


@pytest.mark.parametrize(
    ("sides", "axes"),
    [
        ((40, 3), "steps,channels"),
        ((3, 40), "channels,steps"),
        ((9, 9), "height,width"),
        ((3, 9, 9), "channels,height,width"),
    ],
)
def test_without_axes_it_says_what_it_assumed(sides, axes):
    with pytest.warns(DataWarning, match=f"with the axes {axes}. If"):
        wann.prepare_dataset(np.random.default_rng(0).random((30, *sides)), LABELS)


@pytest.mark.parametrize(
    ("axes", "message"),
    [("steps", "are 2 axes"), ("time,channels", "name steps, or"), ("steps,steps", "each once")],
)
def test_axes_that_do_not_fit_are_refused(axes, message):
    with pytest.raises(InputError, match=message):
        wann.prepare_dataset(SIGNALS, LABELS, axes=axes)


def test_a_gap_or_its_code_holds_the_last_value_and_a_short_case_ends_in_gaps():
    x = SIGNALS.copy()
    x[0, 0, 0], x[0, 5:7, 0], x[1, 8:] = np.nan, -9999, np.nan
    data = wann.prepare_dataset(x, LABELS, axes="steps,channels", test_fraction=0)
    encoded = data.preprocessing.inputs(x).reshape(x.shape)
    assert data.preprocessing.cases.scale[0] == pytest.approx(50, rel=0.2)
    assert encoded[0, 0, 0] == 0
    assert encoded[0, 4, 0] == encoded[0, 5, 0] == encoded[0, 6, 0] != encoded[0, 7, 0]
    assert (data.preprocessing.inputs(x[1:2, :8]) == encoded[1].ravel()).all()


def test_another_length_or_unit_does_not_pass_unnoticed():
    network = fitted(wann.prepare_dataset(SIGNALS, LABELS, axes="steps,channels"))
    with pytest.raises(InputError, match="have 11 steps, and those of training all had 12"):
        wann.predict_labels(network, SIGNALS[:, 1:])
    with pytest.warns(DataWarning, match="'channel 1' typically lies \\d of training's deviations"):
        wann.predict_labels(network, SIGNALS * [1, 9.81])
    with pytest.warns(DataWarning, match=r"'channel 0' has values .* If they stand for gaps"):
        wann.predict_labels(network, np.where(SIGNALS > 1100, -9999, SIGNALS))


def test_ts_files_may_have_comments_gaps_and_any_lengths(tmp_path):
    cases = [f"1,{at},?,4:5,6,7,{at}:{'ab'[at % 2]}" for at in range(9)] + ["1,2:3,4:b"]
    header = "# About\n@problemName X\n@univariate false\n@classLabel true a b\n\n@DATA\n"
    (path := tmp_path / "x.ts").write_text(header + "\r\n".join(cases))
    data = loaded(path)
    assert data.preprocessing.classes == ("a", "b")
    assert data.preprocessing.cases.has_any_length
    np.testing.assert_array_equal(data.features("train")[3].T, [[1, 3, np.nan, 4], [5, 6, 7, 3]])
    path.write_text(header + "1,2:3,4:a\n1,2:b\n")
    with pytest.raises(InputError, match="line 8: has another number of channels"):
        loaded(path)
    path.write_text("@targetLabel true\n@data\n" + "".join(f"1,{n}:{n}.5\n" for n in range(30)))
    assert loaded(path).is_regression


def test_the_archives_tables_have_the_label_first(tmp_path):
    table = np.column_stack([LABELS - 1, SIGNALS[..., 1]])
    table[1:, -3:] = np.nan
    np.savetxt(path := tmp_path / "X_TRAIN.tsv", table, "%.6g", "\t")
    with pytest.warns(DataWarning, match="with its class first"):
        data = loaded(path)
    assert (data.preprocessing.classes, data.preprocessing.grid) == ((-1, 0, 1), (12, 1, 1))


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(2, 6), st.integers(1, 8))
def test_windows_start_with_each_stretch_and_never_cross_a_break(breaks, window, hop):
    is_first = np.array([True, *[False] * window, *breaks])
    expected = [
        start
        for start in range(len(is_first) - window + 1)
        if not is_first[start + 1 : start + window].any()
        and (start - np.flatnonzero(is_first[: start + 1])[-1]) % hop == 0
    ]
    assert starts_of(is_first, window, hop).tolist() == expected


@quietly
def test_a_window_has_one_label_and_no_break_and_its_stretch_lies_in_one_split(tmp_path):
    frame = log(3000)
    frame.loc[150:, "t"] += 1
    frame.loc[330:359, "doing"], frame.loc[450, "doing"] = None, "WALK"
    data = windows(tmp_path, frame, hop=5, test_fraction=0.3)
    train, test = rows_in(data, "train"), rows_in(data, "test")
    every = np.vstack([train, test])
    assert data.preprocessing.cases.channel_names == ("at", "noise")
    assert (np.diff(every) == 1).all()
    assert not np.isin(every, range(330, 360)).any()
    assert not np.isin(every[:, 1:], [150, *range(0, 3000, 100)]).any()
    assert set(train.ravel() // 100).isdisjoint(test.ravel() // 100)
    assert (
        np.array(data.preprocessing.classes)[data.y] == frame.doing[train[:, 0]].str.lower()
    ).all()
    assert set(data.y) == set(data.test.y) == {0, 1, 2}


@quietly
def test_subjects_are_held_out_whole_even_if_their_rows_alternate(tmp_path):
    frame = log(3000).assign(who=np.arange(3000) // 600).assign(t=lambda own: own.index % 600)
    data = windows(tmp_path, frame.sort_values("t", kind="stable"), group="who", test_fraction=0.2)
    train, test = rows_in(data, "train"), rows_in(data, "test")
    assert (np.diff(train) == 1).all()
    assert set(train.ravel() // 600).isdisjoint(test.ravel() // 600)
    with pytest.raises(InputError, match="'who' hardly ever changes"):
        windows(tmp_path, frame)


def test_a_class_with_one_stretch_is_split_without_overlap(tmp_path):
    with pytest.warns(DataWarning, match="too few stretches"):
        data = windows(tmp_path, log(stretch=400), hop=2, test_fraction=0.2)
    assert set(rows_in(data, "train").ravel()).isdisjoint(rows_in(data, "test").ravel())
    assert set(data.y) == set(data.test.y) == {0, 1, 2}


@quietly
def test_an_amount_is_that_of_the_windows_last_sample(tmp_path):
    data = windows(tmp_path, log().assign(doing=np.arange(1200) / 8), test_fraction=0.2)
    amounts = data.preprocessing.answers(data.y.reshape(-1, 1))
    assert amounts == pytest.approx(rows_in(data, "train")[:, -1] / 8, abs=1e-3)
    assert set(rows_in(data, "train").ravel()).isdisjoint(rows_in(data, "test").ravel())


@quietly
def test_new_recordings_are_matched_by_name_and_must_have_the_rate_of_training(tmp_path):
    network = fitted(windows(tmp_path, frame := log()))
    cases = wann.feature_matrix(network, frame[["noise", "t", "at"]])
    assert cases.shape == (119, 20, 2)
    assert (cases[1] == frame[["at", "noise"]][10:30]).all(axis=None)
    with pytest.raises(
        InputError, match=r"a sample comes every 0.04 from row .* in training every 0.02"
    ):
        wann.feature_matrix(network, frame[::2])
    with pytest.raises(InputError, match=r"every 0.01 from row 1\d\d\d on"):
        wann.feature_matrix(network, frame.assign(t=np.minimum(frame.t, 10 + frame.t / 2)))
    with pytest.raises(InputError, match=r"a window has 20 samples, and the longest .* only 19"):
        wann.feature_matrix(network, frame[:19])


@quietly
@pytest.mark.parametrize("window", [None, 20])
def test_a_folder_has_a_subfolder_per_class_and_a_file_per_recording(tmp_path, window):
    frame = log(3000)
    for number in range(30):
        (folder := tmp_path / frame.doing[100 * number]).mkdir(exist_ok=True)
        part = frame[100 * number : 100 * number + 90 - number].drop(columns="doing")
        part.iloc[:, :: 1 - 2 * (number % 2)].to_csv(folder / f"{number}.csv", index=False)
    data = loaded(tmp_path, window=window, test_fraction=0.2, columns={"at": "number"})
    names = data.preprocessing.cases.channel_names
    train, test = (data.features(s)[:, 0, names.index("at")] // 100 for s in ("train", "test"))
    assert data.preprocessing.grid == (window or 90, 1, 2)
    assert set(train).isdisjoint(test)
    assert (np.array(data.preprocessing.classes)[data.y] == frame.doing[100 * train]).all()


@quietly
@pytest.mark.parametrize("stretches", [3, 6, 9])
def test_lost_samples_do_not_end_a_stretch_and_every_class_is_tested(stretches):
    frame = log(400 * stretches, 400)[lambda own: own.index % 100 > 2]
    data = wann.prepare_dataset(frame, "doing", window=20, time="t", validation_fraction=0)
    train, test = rows_in(data, "train"), rows_in(data, "test")
    assert set(train.ravel() // 400).isdisjoint(test.ravel() // 400) == (stretches > 3)
    assert any("too few stretches" in said for said in data.warnings) == (stretches == 3)
    assert set(data.y) == set(data.test.y) == {0, 1, 2}


@quietly
@pytest.mark.parametrize("splits_new_rows", [False, True])
@pytest.mark.parametrize("kept", [np.s_[3:], np.s_[:2500]])
def test_a_recording_that_was_cut_has_no_trained_sample_in_its_test_split(
    tmp_path, kept, splits_new_rows
):
    frame = log(3000).assign(doing=np.sin(np.arange(3000) / 50))
    trained = windows(tmp_path, frame, test_fraction=0.3)
    frame[kept].to_csv(path := tmp_path / "cut.csv", index=False)
    source = DataSource(name=str(path), target="doing", window=20, time="t")
    again = source.load(trained.preprocessing, splits_new_rows)
    tested = rows_in(again, "test") if again.test else np.zeros(0)
    assert np.isin(tested, rows_in(trained, "train")).sum() <= tested.size / 20
    assert len(again.y) > len(trained.y) / 2


@quietly
def test_a_test_file_keeps_all_its_windows(tmp_path):
    log(1800, 600).assign(noise=0.5).to_csv(test := tmp_path / "test.csv", index=False)
    data = windows(tmp_path, log(), test=str(test), test_fraction=0.2)
    assert len(data.test.y) == 3 * 59
    assert not any("too few" in said for said in data.warnings)


@quietly
def test_a_real_clock_is_preferred_and_an_empty_row_without_one_is_a_sample(tmp_path):
    frame = log().assign(n=np.arange(1200))[["n", "t", "at", "noise", "doing"]]
    assert windows(tmp_path, frame, time=None).preprocessing.cases.recording.time == "t"
    with pytest.raises(InputError, match="'t' does not rise"):
        windows(tmp_path, log()[::-1], time=None)
    network, new = fitted(windows(tmp_path, log())), log(100)[["at", "noise"]].copy()
    new.loc[25] = np.nan
    new.to_csv(tmp_path / "new.csv", index=False)
    table = read_features(tmp_path / "new.csv", network.preprocessing, None)
    with pytest.warns(DataWarning, match="there is no column 't'"):
        assert cases_in(table, network, Preparation())[1].tolist() == list(range(19, 100, 10))


@quietly
def test_one_recording_for_each_class_is_cut_and_a_rising_channel_is_no_clock(tmp_path):
    for number, (name, part) in enumerate(log(stretch=400).groupby("doing")):
        (tmp_path / name).mkdir()
        heat = np.arange(400) / 7 if number == 0 else part.noise
        part.drop(columns="doing").assign(heat=heat).to_csv(tmp_path / name / "1.csv", index=False)
    data = loaded(tmp_path, window=20, test_fraction=0.2)
    assert data.preprocessing.cases.channel_names == ("at", "noise", "heat")
    assert set(data.y) == set(data.test.y) == {0, 1, 2}
    with pytest.raises(InputError, match="takes no --target"):
        loaded(tmp_path, window=20, target="noise")


@pytest.mark.parametrize("has_header", [False, True])
def test_a_case_in_each_row_is_read_by_name_with_its_group(tmp_path, has_header):
    frame = pd.DataFrame(SIGNALS[..., 1]).add_prefix("s").assign(who=np.arange(30) // 3, y=LABELS)
    frame.to_csv(path := tmp_path / "beats.csv", index=False, header=has_header)
    who, y = ("who", "y") if has_header else ("column13", "column14")
    data = loaded(path, axes="steps", target=y, group=who, test_fraction=0.2)
    held = np.isin(SIGNALS[:, 0, 1], data.features("test")[:, 0])
    assert set(frame.who[held]).isdisjoint(frame.who[~held])
    frame.iloc[:, :: 1 - 2 * has_header].to_csv(path, index=False, header=has_header)
    table = read_features(path, data.preprocessing, None)
    assert (cases_in(table, fitted(data), Preparation())[0] == SIGNALS[..., 1]).all()


def test_a_list_may_hold_cases_of_any_length_and_a_window_needs_a_recording():
    cases = [signal[: 6 + at % 7].T for at, signal in enumerate(SIGNALS)]
    network = fitted(wann.prepare_dataset(cases, LABELS, axes="channels,steps"))
    assert network.preprocessing.grid == (12, 1, 2)
    assert wann.predict_labels(network, cases)[1] == wann.predict_labels(network, [cases[1]])[0]
    with pytest.raises(InputError, match="window is for a table"):
        wann.prepare_dataset(SIGNALS[:, 0], LABELS, window=4)
