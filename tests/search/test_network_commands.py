import json
from pathlib import Path

import pytest

import wann
from search.config.reading import DEFAULT
from tests.builders import random_network, run_python


def test_evaluate_says_which_data_splits_and_weights_it_used(cli, digits):
    network = random_network(0)
    network.save("net.json")
    printed = cli("evaluate", "net.json").out
    [score] = wann.evaluate([network], digits, wann.FixedWeights(split="test"))
    assert "digits (8x8)" in printed
    assert "those saved in the file" in printed
    assert printed.splitlines()[-1].split() == [
        "test",
        "359",
        f"{-score.reward:.4g}",
        f"{score.accuracy:.2%}",
    ]


def test_evaluate_does_not_load_ray(tmp_path):
    random_network(0).save(tmp_path / "net.json")
    script = """
import sys
from search.cli.commands import app
app(["evaluate", "net.json"], standalone_mode=False)
print("ray" in sys.modules)"""
    assert run_python(script, cwd=tmp_path).splitlines()[-1] == "False"


def test_train_learns_and_goes_on_with_the_rule_that_it_saved(cli):
    hebbian = "--set=training.learning_rule=hebbian"
    start = "guided=false", "p_initial_connection_enabled=0.5", "p_initial_split=0"
    linear = [f"--set=evolution.{setting}" for setting in start]
    printed = cli("train", DEFAULT, hebbian, *linear, "--out=first.json").out
    assert "Epoch 20/20" in printed
    printed = cli("train", "first.json", "--verbose=0", "--out=second.json").out
    assert "hebbian" in printed
    assert "Epoch" not in printed
    first, second = (
        json.loads(cli("evaluate", name, "--json").out)["splits"]["train"]
        for name in ("first.json", "second.json")
    )
    assert first["accuracy"] > 0.9
    assert second["loss"] < first["loss"]


def test_a_diverged_network_is_not_saved(cli):
    doomed = "--set=training.optimizer=sgd", "--set=training.lr=1e30"
    assert "diverged" in cli("train", DEFAULT, *doomed, "--out=net.json", status=1).err
    assert not Path("net.json").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "small.json"], "3 inputs and 2 outputs, but digits needs 64 and 10"),
        (["evaluate", "cut.json"], "truncated"),
        (["evaluate", "cyclic.json"], "cycle"),
        (["evaluate", "absent.json"], "cannot be read"),
        (["evaluate", "net.json", "--data=digit"], "did you mean 'digits'"),
        (["train", "net.json", "--out=net.json"], "already exists"),
        (["train", "net.json", "--out=absent/net.json"], "no folder absent"),
        (["train"], "name a network"),
    ],
)
def test_a_mistake_gets_one_message(cli, arguments, message):
    random_network(0).save("net.json")
    random_network(0, 3, 2).save("small.json")
    text = Path("net.json").read_text()
    Path("cut.json").write_text(text[:-50])
    Path("cyclic.json").write_text(text.replace('"connections":[', '"connections":[[75,75],'))
    [line] = cli(*arguments, status=2).err.splitlines()
    assert message in line
    assert Path("net.json").read_text() == text


def test_a_network_that_was_found_on_a_gpu_opens_without_one(cli):
    network = wann.Network(64, 10, [[3, 64]], weights=[1], metadata={"engine": "cuda"})
    network.save("net.json")
    assert json.loads(cli("evaluate", "net.json", "--json").out)["engine"] == "cpu"
