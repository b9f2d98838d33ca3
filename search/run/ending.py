"""When a search has stopped gaining or has spent its budget, and which limits held it back."""

from search.run.checkpoint import Checkpoint
from wann import Network

GENERATIONS_BETWEEN_LOOKS = 4
"""Islands meet at these, so that where a search stops does not depend on the clock."""
_LEAST_GAIN = 0.005
"""As a share of the champion's reward."""


def has_levelled_off(checkpoint: Checkpoint) -> bool:
    patience, history = checkpoint.config.run.patience, checkpoint.history
    if patience is None or len(history) <= patience or len(history) % GENERATIONS_BETWEEN_LOOKS:
        return False
    return not _has_gained(checkpoint, patience)


def work_done(checkpoint: Checkpoint) -> float:
    return sum(row.work for row in checkpoint.history)


def has_spent_budget(checkpoint: Checkpoint) -> bool:
    budget, count = checkpoint.config.run.budget, len(checkpoint.history)
    return bool(
        budget and not count % GENERATIONS_BETWEEN_LOOKS and work_done(checkpoint) >= budget
    )


def has_reached_target(checkpoint: Checkpoint) -> bool:
    target, champion = checkpoint.config.run.target_return, checkpoint.champion
    if target is None or champion is None or len(checkpoint.history) % GENERATIONS_BETWEEN_LOOKS:
        return False
    return champion.reward >= target


def has_stopped(checkpoint: Checkpoint) -> bool:
    """Before its last generation."""
    return (
        has_levelled_off(checkpoint)
        or has_spent_budget(checkpoint)
        or has_reached_target(checkpoint)
    )


def _has_gained(checkpoint: Checkpoint, generations: int) -> bool:
    then, now = (checkpoint.history[-1 - ago].champion_reward for ago in (generations, 0))
    return then is None or now is None or now - then > _LEAST_GAIN * abs(now) + 1e-4


def is_finished(checkpoint: Checkpoint) -> bool:
    is_whole = len(checkpoint.history) >= checkpoint.config.run.generations
    return is_whole or has_stopped(checkpoint)


def limits_met(checkpoint: Checkpoint, champion: Network) -> list[str]:
    """The settings that a search which adapts to its data would have gone beyond."""
    config, keys = checkpoint.config, []
    if key := config.evolution.size_limit_met(champion):
        keys.append(f"evolution.{key}")
    ago = min(config.run.patience or 0, len(checkpoint.history) // 2)
    if ago and _has_gained(checkpoint, ago):
        if has_spent_budget(checkpoint):
            keys.append("run.budget")
        else:
            keys.append("run.generations" if is_finished(checkpoint) else "run.time_limit")
    return keys
