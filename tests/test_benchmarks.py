"""The benchmarks' own machinery."""

import json
import sys

import pytest

import wann
from benchmarks import engines, gpu_suite, workload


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


def test_the_gpu_suite_goes_on_past_every_kind_of_failure(tmp_path):
    scripts = {"exit(1)": 60, "import time; time.sleep(600)": 1, "print(7)": 60}
    steps = [gpu_suite.Step("", [sys.executable, "-c", own], scripts[own]) for own in scripts]
    steps.insert(0, gpu_suite.Step("", ["no-such-program"], 60))
    assert not gpu_suite.run_all(steps, tmp_path / "results.json")
    results = json.loads((tmp_path / "results.json").read_text())
    assert [own["status"] for own in results] == ["not run", "failed", "timed out", "passed"]
    assert results[-1]["output"] == ["7"]
