"""Evolution behind ask and tell."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from search.strategies import ranking
from search.strategies.coefficients import with_mutated_coefficients
from search.strategies.evolution import (
    AnyStrategy,
    Evolution,
    can_guide,
    require_blindness_stated,
    with_defaults_for,
)
from search.strategies.guided.growing import Ladder
from search.strategies.matching import matched
from search.strategies.starting import encoding_for, first_generation, sizes_of
from search.strategies.strategy import Candidates, Generation, Strategy
from search.strategies.two_classes import Folding, folding_for, with_one_output
from search.strategies.weights.lineage import Lineages
from wann import Hinting, InputError, Network, Population, Preprocessing, Score, Scores
from wann.errors import blaming
from wann.files import Format, PathLike, gained_optional_keys, read_json, write_json
from wann.formats.native import StoredNetwork, StoredPopulation
from wann.functions.imports import without_imports
from wann.randomness import Stream, derived_seed, generator
from wann.scoring.fitness import FitnessFunction
from wann.scoring.scoring import Scoring
from wann.settings import Settings
from wann.tasks.task import Task

_FORMAT = Format("wann.search", (gained_optional_keys, gained_optional_keys))
Origin = Callable[[Score], dict[str, Any]]
"""Gives the metadata for a network that has this score."""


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
            return {"score" if key == "accuracy" else key: value for key, value in values.items()}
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

    settings: AnyStrategy
    seed: int = Field(ge=0)
    generation: int = Field(ge=0)
    population: StoredPopulation
    """With islands, which have their own, only the saved networks that those start from."""
    front: list[Found]
    lineages: Lineages | Ladder | None = None
    """Of a search that evolves weights, or that grows."""
    encoding: Preprocessing | None = None
    """In an environment, once for the whole population."""
    folding: Folding | None = None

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
        settings: Strategy,
        task: Task | None = None,
        encoding: Preprocessing | None = None,
        scoring: object = None,
    ) -> Self:
        rng = generator(seed, Stream.FIRST_NETWORKS)
        probe = task.probe(seed, encoding) if task and settings.evolve_weights else None
        first = first_generation((num_inputs, num_outputs), saved, settings, rng, probe)
        folding = folding_for(task, scoring, settings.output_activation)
        parts: dict[str, Any] = {"folding": folding, "lineages": first.lineages}
        parts["population"] = with_one_output(first.population, folding)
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


def _refuse_islands(settings: Strategy) -> None:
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
        settings: keys of the section `evolution`, such as `population_size` or `guided`.

    >>> import search
    >>> evolution = search.Search(2, 1, population_size=16)
    >>> for _ in range(10):
    ...     evolution.tell([-abs(net.num_connections - 4) for net in evolution.ask()])
    >>> evolution.best.network.num_connections
    4
    """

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
        _refuse_islands(evolution)
        self.state = SearchState.first(num_inputs, num_outputs, seed, start_from, evolution)

    @classmethod
    def from_state(cls, state: SearchState) -> Self:
        search = object.__new__(cls)
        search.state = state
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
        evolves_rule = getattr(scoring, "evolve_coefficients", False)
        with blaming("Search"):
            evolution = Evolution(**with_defaults_for(*sections, settings, evolves_rule))
        evolution = evolution.for_data(task.preprocessing)
        if can_guide(*sections):
            require_blindness_stated(settings)
        _refuse_islands(evolution)
        encoding = None if callable(scoring) else encoding_for(task, start_from)
        sizes = sizes_of(task, encoding)
        if task.preprocessing and not encoding:
            start_from = [matched(network, task.preprocessing) for network in start_from]
        return cls.from_state(
            SearchState.first(*sizes, seed, start_from, evolution, task, encoding, scoring)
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
        hinting = self.state.settings.hinting
        return hinting and hinting.model_copy(
            update={"spares_first_output": bool(self.state.folding)}
        )

    @property
    def front(self) -> list[Found]:
        """Every network so far that no other matches in both reward and size, smallest first."""
        return list(self.state.front)

    @property
    def best(self) -> Found | None:
        """The network with the highest reward so far."""
        return self.state.front[-1] if self.state.front else None

    @property
    def population(self) -> Population:
        """This generation's networks as arrays, which is quicker for many small ones."""
        population, encoding = self.state.population, self.state.encoding
        return population.with_preprocessing(encoding) if encoding else population

    def ask(self) -> list[Network]:
        """This generation's networks: the same ones until `tell`."""
        return list(self.population)

    def tell(self, scores: Sequence[Score | float | tuple[float, float]]) -> None:
        """Take a score for each network of `ask` or `population`, and breed the next ones.

        It is a `Score`, a plain reward, or the pair that `train_and_evaluate` gives.
        """
        given = scores if isinstance(scores, Scores) else Scores.of(map(_as_score, scores))
        self.breed(self.with_scores(given))

    def with_scores(self, scores: Scores, is_bare: bool = False) -> Generation:
        """Trained networks lose their preprocessing if it `is_bare`, as a run holds that once."""
        state, asked = self.state, self.population
        if len(scores) != len(asked):
            raise InputError(f"got {len(scores)} scores for {len(asked)} networks")
        if not np.isfinite(scores.reward).any():
            reason = scores[0].failure or f"its reward is {scores[0].reward}"
            raise GenerationFailedError(
                f"every network of generation {self.generation + 1} failed. The first: {reason}"
            )
        scored = scores.as_scored(asked)
        scored = scored.with_preprocessing(None) if is_bare and scored is not asked else scored
        parents = scored if state.settings.inherits else state.population
        return Generation(scored, parents, scores, state.generation, state.lineages)

    def breed(self, generation: Generation, origin: Origin | None = None) -> Candidates:
        """The second half of `tell`. Gives the candidates for the front that the limits allow."""
        state, strategy = self.state, self.state.settings
        rng = generator(state.seed, Stream.BREEDING, state.generation)
        offspring, (places, scores) = strategy.bred(generation, rng)
        children = with_mutated_coefficients(
            offspring.population, generation, strategy.num_elite, rng
        )
        offspring = offspring._replace(population=with_one_output(children, state.folding))
        kept = np.flatnonzero(strategy.allowed(generation.scored)[places])
        places, scores, old = places[kept], scores.taken(kept), state.front
        rewards = np.append([found.reward for found in old], scores.reward)
        costs = np.append([found.cost for found in old], strategy.costs(generation.scored)[places])
        front = [
            old[at]
            if at < len(old)
            else self.found(generation, places[at - len(old)], scores[at - len(old)], origin)
            for at in ranking.smallest_for_their_reward(rewards, costs).tolist()
        ]
        # One assignment, so that an interruption leaves this generation or the next.
        changes = offspring._asdict() | {"generation": state.generation + 1, "front": front}
        self.state = state.model_copy(update=changes)
        return Candidates(places, scores)

    def found(
        self, generation: Generation, place: int, score: Score, origin: Origin | None
    ) -> Found:
        network, strategy = generation.scored[place], self.state.settings
        return Found(
            network=network.with_metadata(origin(generation.scores[place])) if origin else network,
            reward=score.reward,
            score=score.accuracy,
            generation=generation.number + 1,
            objective=None if strategy.objective == "connections" else strategy.cost(network),
        )
