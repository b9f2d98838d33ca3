import math

import pytest

import wann
import workers
from tests.builders import random_network
from workers import threads
from workers.settings import PoolSettings

SHARED = wann.WeightAgnostic(num_samples=200, num_trials=2)


def relatives(task):
    inputs, outputs = task.num_inputs, task.num_outputs
    parent = wann.Network(inputs, outputs, [[at, inputs + at % outputs] for at in range(inputs)])
    return [parent.with_split(at % inputs, ("sine", "relu", "abs")[at % 3]) for at in range(150)]


@pytest.fixture(autouse=True)
def any_call_is_quick(monkeypatch):
    monkeypatch.setattr(threads, "_LONGEST_CALL", math.inf)


@pytest.mark.parametrize("name", ["digits", "swingup"])
def test_threads_take_over_and_give_the_same_scores(name, digits):
    task = digits if name == "digits" else wann.SwingUp(max_steps=50)
    networks = relatives(task)
    with workers.WorkerPool(task, 0) as pool:
        scorer = threads.PoolOrThreads(pool, 3)
        first = scorer.start(networks, SHARED, 4)()
        assert not scorer.has_used_threads
        second = scorer.start(networks, SHARED, 4)()
    assert scorer.has_used_threads
    assert [score.rewards for score in second] == [score.rewards for score in first]
    assert len({score.reward for score in second}) > 10


@pytest.mark.parametrize(
    ("scoring", "longest"),
    [(SHARED, 0), (wann.Training(num_epochs=1), math.inf), (lambda *_: 1.0, math.inf)],
)
def test_slow_calls_and_other_scorings_stay_with_the_pool(digits, monkeypatch, scoring, longest):
    monkeypatch.setattr(threads, "_LONGEST_CALL", longest)
    with workers.WorkerPool(digits, 0) as pool:
        scorer = threads.PoolOrThreads(pool, 2)
        for _ in range(2):
            assert len(scorer.start([random_network(0)] * 100, scoring)()) == 100
    assert not scorer.has_used_threads


@pytest.mark.parametrize("asked", [{"workers": 2}, {"use_cuda": True}, {"worker_timeout": 5}])
def test_what_the_user_asks_of_workers_rules_threads_out(asked):
    assert threads.num_threads(PoolSettings(**asked)) == 0
