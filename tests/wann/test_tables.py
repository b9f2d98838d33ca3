"""CSV and TSV files as people save them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from wann import InputError

HEADER = ["Petal length", "width", "kind"]
ROWS = [[f"{1.25 + i}", f"{-0.5 * i}", "tall" if i % 2 else "größer"] for i in range(20)]


def text_of(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


CLEAN = text_of([HEADER, *ROWS])
SEMICOLONS = text_of([HEADER, *ROWS], ";").replace(".", ",")


@pytest.fixture
def load(tmp_path):
    def load(content, target="kind", **settings):
        path = tmp_path / "plants.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return wann.load_dataset(path, target=target, **settings)

    return load


def essence(data):
    splits = {name: (x.tolist(), y.tolist()) for name, (x, y) in data.splits.items()}
    return splits, data.preprocessing.classes, data.preprocessing.shift


SAVED_AS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS,
    "quoted decimal commas": text_of(
        [f'"{c}"'.replace(".", ",") for c in r] for r in [HEADER, *ROWS]
    ),
    "spaces and case": CLEAN.replace("kind", "KIND").replace(",", " , "),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n,,\n", 3) + "  \n",
    "title": "Plants, as measured\n\n" + CLEAN,
    "padded title": "Plants;;\n;;\n" + SEMICOLONS,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "pandas' index": pd.DataFrame(ROWS, columns=HEADER).to_csv(),
    "all at once": "\ufeffPlants\r\n\r\n"
    + SEMICOLONS.replace("kind", " Kind ").replace("\n", "\r\n"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_as_the_clean_one(load, way):
    assert essence(load(SAVED_AS[way])) == essence(load(CLEAN))


def test_names_and_labels_are_kept(load):
    known = load(CLEAN).preprocessing
    assert (known.features, known.target) == (("Petal length", "width"), "kind")
    assert known.classes == ("größer", "tall")
    for written, classes in [(("10", "3"), (3, 10)), (("007", "NA"), ("007", "NA"))]:
        text = CLEAN.replace("größer", written[0]).replace("tall", written[1])
        assert load(text).preprocessing.classes == classes


def test_a_table_without_a_header_loses_no_row(load):
    assert essence(load(text_of(ROWS), "column3")) == essence(load(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("4.25", "", 1), "row 5, column 'Petal length' is empty; fill it in"),
        ("Title\n\n" + CLEAN.replace("4.25", "n/a", 1), "row 7, column 'Petal length' is 'n/a'"),
        (CLEAN.replace("tall", "", 1), "row 3, column 'kind' is empty"),
        (CLEAN.replace("tall", "tal", 1), "only row 3 has the class 'tal'"),
        (CLEAN.replace("\n", ",red\n"), "column 'red' holds text.*--ignore 'red'"),
        (CLEAN.replace("kind", "kinds"), "unknown column 'kind'.*kinds"),
        (CLEAN.replace("Petal length", "width"), "2 columns are named 'width'"),
        (CLEAN.replace("tall\n", "tall,5\n", 1), "row 3 has '5.*' in column 4"),
        ("a;kind\n1.234;x\n5.678;y\n", "'1.234' could have decimals or thousands"),
        (CLEAN.replace("größer", "tall"), "nothing to learn"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (text_of([HEADER]), "0 rows"),
        ("", "is empty"),
    ],
)
def test_a_fault_is_named(load, text, message):
    with pytest.raises(InputError, match=f"plants.csv: .*{message}"):
        load(text)


def test_the_target_decides_the_task_unless_it_is_unclear(load):
    assert load(CLEAN, "petal_length", ignore=["kind"]).is_regression
    counts = "a,kind\n" + "".join(f"{i},{i % 30}\n" for i in range(600))
    with pytest.raises(InputError, match="30 different whole numbers"):
        load(counts)
    assert load(counts, task="classification").num_outputs == 30
    assert load(counts, task="regression").num_outputs == 1


@given(st.lists(st.integers(5, 60), min_size=2, max_size=5), st.integers(0, 9))
def test_splits_are_seeded_stratified_and_complete(sizes, seed):
    y = np.repeat(np.arange(len(sizes)) * 7, sizes)
    x = np.arange(len(y))[:, None]
    data, again = (wann.prepare_dataset(x, y, split_seed=seed, standardise=False) for _ in "12")
    assert essence(data) == essence(again)
    assert sorted(np.concatenate([x for x, _ in data.splits.values()]).tolist()) == x.tolist()
    assert np.abs(np.bincount(data.test.y) - 0.2 * np.array(sizes)).max() < 1


def test_scaling_is_fitted_on_the_training_rows(load):
    data = load(CLEAN, "width", ignore="kind")
    for values in data.train:
        assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=1e-6)
    assert data.preprocessing.shift[0] != pytest.approx(1.25 + 9.5)
    assert essence(load(CLEAN, split_seed=1)) != essence(load(CLEAN))
