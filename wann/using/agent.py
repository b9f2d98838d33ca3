"""A finished network in an environment, one step at a time."""

from typing import Any

import numpy as np

from wann.engines.choice import choose_engine
from wann.engines.contract import UNSCALED
from wann.errors import InputError
from wann.network.network import Network
from wann.network.unrolling import parameters_of, unrolled
from wann.tasks.spaces import Spaces, as_actions
from wann.tasks.task import Environment
from wann.using.prediction import weights_for


class Agent:
    """Turns an environment's observations into its actions, as a search does.

    Args:
        network: a policy, or one that was fitted to a table of observations and actions.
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
        sizes = network.num_inputs, network.num_outputs
        self._encoding = self._spaces.encoding_for(network.preprocessing, sizes)
        self._parameters = parameters_of(network, weights_for(network, shared_weight), UNSCALED)
        self.reset()

    def reset(self) -> None:
        """Forget the episode: delayed connections carry 0, and plastic weights start again."""
        self._policy = choose_engine("cpu").agents(unrolled(self.network), self._parameters)

    def act(self, observation: Any) -> Any:
        """The action, ready for the environment's `step`."""
        features = np.array(self._spaces.features(observation), float).reshape(1, -1)
        if features.size != (needed := self._spaces.num_features):
            raise InputError(f"the observation has {features.size} values, not {needed}")
        outputs = self._policy(self._encoding.policy_inputs(features))
        if not np.isfinite(outputs).all():
            raise InputError("the network's outputs are not finite for this observation")
        return as_actions(self._encoding, outputs)[0]
