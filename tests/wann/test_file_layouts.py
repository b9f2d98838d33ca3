"""Files as other programs lay them out give the same rows as plain ones."""

import datetime
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest

import wann
from wann import files

X = np.random.default_rng(0).normal(size=(60, 3))
FRAME = pd.DataFrame(X, columns=list("abc")).assign(
    town=np.repeat(["p", "q", "r"], 20), target=np.arange(60) % 2
)


def test_soft_links_are_followed(tmp_path):
    with h5py.File(path := tmp_path / "rows.h5", "w") as file:
        file["raw/a"], file["raw/b"], file["held/x"], file["held/y"] = X, X[:, 0], X + 1, X[:, 0]
        file["x"], file["y"], file["test"] = map(h5py.SoftLink, ["/raw/a", "/raw/b", "/held"])
        file["features"], file["nowhere"] = h5py.SoftLink("/x"), h5py.SoftLink("/gone")
    data = wann.load_dataset(path, validation_fraction=0)
    assert (data.features("train") == X).all() and (data.features("test") == X + 1).all()


@pytest.mark.parametrize("folder", ["parts", "table.parquet"])
def test_a_folder_of_parquet_parts_is_one_table(tmp_path, folder):
    FRAME.to_parquet(whole := tmp_path / "whole.parquet")
    (parts := tmp_path / folder).mkdir()
    for at in range(3):
        FRAME[20 * at :][:20].to_parquet(parts / f"part-{at}.snappy.parquet")
    (parts / "_SUCCESS").touch()
    assert wann.load_dataset(parts).checksum() == wann.load_dataset(whole).checksum()
    FRAME.to_parquet(by_town := tmp_path / "by town", partition_cols=["town"])
    assert wann.load_dataset(by_town).checksum() == wann.load_dataset(whole).checksum()
    FRAME[["a", "target"]].to_parquet(parts / "other.parquet")
    with pytest.raises(wann.InputError, match="has other columns than"):
        wann.load_dataset(parts)


def test_big_endian_columns_are_read(tmp_path):
    swapped = FRAME.astype({"a": ">f8", "target": ">i4"}).assign(n=np.arange(60, dtype=">i2") % 7)
    plain = FRAME.assign(n=np.arange(60) % 7)
    assert wann.Dataset(swapped, "target").checksum() == wann.Dataset(plain, "target").checksum()
    checksums = set()
    for order in "<>":
        x, y = X.astype(f"{order}f4"), np.arange(60, dtype=f"{order}i8") % 2
        np.savez(tmp_path / "rows.npz", x=x, y=y.astype(f"{order}i8"))
        checksums.add(wann.load_dataset(tmp_path / "rows.npz").checksum())
    assert len(checksums) == 1


def test_a_rename_that_is_refused_for_a_moment_is_tried_again(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "in use")] * 2, Path.replace

    def once_free(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", once_free)
    files.write_atomically(tmp_path / "file", b"whole")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


def test_a_workbooks_durations_may_pass_a_day(tmp_path):
    book, hours = openpyxl.Workbook(), np.arange(60) * 7 % 61
    book.active.append(["wait", "target"])
    for row, count in enumerate(hours.tolist(), 2):
        book.active.append([datetime.timedelta(hours=count), row % 2])
    book.save(path := tmp_path / "rows.xlsx")
    data = wann.load_dataset(path, test_fraction=0, validation_fraction=0)
    assert data.features("train")[:, 0].tolist() == (3600 * hours).tolist()
