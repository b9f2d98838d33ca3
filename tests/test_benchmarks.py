"""What the benchmarks compare is the same job on both sides."""

import pytest

import wann
from benchmarks import engines, workload


@pytest.mark.parametrize(
    ("networks", "task", "scoring", "in_neat"),
    [
        (
            workload.classifiers(1, 120),
            workload.random_rows(30),
            engines.AGNOSTIC,
            engines.neat_classifies,
        ),
        (workload.policies(1), wann.SwingUp(100), workload.TO_THE_END, engines.neat_swings),
    ],
)
def test_neat_python_gives_our_reward(networks, task, scoring, in_neat):
    [score] = wann.evaluate(networks, task, scoring)
    assert in_neat(networks[0], task) == pytest.approx(score.reward, rel=1e-3)
