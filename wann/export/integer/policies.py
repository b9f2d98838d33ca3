"""An integer policy in its environment."""

import numpy as np

from wann.arrays import Doubles
from wann.environments.watching import Controller, controller_of, watched
from wann.export.integer.twin import IntegerNetwork
from wann.tasks.task import Environment


def integer_controller(twin: IntegerNetwork, count: int) -> Controller:
    """For `count` new episodes."""
    state, units = twin.first_state(count), [amount.unit for amount in twin.amounts] or [1]
    return lambda features: twin.step(state, twin.in_units(features)) * np.array(units)


def returns_of(
    twin: IntegerNetwork, environment: Environment, count: int, first: int, in_floats: bool = False
) -> Doubles:
    """In closed loop. The episodes are numbered from `first`."""
    network, known = twin.program.network, twin.program.known
    played = controller_of(network, known, count) if in_floats else integer_controller(twin, count)
    return watched(environment, known, played, count, first).returns
