"""Data that comes as arrays: from files, and from Python."""

import h5py
import numpy as np
import pandas as pd
import pytest
import torch

import wann
from wann import InputError
from wann.files import MAX_DATA_BYTES

X = np.random.default_rng(0).normal(size=(40, 3))
Y = np.array(["cat", "dog"] * 20)


def assert_same(data, expected):
    assert data.preprocessing.classes == expected.preprocessing.classes
    assert list(data.splits) == list(expected.splits)
    for name, split in data.splits.items():
        np.testing.assert_array_equal(split.x, expected.splits[name].x)
        np.testing.assert_array_equal(split.y, expected.splits[name].y)


def test_files_and_frames_give_what_arrays_give(tmp_path):
    np.savez(tmp_path / "named.npz", X=X, labels=Y)
    np.savez_compressed(tmp_path / "unnamed.npz", X, Y)
    with h5py.File(tmp_path / "pets.h5", "w") as file:
        file["x"], file["y"], file["feature_names"] = X, Y.tolist(), list("abc")
    frame = pd.DataFrame(X, columns=list("abc")).assign(label=Y)
    frame.rename(columns={"label": "target"}).to_csv(tmp_path / "pets.tsv", sep="\t", index=False)
    loaded = [wann.load_dataset(path) for path in sorted(tmp_path.iterdir())]
    for data in [*loaded, wann.prepare_dataset(frame, "label")]:
        assert_same(data, wann.prepare_dataset(X, Y))
    assert loaded[1].preprocessing.features == ("a", "b", "c")


def test_a_files_own_test_split_is_kept(tmp_path):
    with h5py.File(tmp_path / "pets.h5", "w") as file:
        for name, rows in (("train", np.s_[:30]), ("test", np.s_[30:])):
            file[f"{name}/x"], file[f"{name}/y"] = X[rows], Y[rows].tolist()
    data = wann.load_dataset(tmp_path / "pets.h5", validation_fraction=0, standardise=False)
    assert_same(data, wann.Dataset(X[:30], Y[:30], test=(X[30:], Y[30:])))


def test_a_torch_data_set_with_gaps_in_its_labels():
    labels = np.array([3, 70] * 20)
    tensors = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(labels))
    for given in (tensors, torch.utils.data.Subset(tensors, range(40))):
        assert_same(data := wann.Dataset(given), wann.Dataset(X, labels))
    assert (data.preprocessing.classes, data.y[:2].tolist()) == ((3, 70), [0, 1])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X}, "needs the arrays x and y"),
        ({"x": X, "y": Y[:5]}, "40 rows need as many labels"),
        ({"x": X, "y": Y.astype(object)}, "holds Python objects"),
        ({"x": X, "data": X, "y": Y}, "has both 'x' and 'data'"),
        ({"x": np.where(X[2, 1] == X, np.inf, X), "y": Y}, "inf at row 2, column 1"),
    ],
)
def test_a_fault_is_named(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=f"bad.npz: .*{message}"):
        wann.load_dataset(tmp_path / "bad.npz")


def test_data_past_the_limit_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "small-until-unpacked.h5", "w") as file:
        file.create_dataset("x", (10**7, 10**5), "f4", chunks=True)
    with (tmp_path / "holes.csv").open("wb") as file:
        file.truncate(MAX_DATA_BYTES + 1)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="limit"):
            wann.load_dataset(path)
