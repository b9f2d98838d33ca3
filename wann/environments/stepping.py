"""Episodes of Gymnasium environments, side by side under one policy."""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector.utils import iterate

from wann import deadline
from wann.arrays import Doubles, Indices
from wann.encoding.preprocessing import Preprocessing
from wann.engines.contract import Episodes, Policy
from wann.tasks.guard import EpisodeError, Guard
from wann.tasks.spaces import Spaces, as_actions, as_reward

_NOT_FINITE = "the environment gave {} that is not finite"


class Stepped(NamedTuple):
    episodes: Episodes
    lengths: Indices
    input_sums: Doubles
    """Episodes x 2 x inputs: the sums of the inputs over the steps, and of their squares."""


class _InputSums:
    def __init__(self) -> None:
        self._plain: Any = 0.0
        self._squared: Any = 0.0

    def add(self, inputs: Any, is_running: Any) -> None:
        met = np.where(is_running[:, None], inputs, 0).astype(float)
        self._plain, self._squared = self._plain + met, self._squared + met * met

    def of_first(self, count: int) -> Doubles:
        if not np.ndim(self._plain):  # No episode began.
            return np.zeros((count, 2, 1))
        return np.stack([self._plain, self._squared], axis=1)[:count]


class Stepper(NamedTuple):
    make: Callable[..., Any]
    spaces: Spaces
    encoding: Preprocessing
    step_limit: int
    step_timeout: float
    encodes: bool = True
    """Otherwise `play` gives its policy the features themselves, in double precision."""

    def play(
        self, policy: Policy, seeds: Sequence[int], owners: Sequence[int]
    ) -> tuple[Stepped, dict[int, str]]:
        """A fault ends all the episodes of that one's owner, and is given under its number."""
        played = _Played(self, owners)
        with ExitStack() as stack:
            guard = stack.enter_context(Guard(self.step_timeout))
            stack.callback(played.close, guard)
            # The task's first environment has already given any warnings about making one.
            with warnings.catch_warnings(action="ignore"):
                for episode, seed in enumerate(seeds):
                    played.begin(episode, seed, guard)
            for _ in range(self.step_limit):
                if not played.running:
                    break
                deadline.check()
                played.step(policy, guard)
        episodes = Episodes(np.array(played.returns), played.terminated)
        sums = played.input_sums.of_first(len(seeds))
        return Stepped(episodes, played.lengths, sums), played.failures

    def play_vector(self, policy: Policy, seed: int, count: int) -> Stepped:
        """The first episodes of a vector environment's first `count`. Raises `EpisodeError`."""
        with Guard(self.step_timeout) as guard, ExitStack() as stack:
            with guard.calling(), warnings.catch_warnings(action="ignore"):
                vector = self.make(seed)
                stack.callback(guard.close, vector)
                seen = vector.reset(seed=seed)[0]
            size = size_of(vector)
            returns, terminated, lengths = np.zeros(size), np.zeros(size, bool), np.zeros(size, int)
            running, sums = np.arange(size) < count, _InputSums()
            for _ in range(self.step_limit):
                deadline.check()
                if not self.spaces.is_box:
                    seen = list(map(self.spaces.features, iterate(vector.observation_space, seen)))
                features = np.array(seen, float).reshape(size, -1)
                if not np.isfinite(features[running]).all():
                    raise EpisodeError(_NOT_FINITE.format("an observation"))
                outputs = policy(inputs := self.encoding.policy_inputs(features))
                sums.add(inputs, running)
                is_finite: Any = np.isfinite(outputs).all(axis=1)
                if not is_finite[running].all():
                    returns[:] = np.nan
                    break
                actions = self.encoding.answers(np.where(is_finite[:, None], outputs, 0))
                with guard.calling():
                    seen, rewards, ended, truncated, _ = vector.step(actions)
                    returns += np.where(running, np.reshape(rewards, size), 0)
                if not np.isfinite(returns).all():
                    raise EpisodeError(_NOT_FINITE.format("a reward"))
                terminated |= running & ended
                lengths += running
                if not (running := running & ~(ended | truncated)).any():
                    break
        episodes = Episodes(returns[:count], terminated[:count])
        return Stepped(episodes, lengths[:count], sums.of_first(count))


def size_of(environment: Any) -> int:
    """Of a vector environment, which for envpool is its length. 0 for a single one."""
    if hasattr(environment, "async_reset"):
        return len(environment)
    return int(environment.num_envs) if hasattr(environment, "single_action_space") else 0


class _Played:
    def __init__(self, stepper: Stepper, owners: Sequence[int]) -> None:
        self._make, self._spaces, self._owners = stepper.make, stepper.spaces, owners
        self._encoding = stepper.encoding
        self._inputs: Any = stepper.encoding.policy_inputs if stepper.encodes else np.copy
        self._features = np.zeros((len(owners), self._spaces.num_features))
        self.lengths, self.input_sums = np.zeros(len(owners), int), _InputSums()
        self._is_running = np.zeros(len(owners), bool)
        self._opened: dict[int, Any] = {}
        self.running: dict[int, Callable[[Any], Any]] = {}
        self.returns, self.terminated = [0.0] * len(owners), np.zeros(len(owners), bool)
        self.failures: dict[int, str] = {}

    def begin(self, episode: int, seed: int, guard: Guard) -> None:
        """In a new environment, since a reused Box2D world does not repeat exactly."""
        if self._owners[episode] in self.failures:
            return
        try:
            with guard.calling():
                self._opened[episode] = environment = self._make()
                self._features[episode] = self._spaces.features(environment.reset(seed=seed)[0])
            self.running[episode], self._is_running[episode] = environment.step, True
        except EpisodeError as error:
            self.fail(episode, str(error))

    def step(self, policy: Policy, guard: Guard) -> None:
        features, running, returns = self._features, self.running, self.returns
        outputs = policy(inputs := self._inputs(features))
        self.input_sums.add(inputs, self._is_running)
        if not (np.isfinite(outputs).all() and np.isfinite(features).all()):
            self._drop_what_is_not_finite(outputs)
        actions, features_of = as_actions(self._encoding, outputs), self._spaces.features
        self.lengths += self._is_running
        waiting = iter(list(running))
        while True:  # One alarm serves all, since setting it takes as long as a quick step.
            try:
                guard.set_alarm()
                for episode in waiting:
                    if episode in running:
                        seen, reward, ended, truncated, _ = running[episode](actions[episode])
                        features[episode], reward = features_of(seen), as_reward(reward)
                        returns[episode] += reward
                        if ended or truncated:
                            self.terminated[episode], features[episode] = bool(ended), 0
                            self._end(episode)
                        if not math.isfinite(reward):
                            raise EpisodeError(_NOT_FINITE.format("a reward"))
                return
            except Exception as error:
                self.fail(episode, str(guard.blamed(error)))
            finally:
                guard.clear_alarm()

    def _drop_what_is_not_finite(self, outputs: Any) -> None:
        for episode in list(self.running):
            if not np.isfinite(self._features[episode]).all():
                self.fail(episode, _NOT_FINITE.format("an observation"))
            elif not np.isfinite(outputs[episode]).all():
                self.returns[episode] = math.nan
                self._end(episode)
        for array in self._features, outputs:
            array[~np.isfinite(array)] = 0

    def fail(self, episode: int, reason: str) -> None:
        self.failures.setdefault(owner := self._owners[episode], reason)
        for running in [episode for episode in self.running if self._owners[episode] == owner]:
            self._end(running)

    def _end(self, episode: int) -> None:
        self.running.pop(episode, None)
        self._is_running[episode] = False

    def close(self, guard: Guard) -> None:
        for episode, environment in self._opened.items():
            try:
                guard.close(environment)
            except EpisodeError as error:
                self.fail(episode, str(error))
