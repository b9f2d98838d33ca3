"""An integer policy in its environment."""

import numpy as np

from wann.arrays import Doubles
from wann.environments.watching import Controller, controller_of, watched
from wann.export.integer.twin import IntegerNetwork
from wann.tasks.task import Environment


def returns_of(
    twin: IntegerNetwork, environment: Environment, count: int, first: int, in_floats: bool = False
) -> Doubles:
    """In closed loop, or those of the network that it was made from. `first` numbers an episode."""
    network, known = twin.program.network, twin.program.known
    controller = controller_of(network, known, count) if in_floats else _controller(twin, count)
    return watched(environment, known, controller, count, first).required().returns


def _controller(twin: IntegerNetwork, count: int) -> Controller:
    state, units = twin.first_state(count), [amount.unit for amount in twin.amounts] or [1]
    return lambda features: twin.step(state, twin.in_units(features)) * np.array(units)
