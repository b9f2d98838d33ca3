from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from search import Evolution, Search
from search.strategies.blind import mutation
from search.strategies.search import GenerationFailedError
from tests.builders import mutants, networks, random_network
from wann import BIAS, InputError, Network, Score


def rebuilt(net):
    """Through the constructor, which checks everything."""
    return Network(net.num_inputs, net.num_outputs, net.connections, net.activations, net.weights)


def sizes(population):
    return [network.num_connections for network in population]


@given(networks(), st.sampled_from(["none", "evolved", "all"]), st.booleans(), st.integers(0, 99))
def test_mutations_keep_a_network_valid(network, biases, to_outputs, seed):
    settings = Evolution(
        biases=biases,
        connect_to_outputs=to_outputs,
        p_change_activation=0.3,
        activations=("relu", "sine"),
    )
    [child] = mutants(network, settings, seed, mutations=25)
    assert child == rebuilt(child)
    assert np.array_equal(child.weights[: network.num_connections], network.weights)


@pytest.mark.parametrize("more", [{}, {"mutations": [lambda *_: None]}], ids=["arrays", "networks"])
def test_mutations_come_in_proportion_to_weights_that_need_not_add_up_to_one(more):
    settings = Evolution(
        **more, p_add_connection=1, p_add_node=2, p_change_activation=5, activations=("sine", "abs")
    )
    parent = random_network(0)
    children = mutants(parent, settings, 0, 4000)
    growth = Counter(
        (child.num_connections - parent.num_connections, child.num_hidden - parent.num_hidden)
        for child in children
    )
    shares = [growth[kind] / 4000 for kind in [(1, 0), (1, 1), (0, 0)]]
    assert shares == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=0.02)
    assert parent not in children


def test_a_removal_takes_the_neurons_that_it_leaves_useless():
    chain = wann.Network(1, 1, [[0, 2], [2, 1]], ["linear", "tanh"])
    settings = Evolution(p_add_connection=0, p_add_node=1e-9, p_remove_connection=1)
    assert mutants(chain, settings, 0)[0] == wann.Network(1, 1)


@given(networks(), st.integers(0, 99))
def test_a_compiled_removal_is_a_removal_and_then_without_dead_parts(network, seed):
    network = network.with_delayed_connection(network.num_inputs, network.num_inputs, 2)
    network = network.with_plasticity(
        np.random.default_rng(seed).random((network.num_connections, 5))
    )
    settings = Evolution(p_add_connection=0, p_add_node=1e-30, p_remove_connection=1)
    possible = {
        network.without_connections([at]).without_dead_parts()
        for at in range(network.num_connections)
    }
    assert set(mutants(network, settings, seed, 10)) <= possible


@given(networks(), st.integers(0, 99))
def test_mutations_with_memory_keep_a_network_valid_and_within_its_limit(network, seed):
    limit = network.num_connections + 9
    settings = Evolution(
        p_add_delay=1, p_remove_connection=0.1, biases="all", max_connections=limit
    )
    for child in mutants(network, settings, seed, 5, 30):
        parts = child.connections, child.activations, child.weights, None, child.delayed
        assert child == Network(child.num_inputs, child.num_outputs, *parts)
        assert child.num_connections <= limit


def test_children_do_not_depend_on_the_number_of_threads(monkeypatch):
    arguments = random_network(0), Evolution(p_remove_connection=0.3), 0, 50, 3
    on_one = mutants(*arguments)
    monkeypatch.setattr(mutation, "_LEAST_CONNECTIONS_PER_THREAD", 1)
    monkeypatch.setattr(mutation, "num_cores", lambda: 7)
    assert mutants(*arguments) == on_one
    assert len(set(on_one)) == 50


def test_a_blind_generation_makes_networks_only_for_its_front(digits):
    search = Search.for_task(digits, wann.WeightAgnostic(), guided=False, population_size=200)
    for _ in range(3):
        population = search.population
        search.tell(wann.evaluate(population, digits, wann.WeightAgnostic(num_samples=50)))
    assert len(population._made) <= 1 + len(search.front) < 50


def test_a_strategy_has_only_its_own_keys():
    assert not hasattr(Evolution(guided=True), "tournament_size")
    with pytest.warns(wann.SettingWarning, match="num_sizes has no effect: this search is blind"):
        assert "num_sizes" not in Evolution(num_sizes=3).model_dump()
    with pytest.raises(InputError, match="num_sizes"):
        Evolution(num_size=3)


def test_connections_can_be_kept_from_the_outputs():
    settings = Evolution(connect_to_outputs=False, p_add_node=0)
    added = [child.connections[-1] for child in mutants(random_network(0), settings, 0, 200)]
    assert {target for _, target in added} == set(range(74, 80))


def test_the_first_networks_follow_their_settings():
    population = Search(100, 10, p_initial_connection_enabled=0.2, p_initial_split=0.25).ask()
    assert np.mean([network.num_hidden for network in population]) == pytest.approx(50, rel=0.1)
    assert np.mean(sizes(population)) == pytest.approx(250, rel=0.05)
    assert all((network.connections[:, 0] != BIAS).all() for network in population)


def test_every_neuron_keeps_a_bias_when_asked():
    search = Search(4, 2, population_size=8, biases="all", p_initial_connection_enabled=0.5)
    for _ in range(20):
        search.tell([network.num_hidden for network in search.ask()])
    best = search.best.network
    assert best.num_hidden > 5
    assert best == best.with_biases()


def split_first(network, rng):
    return network.with_split(0, "relu")


@pytest.mark.parametrize(
    "more", [{"max_connections": 6}, {"p_remove_connection": 1}, {"mutations": [split_first]}]
)
def test_no_limit_or_mutation_takes_a_bias_that_was_asked_for(more):
    search = Search(4, 2, population_size=20, biases="all", p_initial_connection_enabled=1, **more)
    for _ in range(4):
        assert all(network == network.with_biases() for network in search.ask())
        search.tell(range(20))


def test_the_elite_pass_unchanged_and_the_culled_never_breed():
    ranked = [random_network(seed).without_dead_parts() for seed in range(10)]
    settings = {"population_size": 100, "elite_ratio": 0.03, "cull_ratio": 0.5}

    def bred(**more):
        search = Search(64, 10, start_from=ranked, inherit_weights=True, **settings | more)
        search.tell([np.nan if at > 9 else -at for at in range(100)])
        return search.ask()

    settings["p_complexity_objective"] = 0
    assert set(bred(tournament_size=1, num_mutations_per_generation=0)) == set(ranked[:5])
    population = bred(tournament_size=200)  # Larger than the pool that culling leaves.
    assert population[:3] == ranked[:3]
    assert sizes(population[3:]) == [ranked[0].num_connections + 1] * 97


@pytest.mark.parametrize("inherit", [False, True])
def test_weights_are_inherited_only_on_request(digits, inherit):
    search = Search(64, 10, population_size=10, inherit_weights=inherit)
    scores = wann.evaluate(search.ask(), digits, wann.Training(num_epochs=1))
    search.tell(scores)
    trained = max(scores, key=lambda score: score.reward).network
    assert search.best.network == trained
    assert search.ask()[0] == (trained if inherit else trained.with_weights(None))
    assert {network.weights is not None for network in search.ask()} == {inherit}


def test_the_complexity_objective_keeps_small_networks():
    smallest = {}
    for chance in (0, 1):
        search = Search(8, 2, p_initial_connection_enabled=0.3, p_complexity_objective=chance)
        for _ in range(15):
            search.tell(sizes(search.ask()))
        smallest[chance] = min(sizes(search.ask()))
    assert smallest[1] < 5 < 20 < smallest[0]


def test_failed_networks_neither_win_nor_breed():
    search = Search(30, 3, population_size=4, elite_ratio=1, cull_ratio=0, tournament_size=1)
    *failed, survivor = search.ask()
    search.tell([np.nan, Score.failed("diverged"), np.inf, -1e9])
    assert [found.network for found in search.front] == [survivor]
    assert not set(failed) & set(search.ask())


def test_a_generation_without_scores_is_an_error_that_changes_nothing():
    search = Search(3, 2, population_size=2)
    before = search.state
    with pytest.raises(GenerationFailedError, match="The first: too hot"):
        search.tell([Score.failed("too hot"), Score.failed("too cold")])
    with pytest.raises(InputError, match="1 scores for 2 networks"):
        search.tell([1.0])
    assert search.state is before


def test_a_loaded_search_goes_on_like_the_original(tmp_path):
    def advance(search):
        for _ in range(4):
            search.tell([np.sin(network.connections.sum()) for network in search.ask()])
        return search

    search = advance(Search(10, 3, seed=5, population_size=12))
    search.save(tmp_path / "search.json")
    loaded = advance(Search.load(tmp_path / "search.json"))
    assert loaded.generation == 8
    assert loaded.state == advance(search).state
    assert Search(10, 3, seed=6).ask() != Search(10, 3, seed=5).ask()
