"""The settings of a pool."""

import math
from typing import Self

from pydantic import Field, model_validator

from wann.engines.choice import check_engine
from wann.engines.contract import EngineName
from wann.settings import Settings


class PoolSettings(Settings):
    workers: int | None = Field(None, ge=0, le=100_000)
    """This many workers score the networks. With 0, no Ray is started.

    With null there is one per core or GPU. On one machine, work that stays inside the kernels then
    runs on the command's own threads, without Ray. The results are the same.
    """
    engine: EngineName = "auto"
    """The engine is auto, cpu, torch or cuda.

    With auto it is cpu, or with use_cuda the cuda engine if that passes its trial.
    """
    use_cuda: bool = False
    """With true, the workers score on GPUs."""
    gpus_per_worker: float | None = Field(None, ge=0.001, le=1)
    """Each worker takes this share of a GPU, up to 1. Setting it implies use_cuda."""
    address: str | None = None
    """The run joins the Ray cluster at this address.

    With null it is $RAY_ADDRESS, and without that the run stays on this machine.
    """
    worker_timeout: float | None = Field(None, gt=0)
    """A worker is replaced if its share takes more than this many seconds.

    With null, the limit follows from the times so far.
    """
    wait_limit: float = Field(600.0, gt=0)
    """With no worker for this many seconds, the run writes a checkpoint and exits."""

    @property
    def on_gpu(self) -> bool:
        return self.use_cuda or self.gpus_per_worker is not None or self.engine == "cuda"

    @property
    def leave_choice(self) -> bool:
        """Whether they ask for nothing that only a worker can give."""
        is_plain = self.workers is None and self.worker_timeout is None and not self.on_gpu
        return is_plain and self.engine != "torch"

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
