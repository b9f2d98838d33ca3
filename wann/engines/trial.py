"""Holding one engine against another, on work that reaches every kernel and ends at once."""

from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from wann.data.split import Split
from wann.engines.contract import Engine
from wann.engines.learning import Extras, Learning, OptimizerName
from wann.functions.activations import NAMES
from wann.functions.motion import Motion
from wann.network.filter_bank import filter_bank
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.population import Population
from wann.network.unrolling import parameters_of, unrolled

_TOLERANCE = 1e-3
_RULES = "backprop", "sign_symmetry", "direct_feedback_alignment", "last_layer", "bcm"
_INPUTS = 5
# More than a tile of rows, and more neurons than fit in a block's shared memory.
_ROWS, _MANY_NEURONS = 160, 90


def first_difference(engine: Engine, reference: Engine) -> str | None:
    """In words, or None if they agree."""
    for (what, got), (_, expected) in zip(results(engine), results(reference), strict=True):
        if not np.allclose(got, expected, _TOLERANCE, _TOLERANCE):
            difference = np.abs(np.subtract(got, expected)).max()
            return f"{what} differs from the {reference.name} engine's by {difference:.2g}"
    return None


def results(engine: Engine) -> Iterator[tuple[str, Any]]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((_ROWS, _INPUTS), np.float32)
    rows, amounts = Split(x, rng.integers(2, size=_ROWS, dtype=np.int32)), Split(x, x[:, :2].copy())
    networks = Population.of(_network(hidden, 2) for hidden in (len(NAMES), _MANY_NEURONS))
    weights = rng.normal(0, 0.25, len(networks.connections)).astype(np.float32)
    networks = networks.with_weights(weights)
    batches, scales = np.tile(np.arange(_ROWS), (2, 1)), np.array([-1, 0.5], np.float32)
    optimizers = get_args(OptimizerName)
    for turn, rule in enumerate(_RULES):
        training = Learning(learning_rule=rule, optimizer=optimizers[turn % len(optimizers)])
        count = 2 * len(networks.neurons) if training.feedback_used == "direct" else len(weights)
        trainer = engine.trainer(networks, training, Extras(np.resize(weights[::-1], count)))
        yield f"the loss under {rule}", trainer.run(rows, batches)[0]
        yield f"a weight under {rule}", trainer.weights()
    yield "the loss of shared weights", engine.classify(networks, scales, rows)[0]
    yield "a row's squared error", engine.row_losses(networks, amounts)
    yield (
        "a neuron's signal",
        np.vstack(engine.signals(networks[0], networks.divided(weights)[0], rows)),
    )
    scanner = filter_bank((_INPUTS, 1, 1), 2, 12, ["tanh"], True, rng)
    scanner = scanner.with_weights(weights[: scanner.num_connections])
    trainer = engine.trainer(Population.of([scanner]), Learning())
    yield "the loss of a scanning network", trainer.run(rows, batches)[0]
    yield "a shared filter's weight", trainer.weights()
    policy, starts = _network(2, 1), rng.normal(size=(len(scales), _INPUTS))
    motion = Motion.traced("the trial", lambda state: state, _step, (_INPUTS, 1))
    player = Population.of([policy.with_weights(weights[: policy.num_connections])])
    yield "a return", engine.play(motion, player, scales, starts, 10).returns
    recurrent = policy.with_delayed_connection(_INPUTS, _INPUTS + 1) or policy
    plastic = recurrent.with_plasticity(np.full((recurrent.num_connections, 5), 0.1))
    parameters = parameters_of(plastic, weights[: plastic.num_connections], scales)
    played = engine.play_agents(motion, unrolled(plastic), parameters, starts, 5)
    yield "a return with memory", played.returns
    act = engine.agents(unrolled(plastic), parameters)
    yield "an agent's action", np.vstack([act(x[at : at + len(scales)]) for at in range(3)])


def _step(state: Any, action: Any) -> tuple[Any, Any, Any]:
    return (*state[1:], np.sin(action[0])), state[0], state[0] > 1


def _network(num_hidden: int, num_outputs: int) -> Network:
    """With every activation in turn, and each hidden neuron a source of the next."""
    first = _INPUTS + num_outputs
    pairs = []
    for neuron in range(first, first + num_hidden):
        pairs += [(neuron % _INPUTS, neuron), (neuron - 1 if neuron > first else BIAS, neuron)]
        pairs.append((neuron, _INPUTS + neuron % num_outputs))
    hidden = np.resize(list(NAMES.values()), num_hidden).tolist()
    return Network(_INPUTS, num_outputs, pairs, ["linear"] * num_outputs + hidden)
