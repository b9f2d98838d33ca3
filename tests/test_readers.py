"""Whatever a file holds: a result or an `InputError`, and within a cap on memory."""

import contextlib
import csv
import io
import json
import resource
import zipfile
from functools import reduce
from operator import getitem

import h5py
import numpy as np
import psutil
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import wann
from search.config.reading import SHIPPED, load_config
from search.run.checkpoint import Checkpoint
from tests.builders import mixed_table, random_network

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning", "ignore::wann.SettingWarning")

EXTREMES = [0, -1, 1, 2, 10**9, 10**30, 0.5, 1e300, -1e300, 1e-300, float("nan"), True, None, ""]
VALUES = st.recursive(
    st.sampled_from(EXTREMES) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
CELLS = st.sampled_from(
    ["", "?", "NA", "1", "-2.5", "1,5", "1e999", "1e308", "9" * 30, "2020-01-02", "1/2/2020", "5%"]
) | st.text(max_size=4)
MANY = settings(max_examples=300)


@pytest.fixture(scope="module", autouse=True)
def memory_cap():
    before = resource.getrlimit(resource.RLIMIT_DATA)
    in_use = psutil.Process().memory_info().data
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + 2 * 10**9, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("readers")


@contextlib.contextmanager
def result_or_one_line():
    try:
        yield
    except wann.InputError as error:
        assert 0 < len(str(error)) < 2000


def places_in(document, above=()):
    keys = document if isinstance(document, dict) else range(min(len(document), 3))
    for key in keys:
        yield (*above, key)
        if isinstance(document[key], dict | list):
            yield from places_in(document[key], (*above, key))


def altered(document, data):
    """A copy with one or two of its values replaced."""
    document = json.loads(json.dumps(document))
    for _ in range(data.draw(st.integers(1, 2))):
        *above, key = data.draw(st.sampled_from(list(places_in(document))))
        reduce(getitem, above, document)[key] = data.draw(st.sampled_from(EXTREMES) | VALUES)
    return document


def spoilt(content, data):
    start = data.draw(st.integers(0, len(content)))
    end = data.draw(st.sampled_from([start, start + 1, start + 9, len(content)]))
    return content[:start] + data.draw(st.binary(max_size=4)) + content[end:]


@MANY
@given(st.data(), st.sampled_from(",;\t "), st.integers(1, 4), st.booleans())
def test_generated_tables(folder, data, delimiter, width, is_spoilt):
    rows = [["a", "b", "c", "label"][-width:]]
    rows += [[i * 7 % 11, i % 3, i / 4, "xy"[i % 2]][-width:] for i in range(20)]
    for _ in range(data.draw(st.integers(0, 6))):
        column, cell = data.draw(st.integers(0, width - 1)), data.draw(CELLS)
        for row in rows[data.draw(st.integers(0, 20)) :: data.draw(st.sampled_from([1, 2, 30]))]:
            row[column] = cell
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    content = text.getvalue().encode()
    (folder / "table.csv").write_bytes(spoilt(content, data) if is_spoilt else content)
    with result_or_one_line():
        assert np.isfinite(wann.load_dataset(folder / "table.csv").x).all()


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "csv.gz", "npz", "arff"])
def test_spoilt_files_of_every_kind(folder, suffix):
    table, path = mixed_table(30).drop(columns="day"), folder / f"table.{suffix}"
    arff = "@relation r\n@attribute a real\n@attribute class {x,y}\n@data\n" + "1,x\n2,y\n" * 9
    {
        "parquet": table.to_parquet,
        "xlsx": table.to_excel,
        "csv.gz": lambda path: table.to_csv(path, compression={"method": "gzip", "mtime": 0}),
        "npz": lambda path: np.savez(path, x=table[["income"]], y=table.label == "yes"),
        "arff": lambda path: path.write_text(arff),
    }[suffix](path)
    content = path.read_bytes()

    @settings(max_examples=100)
    @given(st.data())
    def check(data):
        path.write_bytes(spoilt(content, data))
        with result_or_one_line():
            assert np.isfinite(wann.load_dataset(path).x).all()

    check()


@MANY
@given(st.data(), st.sampled_from(["digits", "digits-agnostic", "swingup", "permuted-mnist"]))
def test_generated_configs(folder, digits, data, name):
    sections = load_config(SHIPPED / f"{name}.yaml", {"evolution.population_size": 2}).sections()
    (folder / "config.yaml").write_text(yaml.safe_dump(altered(sections, data)))
    with result_or_one_line():
        config = load_config(folder / "config.yaml")
        task = config.load_task() if config.environment else digits
        population = Checkpoint.first(config, task).search.population
        assert len(population) == config.evolution.population_size


@pytest.fixture(scope="module")
def saved(folder):
    data = wann.prepare_dataset(mixed_table(), "label")
    network = random_network(0, data.num_inputs, 2, 2).with_preprocessing(data.preprocessing)
    network.save(folder / "whole.json")
    return json.loads((folder / "whole.json").read_text())


@MANY
@given(st.data(), st.booleans())
def test_generated_networks(folder, saved, data, is_riekes):
    his = {"in_size": 5, "out_size": 2, "num_neurons": 8, "connections": [[0, 7], [7, 5]]}
    document = altered(his | {"weights": [1, 2]} if is_riekes else saved, data)
    (folder / "network.json").write_text(json.dumps(document))
    with result_or_one_line():
        network = wann.Network.load(folder / "network.json")
        rows = np.ones((9, 5)) if is_riekes else mixed_table(9).drop(columns="label")
        assert len(wann.predict_labels(network, rows)) == 9


@given(st.data())
def test_spoilt_learners(folder, data):
    learner, path = wann.Learner(wann.dense_network(2, [2], 2)), folder / "learner.h5"
    learner.save(path)
    path.write_bytes(spoilt(path.read_bytes(), data))
    with result_or_one_line():
        assert wann.Learner.load(path).network == learner.network


@pytest.mark.parametrize(
    ("config", "setting", "message"),
    [
        ("digits", "training.num_epochs=1000000000", "less than or equal to 1000000"),
        ("digits", "training={num_epochs: 1000000, batch_size: 1}", "batches, over the limit"),
        ("digits", "evolution.population_size=1000000", "networks, over the limit"),
        ("swingup", "agnostic.num_trials=1000000000", "less than or equal to 100000"),
        ("swingup", "run.confirmation_trials=1000000000", "less than or equal to 100000"),
        ("swingup", "evolution.tournament_size=1000000000", "x tournament_size is over"),
        ("swingup", "evolution.num_mutations_per_generation=1000000000", "less than or equal"),
        ("swingup", "environment.arguments={max_steps: 100000000000}", "up to 10,000,000"),
        ("digits-continual-search", "tasks.num_tasks=1000000000", "less than or equal"),
        ("digits-continual-search", "continual.num_epochs=1000000000", "less than or equal"),
    ],
)
def test_an_absurd_setting_is_refused(cli, tmp_path, config, setting, message):
    [line] = cli("search", config, f"--set={setting}", "--workers=0", status=2).err.splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("suffix", ["npz", "h5"])
@pytest.mark.parametrize("shape", [(1_900_000, 1000), (400_000_000, 1), (100, 4_000_000)])
def test_a_small_file_that_declares_a_vast_array_is_refused(folder, suffix, shape):
    path = folder / f"vast.{suffix}"
    if suffix == "h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("x", shape, np.uint8)
    else:
        with zipfile.ZipFile(path, "w") as archive, archive.open("x.npy", "w") as part:
            header = {"descr": "|u1", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(part, header)
    with pytest.raises(wann.InputError, match="over the limit"):
        wann.load_dataset(path)


def test_many_epochs_take_no_more_memory_than_their_losses():
    """The order of all their rows at once would be over the cap."""
    data = wann.Dataset(np.ones((100_000, 1)), np.arange(100_000) % 2)
    training = wann.Training(num_epochs=2000, batch_size=100_000, shuffle=False)
    [score] = wann.evaluate([wann.Network(1, 2)], data, training)
    assert score.batch_losses.shape == (2000, 1)
