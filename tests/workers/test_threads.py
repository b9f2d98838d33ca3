"""Scoring on the driver's own threads."""

import sys
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import search
import wann
import workers
from search.run import driver
from wann import deadline, threads
from workers.cluster import connection
from workers.scheduling.worker import InProcess, Request
from workers.settings import PoolSettings

SHARED = wann.WeightAgnostic(num_samples=200, num_trials=2)


def relatives(task, count):
    inputs, outputs = task.num_inputs, task.num_outputs
    parent = wann.Network(inputs, outputs, [[at, inputs + at % outputs] for at in range(inputs)])
    return wann.Population.of(
        parent.with_split(at % inputs, ("sine", "relu", "abs")[at % 3]) for at in range(count)
    )


@pytest.mark.parametrize("count", [2, 20, 150])
@pytest.mark.parametrize("name", ["digits", "swingup"])
def test_threads_give_the_same_scores(name, count, digits):
    task = digits if name == "digits" else wann.SwingUp(max_steps=50)
    networks = relatives(task, count)
    scores = InProcess(task, "cpu", False, 3).score(networks, Request(SHARED, 4))()
    assert [s.rewards for s in scores] == [
        s.rewards for s in wann.evaluate(networks, task, SHARED, 4)
    ]
    assert len(set(scores.reward)) > count // 15


@pytest.mark.parametrize("asked", [{}, {"workers": 2}, {"worker_timeout": 5}, {"address": "a:1"}])
def test_what_the_user_asks_of_workers_rules_threads_out(digits, monkeypatch, asked):
    def refuse(*_):
        raise ConnectionError

    monkeypatch.setattr(connection, "hold", refuse)
    monkeypatch.delitem(sys.modules, "ray", raising=False)
    if asked:
        with pytest.raises(ConnectionError):
            workers.WorkerPool.from_settings(digits, PoolSettings(**asked), suits_threads=True)
    else:
        assert not workers.WorkerPool.from_settings(digits, PoolSettings(), True).has_workers


@pytest.mark.parametrize("config", ["digits", "digits-agnostic"])
def test_a_search_on_threads_equals_one_without(config, tmp_path, monkeypatch):
    for module in driver, workers.pool:
        monkeypatch.setattr(module, "num_cores", lambda: 2)
    monkeypatch.delattr(connection, "hold")
    monkeypatch.delitem(sys.modules, "ray", raising=False)
    on_threads, plain = (
        search.evolve(
            "digits", None, tmp_path / str(count), config=config, generations=3, workers=count
        )
        for count in (None, 0)
    )
    assert on_threads.front == plain.front


def test_a_failure_ends_the_other_calls():
    has_begun, has_ended = threading.Event(), threading.Event()

    def endless():
        has_begun.set()
        with pytest.raises(deadline.OutOfTimeError):
            while True:
                deadline.check()
        has_ended.set()

    wait = threads.start_in_threads([lambda: 1 / 0, endless])
    has_begun.wait()
    with pytest.raises(ZeroDivisionError):
        wait()
    has_ended.wait()


def test_waiting_ends_at_a_deadline_that_the_calls_do_not_know():
    is_released = threading.Event()
    wait = threads.start_in_threads([is_released.wait])
    with pytest.raises(deadline.OutOfTimeError), deadline.at(0):
        wait()
    is_released.set()


def test_linear_algebra_keeps_one_thread_until_the_last_user_leaves():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    threads._executor().shutdown()  # An earlier test's abandoned work may still hold the limit.
    threads._executor.cache_clear()
    threads._thread_pools.cache_clear()
    with threadpool_limits(2, "blas"):
        before, first, second = counts(), threads.one_blas_thread(), threads.one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == before
