"""The epochs of a training: its rows, its batches and its learning rates."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Literal

import numpy as np
from pydantic import Field

from wann import deadline, randomness
from wann.arrays import Floats, Indices
from wann.data.split import Split
from wann.engines.contract import Trainer
from wann.engines.learning import Learning
from wann.errors import InputError, blaming
from wann.files import MAX_EPOCHS, MAX_RESULTS, MAX_STEPS, require_count
from wann.network.weights import Seeds
from wann.scoring import training_log

_ROWS_AT_ONCE, _FIRST_SPAN = 2**22, 16


class Epochs(Learning):
    lr_schedule: Literal["constant", "linear"] = "constant"
    """The learning rate stays constant, or with linear falls toward 0 in each training.

    A guided search defaults to linear.
    """
    num_epochs: int = Field(5, ge=1, le=MAX_EPOCHS)
    """Each network trains for this many epochs in each generation."""
    min_steps: int = Field(0, ge=0, le=1_000_000)
    """Epochs are added until there are this many steps."""
    shuffle: bool = True
    """With true, every epoch takes the rows in a fresh order."""
    num_samples: int | None = Field(None, ge=1)
    """A training draws this many of the rows by its seed, and sees no others."""


def epochs_and_batches(training: Epochs, num_rows: int, num_networks: int) -> tuple[int, int]:
    """Refuses more than can be recorded, since each batch's loss is."""
    if (training.num_samples or 0) > num_rows:
        raise InputError(
            f"num_samples is {training.num_samples:,}, but training has {num_rows:,} rows"
        )
    per_epoch = max(1, (training.num_samples or num_rows) // training.batch_size)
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
    training: Epochs,
    seed: Seeds,
    log: training_log.Log | None = None,
) -> tuple[Floats, Floats]:
    """Each batch's loss and accuracy: networks x epochs x batches."""
    num_epochs, per_epoch = epochs_and_batches(training, len(rows.y), num_networks)
    num_steps = num_epochs * per_epoch
    rates = np.full(num_steps, training.lr)
    if training.lr_schedule == "linear":
        rates *= np.linspace(1, 0, num_steps, endpoint=False)

    epochs, orders = _epochs(len(rows.y), training, seed), np.size(seed)
    epochs_at_once = 1 if log else max(1, _ROWS_AT_ONCE // (orders * len(rows.y)))
    curves, step = np.empty((2, num_networks, num_steps), np.float32), 0
    for done in range(0, num_epochs, epochs_at_once):
        batches = np.concatenate(
            list(islice(epochs, min(epochs_at_once, num_epochs - done))), axis=-2
        )
        count = batches.shape[-2]
        for span in deadline.spans(count, count if log else _FIRST_SPAN):
            steps = slice(step + span.start, step + span.stop)
            curves[0, :, steps], curves[1, :, steps] = trainer.run(
                rows, batches[..., span, :], rates[steps]
            )
        step += count
        if log:
            log.epoch(done + 1, num_epochs, curves[:, 0, step - per_epoch : step])
    losses, accuracies = curves.reshape(2, num_networks, num_epochs, per_epoch)
    return losses, accuracies


def _epochs(num_rows: int, training: Epochs, seed: Seeds) -> Iterator[Indices]:
    """Each is batches x rows, and with several seeds networks x batches x rows."""
    if not isinstance(seed, int):
        return map(
            np.stack, zip(*(_epochs(num_rows, training, each) for each in seed), strict=True)
        )
    count = training.num_samples or num_rows
    epochs = randomness.epochs(count, training.batch_size, training.shuffle, seed)
    if count == num_rows:
        return epochs
    drawn = randomness.generator(seed, randomness.Stream.SAMPLES).choice(num_rows, count, False)
    return map(np.sort(drawn).take, epochs)
