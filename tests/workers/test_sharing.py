"""Pools, a service and plain tasks on one small cluster."""

import subprocess
import sys
import time

import pytest
import ray
from hypothesis import given
from hypothesis import strategies as st

import wann
import workers
from benchmarks.nodes import loopback_cluster
from workers.cluster import embedded
from workers.cluster.sharing import NAMESPACE, Claims
from workers.scheduling import sizing

NETWORKS = [wann.Network(1, 1)] * 4
HANGING_CLIENT = """
import sys, time, wann, workers
workers.Service("shared", sys.argv[1]).evaluate([wann.Network(1, 1)], lambda *_: time.sleep(1e4))
"""


@given(st.integers(0, 64), st.lists(st.integers(1, 80), min_size=1, max_size=5), st.integers(0, 80))
def test_pools_divide_a_cluster_fairly_and_wholly(total, wants, waiting):
    parts = [
        Claims(total, wants[:at] + wants[at + 1 :], waiting=waiting).leave_for(want)
        for at, want in enumerate(wants)
    ]
    assert min(total - waiting, sum(wants)) - 1e-6 <= sum(parts) <= total + 1e-6
    for part, want in zip(parts, wants, strict=True):
        assert min(want, total / (len(wants) + 1)) - 1e-6 <= part <= want


@pytest.fixture(scope="module")
def address():
    with loopback_cluster() as nodes:
        nodes.add(num_cpus=2)
        workers.start_ray(nodes.address)
        yield nodes.address
        ray.shutdown()


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def num_asked():
    return sum(own["namespace"] == NAMESPACE for own in ray.util.list_named_actors(True))


def endless(pool):
    return pool.start(NETWORKS * 2000, lambda *_: time.sleep(0.05) or 0)


def test_a_busy_pool_makes_room_for_others_and_an_idle_one_holds_nothing(address, monkeypatch):
    monkeypatch.setattr(sizing, "_SECONDS_KEPT_IDLE", 2)
    monkeypatch.setattr(sizing, "_SECONDS_PER_TURN", 2)
    monkeypatch.setattr("workers.scheduling.throughput._PROBE", 0)
    monkeypatch.setattr("workers.scheduling.throughput._LONGEST_SHARE", 0.3)
    with workers.WorkerPool(None) as first:
        endless(first)
        until(lambda: ray.available_resources().get("CPU", 0) == 0)
        assert num_asked() == 2  # None is left waiting, for an autoscaler to see.
        with workers.WorkerPool(None) as second:
            endless(second)
            until(lambda: second.busy_seconds > 0)
            assert ray.get(ray.remote(num_cpus=2)(lambda: 7).remote(), timeout=90) == 7
        first.abandon_calls()
        until(lambda: num_asked() == 0)
        assert first.evaluate(NETWORKS[:1], lambda *_: 3)[0].reward == 3
        assert first.num_workers == 1  # One network can use no more.


def test_a_service_takes_turns_and_drops_calls_that_are_cancelled_or_orphaned(address, tmp_path):
    service = workers.Service.start("shared", None, 1)
    try:
        calls = [service.submit(NETWORKS[0], lambda *_: time.sleep(0.1) or 0) for _ in range(900)]
        with subprocess.Popen([sys.executable, "-c", HANGING_CLIENT, address]) as client:
            try:
                until(lambda: len({call["client"] for call in service.status()["calls"]}) == 2)
                until(
                    lambda: (
                        len(ray.wait(calls, num_returns=900, timeout=0)[0])
                        == len(ray.wait(calls, num_returns=900, timeout=1)[0])
                    )
                )  # The newcomer has its turn, and hangs.
                *own, other = service.status()["calls"]
                assert (f"process {client.pid}," in other["client"], len(own) > 100) == (True, True)
                service.cancel(own[-1]["call"])
                assert isinstance(
                    ray.wait(calls[-50:], timeout=30)[0][0].future().exception(), wann.InputError
                )
                with pytest.raises(wann.InputError, match="no open call"):
                    service.cancel(own[-1]["call"])
            finally:
                client.kill()
        until(lambda: service.status()["open_calls"] < len(own) - 5)
        with pytest.raises(wann.InputError, match="already running"):
            workers.Service.start("shared", None, 1)
    finally:
        service.stop()


def test_a_module_that_no_worker_can_find_is_sent(address, tmp_path, monkeypatch):
    (tmp_path / "own_package").mkdir()
    sources = {
        "__init__": "class Task:\n    value = 2",
        "fitness": "def fitness(_, task, s):\n  from . import late\n  return late.X * task.value",
        "late": "X = 21",
    }
    for name, text in sources.items():
        (tmp_path / "own_package" / f"{name}.py").write_text(text)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        from own_package import Task
        from own_package.fitness import fitness
    with workers.WorkerPool(Task()) as pool:
        assert pool.evaluate(NETWORKS[:1], fitness)[0].reward == 42


def test_a_ray_that_lacks_an_override_is_not_started(monkeypatch):
    monkeypatch.delattr("ray._private.node.Node.start_api_server")
    monkeypatch.setattr(ray, "init", lambda **_: pytest.fail("Ray was started"))
    with pytest.raises(wann.InputError, match=r"has no .*start_api_server"):
        embedded.start()


def test_a_ray_client_address_gets_the_way_that_works(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with pytest.raises(wann.InputError, match="ray job submit"):
        workers.WorkerPool(None, address="ray://127.0.0.1:1")
