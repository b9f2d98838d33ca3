"""What every task says of itself, and does."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import gymnasium
import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import RowsName
from wann.encoding.preprocessing import Preprocessing
from wann.engines.choice import choose_engine
from wann.engines.contract import Engine, Episodes
from wann.errors import InputError, blaming
from wann.files import MAX_RESULTS, MAX_STEPS, require_count
from wann.functions.losses import Loss
from wann.network.network import Network
from wann.network.population import Population
from wann.randomness import Stream, generator
from wann.tasks import random_play
from wann.tasks.guard import STEP_TIMEOUT
from wann.tasks.spaces import Spaces

_MOST_INPUTS_MEASURED = 128


class Sampling(NamedTuple):
    """Which rows, or how many episodes."""

    split: RowsName
    num_samples: int | None
    num_trials: int
    seed: int


class Outcomes(NamedTuple):
    """Arrays of networks x scales, and for episodes x trials."""

    rewards: Doubles
    accuracies: Doubles | None = None
    episodes: Episodes | None = None
    failures: Mapping[int, str] = {}
    """Of the networks that the task itself has let down."""
    steps: Indices | None = None
    """Per network, as in `Played`."""
    visited: Any = None
    """Likewise."""


class Played(NamedTuple):
    episodes: Episodes
    """Networks x episodes, ordered scales x trials."""
    failures: Mapping[int, str]
    steps: Indices
    """Per network."""
    visited: Doubles | None = None
    """Per network, as in `Score`."""


class Probe(NamedTuple):
    """What a few steps have shown of an environment, before a search for weights."""

    moments: Doubles | None = None
    """The mean products of 1, the inputs and the inputs of the step before."""
    survival_reward: float = 0.0
    """What a step earns for doing nothing, if that is positive."""


class Task:
    name: str
    num_inputs: int
    num_outputs: int

    metric = "reward"
    """What its results are called: "accuracy", "r2", "return" or "reward"."""
    section = "own"
    """The section of a config that describes such a task."""
    preprocessing: Preprocessing | None = None
    warnings: tuple[str, ...] = ()
    """Of what may make a result misleading."""
    is_random = True
    """Whether even the fullest scoring depends on its seed."""
    is_slow = False
    """Whether it runs as Python, step by step."""

    def checksum(self) -> int:
        """By which a run knows it again, or 0 if nothing can be said."""
        return 0

    @property
    def reported(self) -> "Task":
        """The task that a finished network is measured on."""
        return self

    def probe(self, seed: int, encoding: Preprocessing | None) -> Probe:
        return Probe()

    def require_fit(self, network: Network) -> None:
        if (network.num_inputs, network.num_outputs) != (self.num_inputs, self.num_outputs):
            raise InputError(
                f"the network has {network.num_inputs} inputs and {network.num_outputs} outputs,"
                f" but {self.name} needs {self.num_inputs} and {self.num_outputs}"
            )

    def engine(self, name: str, use_cuda: bool, loss: Loss | None) -> Engine:
        return choose_engine(name, use_cuda, loss)

    def outcomes(
        self, engine: Engine, networks: Population, scales: Floats, sampling: Sampling
    ) -> Outcomes:
        """How the networks do without learning, with their weights times each scale."""
        raise InputError(f"only a function of your own can score on {self.name}")


class Environment(Task):
    metric, section = "return", "environment"

    step_limit, step_timeout = MAX_STEPS, STEP_TIMEOUT
    has_natural_units = False
    """Whether a search takes its observations and actions as they are."""

    def environment(self, renders: bool = False) -> gymnasium.Env[Any, Any]:
        """A new one. If it `renders` and is able to, its `render` gives pictures."""
        raise NotImplementedError

    @property
    def spaces(self) -> Spaces:
        raise NotImplementedError

    def require_fit(self, network: Network) -> None:
        self.encoding_of(network)

    def encoding_of(self, network: Network) -> Preprocessing:
        """The network's own, with the form of this environment's observations and actions."""
        sizes = network.num_inputs, network.num_outputs
        return self.spaces.encoding_for(network.preprocessing, sizes)

    def fitted_encoding(self, standardises: bool | None = None) -> Preprocessing:
        """For new networks. It is the same for every seed, so that they can share their kernels."""
        encoding = cast(Environment, self.reported).spaces.plain
        if self.has_natural_units if standardises is None else not standardises:
            return encoding
        if encoding.policy and encoding.policy.kind == "amounts":
            encoding = random_play.with_scaled_actions(encoding, self._action_bounds())
        pairs = self._observations(encoding, generator(0, Stream.FIRST_NETWORKS, 2))
        return random_play.with_scaled_inputs(encoding, self.spaces, pairs)

    def probe(self, seed: int, encoding: Preprocessing | None) -> Probe:
        encoding, rng = encoding or self.spaces.plain, generator(seed, Stream.FIRST_NETWORKS, 1)
        moments, idle_reward = None, 0.0
        if self.num_inputs <= _MOST_INPUTS_MEASURED:
            moments = random_play.moments(self._observations(encoding, rng), encoding)
        if self.is_slow:  # The kernels do not count steps.
            acting = self._acting(encoding)
            idle_reward = random_play.idle_reward(self.environment, acting, self.step_timeout, rng)
        return Probe(moments, idle_reward)

    def _action_bounds(self) -> Doubles:
        return self.spaces.action_bounds

    def _acting(self, encoding: Preprocessing) -> Preprocessing:
        sizes = encoding.num_inputs(self.num_inputs), encoding.num_outputs
        return self.spaces.encoding_for(encoding, sizes)

    def _observations(self, encoding: Preprocessing, rng: np.random.Generator) -> Doubles:
        return random_play.observations(
            self.environment, self.spaces, self._acting(encoding), self.step_timeout, rng
        )

    def outcomes(
        self, engine: Engine, networks: Population, scales: Floats, sampling: Sampling
    ) -> Outcomes:
        """Every scale meets the same trials, and every network through its own encoding."""
        trials = sampling.num_trials
        with blaming("the scoring"):
            require_count(len(scales) * trials, MAX_STEPS, "episodes for each network")
            require_count(len(networks) * len(scales) * trials, MAX_RESULTS, "episodes in all")
        shape, failures = (len(networks), len(scales), trials), dict[int, str]()
        returns, terminated, steps = np.empty(shape), np.empty(shape, bool), np.zeros(shape[0], int)
        visited = np.full(len(networks), None)
        for places in networks.by_encoding():
            encoding = self.encoding_of(networks[places[0]])
            rng = generator(sampling.seed, Stream.EPISODES)
            played = self._play(engine, encoding, networks.taken(places), scales, trials, rng)
            returns[places], terminated[places] = (
                a.reshape(-1, *shape[1:]) for a in played.episodes
            )
            failures |= {int(places[at]): reason for at, reason in played.failures.items()}
            steps[places] = played.steps
            if played.visited is not None:  # Encodings may differ in their number of inputs.
                visited[places] = np.fromiter(played.visited, object, len(places))
        episodes = Episodes(returns, terminated)
        return Outcomes(returns.mean(axis=2), None, episodes, failures, steps, visited)

    def _play(
        self,
        engine: Engine,
        encoding: Preprocessing,
        networks: Population,
        scales: Floats,
        trials: int,
        rng: np.random.Generator,
    ) -> Played:
        raise NotImplementedError
