"""Everything that a run needs to go on. Its other files are derived from this."""

import base64
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer

from search.config.changes import Change, changes_between
from search.config.schema import Config
from search.run.same_rows import data_again, free_to_change, tasks_again
from search.strategies.guided.growing import Ladder
from search.strategies.search import Found, SearchState
from search.strategies.starting import (
    adopted_networks,
    encoding_for,
    require_affordable,
    saved_networks,
    sizes_of,
)
from search.strategies.two_classes import folding_for
from search.strategies.weights.lineage import Lineages
from wann import InputError, Network, Preprocessing
from wann.data.description import describe_data
from wann.formats.native import StoredNetwork, StoredPopulation
from wann.settings import Settings
from wann.tasks.task import Task
from wann.using.thresholds import with_threshold
from workers.cluster.gpus import Usage


class HistoryRow(Settings):
    """Of one generation. `best` is the generation's network with the highest reward."""

    generation: int
    best_reward: float
    best_score: float | None
    """Like the champion's, an accuracy or an R²."""
    best_connections: int
    mean_reward: float
    mean_connections: float
    networks: int
    failures: int
    champion_reward: float | None
    champion_score: float | None
    champion_connections: int | None
    work: float = 0.0
    """As `run.budget` counts it."""
    seconds: float
    scoring_seconds: float
    kernel_seconds: float | None = None
    gpus: dict[str, Usage] = Field(default_factory=dict)


class Island(Settings):
    """All there is to one island between two generations."""

    population: StoredPopulation
    front: list[Found]
    champion: Found | None
    lineages: Lineages | Ladder | None = None

    @classmethod
    def of(cls, search: SearchState, champion: Found | None) -> Self:
        parts = {key: getattr(search, key) for key in ("population", "front", "lineages")}
        return cls(**parts, champion=champion)


def _from_text(block: object) -> object:
    return base64.b64decode(block) if isinstance(block, str) else block


def _to_text(block: bytes) -> str:
    return base64.b64encode(block).decode()


class Checkpoint(Settings):
    config: Config
    changes: tuple[Change, ...] = ()
    preprocessing: Preprocessing | None = None
    """Once for all the networks, which get it when they are written."""
    preprocessing_of_tasks: tuple[Preprocessing, ...] = ()
    """For a sequence, of each data set that it is made from."""
    warnings: tuple[str, ...] = ()
    """About the data."""
    teachers_return: tuple[float, int] | None = None
    """Of the controller that it imitates: the mean, and the number of episodes."""
    engine: str | None = None
    """The one that scored the latest generation."""
    champion: Found | None = None
    """With the reward and accuracy of its confirmation."""
    history: tuple[HistoryRow, ...] = ()
    search: SearchState
    islands: tuple[
        Annotated[bytes, BeforeValidator(_from_text), PlainSerializer(_to_text)], ...
    ] = ()
    """Each a compact `Island`, as its worker made it, from the first generation on."""
    migrants: dict[int, list[StoredNetwork]] = Field(default_factory=dict)
    """Those on their way, by the generation after which they left."""

    @classmethod
    def first(cls, config: Config, task: Task, given: Sequence[Network] = ()) -> Self:
        """It starts from the networks that are `given`, and from those that the config names."""
        files: list[tuple[object, Network]] = [
            ("the network to start from", each) for each in given
        ]
        files += saved_networks(config.run.start_from)
        networks = [network for _, network in files]
        standardises = config.environment.standardise if config.environment else None
        # A fitness function is given the task itself, and may not know of an encoding.
        is_bare = config.fitness and not any(network.preprocessing for network in networks)
        encoding = None if is_bare else encoding_for(task, networks, standardises)
        config = config.for_data(task.preprocessing or encoding)
        sizes, evolution = sizes_of(task, encoding), config.evolution
        saved = adopted_networks(files, task, sizes, evolution)
        if evolution.islands == 1:
            search = SearchState.first(
                *sizes, config.seed, saved, evolution, task, encoding, config.scoring
            )
        else:
            require_affordable(*sizes, evolution, evolution.population_size)
            parts: dict[str, Any] = {"population": saved, "front": [], "encoding": encoding}
            parts["folding"] = folding_for(task, config.scoring, evolution.output_activation)
            search = SearchState(settings=evolution, seed=config.seed, generation=0, **parts)
        return cls(
            config=config,
            search=search,
            preprocessing=task.preprocessing,
            preprocessing_of_tasks=tuple(d.preprocessing for d in getattr(task, "datasets", ())),
            warnings=task.warnings,
        )

    @property
    def metric(self) -> str:
        """What the scores of the history and the front are, where they have any."""
        return "r2" if self.preprocessing and self.preprocessing.classes is None else "accuracy"

    def rows_from(self, first: int) -> Iterator[dict[str, Any]]:
        """Of the history, with the scores under the metric's name."""
        for row in self.history[first:]:
            yield {key.replace("_score", f"_{self.metric}"): value for key, value in row}

    def about_data(self) -> list[str]:
        known, source = self.preprocessing, self.config.data
        return describe_data(known, source) if known and source and source.is_own else []

    def continued_with(self, config: Config) -> Self:
        """Take up changed settings, unless they would make earlier scores meaningless."""
        config = config.for_data(self.preprocessing or self.search.encoding)
        is_known = self.preprocessing or self.preprocessing_of_tasks
        free = free_to_change(self.config, config) if is_known else ()
        old, new = self.config.portable(), config.portable()
        changes = changes_between(old, new, self.search.generation, free)
        if not all(config.evolution.allows(found.network) for found in self._kept()):
            raise InputError(
                "evolution.max_connections and max_bytes cannot fall below the size of networks"
                " that this run has found; start a new one with --start-from"
            )
        evolution = config.evolution
        if networks := [*self.search.population[:1], *(found.network for found in self._kept())]:
            sizes = networks[0].num_inputs, networks[0].num_outputs
            require_affordable(*sizes, evolution, evolution.population_size)
        search = self.search.model_copy(update={"settings": config.evolution})
        update = {"config": config, "search": search, "changes": (*self.changes, *changes)}
        return self.model_copy(update=update)

    def task_again(self) -> Task:
        if self.config.tasks:
            return tasks_again(self.config, self.preprocessing_of_tasks)
        if self.config.data:
            return data_again(self.config.data, self.preprocessing)
        return self.config.load_task()

    def for_saving(self, network: Network) -> Network:
        if self.preprocessing is None:
            return network
        if (data := self.config.provenance().get("data")) and "data" in network.metadata:
            network = network.with_metadata(network.metadata | {"data": data})
        return ready_to_use(network, self.preprocessing)

    def _kept(self) -> list[Found]:
        return [*self.search.front, *filter(None, [self.champion])]


def ready_to_use(network: Network, known: Preprocessing) -> Network:
    """With its encoding, and with the threshold that was chosen when it was found."""
    metadata = network.metadata
    chosen = metadata.pop("threshold", (known.positive, None))
    return with_threshold(network.with_metadata(metadata).with_preprocessing(known), *chosen)
