"""Delayed and plastic connections, in every engine and export, against a plain loop."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wann
from examples.own_rule import instar
from tests.builders import random_network
from wann.engines.choice import choose_engine
from wann.functions.activations import Activation
from wann.network.unrolling import parameters_of, unrolled
from wann.randomness import Stream, generator

SUITS_THE_SIMULATOR = True
STEPS = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
KINDS = [(3, 0, None), (0, 0.5, None), (3, 0.5, None), (2, 0.5, instar)]


def remembering(seed, delays=3, plastic=0.5, rule=None, outputs=2):
    network = random_network(seed, 3, outputs, 3, 0.5, ["tanh", "sigmoid"])
    rng = np.random.default_rng(seed)
    for _ in range(delays):
        pair = rng.integers((0, 3), network.num_neurons).tolist()
        network = network.with_delayed_connection(*pair, rng.normal()) or network
    table = rng.normal(0, 0.3, (network.num_connections, 5))
    table[rng.random(len(table)) >= plastic] = 0
    return network.with_plasticity(table[:, 0] if rule else table, rule)


def plain_policy(network, weights):
    weights, before = np.array(weights, float), dict.fromkeys(range(network.num_neurons), 0)
    links = list(enumerate(zip(network.connections.tolist(), network.delayed, strict=True)))

    def act(observation):
        now = {wann.BIAS: 1} | dict(enumerate(observation))

        def value(neuron):
            if neuron not in now:
                terms = [weights[i] * pre(s, late) for i, ((s, t), late) in links if t == neuron]
                now[neuron] = Activation.of(network.activation_of(neuron))(sum(terms))
            return now[neuron]

        def pre(source, is_delayed):
            return before[source] if is_delayed else value(source)

        values = list(map(value, range(network.num_neurons)))
        for i, ((source, target), late) in links if network.plasticity is not None else ():
            x, y, own = pre(source, late), now[target], network.plasticity[i]
            if network.plastic_rule:
                weights[i] += own * network.plastic_rule(x, y, weights[i])
            else:
                weights[i] += own[0] * (own[1] * x * y + own[2] * x + own[3] * y + own[4])
        before.update(now)
        return values[network.num_inputs : network.first_hidden]

    return act


def expected(network, weights=None):
    return list(map(plain_policy(network, network.weights if weights is None else weights), STEPS))


@pytest.mark.parametrize("kind", KINDS)
def test_each_step_follows_the_definition(engine, kind):
    network, scales = remembering(1, *kind), np.float32([1, -0.5])
    parameters = parameters_of(network, network.weights, scales)
    act = choose_engine(engine).agents(unrolled(network), parameters)
    got = np.array([act(np.tile(seen, (2, 1))) for seen in STEPS])
    for lane, scale in enumerate(scales):
        np.testing.assert_allclose(
            got[:, lane], expected(network, scale * network.weights), atol=1e-4
        )


def test_fused_episodes_with_shared_weights_follow_it_too(engine):
    task, network = wann.Pendulum(), remembering(2, outputs=1)
    task.max_steps = 8
    scoring = wann.WeightAgnostic(weight_values=[-1, 0.5], num_trials=1)
    _, score = wann.evaluate([wann.Network(3, 1), network], task, scoring, 0, engine)
    for weight, reward in zip(scoring.weight_values, score.rewards, strict=True):
        act, total = plain_policy(network, [weight] * network.num_connections), 0
        state = task.start(generator(0, Stream.EPISODES))
        for _ in range(task.max_steps):
            state, gain, _ = task.step(state, act(task.observe(state)))
            total += gain
        assert reward == pytest.approx(total, rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_torch_onnx_and_the_file_agree(kind, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime", reason="a GPU machine may lack it")
    import torch

    from wann.export.onnx_model import to_onnx

    network = remembering(1, *kind)
    network.save(tmp_path / "net.json")
    assert wann.Network.load(tmp_path / "net.json") == network
    assert json.loads((tmp_path / "net.json").read_text())["version"] == 4
    module, session = (
        network.to_torch(),
        onnxruntime.InferenceSession(to_onnx(network).SerializeToString()),
    )
    first, second = session.get_inputs()
    state, onnx_state = None, np.zeros((2, second.shape[1]), np.float32)
    for seen, wanted in zip(STEPS, expected(network), strict=True):
        outputs, state = module(torch.tensor(seen[None]), state)
        got, onnx_state = session.run(
            None, {first.name: np.tile(seen, (2, 1)), "state": onnx_state}
        )
        np.testing.assert_allclose([outputs[0].tolist(), got[1]], [wanted] * 2, atol=1e-4)
    assert module.to_network() == network


@given(st.integers(0, 999))
def test_edits_keep_the_memory_with_its_connections(seed):
    network = remembering(seed)
    lean = network.without_dead_parts()
    np.testing.assert_allclose(expected(lean), expected(network), atol=1e-9)
    np.testing.assert_allclose(expected(network.with_biases()), expected(network), atol=1e-9)
    fixed = network.with_plasticity(None).without_connections(np.flatnonzero(network.delayed))
    assert not fixed.has_memory


def test_a_score_does_not_depend_on_the_networks_beside_it():
    first = remembering(3, outputs=1)
    others = [first.with_weights(first.weights * k) for k in np.linspace(0, 2, 20)]
    plain = first.with_plasticity(None).without_connections(np.flatnonzero(first.delayed))
    for task in wann.Pendulum(), wann.GymTask("Pendulum-v1", max_episode_steps=20):
        together = wann.evaluate([*others, first, plain], task, wann.FixedWeights())[-2:]
        alone = [wann.evaluate([own], task, wann.FixedWeights())[0] for own in (first, plain)]
        assert [score.reward for score in together] == [score.reward for score in alone]


def test_an_agent_forgets_when_it_is_reset():
    network = remembering(2, outputs=1)
    agent = wann.Agent(network, wann.Pendulum())
    for _ in range(2):
        np.testing.assert_allclose(list(map(agent.act, STEPS)), expected(network), atol=1e-4)
        agent.reset()
    with pytest.raises(wann.InputError, match="needs 4 and 2"):
        wann.Agent(network, wann.CartPole())


def test_rows_and_faulty_memory_are_refused(engine):
    with pytest.raises(wann.InputError, match=r"use wann\.Agent"):
        wann.predict(remembering(1), STEPS, engine=engine)
    for more, message in [
        ({"delayed": [True]}, "True or False for each of 2"),
        ({"delayed": [True, True]}, "bias, which cannot be delayed"),
        ({"delayed": [False, False]}, "cycle"),
        ({"delayed": [False, True], "plasticity": [[1], [2]]}, "rate, a, b, c, d"),
    ]:
        with pytest.raises(wann.InputError, match=message):
            wann.Network(1, 1, [[wann.BIAS, 1], [1, 1]], **more)
