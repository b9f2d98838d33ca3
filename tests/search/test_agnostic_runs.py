import json
from pathlib import Path

import numpy as np
import pytest

import wann
from search import Search
from search.config.reading import SHIPPED
from tests.builders import ROOT, random_network, run_wann
from tests.search.test_runs import results

SWINGUP = (
    SHIPPED / "swingup.yaml",
    "--set=evolution.population_size=24",
    "--set=run.confirmation_trials=8",
)


def test_the_best_reward_is_an_objective():
    search = Search(
        9,
        2,
        population_size=3,
        p_complexity_objective=0,
        elite_ratio=0.7,
        p_initial_connection_enabled=0.5,
    )
    steady, mediocre, specialist = search.ask()
    rewards = [(5, 5), (4, 4), (-3, 9)]
    search.tell([wann.Score(np.mean(pair), rewards=pair) for pair in rewards])
    assert search.ask()[:2] == [steady, specialist]
    assert mediocre not in search.ask()


def test_a_control_search_repeats_across_workers_and_resuming(cli):
    search = "search", *SWINGUP, "--set=evolution.population_size=96"  # Enough for two threads.
    cli(*search, "--generations=12", "--workers=0", "--out=whole")
    result = run_wann(*search, "--generations=8", "--out=parts")
    assert result.returncode == 0, result.stderr
    cli("resume", "parts", "--generations=12", "--workers=0")
    assert results("parts") == results("whole")

    champion = json.loads(Path("whole/summary.json").read_text())["champion"]
    report = json.loads(cli("evaluate", "whole/champion.json", "--trials=8", "--json").out)
    for measure in ("sweep", "random_weights", "random_shared", "tuned_shared"):
        assert report[measure] == champion[measure]


def test_an_agnostic_search_learns_digits_and_tuning_improves_on_it(cli):
    small = "--set=evolution.population_size=100", "--generations=200", "--workers=0"
    printed = cli("search", SHIPPED / "digits-agnostic.yaml", *small, "--out=run").out
    assert all(name in printed for name in ("random weights", "tuned shared", "ensemble", "±"))
    history, _ = results("run")
    assert history["champion_reward"][-1] > history["champion_reward"][0]
    assert len(set(wann.Network.load("run/champion.json").activations)) > 2

    cli("tune", "run/champion.json", "--out=tuned.json")
    shared, tuned = (
        json.loads(cli("evaluate", name, "--json").out)
        for name in ("run/champion.json", "tuned.json")
    )
    assert tuned["splits"]["test"]["accuracy"] > shared["tuned_shared"]["mean"]
    assert "Epoch 5/5" in cli("train", "run/champion.json").out


def test_tuning_improves_a_controller_and_repeats(cli):
    random_network(0, 5, 1, 3, 0.7).with_weights(None).save("net.json")
    small = "--set=tuning.generations=30", "--set=tuning.population_size=16", "--workers=0"
    for name in ("tuned.json", "again.json"):
        cli("tune", "net.json", "--data=swingup", *small, f"--out={name}")
    assert wann.Network.load("tuned.json") == wann.Network.load("again.json")
    shared = json.loads(cli("evaluate", "net.json", "--data=swingup", "--json").out)
    tuned = json.loads(cli("evaluate", "tuned.json", "--json").out)
    assert tuned["return"]["mean"] > shared["tuned_shared"]["mean"] + 50
    assert "wann tune" in cli("train", "tuned.json", status=2).err


def test_a_search_goes_on_in_the_users_own_faulty_environment(tmp_path):
    (tmp_path / "mine.py").write_text((ROOT / "tests/environments.py").read_text())
    (tmp_path / "wann").mkdir()  # Such as a clone of this project, which must not hide the package.
    (tmp_path / "config.yaml").write_text(
        "environment: {id: 'mine:Probe-v0', arguments: {fault: hangs}, step_timeout: 0.3}\n"
        "agnostic: {weight_values: [1], num_trials: 1}\n"
        "evolution: {population_size: 8, p_initial_connection_enabled: 0.5}\n"
        "run: {generations: 2, workers: 1, confirmation_trials: 1}"
    )
    result = run_wann("search", "config.yaml", "--out=run", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert 0 < results(tmp_path / "run")[0]["failures"][0] < 8


def test_a_search_stops_with_the_first_error_if_every_network_fails(cli):
    Path("config.yaml").write_text(
        "environment: {id: 'tests.environments:Probe-v0', arguments: {fault: raises}}\n"
        "evolution: {population_size: 4, p_initial_connection_enabled: 1}"
    )
    assert "the robot fell" in cli("search", "config.yaml", "--workers=0", status=1).err


def test_networks_that_cannot_be_confirmed_are_kept_and_the_reason_is_shown(cli):
    Path("config.yaml").write_text(
        "environment: {id: 'tests.environments:Probe-v0', arguments: {fault: rarely raises}}\n"
        "agnostic: {weight_values: [1], num_trials: 1}\n"
        "evolution: {population_size: 4}\n"
        "run: {generations: 2, workers: 0, confirmation_trials: 500}"
    )
    assert "bad luck" in cli("search", "config.yaml", "--out=run", status=1).err
    assert list(Path("run/front").iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data=BipedalWalker-v2"], "BipedalWalker-v3"),
        (["--set=environment.arguments={max_steps: 0.5}"], "must be an integer"),
        (["--data=CartPole-v1", "--set=environment.arguments={g: 1}"], "unexpected keyword"),
        (["--set=training.lr=1"], "cannot be used together"),
        (["--set=agnostic.split=test"], "must not see"),
        (["--set=evolution.inherit_weights=true"], "has no weights"),
        (["--set=environment.arguments={steps: 3}"], "did you mean 'max_steps'"),
    ],
)
def test_an_impossible_search_is_refused(cli, arguments, message):
    [line] = cli("search", *SWINGUP, *arguments, status=2).err.splitlines()
    assert message in line
    assert not Path("runs").exists()
