"""What every task says of itself, and does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wann.arrays import Doubles, Floats
from wann.data.split import SplitName
from wann.encoding.preprocessing import Preprocessing
from wann.engines.choice import choose_engine
from wann.engines.contract import Engine, Episodes
from wann.errors import InputError, blaming
from wann.files import MAX_RESULTS, MAX_STEPS, require_count
from wann.functions.losses import Loss
from wann.network.network import Network
from wann.randomness import Stream, generator


class Sampling(NamedTuple):
    """Which rows, or how many episodes."""

    split: SplitName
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

    def require_fit(self, network: Network) -> None:
        if (network.num_inputs, network.num_outputs) != (self.num_inputs, self.num_outputs):
            raise InputError(
                f"the network has {network.num_inputs} inputs and {network.num_outputs} outputs,"
                f" but {self.name} needs {self.num_inputs} and {self.num_outputs}"
            )

    def engine(self, name: str, use_cuda: bool, loss: Loss | None) -> Engine:
        return choose_engine(name, use_cuda, loss)

    def outcomes(
        self,
        engine: Engine,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        scales: Floats,
        sampling: Sampling,
    ) -> Outcomes:
        """How the networks do without learning, with their weights times each scale."""
        raise InputError(f"only a function of your own can score on {self.name}")


class Environment(Task):
    metric, section = "return", "environment"

    def outcomes(
        self,
        engine: Engine,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        scales: Floats,
        sampling: Sampling,
    ) -> Outcomes:
        """Every scale meets the same trials."""
        trials, rng = sampling.num_trials, generator(sampling.seed, Stream.EPISODES)
        with blaming("the scoring"):
            require_count(len(scales) * trials, MAX_STEPS, "episodes for each network")
            require_count(len(networks) * len(scales) * trials, MAX_RESULTS, "episodes in all")
        played, failures = self._play(engine, networks, weights, scales, trials, rng)
        shape = -1, len(scales), trials
        episodes = Episodes(played.returns.reshape(shape), played.terminated.reshape(shape))
        return Outcomes(episodes.returns.mean(axis=2), None, episodes, failures)

    def _play(
        self,
        engine: Engine,
        networks: Sequence[Network],
        weights: Sequence[Floats],
        scales: Floats,
        trials: int,
        rng: np.random.Generator,
    ) -> tuple[Episodes, dict[int, str]]:
        """Networks x episodes, ordered scales x trials. Also the failures."""
        raise NotImplementedError
