import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import search
import wann
from examples.own_rule import instar
from search.run.champion import clear_winner
from search.run.checkpoint import Island
from search.strategies.evolution import Evolution
from search.strategies.weights import wiring
from search.strategies.weights.distribution import Distribution
from search.strategies.weights.lineage import Lineage
from search.strategies.weights.parameters import vector_of
from search.strategies.weights.smoothing import Smoothing
from tests.search.test_islands import run
from wann.formats.compact import compact, expanded


def test_the_distribution_finds_the_bottom_of_a_narrow_valley():
    rng, distribution = np.random.default_rng(0), Distribution.around(np.zeros(6), np.eye(6))
    turned = np.linalg.qr(rng.normal(size=(6, 6)))[0] * np.geomspace(1, 100, 6)
    for _ in range(150):
        samples = distribution.samples(12, rng)
        rewards = -(((samples - 3) @ turned) ** 2).sum(axis=1)
        distribution = distribution.after(samples, rewards, least_width=0)
    np.testing.assert_allclose(distribution.mean, 3, atol=0.01)


def test_smoothing_avoids_what_mostly_pays_and_sometimes_crashes():
    line, rng = (
        wann.Network(8, 1, [[at, 8] for at in range(8)], weights=[0] * 8),
        np.random.default_rng(0),
    )
    smoothing = Smoothing(mean=np.zeros(8), shape=np.eye(8))
    lineage = Lineage(role="explorer", network=line, distribution=smoothing, count=31)
    for generation in range(800):
        networks = lineage.networks(rng)
        risk, other, *_ = np.array([network.weights for network in networks], float).T
        pay_for_risk = -8 if generation % 3 == 0 else 1
        rewards = pay_for_risk * np.tanh(risk / 4) - ((other - 5) / 5) ** 2
        lineage = lineage.after(networks, wann.Scores.of(map(wann.Score, rewards)), -np.inf)
    assert lineage.distribution.mean[0] < 0
    assert lineage.distribution.mean[1] == pytest.approx(5, abs=2)


@given(
    st.integers(0, 999), st.sampled_from([None, instar]), st.sampled_from([Distribution, Smoothing])
)
def test_growing_changes_no_action_and_pruning_keeps_the_search_whole(seed, rule, kind):
    settings = Evolution(evolve_weights=True, memory="both", plastic_rule=rule, max_connections=60)
    rng = np.random.default_rng(seed)
    first = Lineage.starting(wiring.first_topology((3, 1), seed, settings, rng), None, Distribution)
    parent = Lineage.starting(first.model_copy(update={"count": 2}).networks(rng)[1], None, kind)
    grown = parent.grown_into(wiring.grown(parent.network, settings, rng), None, rng)
    assert parent.network.num_connections < grown.network.num_connections <= 60
    agents = [wann.Agent(own.network, wann.Pendulum()) for own in (parent, grown)]
    for seen in rng.normal(size=(3, 3)):
        assert agents[0].act(seen) == pytest.approx(agents[1].act(seen), abs=1e-4)
    pruned = grown.pruned(2, None, rng)
    assert pruned.network.num_connections <= grown.network.num_connections - 2
    assert pruned.network == pruned.network.without_dead_parts()
    np.testing.assert_allclose(vector_of(pruned.network), pruned.distribution.mean, atol=1e-5)


def test_memory_is_added_where_it_pays():
    task, scoring, best = wann.CartPole(velocities=False), wann.FixedWeights(num_trials=8), {}
    for memory in "none", "both":
        evolution = search.Search.for_task(task, scoring, memory=memory)
        for _ in range(60):
            evolution.tell(wann.evaluate(evolution.ask(), task, scoring, evolution.scoring_seed))
        best[memory] = evolution.best
    assert best["none"].reward < 150 < 450 < best["both"].reward
    assert best["both"].network.has_memory


def test_later_generations_play_more_episodes():
    scoring, task = wann.FixedWeights(num_trials=2, more_trials_every=10), wann.Pendulum()
    network = wann.Network(3, 1, [[0, 3]], weights=[1])
    scores = [wann.evaluate([network], task, scoring.in_generation(at)) for at in (9, 10, 30, 99)]
    assert [score.returns.size for [score] in scores] == [2, 4, 8, 8]


@pytest.mark.parametrize(("islands", "is_noisy"), [(1, False), (2, False), (2, True)])
def test_resuming_changes_nothing(islands, is_noisy):
    changes = {"environment.id": "pendulum", "evolution.population_size": 25}
    changes |= {"evolution.islands": islands, "evolution.migration_interval": 12}
    changes |= {"evolution.noisy_rewards": is_noisy, "own_weights.more_trials_every": 30}
    changes |= {"own_weights.num_trials": 4, "run.confirmation_trials": 2}
    expected = run("own-dynamics", changes, 0, [70])
    assert run("own-dynamics", changes, 0, [3, 24, 41, 70], on_worker=True) == expected


@pytest.mark.parametrize("is_noisy", [False, True])
def test_lineages_keep_their_kind_of_search_when_resumed_with_the_other(cli, is_noisy):
    def kinds():
        lineages = json.loads(Path("run/checkpoint.json").read_text())["search"]["lineages"]
        return {"blur" in own["distribution"] for own in lineages["all"]}

    small = "--set=evolution.population_size=20", "--set=own_weights.num_trials=2", "--workers=0"
    small += ("--set=run.confirmation_trials=2",)
    noisy = "--set=evolution.noisy_rewards="
    cli("search", "--data=pendulum", *small, f"{noisy}{is_noisy}", "--generations=12", "--out=run")
    cli("resume", "run", f"{noisy}{not is_noisy}", "--generations=13")
    assert kinds() == {is_noisy}
    cli("resume", "run", "--generations=250")
    assert (not is_noisy) in kinds()


def test_an_environment_needs_no_config_and_its_champion_plays_the_real_one(cli):
    out = cli("search", "--data=CartPole-v1", "--generations=32", "--workers=0", "--out=run").out
    assert "of Gymnasium's CartPole-v1:   500.0" in out
    summary = json.loads(Path("run/summary.json").read_text())
    evaluated = json.loads(cli("evaluate", "run/champion.json", "--json").out)
    assert evaluated["return"] == summary["champion"]["return"]

    environment = gymnasium.make("CartPole-v1")
    agent, (seen, _) = (
        wann.Agent(wann.Network.load("run/champion.json"), environment),
        environment.reset(seed=1),
    )
    for _ in range(500):
        seen, _, has_fallen, _, _ = environment.step(agent.act(seen))
        assert not has_fallen
    assert "a return of 500 in 500 steps" in cli("play", "run/champion.json", "--out=a.gif").out
    assert Image.open("a.gif").n_frames > 20
    cli("report", "run")
    assert "data:image/gif" in Path("run/report.html").read_text()


@pytest.mark.parametrize("name", ["swingup", "pendulum", "tests.environments:Probe-v0"])
def test_what_has_no_pictures_of_its_own_is_drawn(cli, name):
    inputs = {"swingup": 5, "pendulum": 3}.get(name, 2)
    network = wann.Network(inputs, 1, [[0, inputs]]).with_delayed_connection(inputs, inputs)
    network.with_plasticity([[0.01, 0, 0, 0, 1]] * 2).save("net.json")
    assert "give --weight" in cli("play", "net.json", f"--data={name}", status=2).err
    cli("play", "net.json", f"--data={name}", "--weight=0.1", "--out=a.gif")
    assert Image.open("a.gif").n_frames > 1
    cli("draw", "net.json", "--out=a.svg")
    assert "the step before" in Path("a.svg").read_text()


def test_a_shared_weight_search_can_gain_delays(cli):
    changes = "--set=evolution.p_add_delay=9", "--generations=3", "--workers=0", "--out=run"
    assert "for an environment" in cli("search", "digits-agnostic", *changes, status=2).err
    cli("search", "swingup", *changes, "--set=run.confirmation_trials=2")
    population = json.loads(Path("run/checkpoint.json").read_text())["search"]["population"]
    assert sum("delayed" in network for network in population) > 100


def test_a_lineage_whose_float_is_an_integer_survives_a_compact_block():
    state = search.Search(3, 1, evolve_weights=True).state
    each = [lineage.model_copy(update={"step_charge": 0}) for lineage in state.lineages.all]
    odd = state.lineages.model_copy(update={"all": each})
    island = Island.of(state.model_copy(update={"lineages": odd}), None)
    again = expanded(Island, compact(island))
    assert [each.network for each in again.lineages.all] == [each.network for each in odd.all]


@pytest.mark.parametrize(
    ("first", "size", "best", "reached"),
    [(1, 1, 1e6, 50), (1, 0.01, 1e6, 5000), (200, 1, 200, 200)],
)
def test_weights_stop_at_a_sane_size_unless_they_were_saved_larger(first, size, best, reached):
    line = wann.Network(2, 1, [[0, 2], [1, 2]], weights=[first, 0])
    rng, moments = np.random.default_rng(0), np.diag([1, *[size**2] * 4])
    lineage = Lineage.adopted(line, moments, Distribution).model_copy(update={"count": 12})
    for _ in range(150):
        networks = lineage.networks(rng)
        rewards = [-abs(each.weights[0] - best) + rng.normal(0, first / 20) for each in networks]
        lineage = lineage.after(
            networks, wann.Scores.of(map(wann.Score, rewards)), -np.inf, moments
        )
    assert np.abs(lineage.network.weights).max() == pytest.approx(reached, rel=0.05)


def test_a_budget_too_small_for_a_neuron_leaves_room_for_a_delay():
    settings = Evolution(evolve_weights=True, memory="recurrent", max_connections=3)
    rng = np.random.default_rng(0)
    first = [wiring.first_topology((1, 1), turn, settings, rng) for turn in range(4)]
    assert [network.has_memory for network in first] == [False, True, False, True]


def test_a_network_of_the_front_that_clearly_beats_the_champion_is_saved_in_its_place(tmp_path):
    found = search.evolve("pendulum", out=tmp_path, generations=23, workers=0)
    best = max(entry["selection_reward"] for entry in found.summary["front"])
    contested = json.loads((tmp_path / "checkpoint.json").read_text())["champion"]
    assert found.summary["champion"]["selection_reward"] == best > contested["reward"]
    born = found.summary["champion"]["generation"]
    assert born != contested["generation"]
    assert f"from generation {born}." in (tmp_path / "report.html").read_text()
    [score] = wann.evaluate([found.champion], wann.Pendulum(), wann.FixedWeights(num_trials=1000))
    assert score.reward == pytest.approx(best, rel=0.05)


@pytest.mark.parametrize(("gains", "winner"), [([1, 2] * 4, 1), ([-3, 5] * 4, 0), ([1, 2], 0)])
def test_a_lead_that_chance_explains_unseats_no_champion(gains, winner):
    first = 100.0 * np.arange(len(gains))
    scores = [wann.Score(0, returns=first), wann.Score(0, returns=first + gains)]
    assert clear_winner([*scores, wann.Score.failed("fell")], is_random=True) == winner


def test_only_a_policy_that_has_setbacks_is_held_back_by_its_samples_falls():
    def speed(setback):
        """Speed pays, and above 1 it means a fall."""
        weights, rng = Smoothing.near(np.array([1.0, 3.0]), np.eye(2)), np.random.default_rng(0)
        for _ in range(200):
            samples = weights.samples(20, rng)
            speeds = samples[:, 0] / samples[:, 1]
            weights = weights.after(samples, speeds - 100 * (speeds > 1), setback)
        return weights.mean[0] / weights.mean[1]

    assert speed(50) + 0.1 < speed(0) < 1


@pytest.mark.parametrize("falls", [False, True])
def test_a_lineage_grows_cautious_by_its_own_falls_and_passes_that_on(falls):
    line, rng = wann.Network(2, 1, [[0, 2], [1, 2]], weights=[1, 1]), np.random.default_rng(0)
    lineage = Lineage.adopted(line, None, Smoothing).model_copy(update={"count": 9})
    for generation in range(100):
        rewards = [-30.0 * (falls and generation % 10 == 9), *rng.normal(-20, 10, 8)]
        scores = wann.Scores.of(map(wann.Score, rewards))
        lineage = lineage.after(lineage.networks(rng), scores, -np.inf)
    caution = lineage.pruned(1, None, rng).distribution.caution
    assert caution > 1 if falls else caution < 0.2


def test_a_migrant_gets_no_room_to_grow():
    line = wann.Network(1, 1, [[0, 1]], weights=[70])
    assert Lineage.adopted(line, None, Distribution).as_migrant(None).ceiling == 70
