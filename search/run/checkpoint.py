"""Everything that a run needs to go on. Its other files are derived from this."""

from typing import Self

from pydantic import Field

from search.config.changes import Change, changes_between
from search.config.schema import Config
from search.search import Found, Search, SearchState
from search.starting import load_networks
from wann import InputError
from wann.evaluation import Task
from wann.settings import Settings
from workers.gpus import Usage


class Generation(Settings):
    """A row of the history. `best` is the generation's network with the highest reward."""

    generation: int
    best_reward: float
    best_accuracy: float | None
    best_connections: int
    mean_reward: float
    mean_connections: float
    networks: int
    failures: int
    champion_reward: float | None
    champion_accuracy: float | None
    champion_connections: int | None
    seconds: float
    scoring_seconds: float
    gpus: dict[str, Usage] = Field(default_factory=dict)


class Checkpoint(Settings):
    config: Config
    changes: tuple[Change, ...] = ()
    engine: str | None = None
    """The one that scored the latest generation."""
    champion: Found | None = None
    """With the reward and accuracy of its confirmation."""
    history: tuple[Generation, ...] = ()
    search: SearchState

    @classmethod
    def first(cls, config: Config, task: Task) -> Self:
        saved = load_networks(config.run.start_from, task, config.evolution)
        sizes = task.num_inputs, task.num_outputs
        search = Search(*sizes, config.seed, saved, **dict(config.evolution))
        return cls(config=config, search=search.state)

    def continued_with(self, config: Config) -> Self:
        """Take up changed settings, unless they would make earlier scores meaningless."""
        changes = changes_between(self.config.portable(), config.portable(), self.search.generation)
        if not all(config.evolution.allows(found.network) for found in self._kept()):
            raise InputError(
                "evolution.max_connections cannot fall below the size of networks that this run"
                " has found; start a new one with --start-from"
            )
        search = self.search.model_copy(update={"settings": config.evolution})
        update = {"config": config, "search": search, "changes": (*self.changes, *changes)}
        return self.model_copy(update=update)

    def _kept(self) -> list[Found]:
        return [*self.search.front, *filter(None, [self.champion])]
