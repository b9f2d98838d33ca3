"""The settings of a pool."""

import math
from typing import Self

from pydantic import Field, model_validator

from wann.engines import EngineName
from wann.engines.choice import check_engine
from wann.settings import Settings


class PoolSettings(Settings):
    workers: int | None = Field(None, ge=0, le=100_000)
    engine: EngineName = "auto"
    use_cuda: bool = False
    gpus_per_worker: float | None = Field(None, ge=0.001, le=1)
    address: str | None = None
    worker_timeout: float | None = Field(None, gt=0)
    wait_limit: float = Field(600.0, gt=0)

    @property
    def on_gpu(self) -> bool:
        return self.use_cuda or self.gpus_per_worker is not None or self.engine == "cuda"

    def gpu_share(self, num_gpus: float) -> float:
        """By default a whole GPU each, or as much as leaves room for all on those present."""
        if not self.on_gpu:
            return 0.0
        workers_per_gpu = math.ceil((self.workers or 1) / num_gpus) if num_gpus else 1
        return self.gpus_per_worker or math.floor(1000 / workers_per_gpu) / 1000

    @model_validator(mode="after")
    def _engine_fits_device(self) -> Self:
        check_engine(self.engine, self.on_gpu)
        return self
