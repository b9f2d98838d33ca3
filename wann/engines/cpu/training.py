"""The whole training of a batch of networks in one kernel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.contract import Elastic
from wann.engines.cpu import passes, updates
from wann.engines.cpu.compiling import kernel, piece
from wann.engines.cpu.packing import Offsets, Packed, pack, pack_values, unpack_values
from wann.engines.cpu.pruning import live_part
from wann.engines.cpu.tiles import LANES, Tile, load_inputs, load_labels, read_only, tile_and_rows
from wann.engines.cpu.vectors import vectors
from wann.engines.learning import Learning, Optimizer, Rule, rule_and_optimizer
from wann.functions.losses import Loss
from wann.network.network import Network

# Most neurons that die do so early.
_PRUNE_AT = (0, 16, 64, 256, 1024, 4096)
_FEWEST_ROWS_TO_PRUNE = 50_000


class _State(NamedTuple):
    """The settings, and a value per packed connection."""

    rule: int
    optimizer: int
    weights: Floats
    feedback: Floats
    """What errors travel back through: under backprop, the very array of the weights."""
    gradients: Floats
    first_moment: Floats
    second_moment: Floats
    local_changes: Floats
    largest_local_update: Floats
    decay: Floats = np.zeros(0, np.float32)
    momentum: float = 0.0
    stiffness: Floats = np.zeros(0, np.float32)
    anchors: Floats = np.zeros(0, np.float32)


class CpuTrainer:
    def __init__(
        self,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        feedback: Sequence[Floats] | None,
        training: Learning,
        elastic: Elastic | None,
        loss: Loss | None,
    ) -> None:
        (self._packed, functions), self._loss = pack(networks, loss), loss
        self._train = _train.using(functions._replace(rule=training.local_rule or functions.rule))
        self._lr, self._steps_taken = training.lr, 0
        packed_weights = pack_values(self._packed, weights)
        gradients, first_moment, second_moment, changes, largest = (
            np.zeros_like(packed_weights) for _ in range(5)
        )
        self._learning = _State(
            *rule_and_optimizer(training),
            packed_weights,
            packed_weights if feedback is None else pack_values(self._packed, feedback),
            gradients,
            first_moment,
            second_moment,
            changes,
            largest,
        )
        if training.weight_decay and training.learns:
            into_outputs = [net.connections[:, 1] < net.first_hidden for net in networks]
            rates = [training.weight_decay * (training.optimizes_hidden | o) for o in into_outputs]
            self._learning = self._learning._replace(decay=pack_values(self._packed, rates))
        if elastic is not None:
            self._learning = self._learning._replace(
                optimizer=Optimizer.ELASTIC_SGD.value,
                momentum=elastic.momentum,
                stiffness=pack_values(self._packed, elastic.stiffness),
                anchors=pack_values(self._packed, elastic.anchors),
            )

    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        self._learning.largest_local_update.fill(0)
        curves = np.zeros((len(batches), 2, len(self._packed.first_neuron) - 1))
        rows, batches = tile_and_rows(self._packed, data, self._loss), read_only(batches)
        rates = read_only(np.full(len(batches), self._lr) if rates is None else rates)
        for packed, learning, part in self._stages(data, batches, rates):
            steps_taken = self._steps_taken + part.start
            self._train(
                packed, learning, *rows, batches[part], rates[part], steps_taken, curves[part]
            )
        self._steps_taken += len(batches)
        with np.errstate(over="ignore"):
            means = curves.transpose(1, 2, 0) / batches.shape[1]
            losses, accuracies = means.astype(np.float32, order="C")
        return losses, accuracies

    def _stages(
        self, data: Split, batches: Indices, rates: Doubles
    ) -> Iterator[tuple[Packed, _State, slice]]:
        """Runs of steps, each with the part of the networks that is still alive at its start."""
        packed, learning, count = self._packed, self._learning, len(batches)
        if not self._is_worth_pruning(batches, rates):
            yield packed, learning, slice(0, count)
            return
        for start, end in pairwise([*(step for step in _PRUNE_AT if step < count), count]):
            live = live_part(
                packed, learning.weights, learning.first_moment, data.has_negative_inputs
            )
            with _reordered(learning, live.origin) as reordered:
                yield live, reordered, slice(start, end)

    def _is_worth_pruning(self, batches: Indices, rates: Doubles) -> bool:
        """Only where a weight without a gradient stays down: not under a local rule or EWC."""
        learning = self._learning
        return (
            batches.size >= _FEWEST_ROWS_TO_PRUNE
            and learning.rule in (Rule.BACKPROP, Rule.FEEDBACK_ALIGNMENT, Rule.LAST_LAYER)
            and learning.optimizer in (Optimizer.SGD, Optimizer.ADAM, Optimizer.ADADELTA)
            and learning.decay.max(initial=0) * rates.max() < 1
        )

    def weights(self) -> list[Floats]:
        return unpack_values(self._packed, self._learning.weights)

    def largest_local_updates(self) -> list[float]:
        largest = unpack_values(self._packed, self._learning.largest_local_update)
        return [float(values.max(initial=0)) for values in largest]


@contextmanager
def _reordered(learning: _State, order: Offsets) -> Iterator[_State]:
    """With its values in another order. What the optimizers change is then put back."""
    changing = {
        name: getattr(learning, name).take(order)
        for name in ("weights", "first_moment", "second_moment")
    }
    aligns = learning.feedback is not learning.weights
    feedback = learning.feedback.take(order) if aligns else changing["weights"]
    decay = learning.decay.take(order) if len(learning.decay) else learning.decay
    yield learning._replace(**changing, feedback=feedback, decay=decay)
    for name, values in changing.items():
        getattr(learning, name)[order] = values


@kernel
def _train(
    packed: Packed,
    learning: _State,
    tile: Tile,
    x: Floats,
    y: Floats,
    batches: Indices,
    rates: Doubles,
    steps_taken: int,
    curves: Doubles,
) -> None:
    """Networks take turns on each tile, so the data is fetched and transposed once for all."""
    num_steps, batch_size = batches.shape
    for step in range(num_steps):
        for start in range(0, batch_size, LANES):
            load_inputs(tile, x, batches[step, start:])
            load_labels(tile, y)
            for network in range(len(packed.first_neuron) - 1):
                loss, right = _learn_from_tile(packed, network, learning, tile, batch_size)
                curves[step, 0, network] += loss
                curves[step, 1, network] += right
        _update(learning, rates[step], steps_taken + step + 1)


@piece
def _learn_from_tile(
    packed: Packed, network: int, learning: _State, tile: Tile, batch_size: int
) -> tuple[float, float]:
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    share = vectors(tile.occupied, LANES)[0] * (1 / batch_size)
    outputs = passes.forward(packed, network, learning.weights, rows, None, slopes)
    loss, right, denominator = passes.tile_loss(tile, outputs, packed.num_outputs)
    passes.output_errors(packed, network, tile, share, denominator)
    rule = learning.rule
    if rule == Rule.BACKPROP or rule == Rule.FEEDBACK_ALIGNMENT:
        passes.backward(packed, network, learning.feedback, rows, slopes, learning.gradients, None)
    elif rule != Rule.NONE:
        passes.backward_into_outputs(packed, network, rows, learning.gradients)
    if rule == Rule.LOCAL:
        passes.add_local_changes(
            packed, network, learning.weights, share, rows, learning.local_changes
        )
    return loss, right


@piece
def _update(learning: _State, lr: float, step: int) -> None:
    weights, gradients = learning.weights, learning.gradients
    updates.decay(weights, learning.decay, lr)
    if learning.optimizer == Optimizer.SGD:
        updates.sgd(weights, gradients, lr)
    elif learning.optimizer == Optimizer.ADAM:
        updates.adam(weights, gradients, learning.first_moment, learning.second_moment, lr, step)
    elif learning.optimizer == Optimizer.ADADELTA:
        updates.adadelta(weights, gradients, learning.first_moment, learning.second_moment, lr)
    elif learning.optimizer == Optimizer.ELASTIC_SGD:
        velocity, stiffness, anchors = learning.first_moment, learning.stiffness, learning.anchors
        updates.elastic_sgd(weights, gradients, velocity, stiffness, anchors, lr, learning.momentum)
    if learning.rule == Rule.LOCAL:
        updates.local(weights, learning.local_changes, learning.largest_local_update, lr)
    for connection in range(len(gradients)):
        gradients[connection] = 0
