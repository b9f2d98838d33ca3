"""Guided evolution, size budgets, and starting from saved networks."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wann
from search import Evolution, Search
from search.config.reading import SHIPPED, build_config, load_config
from search.run.checkpoint import Checkpoint
from search.run.generation import generations
from tests.builders import mutants, random_data
from wann import InputError, Network, Training, WeightAgnostic
from workers.scheduling.worker import InProcess

TRAINING = Training(lr=0.03, lr_schedule="linear", num_epochs=10)
SHARED = WeightAgnostic(weight_values=(-0.6, 0.6), num_samples=None)
QUICK = ["--workers=0", "--set=evolution.population_size=6", "--set=training.num_epochs=3"]


def evolve(data, scoring, count, seed=0, **options):
    """The search, and every network that it asked about."""
    search, asked = Search(data.num_inputs, data.num_outputs, seed, **options), []
    for generation in range(count):
        asked += search.ask()
        search.tell(wann.evaluate(search.ask(), data, scoring, generation, hints=search.hinting))
    return search, asked


def front_of(folder):
    return [Network.load(path) for path in sorted(Path(folder).glob("front/*.json"))]


@settings(max_examples=15)
@given(st.sampled_from([1, 2, 9, 40]), st.booleans(), st.booleans(), st.integers(0, 99))
def test_no_network_is_over_budget_or_has_dead_parts(budget, guided, is_shared, seed):
    options = {"guided": guided, "max_connections": budget, "population_size": 5}
    options |= {"inherit_weights": not is_shared, "p_initial_connection_enabled": 0.5}
    scoring = SHARED if is_shared else TRAINING
    search, asked = evolve(random_data(seed, 80, 7, 3), scoring, 5, seed, **options)
    for network in [*asked, *(found.network for found in search.front)]:
        assert network.num_connections <= budget
        assert network == network.without_dead_parts()


@given(st.sampled_from(["none", "evolved", "all"]), st.integers(0, 99))
def test_blind_mutations_leave_no_dead_parts(biases, seed):
    options = Evolution(biases=biases, p_change_activation=0.3, activations=("relu", "cosine"))
    [network] = mutants(
        options.first_network((8, 3), np.random.default_rng(seed)), options, seed, 1, 20
    )
    assert network == network.without_dead_parts()


def test_guided_search_beats_blind_search_on_as_many_networks(digits):
    options = {"population_size": 6, "max_connections": 100, "inherit_weights": True}
    guided, _ = evolve(digits, TRAINING, 20, guided=True, num_sizes=1, **options)
    blind, _ = evolve(digits, TRAINING, 20, num_mutations_per_generation=5, **options)
    held_out = wann.FixedWeights(split="validation")
    ours, theirs = wann.evaluate([guided.best.network, blind.best.network], digits, held_out)
    assert ours.accuracy > max(0.9, theirs.accuracy + 0.05)


def test_every_rung_of_the_ladder_reaches_the_front(digits):
    options = {"guided": True, "population_size": 3, "max_connections": 60, "num_sizes": 3}
    assert Evolution(**options).rungs(64, 10) == [60, 42, 30]
    search, _ = evolve(digits, TRAINING, 30, **options)
    sizes = np.array([found.network.num_connections for found in search.front])
    assert all(((0.85 * rung < sizes) & (sizes <= rung)).any() for rung in (60, 42, 30))


def test_with_a_path_length_no_shared_weight_changes_a_prediction(digits):
    options = {"guided": True, "population_size": 2, "num_sizes": 1, "path_length": 4}
    search, _ = evolve(digits, SHARED, 12, max_connections=400, **options)
    scoring = WeightAgnostic(num_samples=None, split="validation")
    [score] = wann.evaluate([search.best.network], digits, scoring)
    assert len(set(score.accuracies)) == 1
    assert score.accuracy > 0.5


@pytest.mark.parametrize("section", ["training", "agnostic"])
def test_a_run_that_asks_for_only_its_parents_hints_breeds_as_if_it_had_all(section, digits):
    ladder = {"guided": True, "population_size": 6, "num_sizes": 2, "max_connections": 80}
    scoring = {"training": {"num_epochs": 1}, "agnostic": {"num_samples": 100}}[section]
    document = {"evolution": ladder, section: scoring, "run": {"generations": 3}}
    config = build_config(document | {"data": {"name": "digits"}}, {}, "test")
    assert config.evolution.has_few_parents
    first = Checkpoint.first(config, digits)
    *_, last = generations(first, InProcess(digits, "auto", False))
    search = Search.from_state(first.search)
    for _ in range(3):
        how = config.scoring, search.scoring_seed
        search.tell(wann.evaluate(search.ask(), digits, *how, hints=search.hinting))
    assert search.ask() == last.search.population


def test_a_guided_search_without_hints_says_what_it_needs():
    search = Search(4, 2, guided=True, population_size=2)
    with pytest.raises(InputError, match=r"hints=search\.hinting"):
        search.tell([1.0, 2.0])
    assert search.generation == 0


@pytest.mark.parametrize(
    ("document", "is_guided"),
    [
        ({}, True),
        ({"agnostic": {}}, True),
        ({"evolution": {"population_size": 8}}, True),
        ({"evolution": {"p_add_node": 0.1}}, False),
        ({"environment": {}}, False),
        ({"continual": {}}, False),
    ],
)
def test_guided_search_is_the_default_for_data_sets(document, is_guided):
    assert build_config(document, {}, "test").evolution.guided == is_guided


@pytest.mark.parametrize(
    "name", ["backprop", "feedback-alignment", "hebbian", "last-layer", "agnostic"]
)
def test_the_published_configs_are_blind(name):
    config = load_config(SHIPPED / f"mnist-{name}.yaml")
    assert not config.evolution.guided
    assert not config.training or config.training.lr_schedule == "constant"


def test_a_search_goes_on_from_another_runs_front(cli):
    cli("search", *QUICK, "--generations=8", "--out=first")
    cli("search", *QUICK, "--generations=1", "--out=second", "--start-from=first", "--seed=1")
    cli("search", *QUICK, "--generations=1", "--out=fresh", "--seed=1")
    first, second, fresh = (
        json.loads(Path(run, "summary.json").read_text()) for run in ("first", "second", "fresh")
    )
    losses = [-summary["champion"]["selection_reward"] for summary in (first, second, fresh)]
    assert losses[1] < 1.2 * losses[0] < losses[2]
    assert second["start_from"] == ["first"]


def test_a_saved_network_over_budget_is_pruned_into_it(cli):
    wann.dense_network(64, [2], 10).save("dense.json")
    arguments = "--start-from=dense.json", "--set=evolution.max_connections=120", "--out=run"
    assert (
        "no network is within" in cli("search", *QUICK, "--generations=1", *arguments, status=1).err
    )
    assert front_of("run") == []
    cli("resume", "run", "--generations=6")
    assert 0 < max(network.num_connections for network in front_of("run")) <= 120
    refusal = cli("resume", "run", "--set=evolution.max_connections=20", status=2).err
    assert "cannot fall below" in refusal


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent.json", "cannot be read"),
        ("empty", "holds no network"),
        ("narrow.json", "narrow.json: the network to start from has 3 inputs"),
    ],
)
def test_a_wrong_start_gets_one_message_and_no_folder(cli, path, message):
    Path("empty").mkdir()
    Network(3, 10).save("narrow.json")
    [line] = cli("search", *QUICK, f"--start-from={path}", "--out=run", status=2).err.splitlines()
    assert message in line
    assert not Path("run").exists()


def test_a_path_length_has_its_own_default_weights():
    document = {"agnostic": {}, "evolution": {"path_length": 4}}
    assert build_config(document, {}, "test").agnostic.weight_values == (-0.6, 0.6)
