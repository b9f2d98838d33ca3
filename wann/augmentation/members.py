"""The models that a teacher blends. The work of each is bounded, and never follows the clock."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, linear_model

from wann.arrays import Floats
from wann.continual.wiring import xavier_weights
from wann.data.split import Split
from wann.engines.choice import choose_engine
from wann.network.dense import dense_network
from wann.network.network import Network
from wann.network.population import Population
from wann.network.taps import Shape
from wann.network.weights import own_weights
from wann.scoring.epochs import run_epochs
from wann.scoring.training import Training

Predictor = Callable[[Floats], Floats]
"""Gives rows x outputs: each class's probability, or the amounts."""

_FEWEST_ROWS_FOR_TREES, _MOST_BOOSTED_OUTPUTS = 100, 8
_TREES, _FOREST_WORK, _FOREST_ENTRIES = 80, 6e7, 5e7
_ROUNDS, _BOOSTED_TREES, _BOOSTING_WORK = 160, 320, 2e9
_WIDTHS, _EPOCHS, _NETWORK_WORK = (96, 48), 120, 1e10
_LINEAR_STEPS, _LINEAR_WORK = 200, 1e10


class Problem(NamedTuple):
    rows: Split
    num_outputs: int
    effort: float
    seed: int
    grid: Shape | None = None
    is_trial: bool = False
    """Whether the model only serves to find its share."""

    def within(self, usual: int, affordable: float, least: int = 1) -> int:
        return max(least, round(self.effort * min(usual, affordable)))

    def fitted(self, model: Any, y: Any = None) -> Predictor:
        x, labels = self.rows
        model.fit(x, labels if y is None else y, sample_weight=self.rows.weights)

        def predict(x: Floats) -> Floats:
            if self.rows.is_regression:
                return np.asarray(model.predict(x), np.float32).reshape(len(x), -1)
            chances = np.zeros((len(x), self.num_outputs), np.float32)
            chances[:, model.classes_] = model.predict_proba(x)
            return chances

        return predict


def linear(problem: Problem) -> Predictor:
    if problem.rows.is_regression:
        return problem.fitted(linear_model.Ridge())
    work = problem.rows.x.size * problem.num_outputs
    steps = problem.within(_LINEAR_STEPS, _LINEAR_WORK / work, least=20)
    return problem.fitted(linear_model.LogisticRegression(max_iter=steps))


def forest(problem: Problem) -> Predictor:
    """Of extremely randomised trees. Each node holds a value for every output."""
    x, is_regression = problem.rows.x, problem.rows.is_regression
    share = max(0.5 if is_regression else 0.25, x.shape[1] ** -0.5)
    affordable = min(_FOREST_WORK / x.size / share, _FOREST_ENTRIES / len(x) / problem.num_outputs)
    kind = ensemble.ExtraTreesRegressor if is_regression else ensemble.ExtraTreesClassifier
    count = problem.within(_TREES, affordable)
    return problem.fitted(kind(count, max_features=share, random_state=problem.seed))


def boosting(problem: Problem) -> Predictor:
    (x, y), count = problem.rows, problem.num_outputs
    each = 1 if count == 2 and not problem.rows.is_regression else count
    work = x.size + 5000 * x.shape[1]  # Each leaf's histograms cost as much as many rows.
    rounds = problem.within(_ROUNDS, min(_BOOSTED_TREES, _BOOSTING_WORK / work) / each)
    settings = {
        "max_iter": rounds,
        "learning_rate": min(0.5, 12 / rounds),
        "max_leaf_nodes": int(np.clip(len(x) ** 0.5 / 2, 6, 31)),
        "min_samples_leaf": 8,
        "max_features": 0.35,
        "l2_regularization": 1.0,
        "early_stopping": False,
        "random_state": problem.seed,
    }
    if not problem.rows.is_regression:
        return problem.fitted(ensemble.HistGradientBoostingClassifier(**settings))
    parts = [
        problem.fitted(ensemble.HistGradientBoostingRegressor(**settings), target)
        for target in y.reshape(len(y), -1).T
    ]
    return lambda x: np.hstack([part(x) for part in parts])


def perceptron(problem: Problem) -> Predictor:
    rows = problem.rows
    network = dense_network(rows.x.shape[1], _WIDTHS, problem.num_outputs)
    weights = xavier_weights(network, np.random.default_rng(problem.seed))
    epochs = problem.within(_EPOCHS, _NETWORK_WORK / network.num_connections / len(rows.y))
    training = Training(
        lr=0.01, lr_schedule="linear", weight_decay=0.2, batch_size=128, num_epochs=epochs
    )
    return trained(network.with_weights(weights), rows, training, problem.seed)


def trained(network: Network, rows: Split, training: Training, seed: int) -> Predictor:
    engine = choose_engine("cpu")
    trainer = engine.trainer(Population.of([network]), training)
    run_epochs(trainer, 1, rows, training, seed)
    network = network.with_weights(np.nan_to_num(trainer.weights(), posinf=0, neginf=0))
    is_regression = rows.is_regression

    def predict(x: Floats) -> Floats:
        outputs = engine.outputs(network, own_weights(network), x)
        if is_regression:
            return outputs
        exps = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return np.asarray(exps / exps.sum(axis=1, keepdims=True))

    return predict


Member = Callable[[Problem], Predictor]


def members_for(num_rows: int, num_outputs: int) -> dict[Member, float]:
    """The slowest first, with their shares where the rows are too few to choose by.

    Boosting needs trees for each output.
    """
    has_trees = num_rows >= _FEWEST_ROWS_FOR_TREES
    boosts = has_trees and num_outputs <= _MOST_BOOSTED_OUTPUTS
    others = *[boosting] * boosts, perceptron, *[forest] * has_trees
    return dict.fromkeys(others, 0.0) | {linear: 1.0}
