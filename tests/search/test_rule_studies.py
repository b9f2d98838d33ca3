"""Tuning, evolving and comparing learning rules."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import search
import wann
from tests.search.runs import results
from wann import Network, Training

NETWORK = wann.dense_network(64, [12], 10)
ONLINE = {"batch_size": 1, "num_epochs": 1, "num_samples": 300}
POOL = {"learning_rule": "term_pool", "feedback": "direct"}
FLAGS = [f"--set=training.{key}={value}" for key, value in ONLINE.items()]
BRIEF = "--set=tuning.rule_generations=4", "--set=tuning.rule_population=8", "--workers=0"


def fresh_accuracy(training, data):
    judged = training.model_copy(update={"evaluation_period": "validation"})
    return np.mean(
        [each.accuracy or 0 for each in wann.evaluate([NETWORK] * 8, data, judged, range(8))]
    )


def test_tuning_mends_a_rule_drops_its_useless_terms_and_ignores_the_test_rows(digits):
    training = Training(coefficients={"descent": -1, "decay": 3}, term_cost=0.05, **POOL, **ONLINE)
    brief = {"rule_generations": 8, "rule_population": 16, "rule_starts": 1}
    tuned = search.tune_rule(NETWORK, digits, training, **brief)
    assert fresh_accuracy(tuned.training, digits) > fresh_accuracy(training, digits) + 0.3
    assert np.count_nonzero(list(tuned.coefficients.values())) <= 4
    assert (tuned.training.all_coefficients, tuned.progress) == (tuned.coefficients, 1)
    untested = wann.Dataset(*digits.train, validation=digits.validation)
    assert search.tune_rule(NETWORK, untested, training, 0, **brief)[::2] == tuned[::2]


def test_a_tuned_rule_is_saved_and_used_without_its_module(cli):
    NETWORK.save("=net.json")
    said = cli(
        "tune",
        "=net.json",
        "--rule=term_pool",
        "--set=training.feedback=direct",
        *FLAGS,
        *BRIEF,
        "--out=tuned.json",
    ).out
    metadata = Network.load("tuned.json").metadata
    assert metadata["rule"][-1].strip() in said
    assert metadata["training"]["coefficients"].keys() == Training(**POOL).all_coefficients.keys()
    cli("train", "tuned.json", "--set=training.coefficients={hebb: 0}", "--out=more.json")
    more = Network.load("more.json").metadata
    assert more["training"]["coefficients"] == metadata["training"]["coefficients"] | {"hebb": 0}
    assert (more["training"]["lr_schedule"], bool(more["rule"])) == ("constant", True)
    assert (
        "with backprop," in cli("train", "tuned.json", "--set=training.learning_rule=backprop").out
    )

    said = cli(
        "compare", "tuned.json", "=net.json", "--seeds=0,1,2", "--copies=2", "--out=study"
    ).out
    table, trials = (pd.read_csv(f"study/{name}.csv") for name in ("table", "trials"))
    assert table.network.tolist() == ["tuned.json"] * 2 + ["'=net.json"] * 2
    assert table.feedback.tolist() == ["symmetric", "direct"] * 2
    assert len(trials) == 2 * 2 * 3 * 5
    saved = Training(**metadata["training"])
    [score] = wann.evaluate([NETWORK], data := wann.load_dataset("digits"), saved, 1)
    assert trials.score[16] == pytest.approx(
        (wann.predict_labels(score.network, data.test.x) == data.test.y).mean()
    )
    assert table.interval[0] == pytest.approx(4.303 * trials.score[:3].sem(), rel=1e-3)
    assert f"{table.score[0]:.2%} ± {table.interval[0]:.2%}" in said
    assert Path("study/curves.png").read_bytes().startswith(b"\x89PNG")
    flags = "--set=training.feedback=sign", "--set=training.coefficients={descent: 0}", "--copies=0"
    cli("compare", "tuned.json", "--rules=term_pool,backprop", *flags, "--seeds=1", "--out=named")
    named = pd.read_csv("named/table.csv")
    assert named.feedback.tolist() == ["sign", "symmetric", "direct"]
    assert (named.angle_after.isna().tolist(), named.score[2]) == (
        [True, False, False],
        trials.score[16],
    )
    assert "already exists" in cli("compare", "tuned.json", "--out=study", status=2).err
    assert "no coefficients" in cli("tune", "=net.json", "--rule=hebbian", status=2).err


def test_a_comparison_shows_alignment_fair_rates_and_divergence(digits):
    rules = {name: name for name in ("backprop", "feedback_alignment", "last_layer")}
    rules["wild"] = Training(optimizer="sgd", lr=1e30)
    found = search.compare(
        [NETWORK], digits, rules, Training(optimizer="sgd", batch_size=32), [0, 1], 0
    )
    backprop, aligned, fixed, wild = found.table
    assert backprop["angle_before"] < 0.1 > backprop["angle_after"]
    assert aligned["angle_after"] + 15 < aligned["angle_before"] == pytest.approx(90, abs=20)
    assert (fixed["angle_after"], backprop["lr"]) == (None, 0.3)
    assert (wild["score"], wild["failed"]) == (None, 2)
    curve = [point["score"] for point in found.curves if point["rule"] == "backprop"]
    assert curve[0] < 0.5 < 0.85 < curve[-1]


def test_a_rules_score_does_not_depend_on_the_others_and_a_rare_class_gets_the_auc():
    x = np.random.default_rng(0).normal(size=(900, 2))
    data = wann.prepare_dataset(x, x[:, 0] > 1.5, validation_fraction=0)
    rules = [Training(lr=0.1, batch_size=32), "last_layer"]
    alone, beside = (
        search.compare(
            [wann.dense_network(2, [3], 2)], data, rules[:count], seeds=[0], copies=1
        ).table[0]
        for count in (1, 2)
    )
    assert alone == beside
    assert (alone["metric"], alone["score"] > 0.99, alone["gain_over_rewired"]) == (
        "auc",
        True,
        None,
    )


def test_a_search_evolves_the_coefficients_and_saves_each_networks_own(cli):
    settings = POOL | {"evolve_coefficients": True, "term_cost": 0.001, "batch_size": 4}
    flags = [f"--set=training.{key}={value}" for key, value in (ONLINE | settings).items()]
    flags += ["--set=evolution.guided=false", "--set=evolution.population_size=12", "--workers=0"]
    said = cli("search", *flags, "--generations=6", "--out=whole").out
    cli("search", *flags, "--generations=3", "--out=parts")
    cli("resume", "parts", "--generations=6")
    assert results("whole") == results("parts")
    front = [Network.load(path) for path in Path("whole/front").iterdir()]
    assert len({json.dumps(each.coefficients) for each in front}) > 1
    for network in front:
        saved = Training(**network.metadata["training"])
        assert (saved.all_coefficients, saved.evolve_coefficients) == (network.coefficients, False)
        assert saved.equations() == network.metadata["rule"]
    assert Network.load("whole/champion.json").metadata["rule"][-1] in said
    summary = json.loads(Path("whole/summary.json").read_text())
    assert summary["selection"]["split"] == "validation"
    assert summary["selection"]["training"]["term_cost"] == 0.001
    inherits = "--set=evolution.inherit_weights=true"
    assert "fresh weights" in cli("search", *flags, inherits, status=2).err
