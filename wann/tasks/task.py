"""What every task says of itself, and does."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from wann.arrays import Doubles, Floats
from wann.data.split import RowsName
from wann.encoding.preprocessing import Preprocessing
from wann.engines.choice import choose_engine
from wann.engines.contract import Engine, Episodes
from wann.errors import InputError, blaming
from wann.files import MAX_RESULTS, MAX_STEPS, require_count
from wann.functions.losses import Loss
from wann.network.network import Network
from wann.randomness import Stream, generator
from wann.tasks.guard import EpisodeError, Guard
from wann.tasks.spaces import Spaces

_ROWS_MEASURED, _STEPS_MEASURED, _SECONDS_TO_MEASURE, _MOST_INPUTS_MEASURED = 1500, 150, 120, 128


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

    def input_moments(self, seed: int) -> Doubles | None:
        """The mean products of 1, the inputs and the inputs of the step before, if known."""
        return None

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

    def environment(self, renders: bool = False) -> gymnasium.Env[Any, Any]:
        """A new one. If it `renders` and is able to, its `render` gives pictures."""
        raise NotImplementedError

    def input_moments(self, seed: int) -> Doubles | None:
        """Under random actions, each held for a few steps so that they get somewhere."""
        if self.num_inputs > _MOST_INPUTS_MEASURED:
            return None
        rng, rows = generator(seed, Stream.FIRST_NETWORKS, 1), list[Doubles]()
        # An environment's faults are for the search to meet, where they fail only a network.
        with (
            contextlib.suppress(EpisodeError),
            Guard(_SECONDS_TO_MEASURE) as guard,
            guard.calling(),
        ):
            spaces = Spaces(environment := self.environment(), self.name)
            while len(rows) < _ROWS_MEASURED:
                before = spaces.inputs(environment.reset(seed=int(rng.integers(2**31)))[0])
                outputs = np.zeros((1, self.num_outputs), np.float32)
                for step in range(_STEPS_MEASURED):
                    if not step or rng.random() < 0.2:
                        outputs = rng.standard_normal(outputs.shape, np.float32)
                    seen, _, ended, truncated, _ = environment.step(spaces.actions(outputs)[0])
                    rows.append(np.concatenate([[1], spaces.inputs(seen), before]))
                    before = np.array(spaces.inputs(seen))
                    if ended or truncated:
                        break
            environment.close()
        table = np.array([row for row in rows if np.isfinite(row).all()], float)
        return np.einsum("ri,rj->ij", table, table) / len(table) if len(table) else None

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
