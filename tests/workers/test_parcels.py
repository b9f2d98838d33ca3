"""What travels between the driver and the workers arrives as it was sent."""

import pickle

import numpy as np
import pytest

import wann
from tests.builders import random_data, random_network
from workers.scheduling.parcels import NetworkParcel, ScoreParcel


def travelled(parcel):
    return pickle.loads(pickle.dumps(parcel))


def test_networks_keep_their_weights_and_metadata():
    networks = [random_network(0).with_metadata({"note": "é"}), wann.Network(1, 1)]
    arrived = travelled(NetworkParcel(networks))
    assert arrived == networks
    assert [network.metadata for network in arrived] == [{"note": "é"}, {}]


@pytest.mark.parametrize("others", [[], [wann.Score.failed("lost")]])
@pytest.mark.parametrize(
    ("task", "scoring"),
    [(random_data(0, 40, 5, 1), wann.Training()), (wann.SwingUp(20), wann.WeightAgnostic())],
)
def test_scores_keep_every_field(task, scoring, others):
    scores = (
        wann.evaluate([random_network(seed, 5, 1) for seed in range(3)], task, scoring) + others
    )
    arrived = travelled(ScoreParcel(scores))
    np.testing.assert_equal(list(map(vars, arrived)), list(map(vars, scores)))
