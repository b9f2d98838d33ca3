"""Episodes under any Python function, with all that it observed."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from wann.arrays import Doubles
from wann.encoding.preprocessing import Preprocessing
from wann.engines.choice import choose_engine
from wann.engines.contract import UNSCALED
from wann.environments.gym import STEP_LIMIT
from wann.environments.stepping import Stepping
from wann.errors import InputError
from wann.files import MAX_STEPS
from wann.network.network import Network
from wann.network.unrolling import parameters_of, unrolled
from wann.network.weights import own_weights
from wann.randomness import Stream, derived_seed
from wann.tasks.task import Environment

Controller = Callable[[Doubles], Doubles]
"""From each episode's features to its outputs, which are in the actions' units."""


class Watched(NamedTuple):
    returns: Doubles
    features: Doubles
    """Steps x episodes x features."""
    is_running: np.ndarray
    """Steps x episodes."""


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

    limit = getattr(real, "step_limit", getattr(real, "max_steps", STEP_LIMIT))
    stepping = Stepping(
        real.environment,
        real.spaces,
        plain,
        min(limit, MAX_STEPS),
        real.step_timeout,
        encodes=False,
    )
    seeds = [derived_seed(0, Stream.EPISODES, first + at) % 2**31 for at in range(count)]
    (episodes, lengths, _), failures = stepping.play(policy, seeds, [0] * count)
    if failures or not np.isfinite(episodes.returns).all():
        raise InputError(f"an episode failed: {failures.get(0, 'the actions are not finite')}")
    return Watched(episodes.returns, np.array(seen), np.arange(len(seen))[:, None] < lengths)


def controller_of(network: Network, known: Preprocessing, count: int) -> Controller:
    """For `count` new episodes."""
    parameters = parameters_of(network, own_weights(network), UNSCALED).repeat(count, axis=0)
    agents = choose_engine("cpu").agents(unrolled(network), parameters)
    return lambda features: known.amounts(agents(known.policy_inputs(features)))
