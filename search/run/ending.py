"""When a search has stopped gaining, and which of its limits held it back."""

from search.run.checkpoint import Checkpoint
from search.strategies.guided.growing import MOST_CONNECTIONS

GENERATIONS_BETWEEN_LOOKS = 4
"""Islands meet at these, so that where a search stops does not depend on the clock."""
_LEAST_GAIN = 0.005
"""As a share of the champion's reward."""
_NEAR_THE_CAP = 0.75


def has_levelled_off(checkpoint: Checkpoint) -> bool:
    patience, history = checkpoint.config.run.patience, checkpoint.history
    if patience is None or len(history) <= patience or len(history) % GENERATIONS_BETWEEN_LOOKS:
        return False
    then, now = history[-1 - patience].champion_reward, history[-1].champion_reward
    return then is not None and now is not None and now - then <= _LEAST_GAIN * abs(now) + 1e-4


def is_finished(checkpoint: Checkpoint) -> bool:
    is_whole = len(checkpoint.history) >= checkpoint.config.run.generations
    return is_whole or has_levelled_off(checkpoint)


def limits_met(checkpoint: Checkpoint) -> list[str]:
    """The settings that a search which adapts to its data would have gone beyond."""
    config, champion, keys = checkpoint.config, checkpoint.champion, []
    cap = config.evolution.max_connections or MOST_CONNECTIONS
    size = champion.network.num_connections if champion else 0
    if config.evolution.grows and size > _NEAR_THE_CAP * cap:
        keys.append("evolution.max_connections")
    if config.run.patience and not has_levelled_off(checkpoint):
        keys.append("run.generations" if is_finished(checkpoint) else "run.time_limit")
    return keys
