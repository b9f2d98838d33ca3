"""An answer is a function of the network and the row, however the row comes and whoever asks."""

import json

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import wann
from benchmarks import devices
from search import WannRegressor
from search.cli import predictions
from tests.builders import random_network
from wann.data.tables.cells import Cells
from wann.encoding.numbers import numbers_in
from wann.encoding.options import Preparation
from wann.export.onnx_model import to_onnx

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")

GRADES, TOWNS = ["1", "2", "X"], ["New York", "Köln", "Oslo"]
ROW = st.fixed_dictionaries(
    {
        "km": st.integers(6_000, 150_000),
        "litres": st.integers(1_001, 9_999).map(lambda own: own / 1000),
        "share": st.integers(1, 99).map(lambda own: own / 100),
        "wait": st.integers(60, 200_000).map(lambda own: pd.Timedelta(seconds=own)),
        "born": st.dates(pd.Timestamp("1940-01-01").date(), pd.Timestamp("2005-12-31").date()),
        "depth": st.sampled_from([np.nan, -999.9, 0.5, -1.25, 1e6]),
        "grade": st.sampled_from([*GRADES, None, "7"]),
        "town": st.sampled_from([*TOWNS, "NEW YORK", "newyork", "köln", "Rome"]),
    }
)


def frame_of(rows):
    return pd.DataFrame(rows).assign(born=lambda own: pd.to_datetime(own.born))


def as_typed_in_germany(frame):
    return frame.assign(
        km=[f"{own:,}".replace(",", ".") for own in frame.km],
        litres=[f"{own:g}".replace(".", ",") for own in frame.litres],
        share=[f"{100 * own:.0f} %" for own in frame.share],
        born=frame.born.dt.strftime("%d/%m/%y"),
        depth=[f"{own:.10g}".replace(".", ",").replace("nan", "***") for own in frame.depth],
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("encoding")


@pytest.fixture(scope="module")
def estimator():
    """Fitted on texts, and then given a network that uses every input."""
    rng, count = np.random.default_rng(0), 300
    frame = frame_of(
        {
            "km": rng.integers(5_000, 200_000, count),
            "litres": rng.uniform(1, 10, count).round(3),
            "share": rng.integers(1, 100, count) / 100,
            "wait": pd.to_timedelta(rng.integers(60, 200_000, count), "s"),
            "born": pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.choice(24_000, count), "D"),
            "depth": np.where(np.arange(count) % 9, rng.normal(size=count).round(2), -999.9),
            "grade": rng.choice([*GRADES, None], count),
            "town": rng.choice(TOWNS, count),
        }
    )
    model = WannRegressor(1, config="own-data-fixed", settings={"data.decimal": "comma"})
    known = model.fit(as_typed_in_germany(frame), rng.normal(size=count)).network_.preprocessing
    network = random_network(0, model.network_.num_inputs, 1, 3, density=1)
    model.network_ = network.with_preprocessing(known)
    return model


def saved_as_workbook(frame, path):
    book = openpyxl.Workbook()
    book.active.append(list(frame))
    for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False):
        book.active.append(row)
        book.active.cell(book.active.max_row, list(frame).index("share") + 1).number_format = "0%"
    book.save(path)


def by_command(network, path):
    kept, features = predictions.read_rows(network, path, Preparation(), None)
    text = "".join(predictions.parts_of_table(network, kept, features, None, False, ","))
    return list(map(float, text.split()[1:]))


def by_onnx(network, frame):
    session = onnxruntime.InferenceSession(to_onnx(network).SerializeToString())
    names = {k: json.loads(own) for k, own in session.get_modelmeta().custom_metadata_map.items()}
    numbers = frame.assign(
        wait=frame.wait.dt.total_seconds(), born=(frame.born - pd.Timestamp(0)).dt.total_seconds()
    )
    texts = frame[names["text"]].fillna("").to_numpy(object)
    return session.run(None, {"input": numbers[names["features"]].to_numpy(), "text": texts})[0]


@settings(max_examples=15, phases=[Phase.generate])  # Shrinking would compile C for minutes.
@given(st.lists(ROW, min_size=1, max_size=4))
def test_a_row_gets_one_answer(estimator, folder, rows):
    network, frame = estimator.network_, frame_of(rows)
    exec(wann.to_python(network), module := {})
    alone = [wann.predict_labels(network, frame[at : at + 1])[0] for at in range(len(frame))]
    german = as_typed_in_germany(frame)
    frame.to_csv(folder / "plain.csv", index=False)
    german.to_csv(folder / "german.tsv", index=False, sep="\t")
    frame.assign(wait=frame.wait.astype("m8[ms]")).to_parquet(folder / "rows.parquet")
    saved_as_workbook(frame, folder / "rows.xlsx")
    answers = {path.name: by_command(network, path) for path in folder.iterdir()}
    for name, own in (
        ("typed", frame),
        ("texts", german),
        ("read by pandas", pd.read_csv(folder / "plain.csv")),
    ):
        answers[f"estimator, {name}"] = estimator.predict(own[estimator.feature_names_in_])
        answers[f"torch, {name}"] = network.to_torch(preprocess=True)(own).detach()
        answers[f"NumPy, {name}"] = module["predict"](own)
    answers["ONNX"] = by_onnx(network, frame)
    if not devices.missing_for("host"):
        features = wann.feature_matrix(network, frame)
        answers["C"] = devices.run("host", wann.to_c(network), features).outputs
    for way, found in answers.items():
        np.testing.assert_allclose(np.ravel(found), alone, atol=2e-4, rtol=1e-4, err_msg=way)


@pytest.mark.parametrize(
    ("text", "point", "comma", "unit"),
    [
        ("1.234", 1.234, 1234, ""),
        ("1 234,5", None, 1234.5, ""),
        ("12,34,567.5", 1234567.5, None, ""),
        ("(5.5)", -5.5, None, ""),
        ("5-", -5, -5, ""),
        ("\u22127%", -0.07, -0.07, "%"),
        ("$1.2M", 1.2e6, None, "$"),
        ("-€3,5m", None, -3.5e6, "€"),
        ("561K", 561e3, 561e3, ""),
        ("5 m", 5, 5, "m"),
        ("20.5 °C", 20.5, None, "°C"),
        ("1,5 h", None, 5400, "s"),
        ("200ms", 0.2, 0.2, "s"),
        ("1 day, 2:00:00", 93_600, 93_600, "s"),
        ("-1 days +23:00:00", -3600, -3600, "s"),
        ("1h 30m", 5400, 5400, "s"),
        ("PT1M5S", 65, 65, "s"),
        ("1:23.5", 83.5, 83.5, "s"),
        *((text, None, None, "") for text in ("1-2", "--5", "1.2.3", "inf", "<5", "25:30", "x1")),
    ],
)
def test_how_a_number_is_read(text, point, comma, unit):
    numbers = numbers_in([text])
    np.testing.assert_equal([*numbers.point, *numbers.comma], np.array([point, comma], float))
    assert list(numbers.units) == [unit] * bool(unit)


@settings(max_examples=300)
@given(st.lists(st.from_regex(r"[-+$(]?[\d.,]{1,7}(e-?\d|%|K| s)?", fullmatch=True), min_size=1))
def test_the_quick_way_to_read_numbers_agrees_with_the_definition(texts):
    cells = Cells(pa.array(texts), [])
    quick, defined = cells.numbers, numbers_in(cells.texts.to_pylist())
    assert quick.marks == defined.marks
    for mark in quick.marks:
        np.testing.assert_array_equal(quick.under(mark), defined.under(mark))


def network_for(**columns):
    """It gives its first feature's input."""
    count = len(next(iter(columns.values())))
    data = wann.prepare_dataset(pd.DataFrame(columns), np.arange(count) % 2, test_fraction=0)
    net = wann.Network(data.num_inputs, 2, [[0, data.num_inputs]], weights=[1])
    return net.with_preprocessing(data.preprocessing)


@pytest.mark.parametrize(
    ("trained", "cells", "expected"),
    [
        ([0.1, 0.9], ["35%"], [0.35]),
        ([10, 90], ["35%"], [35]),
        (["10%", "90%"], ["35", "20"], [0.35, 0.2]),
        (["10%", "90%"], [0.35], [0.35]),
        (["2 min", "50 min"], ["0.5 h", "00:10:00"], [1800, 600]),
        (["1,5", "9,25"], ["1.125"], [1.125]),
        (["1.5", "9000.25"], ["1,125"], [1125]),
        (["1.5", "9000.25"], ["1,125", "2,5"], [1.125, 2.5]),
        ([1, 3], ["2%"], "could be 2 or 0.02"),
        (["5 kg", "9 kg"], ["12 lb"], "not a finite number in 'kg'"),
        (["$5", "$9"], ["€7"], r"not a finite number in '\$'"),
        ([5, 9], [pd.Timedelta(minutes=7)], "without a unit"),
        ([5, 90_000], ["32.164"], "decimals or thousands"),
        (["2020-01-01", "2021-01-01"], ["01/02/2020"], "the day or the month first"),
        (["2020-01-01", "2021-01-01"], [44_000], "not a date"),
    ],
)
def test_the_record_decides_what_a_new_file_leaves_open(trained, cells, expected):
    network, rows = network_for(a=trained * 5), pd.DataFrame({"a": cells})
    exec(wann.to_python(network), module := {})
    if isinstance(expected, str):
        with pytest.raises(wann.InputError, match=expected):
            wann.feature_matrix(network, rows)
        with pytest.raises(ValueError):
            module["outputs"](rows)
    else:
        assert wann.feature_matrix(network, rows)[:, 0].tolist() == expected
        np.testing.assert_allclose(module["outputs"](rows), wann.predict(network, rows), 1e-5)


def test_a_dark_picture_is_on_the_scale_of_training_in_any_type():
    pictures = {"white": 255, "size": 4, "deskew": True, "shape": (6, 6), "has_whole_pixels": True}
    known = wann.Preprocessing(pictures=pictures, classes=[0, 1])
    network = random_network(0, 16, 2, density=1).with_preprocessing(known)
    bright = np.random.default_rng(0).integers(256, size=36)
    raw = np.array([bright, bright > 128, bright], np.uint8)
    expected, floats = wann.predict(network, known.inputs(raw)), np.float32(raw / [[1], [1], [255]])
    exec(wann.to_python(network), module := {})
    session = onnxruntime.InferenceSession(to_onnx(network).SerializeToString())
    answers = [
        wann.predict(network, known.inputs(floats)),
        network.to_torch(preprocess=True)(torch.tensor(floats)).detach(),
        session.run(None, {"input": floats})[0],
        module["outputs"](floats),
    ]
    if not devices.missing_for("host"):
        answers.append(devices.run("host", wann.to_c(network), floats).outputs)
    for found in answers:
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_images_from_arrays_are_refused_on_another_scale_or_turned():
    images = np.random.default_rng(0).integers(256, size=(40, 3, 5))
    known = wann.prepare_dataset(images, np.arange(40) % 2, axes="height,width").preprocessing
    network = random_network(0, 15, 2).with_preprocessing(known)
    for other, message in (images / 255, "same scale"), (images.swapaxes(1, 2), "shape"):
        with pytest.raises(wann.InputError, match=message):
            wann.predict_labels(network, other)
