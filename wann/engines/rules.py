"""Learning rules and optimizers as the fused engines' kernels know them: by number."""

from enum import IntEnum

import numpy as np

from wann.scoring import Training

# torch's defaults.
BETA1, BETA2, RHO = 0.9, 0.999, 0.9
ADAM_EPSILON, ADADELTA_EPSILON = np.float32(1e-8), np.float32(1e-6)


class Rule(IntEnum):
    NONE = 0
    BACKPROP = 1
    FEEDBACK_ALIGNMENT = 2
    HEBBIAN = 3
    LAST_LAYER = 4


class Optimizer(IntEnum):
    NONE = 0
    SGD = 1
    ADAM = 2
    ADADELTA = 3
    ELASTIC_SGD = 4


def rule_and_optimizer(training: Training) -> tuple[int, int]:
    if not training.learns:
        return Rule.NONE.value, Optimizer.NONE.value
    rule, optimizer = training.learning_rule.upper(), str(training.optimizer).upper()
    return Rule[rule].value, Optimizer[optimizer].value
