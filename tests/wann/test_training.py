from itertools import islice

import numpy as np
import pytest
import torch
from torch.utils.data import Subset, TensorDataset

import wann
from tests.builders import random_data, random_network
from wann import FixedWeights, InputError, Network, Training, randomness

NETWORK = random_network(0)


def score_of(data, network=NETWORK, seed=0, **settings):
    return wann.evaluate([network], data, Training(**settings), seed)[0]


@pytest.mark.parametrize(
    ("period", "batches"),
    [
        ("last_epoch", range(24, 36)),
        ("last_batch", [35]),
        ("last_ten_batches", range(26, 36)),
        ("first_ten_batches", range(24, 34)),
        ("integral", range(36)),
    ],
)
def test_each_period_averages_its_batches(digits, period, batches):
    score = score_of(digits, evaluation_period=period, batch_size=100, num_epochs=3)
    assert score.batch_losses.shape == (3, 12)
    assert score.reward == pytest.approx(-score.batch_losses.ravel()[batches].mean())
    assert score.accuracy == pytest.approx(score.batch_accuracies.ravel()[batches].mean())


def test_validation_scores_the_trained_network_on_that_split_and_never_on_training_rows(digits):
    score = score_of(digits, evaluation_period="validation")
    [again] = wann.evaluate([score.network], digits, FixedWeights(split="validation"))
    assert (score.reward, score.accuracy) == (again.reward, again.accuracy)
    with pytest.raises(wann.InputError, match="has no validation split"):
        score_of(wann.Dataset(*digits.train), evaluation_period="validation")

    net, params = wann.dense_network(64, [32], 10), {"evaluation_period": "validation"}
    [expected] = wann.evaluate([net], digits, Training(**params))
    found = wann.train_and_evaluate(net, digits.train, digits.validation, params)
    assert found == (expected.reward, expected.accuracy)
    with pytest.raises(wann.InputError, match="needs its rows as test_dataset"):
        wann.train_and_evaluate(net, digits.train, None, params)


@pytest.mark.parametrize("settings", [{"lr": 0}, {"optimizer": None}, {"optimizer": "none"}])
def test_without_learning_one_epoch_runs_and_nothing_changes(digits, engine, settings):
    training = Training(learning_rule="hebbian", **settings)
    [score] = wann.evaluate([NETWORK], digits, training, engine=engine)
    assert (score.network, len(score.batch_losses)) == (NETWORK, 1)


def test_the_rules_name_selects_the_rule(digits):
    hidden = NETWORK.connections[:, 1] >= NETWORK.first_hidden
    rules = ("backprop", "feedback_alignment", "hebbian", "last_layer")
    trained = [score_of(digits, learning_rule=rule).network.weights[hidden] for rule in rules]
    assert len({weights.tobytes() for weights in trained}) == 4
    assert np.array_equal(trained[-1], NETWORK.weights[hidden])


def test_new_weights_come_from_the_seed(digits):
    bare = random_network(0, density=1).with_weights(None)
    first, same, other = (score_of(digits, bare, seed, lr=0).network for seed in (1, 1, 2))
    assert first == same != other
    assert first.weights.std() == pytest.approx(0.1, rel=0.1)


def test_each_epoch_is_a_fresh_shuffle_of_whole_batches():
    epochs = np.stack(list(islice(randomness.epochs(103, 10, shuffle=True, seed=0), 2)))
    assert epochs.shape == (2, 10, 10)
    assert [len(np.unique(epoch)) for epoch in epochs] == [100, 100]
    assert not np.array_equal(*epochs)
    assert next(randomness.epochs(3, 10, shuffle=False, seed=0)).tolist() == [[0, 1, 2]]


def test_a_network_of_the_wrong_size_is_refused(digits):
    with pytest.raises(InputError, match="3 inputs and 2 outputs, but digits needs 64 and 10"):
        score_of(digits, Network(3, 2))


def test_train_and_evaluate_takes_torch_data_and_saves_the_rule(digits, tmp_path):
    tensors = TensorDataset(*map(torch.tensor, digits.train))
    params = {"learning_rule": "hebbian", "num_epochs": 2, "seed": 4}
    expected = score_of(digits, seed=4, learning_rule="hebbian", num_epochs=2)
    for number, train in enumerate([tensors, Subset(tensors, range(len(tensors))), digits.train]):
        path = tmp_path / f"{number}.json"
        result = wann.train_and_evaluate(NETWORK, train, None, params, save_net=True, filename=path)
        assert result == (expected.reward, expected.accuracy)
        saved = Network.load(path)
        assert saved == expected.network
        assert saved.metadata["training"]["learning_rule"] == "hebbian"


def test_train_and_evaluate_refuses_mistakes_and_survives_divergence(digits, tmp_path, caplog):
    arguments = NETWORK, digits.train, digits.test
    with pytest.raises(InputError, match="did you mean 'num_epochs'"):
        wann.train_and_evaluate(*arguments, {"num_epoch": 1})
    with pytest.raises(InputError, match="needs a filename"):
        wann.train_and_evaluate(*arguments, {}, save_net=True)
    params, path = {"optimizer": "sgd", "lr": 1e30}, tmp_path / "net.json"
    assert wann.train_and_evaluate(*arguments, params, 0, True, path) == (-np.inf, 0.0)
    assert "diverged" in caplog.text
    assert not path.exists()


def test_verbose_levels_print_more_and_change_nothing(digits, engine, capsys):
    params = {"num_epochs": 2, "engine": engine}
    results, printed = set(), []
    for verbose in (0, 1, 2):
        results.add(wann.train_and_evaluate(NETWORK, digits.train, digits.test, params, verbose))
        printed.append(capsys.readouterr().out)
    [(reward, _)] = results
    assert printed[0] == ""
    assert f"Epoch 2/2: train loss {-reward:.4f}" in printed[1]
    assert printed[1].count("test loss") == 2
    assert "histogram" not in printed[1]
    assert printed[2].count("histogram") == printed[2].count("deviation") == 2
    assert "warning" not in printed[2]


def test_verbose_2_reports_huge_weights_and_hebbian_updates(engine, capsys):
    network = Network(1, 2, [[0, 3], [3, 1]], ["linear", "linear", "linear"], [30, 1])
    params = {"learning_rule": "hebbian", "lr": 0.1, "num_epochs": 1, "engine": engine}
    wann.train_and_evaluate(network, random_data(0, 50, 1, 2), None, params, verbose=2)
    printed = capsys.readouterr().out
    assert "1 weights are beyond 1000" in printed
    assert "a Hebbian update of" in printed


@pytest.mark.parametrize(("min_steps", "epochs"), [(0, 2), (10, 2), (11, 3)])
def test_min_steps_adds_epochs_only_where_there_are_too_few_batches(digits, min_steps, epochs):
    [score] = wann.evaluate([NETWORK], digits, wann.Training(num_epochs=2, min_steps=min_steps))
    assert score.batch_losses.shape == (epochs, 5)
