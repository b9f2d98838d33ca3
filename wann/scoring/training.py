"""Scoring by training: the draws, the epochs and the evaluation period, on any engine."""

import functools
import math
from collections.abc import Sequence
from itertools import islice
from typing import Literal

import numpy as np
from pydantic import Field

from wann import deadline, randomness
from wann.arrays import Floats
from wann.data.split import RowsName, Split
from wann.engines.contract import UNSCALED, Engine, Trainer
from wann.engines.learning import Learning
from wann.errors import InputError, blaming
from wann.files import MAX_EPOCHS, MAX_RESULTS, MAX_STEPS, require_count
from wann.hints.trained import hints_for_trained
from wann.network.network import Network
from wann.network.parts import Attributes
from wann.network.population import Population
from wann.network.weights import feedback_weights, with_starting_weights
from wann.scoring import training_log
from wann.scoring.costs import Priced
from wann.scoring.hinting import with_hints
from wann.scoring.score import Score, Scores, scores_of
from wann.scoring.scoring import Conditions, Evaluator, Scoring
from wann.scoring.untrained import FixedWeights
from wann.tasks.dataset import Dataset
from wann.tasks.task import Task

EvaluationPeriod = Literal[
    "last_epoch", "last_batch", "last_ten_batches", "first_ten_batches", "integral", "validation"
]
_ROWS_AT_ONCE, _FIRST_SPAN = 2**22, 16

# Which of the epochs x batches each period averages.
_PERIODS: dict[str, tuple[int | slice, slice]] = {
    "last_epoch": np.s_[-1, :],
    "last_batch": np.s_[-1, -1:],
    "last_ten_batches": np.s_[-1, -10:],
    "first_ten_batches": np.s_[-1, :10],
    "integral": np.s_[:, :],
}


class Training(Learning, Priced):
    """Score a network by training it. The reward is its negative loss over the evaluation period.

    Training starts from the network's weights, or from the seed if it has none.

    >>> import wann
    >>> training = wann.Training(learning_rule="feedback_alignment", num_epochs=3)
    >>> net, data = wann.dense_network(64, [16], 10), wann.load_dataset("digits")
    >>> [score] = wann.evaluate([net], data, training)
    >>> score.batch_losses.shape
    (3, 5)
    """

    section = "training"

    lr_schedule: Literal["constant", "linear"] = "constant"
    """The learning rate stays constant, or with linear falls toward 0 in each training.

    A guided search defaults to linear.
    """
    batch_size: int = Field(256, ge=1)
    """Each step takes this many rows."""
    num_epochs: int = Field(5, ge=1, le=MAX_EPOCHS)
    """Each network trains for this many epochs in each generation."""
    min_steps: int = Field(0, ge=0, le=1_000_000)
    """Epochs are added until there are this many steps."""
    evaluation_period: EvaluationPeriod = "last_epoch"
    """The reward is the negative loss over this period, such as last_epoch or validation.

    The others are last_batch, last_ten_batches, first_ten_batches and integral.
    """
    shuffle: bool = True
    """With true, every epoch takes the rows in a fresh order."""

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        data = _rows_of(task)
        engine = self.engine_for(data, given)
        scores = _scores(networks, data, self, given.seed, engine, given.verbose)
        return self.charged(_hinted(scores, networks, data, self, given), networks, data)

    def for_hints(self) -> Scoring:
        return _AlreadyTrained(training=self)

    def describe(self) -> str:
        return str(self.learning_rule).replace("_", " ")

    def require_searchable(self, task: Task, population_size: int) -> None:
        epochs_and_batches(self, len(_rows_of(task).learnt.y), population_size)

    def confirmation(self, task: Task, trials: int) -> FixedWeights:
        validates = self.evaluation_period == "validation"
        kept = {key: getattr(self, key) for key in Priced.model_fields}
        data = _rows_of(task)
        held_out: RowsName = "held_out" if data.teacher else data.held_out_name
        return FixedWeights(split=held_out if validates else "train", **kept)

    def tested(
        self, networks: Sequence[Network], evaluate: Evaluator, seed: int
    ) -> Sequence[Score]:
        scores = evaluate(networks, self, seed)
        trained = [score.network for score in scores if score.network]
        tested = iter(evaluate(trained, FixedWeights(split="test", loss=self.loss), seed))
        return [next(tested) if score.network else score for score in scores]


class _AlreadyTrained(Scoring):
    """Only the hints of its scores mean anything."""

    training: Training

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        return _hinted(
            Scores(reward=np.zeros(len(networks))), networks, _rows_of(task), self.training, given
        )


def _hinted(
    scores: Scores, networks: Population, data: Dataset, training: Training, given: Conditions
) -> Scores:
    if not given.hints:
        return scores
    engine = training.engine_for(data, given)
    advise = functools.partial(hints_for_trained, training, given.hints, engine)
    return with_hints(scores, networks, data, given, advise)


def _rows_of(task: Task) -> Dataset:
    if not isinstance(task, Dataset):
        kind = "a sequence of tasks" if task.section == "tasks" else "an environment"
        raise InputError(f"Training needs a data set, and {task.name} is {kind}")
    return task


def _scores(
    networks: Population,
    data: Dataset,
    training: Training,
    seed: int,
    engine: Engine,
    verbose: int = 0,
) -> Scores:
    aligns = training.learning_rule == "feedback_alignment"
    feedback = feedback_weights(networks, seed) if aligns else None
    trainer = engine.trainer(with_starting_weights(networks, seed, data.x), feedback, training)
    log = training_log.Log(trainer, networks[0], data, engine, verbose) if verbose else None
    curves = run_epochs(trainer, len(networks), data.learnt, training, seed, log)
    losses, accuracies = data.learnt.with_r2(*curves)

    trained = networks.with_weights(weights := trainer.weights())
    if training.evaluation_period == "validation":
        judged = data.judge(engine, trained, UNSCALED)
    else:
        period = (slice(None), *_PERIODS[training.evaluation_period])
        judged = losses[period], accuracies[period]
    with np.errstate(all="ignore"):
        loss, accuracy = (each.reshape(len(each), -1).mean(axis=1, dtype=float) for each in judged)
    is_wild, is_steady = ~np.isfinite(weights), np.isfinite(losses).all(axis=(1, 2))
    has_wild_weights = networks.counted(is_wild) > 0
    failed = np.flatnonzero(~is_steady | has_wild_weights | ~np.isfinite(loss)).tolist()
    kept = networks.with_weights(np.where(is_wild, 0, weights)) if failed else trained
    return scores_of(
        engine.name,
        -loss,
        {at: _divergence(losses[at], has_wild_weights[at]) for at in failed},
        accuracy=accuracy,
        network=kept.with_kinds(functools.partial(_after_training, data)),
        batch_losses=losses,
        batch_accuracies=accuracies,
    )


def _after_training(data: Dataset, attributes: Attributes) -> Attributes:
    """Bare arrays may be inputs that the network's own preprocessing made, so that one stays."""
    if not (data.preprocessing.is_bare and attributes.encoding):
        attributes = attributes.with_preprocessing(data.preprocessing)
    return attributes._replace(metadata="{}")


def _divergence(losses: Floats, has_wild_weights: bool) -> str:
    if not np.isfinite(losses).all():
        epoch, batch = np.argwhere(~np.isfinite(losses))[0] + 1
        return f"diverged: the loss is not finite in epoch {epoch}, batch {batch}"
    culprit = "a trained weight" if has_wild_weights else "the validation loss"
    return f"diverged: {culprit} is not finite"


def epochs_and_batches(training: Training, num_rows: int, num_networks: int) -> tuple[int, int]:
    """Refuses more than can be recorded, since each batch's loss is."""
    per_epoch = max(1, num_rows // training.batch_size)
    for_min_steps = math.ceil(training.min_steps / per_epoch)
    num_epochs = max(training.num_epochs, for_min_steps) if training.learns else 1
    with blaming(f"a training of {num_epochs:,} epochs"):
        require_count(num_epochs * per_epoch, MAX_STEPS, "batches")
        require_count(num_epochs * per_epoch * num_networks, MAX_RESULTS, "batches in all networks")
    return num_epochs, per_epoch


def run_epochs(
    trainer: Trainer,
    num_networks: int,
    rows: Split,
    training: Training,
    seed: int,
    log: training_log.Log | None = None,
) -> tuple[Floats, Floats]:
    """Each batch's loss and accuracy: networks x epochs x batches."""
    num_epochs, per_epoch = epochs_and_batches(training, len(rows.y), num_networks)
    num_steps = num_epochs * per_epoch
    rates = np.full(num_steps, training.lr)
    if training.lr_schedule == "linear":
        rates *= np.linspace(1, 0, num_steps, endpoint=False)

    epochs = randomness.epochs(len(rows.y), training.batch_size, training.shuffle, seed)
    epochs_at_once = 1 if log else max(1, _ROWS_AT_ONCE // len(rows.y))
    curves, step = np.empty((2, num_networks, num_steps), np.float32), 0
    for done in range(0, num_epochs, epochs_at_once):
        batches = np.concatenate(list(islice(epochs, min(epochs_at_once, num_epochs - done))))
        for span in deadline.spans(len(batches), len(batches) if log else _FIRST_SPAN):
            steps = slice(step + span.start, step + span.stop)
            curves[0, :, steps], curves[1, :, steps] = trainer.run(
                rows, batches[span], rates[steps]
            )
        step += len(batches)
        if log:
            log.epoch(done + 1, num_epochs, curves[:, 0, step - per_epoch : step])
    losses, accuracies = curves.reshape(2, num_networks, num_epochs, per_epoch)
    return losses, accuracies
