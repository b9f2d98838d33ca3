"""Every engine against the values that tests/reference/plain.py pinned."""

import json

import numpy as np
import pytest

import wann
from tests.builders import ROOT, alone, preprocess
from wann.continual.penalty import Penalty
from wann.engines.choice import choose_engine
from wann.engines.contract import Elastic
from wann.engines.learning import Extras

SUITS_THE_SIMULATOR = True
PINNED = json.loads((ROOT / "tests/reference/values.json").read_text())
NETWORK, DATA = wann.Network(*PINNED["network"]), wann.Dataset(*PINNED["rows"])
SHARED = PINNED["shared weights"]


def assert_close(got, expected):
    np.testing.assert_allclose(got, expected, atol=2e-5, rtol=2e-5)


@pytest.mark.parametrize("case", PINNED["training"], ids="{0[rule]}-{0[optimizer]}".format)
def test_each_rule_and_optimizer(engine, case):
    training = wann.Training(learning_rule=case["rule"], optimizer=case["optimizer"], lr=case["lr"])
    feedback = np.float32(PINNED["feedback"]) if case["rule"] == "feedback_alignment" else None
    trainer = choose_engine(engine).trainer(alone(NETWORK), training, Extras(feedback))
    losses, _ = trainer.run(DATA.train, np.arange(len(DATA.y)).reshape(2, -1))
    assert_close(losses[0], case["losses"])
    assert_close(trainer.weights(), case["weights"])


def test_shared_weights(engine):
    [score] = wann.evaluate([NETWORK], DATA, wann.WeightAgnostic(weight_values=SHARED), 0, engine)
    assert_close(np.negative(score.rewards), PINNED["shared losses"])


def test_swing_up(engine):
    policy, starts = wann.Network(*PINNED["policy"]), np.tile(PINNED["start"], (len(SHARED), 1))
    ones = np.ones(policy.num_connections, np.float32)
    played = choose_engine(engine).play(
        wann.SwingUp().motion, alone(policy, ones), np.float32(SHARED), starts, 20
    )
    assert_close(played.returns[0], PINNED["returns in 20 steps"])


@pytest.mark.parametrize("engine", ["cpu", "torch"])
def test_fisher_penalty_and_step(engine):
    case, engine = PINNED["consolidation"], choose_engine(engine)
    anchor, strength = np.float32(case["anchor"]), case["lambda"]
    fisher = engine.fisher(NETWORK, anchor, DATA.train)
    assert_close(fisher, case["fisher"])
    penalty = Penalty.none(len(anchor)).with_task(fisher, anchor)
    assert_close(penalty.value(NETWORK.weights, strength), case["penalty"])
    elastic = Elastic(strength * penalty.fisher, penalty.anchor, momentum=0.0)
    sgd = wann.Training(optimizer="sgd", lr=case["lr"])
    trainer = engine.trainer(alone(NETWORK), sgd, elastic=elastic)
    trainer.run(DATA.train, np.arange(len(DATA.y))[None])
    assert_close(trainer.weights(), case["weights"])


def test_resizing_and_deskewing():
    [prepared] = preprocess(np.uint8([PINNED["picture"]]), size=6, deskew=True)
    assert_close(prepared, PINNED["picture at 6x6"])
