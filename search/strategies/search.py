"""Evolution behind ask and tell."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from search.strategies import ranking
from search.strategies.evolution import Evolution, can_guide, with_defaults_for
from search.strategies.guided.growing import Ladder
from search.strategies.starting import encoding_for, first_generation, sizes_of
from search.strategies.strategy import Told
from search.strategies.weights.lineage import Lineages
from wann import Hinting, InputError, Network, Preprocessing, Score
from wann.errors import blaming
from wann.files import Format, PathLike, gained_optional_keys, read_json, write_json
from wann.functions.imports import without_imports
from wann.io.native import StoredNetwork
from wann.randomness import Stream, derived_seed, generator
from wann.scoring.fitness import FitnessFunction
from wann.scoring.scoring import Scoring
from wann.settings import Settings
from wann.tasks.task import Task

_FORMAT = Format("wann.search", (gained_optional_keys, gained_optional_keys))


class GenerationFailedError(RuntimeError):
    """No network of a generation got a score, so there is nothing to breed from."""


class Found(Settings):
    """A network as it was scored: with its trained weights, if it was trained."""

    network: StoredNetwork
    reward: float
    score: float | None = None
    """Its accuracy, or for a regression its R²."""
    generation: int
    objective: float | None = None
    """Its value of the second objective, unless that is the number of connections."""

    @model_validator(mode="before")
    @classmethod
    def _from_version_2(cls, values: Any) -> Any:
        """Here and not in the file's migration, since the islands' blocks hold some too."""
        if isinstance(values, dict) and "accuracy" in values:
            return {"score" if key == "accuracy" else key: own for key, own in values.items()}
        return values

    @property
    def accuracy(self) -> float | None:
        """The `score`, under the name that a `Score` has for it."""
        return self.score

    @property
    def cost(self) -> float:
        return self.network.num_connections if self.objective is None else self.objective


class SearchState(Settings):
    """All there is to a `Search`. Each generation derives its random numbers from the seed."""

    settings: Evolution
    seed: int = Field(ge=0)
    generation: int = Field(ge=0)
    population: list[StoredNetwork]
    """With islands, which have their own, only the saved networks that those start from."""
    front: list[Found]
    lineages: Lineages | Ladder | None = None
    """Of a search that evolves weights, or that grows."""
    encoding: Preprocessing | None = None
    """In an environment, once for the whole population."""

    @model_validator(mode="after")
    def _has_networks(self) -> Self:
        if not self.population and self.settings.islands == 1:
            raise InputError("the population is empty")
        return self

    @classmethod
    def first(
        cls,
        num_inputs: int,
        num_outputs: int,
        seed: int,
        saved: Sequence[Network],
        settings: Evolution,
        task: Task | None = None,
        encoding: Preprocessing | None = None,
    ) -> Self:
        rng = generator(seed, Stream.FIRST_NETWORKS)
        moments = task.input_moments(seed, encoding) if task and settings.evolve_weights else None
        first = first_generation((num_inputs, num_outputs), saved, settings, rng, moments)
        parts: dict[str, Any] = {"population": first.population, "lineages": first.lineages}
        return cls(settings=settings, seed=seed, generation=0, front=[], encoding=encoding, **parts)


def _as_score(given: Any) -> Score:
    if isinstance(given, Score):
        return given
    values = given if isinstance(given, tuple | list) and len(given) == 2 else [given]
    try:
        reward, *accuracy = map(float, values)
    except (TypeError, ValueError):
        raise InputError(
            f"{given!r:.60} is no score. Give a Score, a reward, or a reward and an accuracy"
        ) from None
    return Score(reward, accuracy[0] if accuracy and math.isfinite(accuracy[0]) else None)


def _refuse_islands(settings: Evolution) -> None:
    if settings.islands > 1:
        raise InputError(
            "islands breed on the workers, and not behind ask and tell: use search.evolve"
        )


class Search:
    """Proposes networks and learns from their scores. It never evaluates.

    It knows no task, so it is blind unless given `guided=True`, and its mutations suit training
    rather than shared weights. `for_task` chooses these as a config would.

    Args:
        num_inputs, num_outputs: of every network.
        seed: decides every random draw.
        start_from: networks to begin with, in place of random ones.
        settings: the fields of `Evolution`, such as `population_size` or `guided`.

    >>> import search
    >>> evolution = search.Search(2, 1, population_size=16)
    >>> for _ in range(10):
    ...     evolution.tell([-abs(net.num_connections - 4) for net in evolution.ask()])
    >>> evolution.best.network.num_connections
    4
    """

    _asked: tuple[object, Sequence[Network]] = None, ()
    """A population, and the same with its encoding."""

    def __init__(
        self,
        num_inputs: int,
        num_outputs: int,
        seed: int = 0,
        start_from: Sequence[Network] = (),
        **settings: Any,
    ) -> None:
        with blaming("Search"):
            evolution = Evolution(**settings)
        evolution.warn_of_surprises(settings)
        _refuse_islands(evolution)
        self.newcomers: list[tuple[Network, Score]] = []
        """The latest generation's candidates for the front."""
        self.state = SearchState.first(num_inputs, num_outputs, seed, start_from, evolution)

    @classmethod
    def from_state(cls, state: SearchState) -> Self:
        search = object.__new__(cls)
        search.state, search.newcomers = state, []
        return search

    @classmethod
    def for_task(
        cls,
        task: Task,
        scoring: Scoring | FitnessFunction,
        seed: int = 0,
        start_from: Sequence[Network] = (),
        **settings: Any,
    ) -> Self:
        """With the defaults that a config of this task and scoring would have.

        In an environment, the networks that it gives have the encoding that it has fitted.
        """
        sections = task.section, getattr(scoring, "section", "fitness")
        with blaming("Search"):
            evolution = Evolution(**with_defaults_for(*sections, settings))
        evolution.warn_of_surprises(settings, can_guide(*sections))
        _refuse_islands(evolution)
        encoding = None if callable(scoring) else encoding_for(task, start_from)
        sizes = sizes_of(task, encoding)
        return cls.from_state(
            SearchState.first(*sizes, seed, start_from, evolution, task, encoding)
        )

    @classmethod
    def load(cls, path: PathLike, **settings: Any) -> Self:
        """Read what `save` wrote. Give your own `mutations` and `objective` again.

        The file holds only their names.
        """
        with blaming(path), without_imports():
            state = SearchState.model_validate(_FORMAT.content(read_json(Path(path))))
        with blaming("Search"):
            evolution = Evolution(**dict(state.settings) | settings)
        return cls.from_state(state.model_copy(update={"settings": evolution}))

    def save(self, path: PathLike) -> None:
        """Write its whole state as JSON."""
        write_json(Path(path), _FORMAT, self.state.model_dump())

    @property
    def generation(self) -> int:
        """How many generations have been told."""
        return self.state.generation

    @property
    def scoring_seed(self) -> int:
        """The seed that the commands score this generation with."""
        return derived_seed(self.state.seed, Stream.GENERATIONS, self.generation)

    @property
    def hinting(self) -> Hinting | None:
        """What to pass to `evaluate` as `hints`. None for a blind search."""
        return self.state.settings.hinting

    @property
    def front(self) -> list[Found]:
        """Every network so far that no other matches in both reward and size, smallest first."""
        return list(self.state.front)

    @property
    def best(self) -> Found | None:
        """The network with the highest reward so far."""
        return self.state.front[-1] if self.state.front else None

    def ask(self) -> list[Network]:
        """This generation's networks: the same ones until `tell`."""
        population, encoding = self.state.population, self.state.encoding
        if self._asked[0] is not population:
            encoded = [net.with_preprocessing(encoding) for net in population if encoding]
            self._asked = population, encoded or population
        return list(self._asked[1])

    def tell(self, scores: Sequence[Score | float | tuple[float, float]]) -> None:
        """Take a score for each network of `ask`, and breed the next ones.

        It is a `Score`, a plain reward, or the pair that `train_and_evaluate` gives.
        """
        self.breed(self.told(scores))

    def breed(self, told: Told) -> None:
        """The second half of `tell`."""
        state, settings = self.state, self.state.settings
        bred = settings.strategy.bred(
            told, generator(state.seed, Stream.BREEDING, state.generation)
        )
        asked = self.ask()
        scored = ((told.scores[at].network or asked[at], own) for at, own in bred.candidates)
        self.newcomers = [(network, score) for network, score in scored if settings.allows(network)]
        # One assignment, so that an interruption leaves this generation or the next.
        self.state = state.model_copy(
            update={
                "generation": state.generation + 1,
                "population": bred.population,
                "front": self._front_with(self.newcomers),
                "lineages": bred.lineages,
            }
        )

    def told(self, scores: Sequence[Score | float | tuple[float, float]]) -> Told:
        """The generation as its strategy sees it."""
        state, settings = self.state, self.state.settings
        if len(scores) != len(state.population):
            raise InputError(f"got {len(scores)} scores for {len(state.population)} networks")
        told = list(map(_as_score, scores))
        rewards = np.array([score.reward if score.succeeded else -math.inf for score in told])
        if not np.isfinite(rewards).any():
            reason = told[0].failure or f"its reward is {told[0].reward}"
            raise GenerationFailedError(
                f"every network of generation {self.generation + 1} failed. The first: {reason}"
            )
        scored = [score.network or net for score, net in zip(told, state.population, strict=True)]
        parents = scored if settings.inherit_weights else state.population
        return Told(parents, told, rewards, state.generation, state.lineages)

    def _front_with(self, newcomers: list[tuple[Network, Score]]) -> list[Found]:
        old = self.state.front
        rewards = [found.reward for found in old] + [score.reward for _, score in newcomers]
        networks = [found.network for found in old] + [network for network, _ in newcomers]
        settings = self.state.settings
        sizes = np.append([found.cost for found in old], settings.costs(networks[len(old) :]))
        return [
            old[i]
            if i < len(old)
            else Found(
                network=networks[i],
                reward=rewards[i],
                score=newcomers[i - len(old)][1].accuracy,
                generation=self.generation + 1,
                objective=None if settings.objective == "connections" else sizes[i],
            )
            for i in ranking.smallest_for_their_reward(np.array(rewards), sizes)
        ]
