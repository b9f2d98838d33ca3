"""The contest for champion: a generation's best takes over only if it is better when rescored."""

from search.config.schema import Config
from search.search import Found
from wann import Score
from wann.randomness import Stream, derived_seed
from workers import WorkerPool


class Contest:
    """The workers score the rivals from the moment that it is made."""

    def __init__(
        self, champion: Found | None, best: Found | None, config: Config, pool: WorkerPool
    ) -> None:
        self._champion, self._rivals = champion, _rivals(champion, best, config)
        if self._rivals:
            seed = derived_seed(config.seed, Stream.CONFIRMATIONS, self._rivals[0].generation)
            networks = [rival.network for rival in self._rivals]
            self._wait_for_scores = pool.start(networks, config.confirmation, seed)

    def winner(self) -> Found | None:
        if not self._rivals:
            return self._champion
        champion, (score, *defence) = self._champion, self._wait_for_scores()
        if defence and defence[0].succeeded:
            champion = _rescored(self._rivals[1], defence[0])
        if score.succeeded and (champion is None or score.reward > champion.reward):
            return _rescored(self._rivals[0], score)
        return champion


def _rivals(champion: Found | None, best: Found | None, config: Config) -> list[Found]:
    """Those to be scored again, the challenger first."""
    if best is None or champion is None:
        return [best] if best else []
    # With shared weights a confirmation costs as much as dozens of networks, so it must be earned.
    if best.network == champion.network or (config.agnostic and best.reward <= champion.reward):
        return []
    # On fresh episodes or permutations the champion competes too, or one lucky draw would last.
    return [best, champion] if config.environment or config.continual else [best]


def _rescored(found: Found, score: Score) -> Found:
    return found.model_copy(update={"reward": score.reward, "accuracy": score.accuracy})
