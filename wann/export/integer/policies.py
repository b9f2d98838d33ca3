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


def returns_of(twin: IntegerNetwork, environment: Environment, count: int, first: int) -> Doubles:
    """In closed loop. The episodes are numbered from `first`."""
    controller = integer_controller(twin, count)
    return watched(environment, twin.program.known, controller, count, first).required().returns


def float_returns_of(
    twin: IntegerNetwork, environment: Environment, count: int, first: int
) -> Doubles:
    """Of the network that it was made from, in the same episodes."""
    known = twin.program.known
    controller = controller_of(twin.program.network, known, count)
    return watched(environment, known, controller, count, first).required().returns
