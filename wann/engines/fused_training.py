"""What the trainers of the fused engines have in common."""

import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.engines.contract import Elastic
from wann.engines.learning import Learning
from wann.engines.packing import Packed
from wann.engines.passes.updates import Optimizer, Rule, State, schedule_of


def rule_of(learning: Learning) -> Rule:
    if not learning.learns:
        return Rule.NONE
    if learning.optimizes_hidden:
        return Rule.BACKPROP
    return Rule.LOCAL if learning.local_rule else Rule.LAST_LAYER


def first_state(
    packed: Packed,
    weights: Floats,
    feedback: Floats | None,
    learning: Learning,
    elastic: Elastic | None,
) -> State:
    ordered, nothing = packed.in_order(weights), np.zeros(0, np.float32)
    optimizer = (
        Optimizer.ELASTIC_SGD if elastic else Optimizer[(learning.optimizer or "sgd").upper()]
    )
    return State(
        rule=rule_of(learning).value,
        optimizer=optimizer.value,
        weight_decay=np.float32(learning.weight_decay),
        momentum=np.float32(elastic.momentum if elastic else 0),
        weights=ordered,
        feedback=ordered if feedback is None else packed.in_order(feedback),
        gradients=np.zeros_like(ordered),
        first_moment=np.zeros_like(ordered),
        second_moment=np.zeros_like(ordered),
        largest_local_update=np.zeros_like(ordered),
        stiffness=packed.in_order(elastic.stiffness) if elastic else nothing,
        anchors=packed.in_order(elastic.anchors) if elastic else nothing,
    )


class Steps:
    """Counts a trainer's steps, on which Adam's rate depends."""

    def __init__(self, lr: float) -> None:
        self._lr, self._taken = lr, 0

    def schedule(self, batches: Indices, rates: Doubles | None) -> Floats:
        rates = np.full(len(batches), self._lr) if rates is None else rates
        self._taken += len(batches)
        return schedule_of(rates, self._taken - len(batches))
