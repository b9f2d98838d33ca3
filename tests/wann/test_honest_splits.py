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
