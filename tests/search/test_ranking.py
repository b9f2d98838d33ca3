import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from search.strategies import ranking

points = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=30)


def dominates(one, other):
    return one != other and one[0] >= other[0] and one[1] >= other[1]


@given(points)
def test_fronts_are_those_of_peeling_off_the_undominated(points):
    expected, remaining, number = {}, set(points), 0
    while remaining:
        front = {p for p in remaining if not any(dominates(q, p) for q in remaining)}
        expected |= dict.fromkeys(front, number)
        remaining, number = remaining - front, number + 1
    assert ranking.fronts(*np.array(points, float).T).tolist() == [expected[p] for p in points]


def test_crowding_is_scaled_by_the_range_of_each_front():
    values, front = np.array([10.0, 11, 14, 20, 500, 700]), np.array([0, 0, 0, 0, 1, 1])
    distances = ranking.crowding_distances(values, front)
    assert distances.tolist() == [np.inf, 0.4, 0.9, np.inf, np.inf, np.inf]


def test_within_a_front_the_ends_come_first_and_then_the_least_crowded():
    rewards = np.array([0.0, 1, 4, 10, -1])
    assert ranking.rank(rewards, np.array([10.0, 9, 6, 0, 0])).tolist() == [3, 0, 2, 1, 4]


@given(points, st.sampled_from([np.nan, -np.inf, np.inf]))
def test_a_reward_that_is_not_finite_ranks_last_however_small_the_network(points, bad):
    rewards, second = np.array([(bad, 99), *points], float).T
    order = ranking.rank(rewards, second)
    assert order[-1] == 0
    assert rewards[order[0]] == rewards[1:].max()


@given(points)
def test_the_size_front_holds_each_undominated_point_once(points):
    rewards, negative_sizes = np.array(points).T
    front = [points[i] for i in ranking.smallest_for_their_reward(1.0 * rewards, -negative_sizes)]
    assert front == sorted({p for p in points if not any(dominates(q, p) for q in points)})
