"""Files a little off the clean path give the right rows with no settings, or a question."""

import datetime
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wann
from benchmarks import devices
from wann import InputError

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")

COUNT = 300
A, B, NOISE = np.random.default_rng(0).uniform(1, 9, (3, COUNT)).round(2)
LABELS = np.where(A + NOISE / 3 > 6, "high", "low")
PLAIN = pd.DataFrame({"a": A, "b": B, "target": LABELS})
AMOUNTS = PLAIN.assign(target=(3 * A + B + NOISE / 9).round(2))
WHOLE = {"test_fraction": 0, "validation_fraction": 0}


@pytest.fixture
def load(tmp_path):
    def load(content, name="rows.csv", **settings):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / name).write_text(text)
        return wann.load_dataset(tmp_path / name, **WHOLE | settings)

    return load


def assert_rows(data, frame):
    assert data.preprocessing.features == tuple(frame.columns[:-1])
    np.testing.assert_allclose(data.features("train"), frame.iloc[:, :-1].to_numpy(float))


def every(step, value, others):
    return np.where(np.arange(COUNT) % step == 1, value, others)


def year_of(seconds):
    return pd.Timestamp(seconds, unit="s").year


def test_spellings_of_one_word_are_one_class_or_category(load):
    towns = np.resize(["New York", "new york", "New  York", "NewYork", "Oslo", " OSLO"], COUNT)
    sexes, labels = np.resize(list("MmFfM"), COUNT), every(7, np.char.upper(LABELS), LABELS)
    known = load(PLAIN.assign(a=towns, b=sexes, target=labels)).preprocessing
    assert [len(own.categories) for own in known.columns] == [2, 2]
    assert known.classes == ("high", "low")


@pytest.mark.parametrize("column", ["a", "target"])
@pytest.mark.parametrize("words", [["AA", "Aa", "aa"], ["mW", "MW", "kW"], ["AaBb", "AABB", "x"]])
def test_case_that_may_carry_meaning_is_asked_about(load, column, words):
    frame = PLAIN.assign(**{column: np.resize(words, COUNT)})
    with pytest.raises(InputError, match=f"letter case.*data.keep_case={column}"):
        load(frame)
    for settings, is_apart in ({"keep_case": column}, True), ({"merge_case": True}, False):
        known = load(frame, **settings).preprocessing
        assert (len(known.columns[0].categories or known.classes) == 3) == is_apart


@pytest.mark.parametrize(
    ("frame", "column", "values"),
    [
        (PLAIN, "n", np.arange(COUNT)),
        (PLAIN, "ticket", np.random.default_rng(0).permutation(COUNT) + 7000),
        (PLAIN, "customerID", np.random.default_rng(0).choice(10**6, COUNT)),
        (PLAIN, "code", (LABELS == "high") * 5),
        (PLAIN, "verdict", np.where(LABELS == "high", "bad", "good")),
        (AMOUNTS, "dollars", (1.08 * AMOUNTS.target).round(3)),
        (AMOUNTS, "logarithm", np.log(AMOUNTS.target)),
    ],
)
def test_ids_and_recoded_targets_are_left_out_unless_named(load, frame, column, values):
    frame = frame.assign(**{column: values})
    data = load(frame)
    assert data.preprocessing.features == ("a", "b")
    assert any(f"'{column}' is left out" in own for own in data.warnings)
    assert column in load(frame, columns={column: "category"}).preprocessing.features


def test_measurements_and_times_that_count_up_are_kept(load):
    whole = np.random.default_rng(0).choice(10**6, COUNT)
    for name, values in ("day", range(COUNT)), ("Reynolds number", whole), ("pay", np.sort(whole)):
        assert name in load(PLAIN.assign(**{name: values})).preprocessing.features
    assert "n" in load(PLAIN.assign(n=range(COUNT)), time="n").preprocessing.features


def test_an_arrays_row_numbers_give_no_input():
    x = np.column_stack([np.arange(COUNT), A])
    assert wann.prepare_dataset(x, LABELS).num_inputs == 1
    assert wann.prepare_dataset(x, LABELS, columns={0: "number"}).num_inputs == 2


def test_totals_subtotals_and_means_are_left_out(load):
    rows = AMOUNTS.assign(day=pd.date_range("2024-01-01", periods=COUNT).astype(str))
    rows = rows[["day", *AMOUNTS]]

    def line(word, part, how="sum"):
        return pd.DataFrame([{"day": word, **part[list(AMOUNTS)].agg(how).round(2)}])

    parts = rows[:100], line("Subtotal", rows[:100]), rows[100:], line("Subtotal", rows[100:])
    data = load(pd.concat([*parts, line("Grand total", rows), line("Average", rows, "mean")]))
    np.testing.assert_array_equal(data.features("train"), load(rows).features("train"))
    assert_rows(load(pd.concat([AMOUNTS.sum().to_frame().T, AMOUNTS])), AMOUNTS)
    ratings = PLAIN.round().assign(a=np.resize(["average", "good", "poor"], COUNT))
    assert len(load(ratings).y) == COUNT


@pytest.mark.parametrize("code", [-999, -9999, -200, 9999, -999.25, 32767])
def test_a_code_for_gaps_is_found_in_the_target_and_wherever_else_it_is_used(load, code):
    frame = AMOUNTS.assign(b=every(7, code, 100 * B), target=every(20, code, AMOUNTS.target))
    data = load(frame)
    assert len(data.y) == COUNT - 15 and data.preprocessing.target_scale < 10
    assert all(code in own.sentinels for own in data.preprocessing.columns)


@pytest.mark.parametrize(
    "values",
    [
        np.resize([0, 0.5, 1, 2, 5, 10, 250], COUNT),
        np.resize([-196, 4, 10, 15, 20, 21], COUNT),
        np.resize([9, 19, 29, 39, 49, 999], COUNT),
        every(10, 500, A),
        np.arange(COUNT) % 100,
    ],
    ids=["doses", "temperatures", "prices", "a high level", "up to 99"],
)
def test_a_real_value_is_no_gap(load, values):
    assert not load(PLAIN.assign(a=values)).preprocessing.columns[0].sentinels


def test_a_doubtful_code_in_the_target_is_asked_about(load):
    frame = AMOUNTS.assign(target=every(10, -1, AMOUNTS.target + 20))
    with pytest.raises(InputError, match="-1 stands apart"):
        load(frame)
    assert len(load(frame, gaps=[-1]).y) == COUNT - 30
    assert len(load(frame, columns={"target": "linear"}).y) == COUNT


def line_through(data):
    x = np.column_stack([data.x, np.ones(len(data.y))])
    weights = np.linalg.lstsq(x, data.y)[0]
    pairs = [(source, data.num_inputs) for source in [*range(data.num_inputs), wann.BIAS]]
    network = wann.Network(data.num_inputs, 1, pairs, weights=weights)
    return network.with_preprocessing(data.preprocessing)


@pytest.mark.parametrize("column", ["a", "target"])
@pytest.mark.parametrize("wild", [300, 1e9, -1e6])
def test_one_wild_cell_does_not_decide_a_fit(load, column, wild):
    frame = AMOUNTS.copy()
    frame.loc[17, column] = wild
    errors = wann.predict_labels(line_through(load(frame)), AMOUNTS) - AMOUNTS.target
    assert errors.abs().max() < 1


@pytest.mark.parametrize("kind", ["date", "week", "load"])
def test_a_trend_carries_on_in_every_export(kind):
    def rows(steps):
        times = pd.Timestamp("2022-01-01") + pd.to_timedelta(steps, "D")
        return pd.DataFrame({kind: times if kind == "date" else steps / 7, "b": B[: len(steps)]})

    steps, later = np.random.default_rng(0).permutation(COUNT), np.array([400, 900, 2500, -500])
    data = wann.prepare_dataset(rows(steps), 100 + steps / 2 + 5 * B + NOISE / 99, **WHOLE)
    network, expected = line_through(data), 100 + later / 2 + 5 * B[:4]
    exec(wann.to_python(network), module := {})
    twin = wann.quantise(network, data)
    answers = [
        wann.predict_labels(network, rows(later)),
        network.to_torch(preprocess=True)(rows(later)).detach(),
        module["predict"](rows(later)),
        twin.predict(twin.features(rows(later))) * twin.amounts[0].unit,
    ]
    if not devices.missing_for("host"):
        features = wann.feature_matrix(network, rows(later))
        answers.append(devices.run("host", wann.to_c(network), features).outputs)
    for found in answers:
        np.testing.assert_allclose(np.ravel(found), expected, atol=1)
    assert abs(wann.predict_labels(network, rows(np.array([70_000])))[0]) < 300


def test_a_loggers_file_is_read_whole(load):
    lines = PLAIN.assign(b=[f"${own:g}M" for own in B]).to_csv(index=False).splitlines()
    lines[9] = f"***,{lines[9].partition(',')[2]}"
    heading = [lines[0], "°C,USD,", "Avg,Smp,"]
    data = load("\n".join([*heading, *lines[1:99], "", "Site 2,,", *heading, *lines[99:]]))
    assert_rows(data, PLAIN.assign(a=np.where(np.arange(COUNT) == 8, np.nan, A), b=B * 1e6))
    with pytest.raises(InputError, match="header again, in another order"):
        load("\n".join([*lines[:99], "b,a,target", *lines[99:]]))
    with pytest.raises(InputError, match="row 2, column 'a' is 'oops'"):
        load("\n".join([lines[0], "oops,$1M,low", *lines[1:]]))


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("last", [6, 250])
def test_stray_quotes_swallow_no_row(load, delimiter, last):
    parts = np.resize(np.array(["nut", "bolt", "pipe"], object), COUNT)
    parts[[5, last]] = '"Big nut', 'pipe 5"'
    lines = [f"{a},{part},{label}" for a, part, label in zip(A, parts, LABELS, strict=True)]
    data = load("\n".join(["a,part,target", *lines]).replace(",", delimiter))
    assert data.features("train")[:, 0].tolist() == A.tolist()


def test_a_quoted_cell_may_span_lines(load):
    notes = every(9, "first, line\nsecond, line", "none yet")
    assert len(load(PLAIN.assign(b=notes)).y) == COUNT


def test_a_short_row_is_refused_where_others_show_their_empty_cells(load):
    text = PLAIN[["target", "a", "b"]].assign(b=every(9, np.nan, B)).to_csv(index=False)
    with pytest.raises(InputError, match="row 302 has too few cells"):
        load(text + "low,5\n")


def test_three_decimals_throughout_are_asked_about_and_the_answer_is_kept(load):
    text = "km\ttarget\n" + "".join(f"{10 * a:.3f}\t{y}\n" for a, y in zip(A, LABELS, strict=True))
    with pytest.raises(InputError, match="could have decimals or thousands"):
        load(text, "cars.tsv")
    known = load(text, "cars.tsv", decimal="comma").preprocessing
    network = wann.Network(1, 2, [[0, 1]], weights=[1]).with_preprocessing(known)
    assert wann.feature_matrix(network, pd.DataFrame({"km": ["32.164"]})) == 32_164


@pytest.mark.parametrize(("first", "last"), [(1940, 1999), (1928, 2006), (1995, 2024)])
def test_years_of_two_digits_lie_together(load, first, last):
    days = pd.date_range(f"{first}-01-01", f"{last}-12-31", COUNT).strftime("%m/%d/%y")
    column = load(PLAIN.assign(a=days)).preprocessing.columns[0]
    assert list(map(year_of, column.range)) == [first, last]


def test_dates_that_may_have_the_year_first_or_lie_ahead_are_asked_about(load):
    days = pd.date_range("2020-01-01", periods=COUNT).strftime("%y-%m-%d")
    with pytest.raises(InputError, match="the year first"):
        load(PLAIN.assign(a=days))
    column = load(PLAIN.assign(a=days), dates="year-first").preprocessing.columns[0]
    assert list(map(year_of, column.range)) == [2020, 2020]
    now = datetime.date.today().year
    due = pd.date_range(f"{now}-01-01", f"{now + 30}-12-31", COUNT).strftime("%d %b %y")
    with pytest.raises(InputError, match="or a century later"):
        load(PLAIN.assign(a=due))
    column = load(PLAIN.assign(a=due), last_year=now + 50).preprocessing.columns[0]
    assert year_of(column.range[0]) == now


def test_arff_is_read_as_weka_reads_it(load):
    text = """@RELATION r % A note.
@attribute n\tinteger [0,1]
@attribute when date "yy-MM-dd'T'HH"
@attribute 'the class' {no, 'yes, 5%'}
@data
0.92\t20-05-02T06\t'yes, 5%' % A note.
?, "21-01-31T00", no, {3}
{1 20-05-03T00}
"""
    data = load(text, "rows.arff")
    np.testing.assert_array_equal(data.features("train")[:, 0], [0.92, np.nan, 0])
    assert pd.Timestamp(data.features("train")[0, 1], unit="s") == pd.Timestamp("2020-05-02 06:00")
    assert data.y.tolist() == [1, 0, 0] and (5 * data.train.weights).tolist() == [3, 9, 3]


def test_merged_cells_give_each_row_their_value(tmp_path):
    book, merged = openpyxl.Workbook(), PLAIN.assign(a=A[::10].repeat(10))
    for row in [["Title"], list(merged), *merged.to_numpy().tolist()]:
        book.active.append(row)
    for cells in ["A1:C1", *(f"A{at}:A{at + 9}" for at in range(3, COUNT, 10))]:
        book.active.merge_cells(cells)
    book.save(tmp_path / "rows.xlsx")
    assert_rows(wann.load_dataset(tmp_path / "rows.xlsx", **WHOLE), merged)


def test_parquets_own_types(tmp_path):
    months = pd.period_range("2001-01", periods=COUNT, freq="M")
    table = pa.Table.from_pandas(PLAIN.assign(a=months))
    ids = pa.array([uuid.UUID(int=at).bytes for at in range(COUNT)], pa.binary(16))
    table = table.append_column("bytes", ids).append_column("uuid", ids.cast(pa.uuid()))
    pq.write_table(table, tmp_path / "rows.parquet")
    known = wann.load_dataset(tmp_path / "rows.parquet", **WHOLE).preprocessing
    assert known.features == ("a", "b") and year_of(known.columns[0].range[0]) == 2001


def test_a_coordinate_is_not_guessed_to_be_the_target(load):
    with pytest.raises(InputError, match="say which column to predict"):
        load(pd.DataFrame({"x": A, "y": B, "z": NOISE}))
