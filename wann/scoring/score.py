"""How a network did, and how a population did."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wann.arrays import Doubles, Floats, Indices
from wann.hints.advice import Hints
from wann.network.network import Network
from wann.network.population import Population, places_among


@dataclass(frozen=True, eq=False)
class Score:
    """How a network did. Higher is better, and a failure has a reward of minus infinity.

    >>> import wann
    >>> wann.Score(-0.5, accuracy=0.8).succeeded, wann.Score.failed("diverged").reward
    (True, -inf)
    """

    reward: float
    """The negative loss, or the mean return."""
    accuracy: float | None = None
    """The share of right answers. For regression this, like the other accuracies, is R²."""
    network: Network | None = None
    """The network with its trained weights, if the scoring trains."""
    failure: str | None = None
    """Why there is no score."""
    engine: str | None = None
    """The one that gave the score."""
    batch_losses: Floats | None = field(default=None, repr=False)
    """After training: epochs x batches, each taken before its batch's update."""
    batch_accuracies: Floats | None = field(default=None, repr=False)
    """Likewise."""
    rewards: tuple[float, ...] = ()
    """One per shared weight."""
    accuracies: tuple[float, ...] = ()
    """One per shared weight, or per task of a sequence."""
    returns: Doubles | None = field(default=None, repr=False)
    """Shared weights x trials."""
    terminated: NDArray[np.bool_] | None = field(default=None, repr=False)
    """Shared weights x trials: True for an episode that terminated, False for one truncated."""
    hints: Hints | None = field(default=None, repr=False)
    """If `evaluate` was asked for them."""
    steps: int = field(default=0, repr=False)
    """Of all its episodes. In a fused environment, one that terminates counts as at most 200."""
    visited: Doubles | None = field(default=None, repr=False)
    """In Gymnasium, 2 x inputs: each input's mean over those steps, and its mean square."""

    @property
    def best_reward(self) -> float:
        """The reward at the best of the shared weights."""
        return max(self.rewards, default=self.reward)

    @property
    def succeeded(self) -> bool:
        """Whether there is a finite reward."""
        return self.failure is None and math.isfinite(self.reward)

    @classmethod
    def failed(cls, reason: str, engine: str | None = None) -> Self:
        """A score that ranks last, for a scoring function of your own to give."""
        return cls(-math.inf, failure=reason, engine=engine)


_KEPT_ON_FAILURE = "reward", "failure", "engine", "batch_losses", "batch_accuracies"
_AS_PYTHON = {
    "reward": float,
    "accuracy": float,
    "steps": int,
    "rewards": tuple,
    "accuracies": tuple,
}


class Scores(Sequence[Score]):
    """A population's scores, held as arrays. A `Score` is made only when it is asked for.

    >>> import wann
    >>> population = wann.Population.of([wann.Network(5, 1, [[at, 5]]) for at in range(3)])
    >>> scores = wann.evaluate(population, wann.SwingUp(), wann.WeightAgnostic())
    >>> scores.reward.shape, bool(scores[2].reward == scores.reward[2])
    ((3,), True)
    """

    def __init__(self, **columns: Any) -> None:
        """Each is a field of `Score`, with an entry per network. Or `score` has whole ones."""
        self._columns = {name: column for name, column in columns.items() if column is not None}

    @classmethod
    def of(cls, scores: Iterable[Score]) -> "Scores":
        if isinstance(scores, Scores):
            return scores
        given = list(scores)
        rewards = [score.reward if score.succeeded else -math.inf for score in given]
        return cls(score=objects(given), reward=np.array(rewards, float))

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        if len({part._layout for part in parts}) != 1:
            return cls.of(score for part in parts for score in part)
        columns = {name: [part._columns[name] for part in parts] for name in parts[0]._columns}
        return cls(
            **{
                name: Population.joined(pieces) if name == "network" else np.concatenate(pieces)
                for name, pieces in columns.items()
            }
        )

    @property
    def _layout(self) -> frozenset[tuple[str, Any]]:
        shapes = (
            (name, getattr(column, "shape", ())[1:]) for name, column in self._columns.items()
        )
        return frozenset(shapes)

    def __len__(self) -> int:
        return len(self.reward)

    @overload
    def __getitem__(self, place: int) -> Score: ...
    @overload
    def __getitem__(self, place: slice) -> "Scores": ...
    def __getitem__(self, place: int | slice) -> "Score | Scores":
        if isinstance(place, slice):
            return self.taken(np.arange(len(self))[place])
        if "score" in self._columns:
            return self._columns["score"][place]  # type: ignore[no-any-return]
        has_failed = self.reward[place] == -math.inf
        fields = {
            name: _AS_PYTHON[name](column[place].tolist()) if name in _AS_PYTHON else column[place]
            for name, column in self._columns.items()
            if not has_failed or name in _KEPT_ON_FAILURE
        }
        return Score(**fields)

    def __iter__(self) -> Iterator[Score]:
        return map(self.__getitem__, range(len(self)))

    @property
    def reward(self) -> Doubles:
        """One for each network, and minus infinity for a failure."""
        return self._columns["reward"]  # type: ignore[no-any-return]

    @property
    def best_reward(self) -> Doubles:
        if "score" in self._columns:
            return np.array([score.best_reward for score in self], float)
        return self._columns["rewards"].max(axis=1) if "rewards" in self._columns else self.reward

    @property
    def steps(self) -> Indices:
        if "score" in self._columns:
            return np.array([score.steps for score in self], np.int64)
        return np.where(np.isfinite(self.reward), self._columns.get("steps", 0), 0)

    @property
    def num_episodes(self) -> Indices:
        """At least 1."""
        if "score" in self._columns:
            return np.array([getattr(score.returns, "size", 1) for score in self], np.int64)
        return np.full(len(self), math.prod(np.shape(self._columns.get("returns", 0))[1:]))

    def as_scored(self, networks: Population) -> Population:
        """The networks that were given, with their trained weights if they were trained."""
        if "score" not in self._columns:
            return self._columns.get("network", networks)  # type: ignore[no-any-return]
        if not any(score.network for score in self):
            return networks
        return Population.of(score.network or networks[at] for at, score in enumerate(self))

    def taken(self, places: ArrayLike) -> "Scores":
        at = places_among(len(self), places)
        return Scores(
            **{
                name: column.taken(at) if name == "network" else column[at]
                for name, column in self._columns.items()
            }
        )

    def changed(self, **columns: Any) -> "Scores":
        """Of scores that an engine gave."""
        return Scores(**self._columns | columns)


def objects(items: Sequence[Any]) -> NDArray[Any]:
    return np.fromiter(items, object, len(items))


def scores_of(engine: str, reward: Doubles, failures: Mapping[int, str], **columns: Any) -> Scores:
    """What an engine found. `failures` has a reason for each network that has no score."""
    failure, reward = np.full(len(reward), None), reward.astype(float)
    failure[list(failures)], reward[list(failures)] = objects(list(failures.values())), -math.inf
    return Scores(reward=reward, failure=failure, engine=objects([engine] * len(reward)), **columns)
