import json
import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import search
import wann
import workers
from search.config.reading import SHIPPED, load_config
from search.run.checkpoint import Checkpoint, Island
from search.run.idle_workers import IdleWorkers
from search.run.rounds import steps
from search.strategies.blind.grafting import Grafting
from tests.builders import networks, random_network
from wann.formats.compact import compact, expanded
from wann.network.addition import Addition
from wann.scoring.fitness import OwnTask

BLIND = {"evolution.population_size": 8, "environment.arguments": {"max_steps": 60}}
GUIDED = {"evolution.population_size": 4, "evolution.num_sizes": 2, "training.num_epochs": 1}
ISLANDS = {"evolution.islands": 3, "evolution.migration_interval": 2, "run.confirmation_trials": 3}


@pytest.fixture(scope="module")
def ray_running():
    with workers.WorkerPool(None, 1):
        yield


def results(checkpoint):
    rows = [
        {key: value for key, value in dict(row).items() if "seconds" not in key}
        for row in checkpoint.history
    ]
    return rows, checkpoint.model_dump(exclude={"history", "config"})


def run(name, changes, num_workers, lengths, **more):
    """It goes through JSON after each of the lengths."""
    checkpoint = None
    for length in lengths:
        config = load_config(SHIPPED / f"{name}.yaml", changes | {"run.generations": length})
        task = config.load_task()
        checkpoint = (checkpoint or Checkpoint.first(config, task)).continued_with(config)
        with workers.WorkerPool(task, num_workers) as pool:
            *_, checkpoint = steps(checkpoint, pool, **more)
        checkpoint = Checkpoint.model_validate(json.loads(json.dumps(checkpoint.model_dump())))
    return results(checkpoint)


@pytest.mark.parametrize(
    ("name", "changes"), [("swingup", BLIND), ("digits", GUIDED | {"evolution.migration_lag": 0})]
)
def test_neither_workers_nor_resuming_change_anything(ray_running, name, changes):
    expected = run(name, changes | ISLANDS, 0, [9])
    assert run(name, changes | ISLANDS, 0, [1, 4, 5, 9]) == expected
    assert run(name, changes | ISLANDS, 2, [9]) == expected
    assert {row["networks"] for row in expected[0]} == {3 * changes["evolution.population_size"]}


@pytest.mark.parametrize(("name", "changes"), [("swingup", BLIND), ("digits", GUIDED)])
def test_one_island_is_the_usual_search(name, changes):
    assert run(name, changes, 0, [3, 7], on_worker=True) == run(name, changes, 0, [7])


@pytest.mark.parametrize(("lag", "arrival"), [(0, 2), (1, 4)])
def test_migrants_arrive_after_their_lag(lag, arrival):
    together = run("swingup", BLIND | ISLANDS | {"evolution.migration_lag": lag}, 0, [5])[0]
    apart = run("swingup", BLIND | ISLANDS | {"evolution.migration_interval": 99}, 0, [5])[0]
    assert together[:arrival] == apart[:arrival]
    assert together[arrival] != apart[arrival]


@given(st.lists(networks(), max_size=5))
def test_a_compact_island_holds_its_networks(population):
    population += [net.with_weights(None).with_metadata({"é": 1}) for net in population[:1]]
    island = expanded(Island, compact(Island(population=population, front=[], champion=None)))
    assert [(n, n.metadata) for n in island.population] == [(n, n.metadata) for n in population]


def test_an_island_that_keeps_losing_workers_is_scored_in_shares(ray_running, tmp_path):
    deadly, fine = wann.Network(1, 1, [[0, 1]]), wann.Network(1, 1, [[wann.BIAS, 1]])
    for name, network in ("a", deadly), ("b", fine):
        network.save(tmp_path / f"{name}.json")

    def fitness(network, fuse, seed):
        if network == deadly and len(fuse.read_text()) < 3:
            fuse.write_text(fuse.read_text() + "x")
            os.kill(os.getpid(), signal.SIGKILL)
        return float(network == deadly)

    (fuse := tmp_path / "fuse").touch()
    changes = {"fitness": fitness, "run.start_from": [str(tmp_path)], "run.generations": 1}
    config = load_config(SHIPPED / "swingup.yaml", changes | {"evolution.population_size": 2})
    first = Checkpoint.first(config, OwnTask(fuse, 1, 1))
    with workers.WorkerPool(OwnTask(fuse, 1, 1), 1) as pool:
        [checkpoint] = steps(first, pool, on_worker=True)
    assert (fuse.read_text(), checkpoint.champion.network) == ("xxx", deadly)


def test_the_command_keeps_a_folder_and_refuses_other_islands_later(cli):
    changes = [f"--set={key}={value}" for key, value in (BLIND | ISLANDS).items()]
    cli("search", "swingup", *changes, "--generations=3", "--workers=0", "--out=run")
    assert "cannot change" in cli("resume", "run", "--set=evolution.islands=4", status=2).err
    cli("resume", "run", "--generations=5")
    cli("report", "run")
    with h5py.File("run/history.h5") as history:
        assert np.array_equal(history["generation"], range(1, 6))
    assert json.loads(Path("run/summary.json").read_text())["networks_scored"] == 5 * 24


def test_ask_and_tell_refuses_islands():
    with pytest.raises(wann.InputError, match=r"search\.evolve"):
        search.Search(2, 1, islands=2)


@pytest.mark.parametrize(
    ("changes", "busy", "advice"),
    [
        ({}, 2, "about 2.0 of 16 workers busy. Set evolution.islands to 16"),
        ({"evolution.islands": 4}, 4, "no more than 4 of 16 workers. Set evolution.islands to 16"),
        ({"evolution.islands": 16}, 4, "Set evolution.migration_interval to 64"),
        ({"evolution.islands": 16}, 15, None),
    ],
)
def test_idle_workers_get_advice_once(caplog, changes, busy, advice):
    class Pool:
        most_workers, workers_started, busy_seconds = 16, 16, 0

    checkpoint = Checkpoint.first(load_config(SHIPPED / "swingup.yaml", changes), wann.SwingUp())
    idle_workers = IdleWorkers(Pool)
    for now in range(100):
        Pool.busy_seconds = busy * now
        idle_workers.watch(checkpoint, now)
    assert [advice in message for message in caplog.messages] == [True] * bool(advice)


@given(st.integers(0, 999))
def test_a_graft_adds_the_donors_own_parts_and_keeps_the_hosts(seed):
    host, rng = random_network(seed, 5, 2, 4, 0.4), np.random.default_rng(seed)
    assert Grafting(host, host).child(rng) is None
    neuron = Addition(0, (0, 1), (5,), "sine", (0.3, 0.4))
    donor = host.with_additions([neuron])
    donor = donor.with_weights([*donor.weights[:-1], 2])
    x = rng.normal(size=(5, 5))
    child = Grafting(host, donor).child(rng)
    assert child.num_connections == donor.num_connections
    np.testing.assert_allclose(wann.predict(child, x), wann.predict(donor, x), atol=1e-5)
