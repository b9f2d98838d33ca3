"""What the trainers of the fused engines have in common."""

import math

import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.engines.compiling import Functions
from wann.engines.contract import Elastic
from wann.engines.learning import Extras, Learning
from wann.engines.packing import Packed
from wann.engines.passes.updates import Optimizer, State, Stepping, schedule_of
from wann.functions.local_rules import Feedback, LocalRule


def first_state(
    packed: Packed, weights: Floats, extras: Extras, learning: Learning, elastic: Elastic | None
) -> State:
    """The arrays may have a last axis of lanes."""
    ordered, nothing, way = (
        packed.in_order(weights),
        np.zeros(0, np.float32),
        learning.feedback_used,
    )
    optimizer = (
        Optimizer.ELASTIC_SGD if elastic else Optimizer[(learning.optimizer or "sgd").upper()]
    )
    hidden, outputs = (_stepping(rule, learning).value for rule in learning.rules)
    num_means = max(rule.num_means for rule in learning.rules)
    lanes = weights.shape[1:]
    table = np.hstack(
        learning.of_each_rule(extras, math.prod(lanes) * (len(packed.wiring.first_neuron) - 1))
    )
    return State(
        hidden=hidden,
        outputs=outputs,
        needs_formulas=learning.needs_formulas,
        goes_back=learning.learns and way != "none",
        is_direct=way == "direct",
        follows_signs=way == "sign",
        optimizer=optimizer.value,
        num_means=num_means,
        weight_decay=np.float32(learning.weight_decay),
        momentum=np.float32(elastic.momentum if elastic else 0),
        weights=ordered,
        feedback=_feedback(packed, ordered, extras, way),
        gradients=np.zeros(ordered.shape, np.float32),
        first_moment=np.zeros(ordered.shape, np.float32),
        second_moment=np.zeros(ordered.shape, np.float32),
        largest_local_update=np.zeros(ordered.shape, np.float32),
        stiffness=packed.in_order(elastic.stiffness) if elastic else nothing,
        anchors=packed.in_order(elastic.anchors) if elastic else nothing,
        means=np.zeros(num_means * ordered.size, np.float32),
        sums=np.zeros((num_means + 1) * ordered.size * bool(num_means), np.float32),
        direct=_direct(packed, extras) if way == "direct" else nothing,
        coefficients=(table.T if lanes else table).ravel(),
    )


def functions_for(packed: Packed, learning: Learning) -> Functions:
    """Rules that need no formula share one kernel."""
    functions = packed.functions
    return functions._replace(rules=learning.rules) if learning.needs_formulas else functions


def _stepping(rule: LocalRule, learning: Learning) -> Stepping:
    if rule.is_zero or not learning.learns:
        return Stepping.NONE
    return Stepping.OPTIMIZED if rule.uses_optimizer else Stepping.PLAIN


def _feedback(packed: Packed, weights: Floats, extras: Extras, way: Feedback) -> Floats:
    if way not in ("random", "sign"):
        return weights
    assert extras.feedback is not None
    feedback = packed.in_order(extras.feedback)
    return np.where(weights < 0, -abs(feedback), abs(feedback)) if way == "sign" else feedback


def _direct(packed: Packed, extras: Extras) -> Floats:
    """With the neurons in the order of computing."""
    assert extras.feedback is not None
    counts = np.diff(packed.wiring.first_neuron)
    order = np.lexsort((packed.row_of, np.arange(len(counts)).repeat(counts)))
    return extras.feedback.reshape(len(order), -1)[order].ravel()


class Steps:
    """Counts a trainer's steps, on which Adam's rate depends."""

    def __init__(self, lr: float) -> None:
        self._lr, self._taken = lr, 0

    def schedule(self, batches: Indices, rates: Doubles | None) -> Floats:
        rates = np.full(len(batches), self._lr) if rates is None else rates
        self._taken += len(batches)
        return schedule_of(rates, self._taken - len(batches))
