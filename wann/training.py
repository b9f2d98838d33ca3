"""Scoring by training: the draws, the epochs and the evaluation period, on any engine."""

import math
import time
from collections.abc import Sequence

import numpy as np

from wann import randomness, training_log
from wann.arrays import Doubles, Floats, Indices
from wann.data.dataset import Dataset
from wann.engines import Engine, Trainer
from wann.network import Network
from wann.scoring import Score, Training

UNSCALED = np.ones(1, np.float32)

# Which of the epochs x batches each period averages.
_PERIODS: dict[str, tuple[int | slice, slice]] = {
    "last_epoch": np.s_[-1, :],
    "last_batch": np.s_[-1, -1:],
    "last_ten_batches": np.s_[-1, -10:],
    "first_ten_batches": np.s_[-1, :10],
    "integral": np.s_[:, :],
}


def score_by_training(
    networks: Sequence[Network],
    data: Dataset,
    training: Training,
    seed: int,
    engine: Engine,
    verbose: int = 0,
) -> list[Score]:
    aligns = training.learning_rule == "feedback_alignment"
    feedback = randomness.feedback_weights(networks, seed) if aligns else None
    weights = randomness.starting_weights(networks, seed)
    trainer = engine.trainer(networks, weights, feedback, training)
    for_min_steps = math.ceil(training.min_steps / max(1, len(data.y) // training.batch_size))
    num_epochs = max(training.num_epochs, for_min_steps) if training.learns else 1
    epochs = randomness.batch_rows(
        len(data.y), training.batch_size, num_epochs, training.shuffle, seed
    )
    rates = np.full(epochs.shape[:2], training.lr)
    if training.lr_schedule == "linear":
        rates *= np.linspace(1, 0, rates.size, endpoint=False).reshape(rates.shape)
    if verbose:
        curves = _run_with_log(trainer, networks, data, epochs, rates, engine, verbose)
    else:
        curves = trainer.run(data.train, epochs.reshape(-1, epochs.shape[2]), rates.ravel())
    curves = data.train.with_r2(*curves)
    losses, accuracies = (curve.reshape(len(networks), num_epochs, -1) for curve in curves)

    weights = trainer.weights()
    if training.evaluation_period == "validation":
        judged = data.held_out.with_r2(*engine.classify(networks, weights, UNSCALED, data.held_out))
    else:
        period = (slice(None), *_PERIODS[training.evaluation_period])
        judged = losses[period].astype(float), accuracies[period].astype(float)
    scores = []
    for i, network in enumerate(networks):
        failure = _divergence(losses[i], weights[i], judged[0][i])
        scores.append(
            Score(
                reward=-np.inf if failure else -float(judged[0][i].mean()),
                accuracy=None if failure else float(judged[1][i].mean()),
                network=None if failure else _trained(network, weights[i], data),
                failure=failure,
                engine=engine.name,
                batch_losses=losses[i],
                batch_accuracies=accuracies[i],
            )
        )
    return scores


def _trained(network: Network, weights: Floats, data: Dataset) -> Network:
    """Bare arrays may be inputs that the network's own preprocessing made, so that one stays."""
    network, known = network.with_weights(weights), data.preprocessing
    if known.is_bare and network.preprocessing:
        return network
    return network.with_preprocessing(known)


def _divergence(losses: Floats, weights: Floats, judged: Floats) -> str | None:
    if not np.isfinite(losses).all():
        epoch, batch = np.argwhere(~np.isfinite(losses))[0] + 1
        return f"diverged: the loss is not finite in epoch {epoch}, batch {batch}"
    if not np.isfinite(weights).all():
        return "diverged: a trained weight is not finite"
    if not np.isfinite(judged).all():
        return "diverged: the validation loss is not finite"
    return None


def _run_with_log(
    trainer: Trainer,
    networks: Sequence[Network],
    data: Dataset,
    epochs: Indices,
    rates: Doubles,
    engine: Engine,
    verbose: int,
) -> tuple[Floats, Floats]:
    """Train epoch by epoch, and print how the first network is doing."""
    curves = []
    for epoch, batches in enumerate(epochs, start=1):
        started = time.perf_counter()
        losses, accuracies = trainer.run(data.train, batches, rates[epoch - 1])
        curves.append((losses, accuracies))
        line = training_log.result("train", data.train, losses[0], accuracies[0], started)
        weights = trainer.weights()[:1]
        if data.test is not None:
            started = time.perf_counter()
            tested = engine.classify(networks[:1], weights, UNSCALED, data.test)
            line += "; " + training_log.result("test", data.test, *tested, started)
        print(f"Epoch {epoch}/{len(epochs)}: {line}", flush=True)
        if verbose >= 2:
            print(training_log.weight_report(weights[0], trainer.largest_hebbian_updates()[0]))
    losses, accuracies = np.concatenate(curves, axis=2)
    return losses, accuracies
