"""Everything that a run needs to go on. Its other files are derived from this."""

from typing import Any, Self

from search.config.schema import Config
from search.search import Found, Search, SearchState
from wann import InputError
from wann.evaluation import Task
from wann.settings import Settings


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


class Change(Settings):
    """A setting that was changed on resuming, after `generation` generations."""

    generation: int
    setting: str
    old: Any
    new: Any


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
        search = Search(task.num_inputs, task.num_outputs, config.seed, **dict(config.evolution))
        return cls(config=config, search=search.state)

    def continued_with(self, config: Config) -> Self:
        """Take up changed settings, unless they would make earlier scores meaningless."""
        old, new = _flat(self.config), _flat(config)
        changes = [
            Change(generation=self.search.generation, setting=key, old=old.get(key), new=value)
            for key, value in new.items()
            if value != old.get(key) and key not in _NO_EFFECT_ON_RESULTS
        ]
        for change in changes:
            if change.setting.startswith(_FIXED):
                raise InputError(
                    f"{change.setting} cannot change from {change.old} to {change.new} within a"
                    " run; start a new search"
                )
        search = self.search.model_copy(update={"settings": config.evolution})
        update = {"config": config, "search": search, "changes": (*self.changes, *changes)}
        return self.model_copy(update=update)


_NO_EFFECT_ON_RESULTS = ("data.root", "run.generations", "run.time_limit", "run.workers")
_FIXED = (
    "seed",
    "data.",
    "environment.id",
    "environment.arguments",
    "training.evaluation_period",
    "agnostic.weight_values",
    "agnostic.split",
)


def _flat(config: Config) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, section in config.sections().items():
        is_section = isinstance(section, dict)
        flat |= (
            {f"{name}.{key}": section[key] for key in section} if is_section else {name: section}
        )
    return flat
