"""Any Gymnasium environment as a task."""

import functools
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from wann import deadline
from wann.arrays import Floats
from wann.engines.choice import engine_for_small_steps
from wann.engines.contract import Engine, Episodes, Policy
from wann.errors import InputError
from wann.functions.losses import Loss
from wann.network.network import Network
from wann.tasks.guard import EpisodeError, Guard
from wann.tasks.task import Environment

_GymEnv = gymnasium.Env[Any, Any]
STEP_LIMIT, STEP_TIMEOUT = 10_000, 60.0
_SIDE_BY_SIDE = 32  # Environments that are alive at once.


class GymTask(Environment):
    """Observations are flattened. Continuous actions are the outputs, clipped to their bounds,
    and a discrete action is the highest of an output per choice.

    Args:
        environment: an id for `gymnasium.make`, or a function that gives a new environment.
        step_limit: an episode that is neither terminated nor truncated after this many steps
            fails its network. An environment's own longer time limit takes precedence.
        step_timeout: seconds after which a call that hangs fails its network.
        arguments: for `gymnasium.make` or the function.
    """

    is_slow = True

    def __init__(
        self,
        environment: str | Callable[..., _GymEnv],
        step_limit: int = STEP_LIMIT,
        step_timeout: float = STEP_TIMEOUT,
        **arguments: Any,
    ) -> None:
        if isinstance(environment, str):
            self.name, sample = environment, _make_or_explain(environment, arguments)
            # The spec carries a registration made in this process along to the workers.
            spec = sample.spec or environment
            self._make = functools.partial(gymnasium.make, spec, disable_env_checker=True)
        else:
            self.name = getattr(environment, "__name__", "the environment")
            self._make = functools.partial(environment, **arguments)
            sample = self._make()
        with sample:
            self._observations, self._actions = sample.observation_space, sample.action_space
            own_limit = sample.spec.max_episode_steps if sample.spec else None
        if not self._observations.is_np_flattenable:
            raise InputError(
                f"{self.name}: observations of {self._observations} have no fixed size"
            )
        if not isinstance(self._actions, _ACTION_SPACES):
            raise InputError(
                f"{self.name}: the actions are {self._actions}, and must be Box, Discrete,"
                " MultiDiscrete or MultiBinary"
            )
        self.num_inputs = int(spaces.flatdim(self._observations))
        self.num_outputs = int(spaces.flatdim(self._actions))
        self.step_limit, self.step_timeout = max(step_limit, own_limit or 0), step_timeout

    def engine(self, name: str, use_cuda: bool, loss: Loss | None) -> Engine:
        return engine_for_small_steps(name, use_cuda)

    def _play(
        self,
        engine: Engine,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        scales: Floats,
        trials: int,
        rng: np.random.Generator,
    ) -> tuple[Episodes, dict[int, str]]:
        seeds, scales = (
            rng.integers(2**31, size=trials).tolist() * len(scales),
            scales.repeat(trials),
        )
        returns, terminated = (
            np.zeros((len(networks), len(seeds))),
            np.zeros((len(networks), len(seeds)), bool),
        )
        failures = {}
        for i, network in enumerate(networks):
            try:
                for start in range(0, len(seeds), _SIDE_BY_SIDE):
                    at = slice(start, start + _SIDE_BY_SIDE)
                    policy = engine.policy(network, weights[i], scales[at])
                    returns[i, at], terminated[i, at] = self.play(policy, seeds[at])
            except EpisodeError as error:
                failures[i] = str(error)
        return Episodes(returns, terminated), failures

    def play(self, policy: Policy, seeds: Sequence[int]) -> Episodes:
        """An episode per seed, side by side. Raises `EpisodeError` for the environment's faults."""
        returns, terminated = np.zeros(len(seeds)), np.zeros(len(seeds), bool)
        observations = np.zeros((len(seeds), self.num_inputs), np.float32)
        with ExitStack() as stack:
            guard = stack.enter_context(Guard(self.step_timeout))
            running = {}
            for episode, seed in enumerate(seeds):
                # A new one each time, since a reused Box2D world does not repeat exactly. The
                # task's first environment has already given any warnings about making one.
                with guard.calling(), warnings.catch_warnings(action="ignore"):
                    running[episode] = environment = self._make()
                    stack.callback(guard.close, environment)
                    observations[episode] = self._flat(environment.reset(seed=seed)[0])
            for _ in range(self.step_limit):
                deadline.check()
                outputs = policy(observations)
                if not np.isfinite(observations[list(running)]).all():
                    raise EpisodeError("the environment gave an observation that is not finite")
                if not np.isfinite(outputs[list(running)]).all():
                    returns[~np.isfinite(outputs).all(axis=1)] = np.nan
                    return Episodes(returns, terminated)
                actions = _actions(self._actions, outputs)
                with guard.calling():
                    for episode, environment in list(running.items()):
                        seen, reward, ended, truncated, _ = environment.step(actions[episode])
                        observations[episode] = self._flat(seen)
                        returns[episode] += float(reward)
                        if ended or truncated:
                            terminated[episode] = ended
                            del running[episode]
                if not np.isfinite(returns).all():
                    raise EpisodeError("the environment gave a reward that is not finite")
                if not running:
                    return Episodes(returns, terminated)
        raise EpisodeError(
            f"an episode did not end within {self.step_limit} steps; give the environment a"
            " max_episode_steps, or raise step_limit"
        )

    def _flat(self, observation: Any) -> Any:
        if isinstance(self._observations, spaces.Box):
            return np.ravel(observation)  # The common case, without the cost of dispatching.
        return spaces.flatten(self._observations, observation)


_ACTION_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def _actions(space: Any, outputs: Floats) -> Any:
    """An action per row of outputs."""
    if isinstance(space, spaces.Discrete):
        return (space.start + outputs.argmax(axis=1)).tolist()
    if isinstance(space, spaces.MultiDiscrete):
        groups = np.split(outputs, np.cumsum(space.nvec)[:-1], axis=1)
        choices = np.column_stack([group.argmax(axis=1) for group in groups])
        return space.start + choices.reshape(-1, *space.shape)
    shaped = outputs.reshape(-1, *space.shape)
    is_binary = isinstance(space, spaces.MultiBinary)
    return (shaped > 0 if is_binary else shaped.clip(space.low, space.high)).astype(space.dtype)


def _make_or_explain(name: str, arguments: dict[str, Any]) -> _GymEnv:
    try:
        # Warnings are held back, since on failure the error says the same.
        with warnings.catch_warnings(record=True) as warned:
            # Box2D's import crashes the process if these are errors, as under `-W error`.
            warnings.filterwarnings("ignore", "builtin type")
            environment = gymnasium.make(name, **arguments)
    except gymnasium.error.DependencyNotInstalled as error:
        advice = " (wann's extra `box2d` installs it)" if "box2d" in str(error).lower() else ""
        raise InputError(f"{name}: {error}{advice}") from None
    except Exception as error:
        # A wrong id or argument. For a retired id, Gymnasium's message names the successor.
        raise InputError(f"{name}: {type(error).__name__}: {error}") from error
    for warning in warned:
        warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
    return environment
