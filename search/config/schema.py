"""What a config holds."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from search.config.continual import StartingNetwork, Tasks
from search.evolution import AGNOSTIC_DEFAULTS, BLIND_KEYS, Evolution
from search.tuning import Tuning
from wann import Continual, FixedWeights, Growth, InputError, Training, WeightAgnostic
from wann.control.named import EnvironmentSource
from wann.data.named import NAMES
from wann.data.preprocessing import Preprocessing
from wann.data.source import OWN_DATA_KEYS, DataSource
from wann.engines import NO_CONTINUAL_ON_CUDA
from wann.evaluation import Task
from wann.files import MAX_TRIALS, absolute
from wann.measures import Evaluator, Measurer
from wann.scoring import WEIGHT_VALUES, Priced, Scoring
from wann.settings import Settings
from workers.settings import PoolSettings

# Inherited weights are trained again and again: they must settle each time, and not keep growing.
_GUIDED_TRAINING = {"lr_schedule": "linear", "weight_decay": 0.02}
# Along four connections a weight of 2 scales the outputs by 16, and its loss drowns all others.
_LAYERED_AGNOSTIC = {"weight_values": (-0.6, 0.6)}


class Run(PoolSettings):
    """How long and where a search runs."""

    generations: int = Field(100, ge=1)
    time_limit: float | None = Field(None, gt=0)
    confirmation_trials: int = Field(100, ge=1, le=MAX_TRIALS)
    baseline: bool = False
    tensorboard: bool = False
    start_from: tuple[str, ...] = ()

    @field_validator("start_from", mode="before")
    @classmethod
    def _absolute_paths(cls, paths: Any) -> Any:
        paths = [paths] if isinstance(paths, str) else paths
        return [absolute(str(path)) for path in paths] if isinstance(paths, list) else paths


class Config(Settings):
    """One task, `data` or `environment`, and one scoring, `training`, `agnostic` or `continual`."""

    seed: int = Field(0, ge=0)
    data: DataSource | None = None
    environment: EnvironmentSource | None = None
    training: Training | None = None
    agnostic: WeightAgnostic | None = None
    continual: Continual | None = None
    tasks: Tasks | None = None
    network: StartingNetwork | None = None
    growth: Growth | None = None
    evolution: Evolution = Evolution()
    tuning: Tuning = Tuning()
    run: Run = Run()

    @model_validator(mode="before")
    @classmethod
    def _fill_in_defaults(cls, document: Any) -> Any:
        if not isinstance(document, dict):
            return document
        given = {key: value for key, value in document.items() if value is not None}
        if "environment" not in given:
            given.setdefault("data", {})
        if given.keys() & {"continual", "tasks", "network", "growth"}:
            given = {"continual": {}, "tasks": {}} | given
        elif not given.keys() & {"training", "agnostic"}:
            given["agnostic" if "environment" in given else "training"] = {}
        if isinstance(evolution := given.get("evolution", {}), dict):
            given |= _with_defaults_of_the_method(given, evolution)
        return given

    @model_validator(mode="after")
    def _refuse_impossible_mixes(self) -> Self:
        for one, other in (
            ("data", "environment"),
            ("training", "agnostic"),
            ("training", "environment"),
            ("continual", "environment"),
            ("continual", "training"),
            ("continual", "agnostic"),
        ):
            if getattr(self, one) and getattr(self, other):
                raise InputError(f"the sections '{one}' and '{other}' cannot be used together")
        if self.tasks and self.tasks.datasets and self.data != DataSource():
            raise InputError("tasks.datasets takes the place of the section 'data'")
        if untrained := self.agnostic or self.continual:
            name = "agnostic" if self.agnostic else "continual"
            if untrained.split == "test":
                raise InputError(
                    f"{name}.split cannot be 'test': selection must not see that split"
                )
            if self.evolution.inherit_weights:
                raise InputError(f"evolution.inherit_weights is set, but '{name}' has no weights")
        if self.continual and self.run.engine == "cuda":
            raise InputError(NO_CONTINUAL_ON_CUDA)
        if self.evolution.guided and (self.environment or self.continual):
            raise InputError("evolution.guided needs a data set, and 'training' or 'agnostic'")
        if self.evolution.guided and self.evolution.path_length and not self.agnostic:
            raise InputError("evolution.path_length is for the section 'agnostic'")
        return self

    def require_searchable(self) -> None:
        if self.growth or self.network or self.run.baseline:
            raise InputError(
                "'growth', 'network' and run.baseline are for `wann continual`; a search evolves"
                " its own networks"
            )
        sources = (self.tasks and self.tasks.datasets) or [self.data]
        if getattr(self.scoring, "split", None) == "validation" and any(
            source and not source.validation_fraction for source in sources
        ):
            raise InputError(
                "the search scores on the validation split, but validation_fraction is 0"
            )

    @property
    def source(self) -> DataSource | EnvironmentSource:
        return self.environment or self.data or DataSource()

    def load_task(self, known: Preprocessing | None = None, splits_new_rows: bool = True) -> Task:
        if self.tasks:
            return self.tasks.made_from([each.load() for each in self.tasks.sources(self.data)])
        if self.environment:
            return self.environment.load()
        return (self.data or DataSource()).load(known, splits_new_rows)

    def describe_task(self) -> str:
        return self.tasks.describe(self.data or DataSource()) if self.tasks else str(self.source)

    @property
    def scoring(self) -> Scoring:
        return self.agnostic or self.continual or self.training or Training()

    @property
    def confirmation(self) -> Scoring:
        """How a would-be champion is scored again: on all of its split, or on fresh episodes or
        permutations."""
        if self.continual:
            return self.continual
        if self.agnostic:
            trials = self.run.confirmation_trials
            return self.agnostic.model_copy(
                update={"num_samples": None, "num_trials": trials, "weight_jitter": 0.0}
            )
        validates = self.training and self.training.evaluation_period == "validation"
        has_split = self.data and self.data.validation_fraction > 0
        prices = (self.training or Training()).model_dump(include=set(Priced.model_fields))
        return FixedWeights(split="validation" if validates and has_split else "train", **prices)

    def measurer(self, task: Task, evaluate: Evaluator, trials: int) -> Measurer:
        searched = self.agnostic.weight_values if self.agnostic else ()
        weight_values = tuple(sorted({*WEIGHT_VALUES, *searched}))
        return Measurer(
            task, evaluate, trials, self.seed, weight_values, self.continual or Continual()
        )

    def sections(self) -> dict[str, Any]:
        """As JSON values, without the sections that are not in use."""
        return {
            key: value for key, value in self.model_dump(mode="json").items() if value is not None
        }

    def provenance(self) -> dict[str, Any]:
        """The sections that a saved network carries, which may be shared, so without full paths."""
        left_out = ["evolution", "tuning", "run"]
        if self.tasks and self.tasks.datasets:
            left_out.append("data")
        sections = {key: value for key, value in self.portable().items() if key not in left_out}
        for section, key in paths_in(sections):
            section[key] = _short_path(section[key])
        return sections

    def portable(self) -> dict[str, Any]:
        """The sections without the data's folders, which say nothing about the experiment."""
        sections = self.sections()
        for source in [sections.get("data", {}), *sections.get("tasks", {}).get("datasets", [])]:
            source.pop("root", None)
            for key in OWN_DATA_KEYS if source.get("name") in NAMES else ():
                del source[key]
        return sections


def paths_in(sections: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """Each section that names a file of the user's, with the key that does."""
    tasks = sections.get("tasks")
    listed = tasks.get("datasets") if isinstance(tasks, dict) else None
    sources = [sections.get("data"), *(listed if isinstance(listed, list) else [])]
    places = [(own, key) for own in sources for key in ("name", "test")]
    return [
        (section, key)
        for section, key in [*places, (sections.get("network"), "file")]
        if isinstance(section, dict)
        and isinstance(section.get(key), str)
        and section[key] not in NAMES
    ]


def _short_path(full: str) -> str:
    """From the current folder if it is inside that, and otherwise only the name."""
    path, here = Path(os.path.normpath(full)), Path.cwd()
    is_inside = path.is_relative_to(here) and here.parent != here
    short = path.relative_to(here).as_posix() if is_inside else path.name
    return f"./{short}" if short in NAMES else short


def _with_defaults_of_the_method(
    given: dict[str, Any], evolution: dict[str, Any]
) -> dict[str, Any]:
    """A search on a data set is guided, unless it says otherwise or sets up blind mutations."""
    can_guide = not given.keys() & {"environment", "continual"}
    evolution = {"guided": can_guide and not evolution.keys() & BLIND_KEYS} | evolution
    if "agnostic" in given:
        is_layered = evolution["guided"] and evolution.get("path_length")
        defaults = {} if is_layered else AGNOSTIC_DEFAULTS
        sections = {"evolution": {"inherit_weights": False} | defaults | evolution}
        if is_layered and isinstance(given["agnostic"], dict):
            sections["agnostic"] = _LAYERED_AGNOSTIC | given["agnostic"]
        return sections
    if not can_guide:
        return {"evolution": {"inherit_weights": False} | evolution}
    if evolution["guided"] and isinstance(training := given["training"], dict):
        return {"evolution": evolution, "training": _GUIDED_TRAINING | training}
    return {"evolution": evolution}
