"""A finished network in an environment, one step at a time."""

from typing import Any

import numpy as np

from wann.engines.choice import choose_engine
from wann.engines.contract import UNSCALED
from wann.errors import InputError
from wann.network.network import Network
from wann.network.unrolling import parameters_of, unrolled
from wann.scoring.prediction import weights_for
from wann.tasks.spaces import Spaces
from wann.tasks.task import Environment


class Agent:
    """Turns an environment's observations into its actions, as a search does.

    Args:
        network: with as many inputs and outputs as the environment needs.
        environment: a Gymnasium environment or a task, of which only the spaces are used.
        shared_weight: for all connections. By default, the network's own weights or the shared one
            that it was saved with.

    >>> import gymnasium, wann
    >>> follows_the_pole = wann.Network(4, 2, [[3, 5]], weights=[1])
    >>> agent = wann.Agent(follows_the_pole, gymnasium.make("CartPole-v1"))
    >>> int(agent.act([0, 0, 0, 0.5])), int(agent.act([0, 0, 0, -0.5]))
    (1, 0)
    """

    def __init__(
        self, network: Network, environment: Any, shared_weight: float | None = None
    ) -> None:
        if isinstance(environment, Environment):
            environment = environment.environment()
        if not hasattr(environment, "action_space"):
            raise InputError(f"{environment!r:.60} is no environment; make one with gymnasium.make")
        self.network, self._spaces = network, Spaces(environment, "the environment")
        sizes = self._spaces.num_inputs, self._spaces.num_outputs
        if sizes != (network.num_inputs, network.num_outputs):
            raise InputError(
                f"the network has {network.num_inputs} inputs and {network.num_outputs} outputs,"
                f" but the environment needs {sizes[0]} and {sizes[1]}"
            )
        self._parameters = parameters_of(network, weights_for(network, shared_weight), UNSCALED)
        self.reset()

    def reset(self) -> None:
        """Forget the episode: delayed connections carry 0, and plastic weights start again."""
        self._policy = choose_engine("cpu").agents(unrolled(self.network), self._parameters)

    def act(self, observation: Any) -> Any:
        """The action, ready for the environment's `step`."""
        inputs = np.array(self._spaces.inputs(observation), np.float32).reshape(1, -1)
        if inputs.size != self.network.num_inputs:
            raise InputError(
                f"the observation has {inputs.size} values, not {self.network.num_inputs}"
            )
        if not np.isfinite(outputs := self._policy(inputs)).all():
            raise InputError("the network's outputs are not finite for this observation")
        return self._spaces.actions(outputs)[0]
