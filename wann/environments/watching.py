"""Episodes under any Python function, with all that it observed."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from wann.arrays import Doubles
from wann.encoding.preprocessing import Preprocessing
from wann.engines.choice import choose_engine
from wann.engines.contract import UNSCALED
from wann.environments.stepping import Stepper
from wann.errors import InputError
from wann.network.network import Network
from wann.network.unrolling import parameters_of, unrolled
from wann.network.weights import own_weights
from wann.randomness import Stream, derived_seed
from wann.tasks.task import Environment

Controller = Callable[[Doubles], Doubles]
"""From each episode's features to its outputs, which are in the actions' units."""


class Watched(NamedTuple):
    returns: Doubles
    """After a failure, all are minus infinity."""
    features: Doubles
    """Steps x episodes x features."""
    is_running: np.ndarray
    """Steps x episodes."""
    failure: str | None

    def episodes(self) -> list[Doubles]:
        """The features of each that began, as steps x features."""
        each = zip(self.features.swapaxes(0, 1), self.is_running.T, strict=True)
        return [features[is_running] for features, is_running in each if is_running.any()]

    def required(self) -> "Watched":
        if self.failure:
            raise InputError(f"an episode failed: {self.failure}")
        return self


def watched(
    environment: Environment, known: Preprocessing, controller: Controller, count: int, first: int
) -> Watched:
    """Episodes are numbered, from `first`. `known` says how outputs become actions."""
    real, seen = cast(Environment, environment.reported), list[Doubles]()
    plain = known.changed(
        target_shift=np.zeros_like(known.target_shift).tolist(),
        target_scale=np.ones_like(known.target_scale).tolist(),
    )

    def policy(features: np.ndarray) -> np.ndarray:
        seen.append(features)
        return np.array(controller(seen[-1]), float)

    limits = real.step_limit, real.step_timeout
    stepper = Stepper(real.environment, real.spaces, plain, *limits, encodes=False)
    seeds = [derived_seed(0, Stream.EPISODES, first + at) % 2**31 for at in range(count)]
    (episodes, lengths, _), failures = stepper.play(policy, seeds, [0] * count)
    failure = failures.get(0)
    if not (failure or np.isfinite(episodes.returns).all()):
        failure = "the actions are not finite"
    features = np.reshape(seen, (len(seen), count, real.spaces.num_features))
    is_running = (np.arange(len(seen))[:, None] < lengths) & np.isfinite(features).all(axis=2)
    returns = np.full(count, -np.inf) if failure else episodes.returns
    return Watched(returns, features, is_running, failure)


def controller_of(network: Network, known: Preprocessing, count: int) -> Controller:
    """For `count` new episodes."""
    parameters = parameters_of(network, own_weights(network), UNSCALED).repeat(count, axis=0)
    agents = choose_engine("cpu").agents(unrolled(network), parameters)
    return lambda features: known.amounts(agents(known.policy_inputs(features)))
