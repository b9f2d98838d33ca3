"""Who gets which networks, and what a lost share leads to."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from workers.scheduling.job import FAILS_AFTER, ScoringJob
from workers.scheduling.throughput import Throughput
from workers.scheduling.worker import Request


def pace_of(speeds):
    throughput = Throughput()
    for worker, speed in enumerate(speeds):
        throughput.note(worker, cost=1, seconds=1000)  # Compiling.
        throughput.note(worker, cost=speed, seconds=1)
    return throughput


def scores(*rewards):
    return wann.Scores.of(map(wann.Score, rewards))


def job_of(count):
    return ScoringJob(
        wann.Population.of(wann.dense_network(2, [width + 1], 2) for width in range(count)),
        Request(wann.Training(), 0, "cpu", None),
    )


@given(
    st.lists(st.integers(1, 5000), min_size=1, max_size=60),
    st.lists(st.floats(1, 1e6), min_size=1, max_size=6),
    st.booleans(),
    st.sampled_from([1, 40]),
)
def test_every_network_is_dealt_exactly_once(costs, speeds, is_measured, copies):
    throughput = pace_of(speeds if is_measured else [])
    waiting = dict(enumerate(sorted(costs * copies)[::-1]))
    while waiting:
        dealt = [
            index for share in throughput.deal(waiting, range(len(speeds)), {}) for index in share
        ]
        assert dealt
        for index in dealt:
            del waiting[index]


def test_workers_of_different_speeds_finish_together():
    speeds, costs = [30_000, 10_000, 3_000], dict(enumerate(range(500, 100, -2)))
    shares = pace_of(speeds).deal(costs, range(3), {})
    seconds = [
        sum(costs[i] for i in own) / speed for own, speed in zip(shares, speeds, strict=True)
    ]
    assert sum(map(len, shares)) == len(costs)
    assert seconds == pytest.approx([sum(costs.values()) / sum(speeds)] * 3, rel=0.1)


def test_relatives_in_a_large_generation_stay_together():
    first, second = pace_of([30_000, 10_000]).deal(
        dict.fromkeys(range(400), 100), range(2), {}, True
    )
    assert (first + second, len(first)) == (list(range(400)), 300)


@pytest.mark.parametrize(("seconds_left", "share"), [(0, 50), (0.4, 70), (5, 100)])
def test_work_is_left_for_a_busy_worker_only_if_it_will_be_free_in_time(seconds_left, share):
    [dealt] = pace_of([100, 100]).deal(dict.fromkeys(range(100), 1), [0], {1: seconds_left})
    assert len(dealt) == pytest.approx(share, abs=1)


def test_a_far_slower_worker_is_passed_over_but_tried_again():
    throughput, costs = pace_of([1000, 10]), dict.fromkeys(range(5), 100)
    turns = [bool(throughput.deal(costs, [0, 1], {})[1]) for _ in range(30)]
    assert not any(turns[:5])
    assert any(turns)


def test_only_a_network_that_keeps_losing_workers_on_its_own_fails():
    job = job_of(2)
    for _ in range(FAILS_AFTER + 1):
        job.lose([0, 1], "died")
    assert (job.suspects, job.waiting) == ({0, 1}, {})
    job.record([0], scores(1))
    assert not job.future.done()
    job.lose([1], "died")
    assert [score.succeeded for score in job.future.result(0)] == [True, False]


def test_a_late_share_is_offered_again_once_and_the_first_score_counts():
    job = job_of(2)
    for expected in ({0, 1}, set()):
        job.withdraw(0), job.withdraw(1)
        job.back_up([0, 1])
        assert set(job.waiting) == expected
    job.record([0], scores(1))
    job.record([0, 1], scores(5, 2))
    assert [score.reward for score in job.future.result(0)] == [1, 2]


def test_shares_stay_well_within_a_timeout():
    throughput = Throughput(timeout=2)
    for _ in range(2):
        throughput.note(0, cost=10, seconds=1)
    assert throughput.deal(dict.fromkeys(range(100), 1), [0], {}) == [[0, 1, 2, 3, 4]]
