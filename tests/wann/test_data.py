import functools
import gzip
import hashlib
import http.server
import threading

import numpy as np
import pytest
import torch

import wann
from tests.builders import preprocess
from wann import Dataset, InputError
from wann.data import idx


def idx_bytes(array):
    shape = b"".join(size.to_bytes(4) for size in array.shape)
    return bytes([0, 0, 8, array.ndim]) + shape + array.astype(np.uint8).tobytes()


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A tiny image set, which stands in for MNIST down to its checksums."""
    rng = np.random.default_rng(0)
    arrays = [rng.integers(256, size=(100, 28, 28)), np.arange(100) % 10]
    contents = [idx_bytes(array) for array in (*arrays, arrays[0][:20], arrays[1][:20])]
    (tmp_path / "root/mnist").mkdir(parents=True)
    for name, content in zip(idx.FILES, contents, strict=True):
        (tmp_path / f"root/mnist/{name}.gz").write_bytes(gzip.compress(content))
    checksums = tuple(hashlib.md5(content).hexdigest() for content in contents)
    monkeypatch.setitem(idx.SOURCES, "mnist", idx.Source("http://127.0.0.1:1", checksums))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "root"


@pytest.fixture
def mirror(root, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("WANN_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_digits_splits_are_disjoint_stratified_and_keep_their_test_rows(digits):
    rows = [row.tobytes() for split in digits.splits.values() for row in split.x]
    assert len(set(rows)) == len(rows) == 1797
    assert set(np.bincount(digits.test.y)) <= {35, 36, 37}
    whole = wann.load_dataset("digits", validation_fraction=0)
    assert whole.validation is None
    assert np.array_equal(whole.test.x, digits.test.x)
    assert (digits.x.min(), digits.x.max()) == (0, 1)


def test_standardising_is_fitted_on_the_training_rows(digits):
    data = wann.load_dataset("digits", standardise=True)
    expected = (digits.test.x - digits.x.mean()) / digits.x.std()
    np.testing.assert_allclose(data.test.x, expected, atol=1e-5)


def test_mnist_matches_the_original_preprocessing(shared):
    data = wann.load_dataset("mnist", root=shared / "data")
    expected = np.load(shared / "reference/mnist16-first-50-test-images.npz")["x"]
    assert np.abs(data.test.x[:50] - expected.reshape(50, -1)).max() < 0.05
    assert (len(data.y) + len(data.validation.y), len(data.test.y)) == (60_000, 10_000)


@pytest.mark.parametrize("size", [7, 16, 28])
def test_resizing_is_bilinear(size):
    images = np.random.default_rng(0).integers(256, size=(3, 28, 28), dtype=np.uint8)
    expected = torch.nn.functional.interpolate(
        torch.tensor(images)[:, None] / 255, size=size, mode="bilinear"
    )
    np.testing.assert_allclose(preprocess(images, size, False), expected.flatten(1), atol=1e-5)


def test_deskewing_stands_a_slanted_stroke_upright_and_leaves_a_blank_alone():
    images = np.zeros((2, 16, 16), np.uint8)
    images[0, range(4, 13), range(4, 13)] = 255
    expected = np.zeros((2, 16, 16))
    expected[0, 4:13, 8] = 1
    np.testing.assert_allclose(preprocess(images, 16, True), expected.reshape(2, -1), atol=1e-6)


def test_files_are_found_through_the_environment_compressed_or_not(root, monkeypatch):
    compressed = wann.load_dataset("mnist", root=root, size=8)
    for path in list(root.glob("mnist/*.gz")):
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
        path.unlink()
    monkeypatch.setenv("WANN_DATA", str(root))
    assert compressed.x.shape == (90, 64)
    assert np.array_equal(wann.load_dataset("mnist", size=8).x, compressed.x)


def test_a_download_is_kept_for_the_next_time(root, mirror, monkeypatch):
    downloaded = wann.load_dataset("mnist")
    monkeypatch.setenv("WANN_MIRROR", "http://127.0.0.1:1")
    assert np.array_equal(wann.load_dataset("mnist").x, downloaded.x)
    assert np.array_equal(wann.load_dataset("mnist", root=root).x, downloaded.x)


def test_a_wrong_download_is_not_kept(root, mirror, tmp_path):
    (root / f"mnist/{idx.FILES[0]}.gz").write_bytes(gzip.compress(b"something else"))
    with pytest.raises(InputError, match="checksum"):
        wann.load_dataset("mnist")
    assert not (tmp_path / "cache").exists()


def test_missing_or_damaged_data_is_named(root, tmp_path):
    with pytest.raises(InputError, match=r"download failed.*WANN_DATA"):
        wann.load_dataset("mnist")
    with pytest.raises(InputError, match=r"mnist is missing.*elsewhere"):
        wann.load_dataset("mnist", root=tmp_path / "elsewhere")
    path = root / f"mnist/{idx.FILES[0]}.gz"
    content = path.read_bytes()
    for damaged in (content[:-100], gzip.compress(gzip.decompress(content)[:-1])):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"train-images.*truncated"):
            wann.load_dataset("mnist", root=root)
    with pytest.raises(InputError, match="did you mean 'mnist'"):
        wann.load_dataset("MINST")


def test_tensors_and_images_are_taken():
    data = Dataset(torch.ones(4, 1, 3, 3, dtype=torch.float64), torch.tensor([0, 2, 1, 0]))
    assert (data.x.shape, data.x.dtype, data.num_outputs) == ((4, 9), np.float32, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [[1, np.nan], [0, 0]]}, "nan at row 0, column 1"),
        ({"x": [1, 2]}, "rows x features"),
        ({"y": [0]}, "2 rows need as many labels"),
        ({"y": [0, -1], "num_classes": 2}, "whole numbers"),
        ({"y": [0, 0.5], "num_classes": 2}, "whole numbers"),
        ({"y": ["a", None]}, "y is None at row 1"),
        ({"y": ["a", "b"], "task": "regression"}, "regression needs numbers"),
        ({"x": np.eye(2), "y": None}, "y is missing"),
        ({"test": ([[1]], [0])}, "test split has 1 features"),
        ({"num_classes": 1}, "label 1 is too high"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Dataset(**{"x": [[0, 1], [1, 0]], "y": [0, 1]} | arguments)
