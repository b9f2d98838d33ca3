"""What a config holds."""

import itertools
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from search.analysis.tuning import Tuning
from search.config.continual import StartingNetwork, Tasks
from search.config.paths import shorten_paths
from search.config.run_section import Run
from search.strategies.evolution import AnyStrategy, Evolution, can_guide, with_defaults_for
from search.strategies.guided.ladder import Layered
from search.strategies.starting import saved_networks
from wann import (
    Augmentation,
    Continual,
    Dataset,
    FixedWeights,
    Growth,
    InputError,
    Network,
    Training,
    WeightAgnostic,
)
from wann.augmentation.labels import TeacherRows
from wann.augmentation.own_teacher import TeacherName
from wann.data.named import NAMES
from wann.encoding.preprocessing import Preprocessing
from wann.engines.contract import NO_CONTINUAL_ON_CUDA
from wann.environments.source import EnvironmentSource
from wann.errors import blaming, warn
from wann.export.integer.footprint import Overhead
from wann.files import absolute
from wann.functions.imports import OwnFunction
from wann.scoring.fitness import Fitness
from wann.scoring.measures import Measurer
from wann.scoring.scoring import Evaluator, Scoring
from wann.settings import Settings
from wann.tasks.data_source import OWN_DATA_KEYS, DataSource
from wann.tasks.task import Task

# Inherited weights are trained again and again: they must settle each time, and not keep growing.
_GUIDED_TRAINING = {"lr_schedule": "linear", "weight_decay": 0.02}
# Along four connections a weight of 2 scales the outputs by 16, and its loss drowns all others.
_LAYERED_AGNOSTIC = {"weight_values": (-0.6, 0.6)}
_SPLIT_KEYS = {"test_fraction", "validation_fraction", "split_seed"}


class Given(Settings):
    """A task that `search.evolve` was given as an object, and that no file can load again."""

    name: str
    section: Literal["data", "environment", "tasks", "own"]
    metric: Literal["accuracy", "r2", "return", "reward"]
    checksum: int

    def __str__(self) -> str:
        return self.name


LABELS = "labels.npz"
TASK_SECTIONS = "given", "environment", "data"
SCORING_SECTIONS = "fitness", "continual", "own_weights", "agnostic", "training"


class Config(Settings):
    """One of the `TASK_SECTIONS`, and one of the `SCORING_SECTIONS`."""

    seed: int = Field(0, ge=0)
    """The seed decides every random draw except the data's split."""
    data: DataSource | None = None
    environment: EnvironmentSource | None = None
    given: Given | None = None
    augmentation: Augmentation | None = None
    training: Training | None = None
    agnostic: WeightAgnostic | None = None
    own_weights: FixedWeights | None = None
    continual: Continual | None = None
    fitness: OwnFunction | None = None
    """Your own my_module:function of a network, the task and a seed replaces the scoring."""
    tasks: Tasks | None = None
    network: StartingNetwork | None = None
    growth: Growth | None = None
    evolution: AnyStrategy = Field(default_factory=Evolution)
    tuning: Tuning = Tuning()
    run: Run = Run()

    @model_validator(mode="before")
    @classmethod
    def _fill_in_defaults(cls, document: Any) -> Any:
        if not isinstance(document, dict):
            return document
        sections = {key: value for key, value in document.items() if value is not None}
        if not sections.keys() & set(TASK_SECTIONS):
            sections["data"] = {}
        task = "environment" if "environment" in sections else "data"
        if "given" in sections:
            task = Given.model_validate(sections["given"]).section
        elif sections.keys() & {"continual", "tasks", "network", "growth"}:
            task, sections = "tasks", {"continual": {}, "tasks": {}} | sections
        usual = {"environment": "agnostic", "tasks": "continual"}.get(task, "training")
        sections.setdefault(
            scoring := next((key for key in SCORING_SECTIONS if key in sections), usual), {}
        )
        stated = sections[scoring] if isinstance(sections[scoring], dict) else {}
        evolves_rule = stated.get("evolve_coefficients") is True
        sections |= _ignoring_teachers_column(sections)
        if isinstance(evolution := sections.get("evolution", {}), dict):
            evolution = with_defaults_for(task, scoring, evolution, evolves_rule)
            sections["evolution"] = evolution
            if evolution["guided"] and isinstance(sections[scoring], dict):
                layered = _LAYERED_AGNOSTIC if evolution.get("path_length") else {}
                defaults: dict[str, Any] = {"training": _GUIDED_TRAINING, "agnostic": layered}
                sections[scoring] = defaults.get(scoring, {}) | sections[scoring]
        return sections

    @model_validator(mode="after")
    def _refuse_impossible_mixes(self) -> Self:
        for one, other in (
            *itertools.combinations(TASK_SECTIONS[::-1], 2),
            ("training", "environment"),
            ("continual", "environment"),
            *itertools.combinations(
                ("fitness", "continual", "training", "agnostic", "own_weights"), 2
            ),
        ):
            if getattr(self, one) and getattr(self, other):
                raise InputError(f"the sections '{one}' and '{other}' cannot be used together")
        if self.tasks and self.tasks.datasets and self.data != DataSource():
            raise InputError("tasks.datasets takes the place of the section 'data'")
        if untrained := self.agnostic or self.continual or self.own_weights:
            name = untrained.section
            if untrained.split == "test":
                raise InputError(
                    f"{name}.split cannot be 'test': selection must not see that split"
                )
            if self.evolution.inherits:
                raise InputError(f"evolution.inherit_weights is set, but '{name}' has no weights")
        evolution = self.evolution
        if evolution.evolve_weights != bool(self.own_weights) and not self.fitness:
            raise InputError("evolution.evolve_weights and the section 'own_weights' go together")
        if evolution.may_add_memory and self.task_section != "environment" and not self.fitness:
            raise InputError("evolution.memory and p_add_delay are for an environment")
        more = self.augmentation
        imitates = (
            more and more.teacher and not more.unlabelled and self.task_section == "environment"
        )
        is_used = more and (more.num_rows or more.teacher or more.unlabelled)
        if is_used and not (self.training or imitates):
            raise InputError("the section 'augmentation' is for 'training'")
        if self.run.target_return is not None and self.task_section != "environment":
            raise InputError("run.target_return is for an environment")
        if self.continual and self.run.engine == "cuda":
            raise InputError(NO_CONTINUAL_ON_CUDA)
        if self.evolution.guided and not self.can_guide:
            raise InputError("evolution.guided needs a data set, and 'training' or 'agnostic'")
        if isinstance(evolution, Layered) and not self.agnostic:
            raise InputError("evolution.path_length is for the section 'agnostic'")
        return self

    def require_searchable(self, task: Task) -> None:
        if self.growth or self.network or self.run.baseline or self.run.bounds:
            raise InputError(
                "'growth', 'network', run.baseline and run.bounds are for `wann continual`; a"
                " search evolves its own networks"
            )
        self.scoring.require_searchable(task, self.evolution.population_size)
        if applied := self.scoring.metric_on(task):
            applied.require_usable(
                has_made_up_rows=bool(self.augmentation and self.augmentation.num_rows)
            )

    @property
    def task_section(self) -> str:
        """As `Task.section`."""
        if self.given:
            return self.given.section
        return "environment" if self.environment else "tasks" if self.tasks else "data"

    @property
    def can_guide(self) -> bool:
        return can_guide(self.task_section, self.scoring.section)

    @property
    def source(self) -> DataSource | EnvironmentSource | Given:
        return self.given or self.environment or self.data or DataSource()

    @property
    def teacher(self) -> TeacherName | None:
        return self.augmentation.teacher if self.augmentation else None

    def load_task(self, known: Preprocessing | None = None, splits_new_rows: bool = True) -> Task:
        if self.given:
            raise InputError(
                f"the task, {self.given}, was given from Python. To go on with its run, call"
                " search.evolve again; for one of its networks, name the task with --data"
            )
        if self.tasks:
            scenario = self.continual.scenario if self.continual else "task"
            return self.tasks.loaded(self.data, shares_head=scenario != "task")
        if self.environment:
            return self.environment.load()
        source = self.data or DataSource()
        if known or not source.is_own:
            return source.load(known, splits_new_rows)
        earlier = {}
        for file, network in saved_networks(self.run.start_from):
            with blaming(file):
                if encoding := self.preprocessing_of(network):
                    earlier[encoding.as_json] = encoding
        if self.teacher and not source.labels:
            # It loads the readers.
            from wann.augmentation.teacher_labels import labelled_by, lacks_labels

            if lacks_labels(source):
                return labelled_by(self.teacher, source, list(earlier.values()))
        return source.load(earlier=list(earlier.values()))

    def preprocessing_of(self, network: Network) -> Preprocessing | None:
        """One without hashes can tell its training rows only under the settings that split them."""
        known, then = network.preprocessing, network.metadata.get("data")
        if not (known and self.data and self.data.is_own and isinstance(then, dict)):
            return known
        now = self.data.model_dump(include=_SPLIT_KEYS)
        changed = [key for key, value in now.items() if then.get(key, value) != value]
        if changed and known.predates_hashes:
            return known.changed(checksum=-1)
        for key in changed:
            if key == "split_seed" or now[key]:
                warn([f"data.{key} applies only to rows that the network has not met"])
        return known

    def for_data(self, known: Preprocessing | None) -> Self:
        evolution = self.evolution.for_data(known)
        if not (budget := evolution.max_bytes):
            return self.model_copy(update={"evolution": evolution})
        if known is None:
            raise InputError("evolution.max_bytes needs a data set or an environment")
        overhead = Overhead.of(known, evolution.scanned_shape)
        if budget < (least := overhead.fixed + 3 * overhead.per_input + 100):
            raise InputError(f"evolution.max_bytes must be at least {least:,} to hold the code")
        evolution = evolution.model_copy(update={"overhead": overhead})
        return self.model_copy(update={"evolution": evolution})

    def asked(self, task: Task, unlabelled: Any = None) -> tuple[Task, TeacherRows | None]:
        """As `Augmentation.asked`."""
        if not (self.augmentation and isinstance(task, Dataset)):
            if unlabelled is not None:
                raise InputError("unlabelled rows need a teacher, and this config has none")
            return task, None
        if self.teacher and self.training and self.training.loss:
            raise InputError("a teacher knows nothing of training.loss, so give only one of them")
        return self.augmentation.asked(task, self.data or DataSource(), unlabelled)

    def with_made_up_rows(self, task: Task, given: TeacherRows | None = None) -> Task:
        """Beside those that are `given`, they are not stored: a resumed run makes them again."""
        if not isinstance(task, Dataset):
            return task
        if not ((more := self.augmentation) and self.training):
            return task.for_selection()
        if given is None:
            task, given = more.asked(task, self.data or DataSource())
        if self.training.loss and more.num_rows and not more.distortion:
            raise InputError(
                "a teacher knows nothing of training.loss; set augmentation.num_rows to 0, or"
                " start from the config own-data-fixed"
            )
        return more.with_rows(task, given, self.data.split_seed if self.data else 0).for_selection()

    def with_labels_in(self, folder: Path) -> Self:
        """For a run on data that has none of its own. The folder may have moved."""
        assert self.data
        data = self.data.model_copy(update={"labels": absolute(str(folder / LABELS))})
        return self.model_copy(update={"data": data})

    def describe_task(self) -> str:
        return self.tasks.describe(self.data or DataSource()) if self.tasks else str(self.source)

    @property
    def scoring(self) -> Scoring:
        if self.fitness:
            return Fitness(function=self.fitness)
        return self.agnostic or self.own_weights or self.continual or self.training or Training()

    def confirmation(self, task: Task) -> Scoring:
        return self.scoring.confirmation(task, self.run.confirmation_trials)

    def measurer(self, task: Task, evaluate: Evaluator, trials: int) -> Measurer:
        return Measurer.of(task, evaluate, self.scoring, trials, self.seed)

    def sections(self) -> dict[str, Any]:
        """As JSON values, without the sections that are not in use."""
        return {
            key: value for key, value in self.model_dump(mode="json").items() if value is not None
        }

    def provenance(self) -> dict[str, Any]:
        """The sections that a saved network carries, which say how it was scored."""
        left_out = ["evolution", "tuning", "run"]
        if self.tasks and self.tasks.datasets:
            left_out.append("data")
        sections = {key: value for key, value in self.shareable().items() if key not in left_out}
        return sections | ({"max_bytes": budget} if (budget := self.evolution.max_bytes) else {})

    def shareable(self) -> dict[str, Any]:
        """All the sections, without full paths or a cluster's address."""
        sections = self.portable()
        shorten_paths(sections)
        del sections["run"]["address"]
        return sections

    def portable(self) -> dict[str, Any]:
        """The sections without the data's folders, which say nothing about the experiment."""
        sections = self.sections()
        for source in [sections.get("data", {}), *sections.get("tasks", {}).get("datasets", [])]:
            source.pop("root", None)
            for key in OWN_DATA_KEYS if source.get("name") in NAMES else ():
                del source[key]
        return sections


def _ignoring_teachers_column(sections: dict[str, Any]) -> dict[str, Any]:
    data, more = sections.get("data"), sections.get("augmentation")
    if not (isinstance(data, dict) and isinstance(more, dict) and more.get("teacher")):
        return {}
    ignored, column = data.get("ignore") or (), TeacherName.of(more["teacher"]).column
    ignored = [ignored] if isinstance(ignored, str) else ignored
    return (
        {"data": data | {"ignore": [*ignored, column]}} if column and column not in ignored else {}
    )
