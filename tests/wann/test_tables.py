"""Tables as people save them."""

import gzip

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
    def load(content, target="kind", name="plants.csv", **settings):
        path = tmp_path / name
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
    "spaces": text_of([['"Petal length"', *HEADER[1:]], *ROWS], "   "),
    "spaces and tabs": "# length width kind\n" + "".join(f" {a}  {b}\t{c}\n" for a, b, c in ROWS),
    "R's row names": text_of([HEADER, *([f"r{i}", *row] for i, row in enumerate(ROWS))]),
    "currency": text_of([HEADER, *([f"${a}", f"{b} €", c] for a, b, c in ROWS)]),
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
    for written, classes in [(("10", "3"), (3, 10)), (("007", "None"), ("007", "None"))]:
        text = CLEAN.replace("größer", written[0]).replace("tall", written[1])
        assert load(text).preprocessing.classes == classes


def test_other_kinds_of_file_read_as_the_clean_one(load, tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER).astype({"Petal length": float, "width": float})
    frame.to_parquet(tmp_path / "plants.parquet")
    frame.to_excel(tmp_path / "plants.xlsx", index=False, startrow=2)
    declarations = "'Petal length' real", "width numeric", "kind {tall,größer}"
    arff = "% A note\n@relation plants\n" + "".join(f"@attribute {d}\n" for d in declarations)
    for data in (
        wann.load_dataset(tmp_path / "plants.parquet", target="kind"),
        wann.load_dataset(tmp_path / "plants.xlsx", target="kind"),
        load(f"{arff}@data\n{text_of(ROWS)}", name="plants.arff"),
        load(gzip.compress(SEMICOLONS.encode()), name="plants.csv.gz"),
        load(CLEAN.encode("cp1252"), encoding="cp1252"),
        load(CLEAN.encode("utf-16"), encoding="utf-16"),
    ):
        assert essence(data) == essence(load(CLEAN))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "arff", "csv.gz"])
def test_a_damaged_file_is_refused(load, suffix):
    with pytest.raises(InputError, match=f"plants.{suffix}: "):
        load(gzip.compress(CLEAN.encode())[:60], name=f"plants.{suffix}")


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["mf"[i % 3 > 0], *row] for i, row in enumerate(ROWS)],
        [["?", *ROWS[0][1:]], *ROWS[1:]],
        [["", "", ROWS[0][2]], *ROWS[1:]],
        [["yn"[i % 3 > 0], "yn"[i % 4 > 0], row[2]] for i, row in enumerate(ROWS)],
    ],
    ids=["numbers", "two texts", "a gap", "empty cells", "only texts"],
)
def test_a_table_without_a_header_loses_no_row(load, rows):
    header = [*(f"feature {i}" for i in range(len(rows[0]) - 1)), "kind"]
    with pytest.warns(wann.DataWarning, match=f"a guess: column 'column{len(header)}'"):
        assert essence(load(text_of(rows), None)) == essence(load(text_of([header, *rows])))


def test_a_header_of_years_is_no_row(load):
    rows = np.random.default_rng(0).uniform(1, 9, (30, 10)).round(2).astype(str).tolist()
    data = load(text_of([list(map(str, range(2000, 2010))), *rows]), "2009")
    assert data.preprocessing.features[0] == "2000"


def test_an_unused_column_does_not_decide_the_decimal_mark(load):
    text = "x,note,kind\n" + "".join(f'{i + 1}.125,"{i},1",{"ab"[i % 2]}\n' for i in range(20))
    assert load(text, ignore="note", test_fraction=0).preprocessing.columns[0].range[1] < 21
    with pytest.raises(InputError, match="could have decimals or thousands"):
        load(text)


def labelled(labels):
    return "a,kind\n" + "".join(f"{i % 7},{labels[i % len(labels)]}\n" for i in range(60))


@pytest.mark.parametrize(
    ("labels", "settings", "classes"),
    [
        (["1.1", "1.10", "2.1"], {}, ("1.1", "1.10", "2.1")),
        (["1", "1.0", "2"], {}, (1, 2)),
        (["caf\u00e9", "cafe\u0301", "tea"], {}, ("café", "tea")),
        (["Yes", "yes", "yes", "no"], {"merge_case": True}, ("no", "yes")),
        (["NA", "EU"], {"gaps": []}, ("EU", "NA")),
    ],
)
def test_what_counts_as_one_class(load, labels, settings, classes):
    assert load(labelled(labels), **settings).preprocessing.classes == classes


def test_classes_with_fractions_match_in_a_split_of_whole_ones():
    data = wann.Dataset(
        np.eye(3), [1.0, 1.5, 2.0], test=(np.eye(3)[:2], [2.0, 1.0]), task="classification"
    )
    assert data.test.y.tolist() == [2, 0]


def test_rows_without_a_target_are_left_out_and_counted(load):
    with pytest.warns(wann.DataWarning, match="left out 30 rows without a value in 'kind'"):
        data = load(labelled(["3", "NA", "4", ""]))
    assert data.preprocessing.classes == (3, 4)
    assert sum(len(split.y) for split in data.splits.values()) == 30


NOISE = np.random.default_rng(0).uniform(1, 9, (60, 3)).round(2)
PLAIN = pd.DataFrame(NOISE, columns=["a", "b", "kind"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (labelled(["Yes", "yes", "no"]), "'yes' is taken for the class 'Yes'"),
        (
            PLAIN.assign(n=range(60)).to_csv(index=False),
            "column 'n' is left out: it is a row number",
        ),
        (
            PLAIN.assign(cents=100 * PLAIN.kind).to_csv(index=False),
            "'cents' is left out: it only recodes",
        ),
        (
            pd.concat([PLAIN, PLAIN.sum().to_frame().T]).to_csv(),
            "row 62 is left out: it is the total",
        ),
        (PLAIN.replace({"kind": {NOISE[3, 2]: -9999}}).to_csv(), "is -9999, .* first row 5"),
        (PLAIN.assign(note=[f"n{i}" for i in range(60)]).to_csv(), "'note' is left out: its 60"),
        (PLAIN[["kind", "a", "b"]].to_csv(index=False) + "1.5,2\n", "too few cells, first row 62"),
    ],
)
def test_what_is_left_out_or_merged_is_named(load, text, message):
    with pytest.warns(wann.DataWarning, match=message):
        assert load(text).warnings
    assert not load(PLAIN.to_csv()).warnings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace("4.25", "4.2S", 1), "row 7, column 'Petal length' is '4.2S'"),
        (CLEAN.replace("4.25", "inf", 1), "row 5, column 'Petal length' is 'inf'"),
        (CLEAN.replace("4.25", '"4.25', 1), "row 5 has a quote that is never closed"),
        (CLEAN.replace("tall", "x" * 3000, 1), "only row 3 .*x…', of 3,000 characters"),
        ("a,kind\n" + "".join(f"{i},t{i}\n" for i in range(200)), "200 different values"),
        (CLEAN.replace("tall", "tal", 1), "only row 3 has the class 'tal'"),
        (CLEAN.replace("kind", "kinds"), "unknown column 'kind'.*kinds"),
        (CLEAN.replace("Petal length", "width"), "2 columns are named 'width'"),
        (CLEAN.replace("tall\n", "tall,5\n", 1), "row 3 has '5.*' in column 4"),
        ("a;kind\n1.234;x\n5.678;y\n", "'1.234' could have decimals or thousands"),
        (CLEAN.replace("größer", "tall"), "nothing to learn"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8.*data.encoding"),
        (CLEAN.encode("utf-16"), "data.encoding"),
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
