"""Which settings may change when a run is resumed, and the record of those that did."""

from collections.abc import Collection
from typing import Any

from search.config.schema import Config
from search.strategies.evolution import DEFAULTS
from wann import InputError
from wann.files import short_path
from wann.settings import Settings

_NO_EFFECT_ON_RESULTS = (
    "run.generations",
    "run.patience",
    "run.target_return",
    "run.budget",
    "run.time_limit",
    "run.workers",
    "run.address",
    "run.worker_timeout",
    "run.wait_limit",
    "run.baseline",
    "run.bounds",
    "run.tensorboard",
    "tuning.",
    "data.labels",
)
# Changing one of these would make what has been found or learnt meaningless.
_FIXED = (
    "seed",
    "data.",
    "given.",
    "augmentation.",
    "fitness",
    "environment.id",
    "environment.arguments",
    "tasks.",
    "network.",
    "training.evaluation_period",
    "training.loss",
    "agnostic.loss",
    "evolution.evolve_weights",
    "evolution.num_lineages",
    "environment.fused",
    "environment.standardise",
    "own_weights.split",
    "own_weights.loss",
    "own_weights.direct_cost",
    "own_weights.hidden_cost",
    "own_weights.size_cost",
    "evolution.scan",
    "evolution.islands",
    "evolution.migration_",
    "evolution.objective",
    "evolution.output_activation",
    "training.direct_cost",
    "training.hidden_cost",
    "training.size_cost",
    "training.term_cost",
    "training.metric",
    "agnostic.metric",
    "own_weights.metric",
    "training.evolve_coefficients",
    "evolution.path_length",
    "run.start_from",
    "agnostic.weight_values",
    "agnostic.split",
    "continual.split",
    "continual.scenario",
    "continual.method",
    "continual.num_features",
    "continual.feature_generations",
)
_PATHS = "data.name", "data.test"


class Change(Settings):
    after: int
    """The number of generations, or of tasks, that were done under the old value."""
    setting: str
    old: Any
    new: Any


def changes_between(
    old: dict[str, Any], new: dict[str, Any], after: int, free: Collection[str] = ()
) -> list[Change]:
    """From one `Config.portable()` to another. Of the fixed settings, only the `free` change."""
    absent = _flat({"evolution": DEFAULTS})  # Two strategies have different keys.
    before, now = absent | _flat(old), absent | _flat(new)
    changes = [
        Change(after=after, setting=key, old=before.get(key), new=now.get(key))
        for key in before | now
        if before.get(key) != now.get(key) and not key.startswith(_NO_EFFECT_ON_RESULTS)
    ]
    for change in changes:
        if change.setting.startswith(_FIXED) and change.setting not in free:
            raise InputError(
                f"{change.setting} cannot change from {change.old} to {change.new} within a run;"
                " start a new one"
            )
    return [_without_paths(change) if change.setting in _PATHS else change for change in changes]


def _without_paths(change: Change) -> Change:
    """The summary and the report have the changes."""
    ends = {
        key: path and short_path(path)
        for key, path in dict(change).items()
        if key in ("old", "new")
    }
    return change.model_copy(update=ends)


def method_settings(config: Config) -> dict[str, Any]:
    """All that decides a run's results, but for its seed."""
    settings = _flat(config.shareable())
    ignored = "seed", *_NO_EFFECT_ON_RESULTS
    kept = {key: value for key, value in settings.items() if not key.startswith(ignored)}
    ends = "generations", "patience", "budget"
    return kept | {f"run.{key}": getattr(config.run, key) for key in ends}


def _flat(sections: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, section in sections.items():
        if isinstance(section, dict):
            flat |= {f"{name}.{key}": value for key, value in section.items()}
        else:
            flat[name] = section
    return flat
