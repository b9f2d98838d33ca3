"""Made-up rows: what they look like, what they teach, and what they must never see."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wann
from tests.builders import mixed_table
from wann.augmentation import distortion, mixing, teacher

BRIEF = wann.Augmentation(num_rows=4000, teacher_effort=0.2)


def made_up(data):
    return data.learnt.at(np.arange(len(data.y), len(data.learnt.y)))


def quadrants(count, seed=0):
    x = np.random.default_rng(seed).uniform(-1, 1, (count, 2))
    return x, (x[:, 0] * x[:, 1] > 0) * 1


@settings(max_examples=10)
@given(st.integers(0, 99))
def test_mixed_rows_could_be_real(seed):
    frame = mixed_table().assign(count=lambda own: own.index % 3)
    data = wann.prepare_dataset(frame, "label")
    rows = mixing.mixed_rows(data, 500, np.random.default_rng(seed))
    rows, real = (pd.DataFrame(x, columns=data.preprocessing.input_names) for x in (rows, data.x))
    assert ((rows >= real.min()) & (rows <= real.max())).all(axis=None)
    assert rows.filter(like="colour").sum(axis=1).isin([0, 1]).all()
    assert rows["count"].isin(real["count"]).all()
    assert len(rows.merge(real)) < 250


def test_the_teacher_labels_new_rows_rightly_and_leaves_the_splits_alone():
    data = wann.Dataset(*quadrants(400), validation=quadrants(50, 1), test=quadrants(50, 2))
    more = BRIEF.applied_to(data)
    x, y = made_up(more)
    assert len(y) == 3600 + 3 * 400 and np.mean(y[:, 0] == (x[:, 0] * x[:, 1] > 0)) > 0.85
    assert "linear" not in more.teacher and sum(more.teacher.values()) == pytest.approx(1)
    assert more.splits == data.splits and data.learnt is data.train
    weights = more.held_out.weights
    assert weights[50:].sum() / weights[0] == pytest.approx(BRIEF.teacher_worth, rel=1e-3)


def test_made_up_rows_depend_on_neither_held_out_rows_nor_threads(monkeypatch):
    found = []
    for seed in (1, 2):
        monkeypatch.setattr(teacher, "cpu_count", lambda seed=seed: seed)
        others = {"validation": quadrants(50, seed), "test": quadrants(50, seed + 2)}
        found.append(BRIEF.applied_to(wann.Dataset(*quadrants(200), **others)).learnt)
    for first, second in zip(*found, strict=True):
        np.testing.assert_array_equal(first, second)


def test_a_perfect_student_has_the_loss_that_real_rows_would_give():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 1))
    more = BRIEF.applied_to(wann.Dataset(x, 2 * x[:, 0] + rng.normal(0, 0.5, 600)))
    line = wann.Network(1, 1, [[0, 1]], weights=[2])
    [score] = wann.evaluate([line], more, wann.FixedWeights(split="held_out"))
    assert -score.reward == pytest.approx(0.25, rel=0.2)


def test_plentiful_rows_get_no_teacher():
    data = wann.Dataset(*quadrants(2500))
    assert BRIEF.applied_to(data) is data


@pytest.mark.parametrize("standardise", [False, True])
def test_copies_differ_from_their_images_by_the_distortion_alone(standardise):
    data = wann.load_dataset("digits", standardise=standardise)
    errors = []
    for strength in (0, 0.5, 2):
        x, y = distortion.with_copies(data, len(data.y), strength, np.random.default_rng(0))
        assert y.tolist() == 2 * data.y.tolist()
        errors.append(np.abs(x[len(data.y) :] - data.x).mean())
    assert errors[0] < 1e-5 < 0.01 < errors[1] < errors[2] / 2


def test_a_table_cannot_be_distorted():
    with pytest.raises(wann.InputError, match="distortion is for images"):
        wann.Augmentation(distortion=1).applied_to(wann.Dataset(*quadrants(20)))
