"""A config's section `run`."""

from typing import Any

from pydantic import Field, field_validator

from wann.files import MAX_TRIALS, absolute
from workers.settings import PoolSettings


class Run(PoolSettings):
    """How long and where a search runs."""

    generations: int = Field(100, ge=1)
    """The run stops after this many generations in all. `wann resume` can raise it."""
    patience: int | None = Field(None, ge=1)
    """The run stops once its champion has gained under 0.5% in this many generations."""
    target_return: float | None = None
    """In an environment, the run stops once its champion has this mean return."""
    budget: float | None = Field(None, gt=0)
    """The run stops after this much counted work.

    A unit is roughly a second of one core. It depends on no clock, so every machine stops at the
    same generation.
    """
    time_limit: float | None = Field(None, gt=0)
    """The whole command ends within this many seconds.

    The result then depends on the machine's speed.
    """
    confirmation_trials: int = Field(100, ge=1, le=MAX_TRIALS)
    """A network plays this many episodes per weight before it may become the champion.

    The closing report has as many trials. With own_weights, the network plays ten times as many in
    a fused environment, and at most 24 in Gymnasium.
    """
    baseline: bool = False
    """With true, the tasks are also learnt with lambda 0, for comparison."""
    bounds: bool = False
    """With true, they are also learnt without protection, and all at once."""
    tensorboard: bool = False
    """With true, the run also logs to its folder's tensorboard/."""
    start_from: tuple[str, ...] = ()
    """The search begins with these saved networks.

    Each entry is a network's file, a folder of them, or a run's folder, which stands for its front.
    A guided search prunes one that is over max_connections by a tenth each generation, and keeps
    none until it fits.
    """

    @property
    def is_open_ended(self) -> bool:
        """Whether it is meant to stop before its last generation."""
        return bool(self.patience or self.budget or self.generations >= 10**6)

    @field_validator("start_from", mode="before")
    @classmethod
    def _absolute_paths(cls, paths: Any) -> Any:
        paths = [paths] if isinstance(paths, str) else paths
        return [absolute(str(path)) for path in paths] if isinstance(paths, list) else paths
