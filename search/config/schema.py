"""What a config holds."""

from typing import Any, Self

from pydantic import Field, model_validator

from search.evolution import Evolution
from wann import FixedWeights, Training
from wann.data.named import DataSource
from wann.engines import EngineName, resolve_engine
from wann.evaluation import Task
from wann.scoring import Scoring
from wann.settings import Settings


class Run(Settings):
    """How long and where a search runs."""

    generations: int = Field(100, ge=1)
    time_limit: float | None = Field(None, gt=0)
    workers: int | None = Field(None, ge=0)
    engine: EngineName = "auto"
    use_cuda: bool = False

    @model_validator(mode="after")
    def _engine_fits_device(self) -> Self:
        resolve_engine(self.engine, self.use_cuda)
        return self


class Config(Settings):
    seed: int = Field(0, ge=0)
    data: DataSource = DataSource()
    training: Training = Training()
    evolution: Evolution = Evolution()
    run: Run = Run()

    def load_task(self) -> Task:
        return self.data.load()

    @property
    def scoring(self) -> Scoring:
        return self.training

    @property
    def confirmation(self) -> Scoring:
        """How a would-be champion is scored again: on all of the split that selection uses."""
        validates = self.training.evaluation_period == "validation"
        has_split = self.data.validation_fraction > 0
        return FixedWeights(split="validation" if validates and has_split else "train")

    def provenance(self) -> dict[str, Any]:
        """The sections that a saved network carries, without anything of this machine."""
        return self.model_dump(
            mode="json", exclude={"data": {"root"}, "evolution": True, "run": True}
        )
