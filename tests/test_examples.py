"""attach_to_service.py runs with the service's own test."""

from tests.builders import ROOT, run_python


def run_example(name, folder):
    return run_python((ROOT / "examples" / name).read_text(), cwd=folder)


def test_many_networks(tmp_path):
    lines = sorted(run_example("many_networks.py", tmp_path).splitlines())
    accuracies = [float(line.split()[-1].rstrip("%")) for line in lines]
    assert len(accuracies) == 16
    assert accuracies[0] < 90 < accuracies[-1]


def test_own_fitness_solves_xor(tmp_path):
    assert run_example("own_fitness.py", tmp_path).endswith("gives [0. 1. 1. 0.]\n")
