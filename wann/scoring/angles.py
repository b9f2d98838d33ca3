"""How far a rule's update points away from that of gradient descent."""

from typing import Any

import numpy as np

from wann.data.split import Split
from wann.engines.contract import Engine
from wann.network.population import Population
from wann.randomness import Stream, generator
from wann.scoring.score import Scores, scores_of
from wann.scoring.scoring import Conditions, Scoring
from wann.scoring.training import Training, rows_of
from wann.tasks.task import Task

_ROWS, _STEPS_TO_SETTLE = 256, 256
_LONG_STEP = 2.0**12
"""So that a small change is not lost in the rounding of its weight."""


class UpdateAngle(Scoring):
    """The reward is the angle in degrees, over the connections into hidden neurons.

    It is taken at the networks' own weights, with the seed's feedback weights, and before any
    optimizer. There is none if either update is 0.
    """

    training: Training

    def stays_in_kernels(self, task: Task) -> bool:
        return True

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        data = rows_of(task)
        engine, count = self.training.engine_for(data, given), len(data.y)
        rows = data.train.at(generator(given.seed, Stream.SAMPLES).permutation(count)[:_ROWS])
        is_hidden = networks.connections["target"] >= data.num_inputs + data.num_outputs
        by_rule, by_gradient = (
            networks.divided(is_hidden * _update(networks, each, engine, rows, given.seed))
            for each in (self.training, Training())
        )
        with np.errstate(all="ignore"):
            pairs = zip(by_rule, by_gradient, strict=True)
            cosines = np.array([a @ b / np.sqrt((a @ a) * (b @ b)) for a, b in pairs])
        lacking = dict.fromkeys(np.flatnonzero(~np.isfinite(cosines)).tolist(), "has no angle")
        return scores_of(engine.name, np.degrees(np.arccos(cosines.clip(-1, 1))), lacking)


def _update(
    networks: Population, training: Training, engine: Engine, rows: Split, seed: int
) -> Any:
    """Steps of length 0 first let the running means settle."""
    changes = {"optimizer": "sgd", "lr": 1.0, "weight_decay": 0.0, "batch_size": _ROWS}
    plain = training.model_copy(update=changes)
    waits = _STEPS_TO_SETTLE * bool(plain.rules[0].num_means)
    trainer = engine.trainer(networks, plain, plain.extras_for(networks, seed))
    batches = np.tile(np.arange(len(rows.y)), (waits + 1, 1))
    trainer.run(rows, batches, np.append(np.zeros(waits), _LONG_STEP))
    return trainer.weights().astype(float) - networks.connections["weight"]
