import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from tests.builders import networks, random_network, with_memory
from wann import InputError, Network, Population, Score, Scores
from wann.engines.packing import pack
from wann.network.plan import plan_of

DOUBLE, TRIPLE = (wann.activation(f) for f in (lambda x: 2 * x, lambda x: 3 * x))
MIXED = [
    random_network(0).with_metadata({"from": "here"}),
    random_network(1).with_weights(None),
    with_memory(),
    Network(1, 1, weights=[]),
    Network(1, 1, [[0, 2], [2, 1]], [DOUBLE, TRIPLE]),
    Network(1, 1, [[0, 1]], [TRIPLE], [1]),
]


def sent(value):
    """Only the arrays travel."""
    return pickle.loads(pickle.dumps(value))


@given(st.lists(st.integers(0, len(MIXED) - 1)), st.integers(0, 9))
def test_networks_of_any_kind_come_back_as_they_went_in(places, cut):
    chosen = [MIXED[place] for place in places]
    joined = Population.joined([Population.of(chosen[:cut]), Population.of(chosen[cut:])])
    for population in joined, sent(Population.of(MIXED)).taken(places):
        back = list(sent(population))
        assert back == chosen
        assert [net.metadata for net in back] == [net.metadata for net in chosen]
        assert population.has_memory.tolist() == [net.has_memory for net in chosen]
        assert population.num_hidden.tolist() == [net.num_hidden for net in chosen]


def test_scores_of_different_kinds_join_and_keep_their_fields(digits):
    population = Population.of([random_network(seed) for seed in range(3)])
    trained = wann.evaluate(population, digits, wann.Training(num_epochs=1))
    joined = sent(Scores.joined([trained[1:], Scores.of([Score.failed("lost")]), trained[:1]]))
    assert joined.reward.tolist() == [*trained.reward[1:], -np.inf, trained.reward[0]]
    assert [score.failure for score in joined] == [None, None, "lost", None]
    assert joined[-1].network == trained[0].network != population[0]
    assert type(trained[0].reward) is type(trained[0].accuracy) is float
    assert isinstance(wann.evaluate(list(population), digits, wann.FixedWeights()), list)


@given(networks())
def test_the_kernels_follow_the_plan(network):
    hidden = slice(network.first_hidden, network.num_neurons)
    rows = pack(network).row_of[network.num_outputs :]
    assert rows.tolist() == plan_of(network).column_of[hidden].tolist()


@given(networks(), st.data())
def test_a_network_gains_and_loses_inputs_and_outputs(network, data):
    def places(count):
        kept = data.draw(st.lists(st.integers(0, count - 1), unique=True))
        return data.draw(st.permutations([*kept, None]))

    inputs, outputs = places(network.num_inputs), places(network.num_outputs)
    changed = network.with_inputs(inputs).with_outputs(outputs)
    assert changed == Network(
        len(inputs), len(outputs), changed.connections, changed.activations, changed.weights
    )
    x, before = np.random.default_rng(0).random((3, len(inputs))), np.zeros((3, network.num_inputs))
    for new, old in enumerate(inputs):
        if old is not None:
            before[:, old] = x[:, new]
    expected = wann.predict(network, before)
    for new, old in enumerate(outputs):
        assert wann.predict(changed, x)[:, new] == pytest.approx(
            0 if old is None else expected[:, old], rel=1e-5
        )


def test_memory_follows_its_connections_when_an_input_comes():
    network = with_memory()
    wider = network.with_inputs([None, *range(network.num_inputs)])
    assert wider.with_inputs(range(1, wider.num_inputs)) == network != wider


@pytest.mark.parametrize("places", [[], [0, 0], [64], [-1], [True, False]])
def test_places_that_name_no_input_or_one_twice_are_refused(places):
    with pytest.raises(InputError, match="each None, or a different number from 0 to 63"):
        random_network(0).with_inputs(places)


@pytest.mark.parametrize("index", [[-2], [0, -1], [False, True, True], []])
def test_places_are_read_as_numpy_reads_them(index):
    members = [wann.dense_network(2, [width], 2) for width in (1, 3, 5)]
    expected = np.arange(3)[index].tolist()
    population = pickle.loads(pickle.dumps(wann.Population.of(members)))
    assert list(population.taken(index)) == [members[place] for place in expected]
    assert wann.Scores.of(map(wann.Score, range(3))).taken(index).reward.tolist() == expected


def test_no_encoding_or_shared_weight_is_lost_unnoticed(digits):
    network = random_network(0).with_metadata({"shared_weight": 2})
    assert network.with_outputs([0]).metadata == {"shared_weight": 2}
    with pytest.raises(InputError, match="encoding would not fit"):
        network.with_preprocessing(digits.preprocessing).with_outputs(range(10))


def test_the_counts_cannot_be_altered():
    with pytest.raises(ValueError, match="read-only"):
        Population.of([random_network(0)]).num_connections[0] = 1
