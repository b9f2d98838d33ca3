"""What a config holds."""

from typing import Any, Self

from pydantic import Field, model_validator

from search.evolution import AGNOSTIC_DEFAULTS, Evolution
from search.tuning import Tuning
from wann import FixedWeights, InputError, Training, WeightAgnostic
from wann.control.named import EnvironmentSource
from wann.data.named import DataSource
from wann.engines import EngineName, resolve_engine
from wann.evaluation import Task
from wann.measures import Evaluator, Measurer
from wann.scoring import Scoring
from wann.settings import Settings


class Run(Settings):
    """How long and where a search runs."""

    generations: int = Field(100, ge=1)
    time_limit: float | None = Field(None, gt=0)
    workers: int | None = Field(None, ge=0)
    engine: EngineName = "auto"
    use_cuda: bool = False
    confirmation_trials: int = Field(100, ge=1)

    @model_validator(mode="after")
    def _engine_fits_device(self) -> Self:
        resolve_engine(self.engine, self.use_cuda)
        return self


class Config(Settings):
    """One task, `data` or `environment`, and one scoring, `training` or `agnostic`."""

    seed: int = Field(0, ge=0)
    data: DataSource | None = None
    environment: EnvironmentSource | None = None
    training: Training | None = None
    agnostic: WeightAgnostic | None = None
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
        if not given.keys() & {"training", "agnostic"}:
            given["agnostic" if "environment" in given else "training"] = {}
        if "agnostic" in given and isinstance(evolution := given.get("evolution", {}), dict):
            given["evolution"] = AGNOSTIC_DEFAULTS | evolution
        return given

    @model_validator(mode="after")
    def _refuse_impossible_mixes(self) -> Self:
        for one, other in (
            ("data", "environment"),
            ("training", "agnostic"),
            ("training", "environment"),
        ):
            if getattr(self, one) and getattr(self, other):
                raise InputError(f"the sections '{one}' and '{other}' cannot be used together")
        if self.agnostic and self.agnostic.split == "test":
            raise InputError("agnostic.split cannot be 'test': selection must not see that split")
        if self.agnostic and self.evolution.inherit_weights:
            raise InputError("evolution.inherit_weights is set, but 'agnostic' has no weights")
        return self

    @property
    def source(self) -> DataSource | EnvironmentSource:
        return self.environment or self.data or DataSource()

    def load_task(self) -> Task:
        return self.source.load()

    @property
    def scoring(self) -> Scoring:
        return self.agnostic or self.training or Training()

    @property
    def confirmation(self) -> Scoring:
        """How a would-be champion is scored again: on all of its split, or on more episodes."""
        if self.agnostic:
            trials = self.run.confirmation_trials
            return self.agnostic.model_copy(update={"num_samples": None, "num_trials": trials})
        validates = self.training and self.training.evaluation_period == "validation"
        has_split = self.data and self.data.validation_fraction > 0
        return FixedWeights(split="validation" if validates and has_split else "train")

    def measurer(self, task: Task, evaluate: Evaluator, trials: int) -> Measurer:
        weight_values = (self.agnostic or WeightAgnostic()).weight_values
        return Measurer(task, evaluate, trials, self.seed, weight_values)

    def sections(self) -> dict[str, Any]:
        """As JSON values, without the sections that are not in use."""
        return {
            key: value for key, value in self.model_dump(mode="json").items() if value is not None
        }

    def provenance(self) -> dict[str, Any]:
        """The sections that a saved network carries, without anything of this machine."""
        sections = self.sections()
        sections.get("data", {}).pop("root", None)
        return {key: sections[key] for key in sections if key not in ("evolution", "tuning", "run")}
