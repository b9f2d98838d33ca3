"""No test or validation row has been trained on, nor has a copy that chance cannot explain."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wann
from wann.tasks.data_source import DataSource

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")


def rows_of(count, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 4)).round(3), columns=list("abcd"))
    return frame.assign(town=rng.choice(list("pqrs"), count), target=rng.choice(["n", "y"], count))


def members(data, split):
    rows = data.features(split) if split in data.splits else np.zeros((0, 4))
    return set(map(tuple, rows[:, :4].astype(np.float32).tolist()))


def held_out(data):
    return members(data, "test") | members(data, "validation")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("splits")

    def load(frame, known=None, test=None, splits=True, earlier=(), suffix="csv", **options):
        path = folder / f"rows.{suffix}"
        getattr(frame, f"to_{suffix}")(path, index=False)
        if test is not None:
            test.to_csv(folder / "test.csv", index=False)
            options["test"] = str(folder / "test.csv")
        return DataSource(name=str(path), **options).load(known, splits, earlier)

    return load


@pytest.mark.parametrize("options", [{}, {"group": "site"}, {"time": "at", "ignore": "at"}])
def test_copies_stay_in_one_split(load, options):
    rows = rows_of(200)
    rows = pd.concat([rows, *[rows[:30]] * 5]).sample(frac=1, random_state=0)
    more = {"site": np.arange(350) % 40} if "group" in options else {"at": np.arange(350)}
    data = load(rows.assign(**more if options else {"id": range(350)}), **options)
    assert len(members(data, "test")) > 10 and not held_out(data) & members(data, "train")


def test_rows_that_chance_repeats_are_split_as_any_others(load):
    def survey(count, seed):
        answers = np.random.default_rng(seed).choice(["no", "yes"], (count, 4))
        return pd.DataFrame(answers, columns=["a", "b", "c", "target"])

    data = load(rows := survey(1000, 0))
    assert len(data.test.y) == 200 and len(np.unique(data.test.x, axis=0)) == 8
    assert len(load(rows, test=survey(300, 1)).test.y) == 300
    assert load(survey(1000, 2), data.preprocessing, splits=False).is_unseen
    longer = load(pd.concat([survey(50, 3), rows]), data.preprocessing, splits=False)
    assert (len(longer.y), len(longer.test.y)) == (len(data.y), 250)


CHANGES = st.fixed_dictionaries(
    {
        "added": st.sampled_from([0, 1, 150]),
        "kept": st.sampled_from([1, 0.6]),
        "order": st.integers(0, 9),
        "suffix": st.sampled_from(["csv", "parquet"]),
        "split_seed": st.integers(0, 3),
        "test_fraction": st.sampled_from([0.2, 0.4, 0]),
        "way": st.sampled_from(["train", "evaluate", "start from"]),
    }
)


@settings(max_examples=25)
@given(st.lists(CHANGES, min_size=1, max_size=3))
def test_no_trained_row_is_held_out_however_the_file_changes(load, steps):
    data = load(rows := rows_of(200))
    known, trained = data.preprocessing, members(data, "train")
    for number, step in enumerate(steps, 1):
        step, rows = dict(step), pd.concat([rows, rows_of(step["added"], number)])
        del step["added"]
        now = rows.sample(frac=step.pop("kept"), random_state=step.pop("order"))
        if (way := step.pop("way")) == "start from":
            data = load(now, earlier=[known], **step)
        else:
            data = load(now[now.columns[::-1]], known, splits=way == "train", **step)
        assert not held_out(data) & trained
        assert sum(len(own.y) for own in data.splits.values()) == len(now)
        if way != "evaluate":
            known, trained = data.preprocessing, trained | members(data, "train")
            assert load(now, known, **step).checksum() == data.checksum()


def test_old_test_rows_stay_test_rows(load):
    data = load(rows := rows_of(200))
    again = load(pd.concat([rows_of(100, 1), rows.sort_values("a")]), data.preprocessing)
    assert members(again, "test") > members(data, "test") and len(again.test.y) == 60


def test_a_test_file_loses_the_rows_that_training_has(load):
    rows, fresh = rows_of(200), rows_of(50, 1)
    data = load(rows, test=pd.concat([rows[:30], fresh]))
    assert len(data.test.y) == 50 and "left out 30 test rows" in data.warnings[0]
    with pytest.raises(wann.InputError, match="every test row is also among those for training"):
        load(rows, test=rows[::2])


def subjects(name, labels, count=30):
    rng, own = np.random.default_rng(0), np.arange(count).repeat(10)
    x = rng.normal(size=(count, 3))[own] + rng.normal(0, 0.1, (len(own), 3))
    return pd.DataFrame(x.round(3)).add_prefix("x").assign(**{name: own, "target": labels[own]})


@pytest.mark.parametrize(
    "frame",
    [
        subjects("who", np.random.default_rng(1).integers(2, size=30)),
        subjects("who", np.arange(30) // 15),
        subjects("who", np.random.default_rng(1).normal(size=30)),
        subjects("who", np.arange(30) % 3).assign(who=lambda own: "P" + own.who.astype(str)),
    ],
    ids=["at random", "in blocks", "amounts", "texts"],
)
def test_subjects_that_decide_the_label_are_asked_about(load, frame):
    with pytest.raises(wann.InputError, match=r"--group 'who'.*data.columns.who=category"):
        load(frame)
    assert "who" not in load(frame, group="who").preprocessing.features
    assert "who" in load(frame, columns={"who": "category"}).preprocessing.features


def test_an_age_that_decides_the_label_is_a_feature(load):
    ages = np.arange(300) % 50 + 20
    assert "age" in load(rows_of(300).assign(age=ages, target=ages > 45)).preprocessing.features


def answers(count, seed=0):
    values = np.random.default_rng(seed).integers(1, 4, (count, 4))
    return pd.DataFrame(values, columns=["a", "b", "c", "target"])


@pytest.mark.parametrize("added", [0, 60])
def test_groups_and_times_hold_among_rows_that_chance_repeats(load, added):
    # The weight says which row is which, and is no part of its hash.
    rows = answers(600 + added).assign(w=lambda all_rows: 1.0 + all_rows.index)

    def places(data, split):
        weights = data.splits[split].weights
        return np.rint(weights / np.diff(np.unique(weights)).min()).astype(int) - 1

    rows = rows.assign(site=rows.index // 6, at=-rows.index)
    for options in {"group": "site", "ignore": "at"}, {"time": "at", "ignore": ["at", "site"]}:
        known = load(rows[:600], weight="w", **options).preprocessing
        data = load(rows, known, weight="w", **options)
        train, test = places(data, "train"), places(data, "test")
        assert len(test) > 100
        assert (
            not set(train // 6) & set(test // 6) if "group" in options else max(test) < min(train)
        )


def test_a_new_group_column_leaves_no_group_in_two_splits(load):
    rows = rows_of(200).assign(site=np.arange(200) // 2)
    data = load(rows, earlier=[load(rows, ignore="site").preprocessing], group="site")
    site_of = dict(zip(map(tuple, rows[list("abcd")].to_numpy(np.float32)), rows.site, strict=True))
    train, test = ({site_of[row] for row in members(data, own)} for own in ("train", "test"))
    assert test and not train & test


def test_many_copies_of_whole_numbers_stay_together(load):
    rows = pd.DataFrame(np.random.default_rng(0).integers(256, size=(100, 20))).add_prefix("p")
    data = load(pd.concat([rows.assign(target=rows.index % 2)] * 10))
    assert members(data, "test") and not held_out(data) & members(data, "train")


def test_a_larger_fresh_sample_is_not_taken_for_the_old_rows(load):
    assert len(load(answers(600), test=answers(3000, 1)).test.y) == 3000


def test_a_network_without_hashes_may_have_trained_on_any_row(tmp_path):
    rows = rows_of(200)
    x, y = rows[list("abcd")].to_numpy(), np.arange(200) % 2
    np.savez(tmp_path / "rows.npz", x=x, y=y)
    source, known = DataSource(name=str(tmp_path / "rows.npz")), wann.Dataset(x, y).preprocessing
    assert source.load(known).test is None and source.load(earlier=[known]).test is None
    seen = source.load().seen
    assert wann.Dataset(x[:100], y[:100], test=(x[100:], y[100:])).tests_on(seen)
    assert not wann.Dataset(x, y, test=(x + 1, y)).tests_on(seen)


def test_given_validation_rows_are_no_test_rows(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(400, 3)), np.arange(400) % 2
    parts = {"train": np.s_[:200], "val": np.s_[200:300], "test": np.s_[200:]}
    arrays = {f"{a}_{name}": b[at] for name, at in parts.items() for a, b in (("x", x), ("y", y))}
    np.savez(tmp_path / "rows.npz", **arrays)
    assert len(wann.load_dataset(tmp_path / "rows.npz").test.y) == 100


def test_rows_are_judged_alike_on_every_reading(load):
    rows = rows_of(60)[["a", "b"]].abs().assign(id=range(60), target=np.arange(60) % 7 + 0.5)
    last = {"a": rows.a.mean(), "b": rows.b.mean() + 1, "id": 60, "target": rows.target.sum()}
    rows = pd.concat([rows, pd.DataFrame([last])]).drop(columns="b")
    data = load(rows)
    assert load(rows, data.preprocessing).checksum() == data.checksum()


def test_a_class_that_looks_like_a_code_is_kept_or_asked_about(load):
    rows = rows_of(200).assign(target=np.resize([0, 1, 2, 99], 200))
    with pytest.raises(wann.InputError, match="99 stands apart"):
        load(rows)
    data = wann.prepare_dataset(rows[list("abcd")], rows.target.to_numpy(), task="classification")
    assert data.preprocessing.classes == (0, 1, 2, 99)


def test_a_shuffled_rank_that_decides_the_label_is_asked_about(load):
    rank = np.random.default_rng(0).permutation(320)[:200] + 100
    with pytest.raises(wann.InputError, match="If it is an id"):
        load(rows_of(200).assign(height=rank, target=rank > 260))
    assert "height" not in load(rows_of(200).assign(height=rank)).preprocessing.features
