"""A generation's best becomes the champion only if it is better when it is scored again."""

from collections.abc import Sequence

import numpy as np

from search.config.schema import Config
from search.run.work import work_of
from search.strategies.ranking import lead_beyond_chance
from search.strategies.search import Found
from wann import Population, Score
from wann.randomness import Stream, derived_seed
from wann.tasks.task import Task
from workers.scheduling.worker import Request, Scorer

_FEWEST_EPISODES = 6


class Confirmation:
    """The workers score the rivals from the moment that it is made."""

    def __init__(
        self, champion: Found | None, best: Found | None, config: Config, pool: Scorer
    ) -> None:
        self._champion, self._rivals = champion, _rivals(champion, best, config, pool.task)
        self._config, self._task = config, pool.task
        self.work = 0.0
        """Once there is a winner."""
        if self._rivals:
            seed = derived_seed(config.seed, Stream.CONFIRMATIONS, self._rivals[0].generation)
            self._networks = Population.of(rival.network for rival in self._rivals)
            self._wait_for_scores = pool.score(
                self._networks, Request(config.confirmation(pool.task), seed)
            )

    def winner(self) -> Found | None:
        if not self._rivals:
            return self._champion
        champion, scores = self._champion, self._wait_for_scores()
        self.work = work_of(self._networks, scores, self._config, self._task)
        score, *defence = scores
        if defence and defence[0].succeeded:
            champion = _rescored(self._rivals[1], defence[0])
        challenger = _rescored(self._rivals[0], score)
        if score.succeeded and (champion is None or self._beats(challenger, champion)):
            return challenger
        return champion

    def _beats(self, challenger: Found, champion: Found) -> bool:
        """Evolved weights often reach the highest return, and then only get smaller."""
        if self._config.evolution.evolve_weights and challenger.reward == champion.reward:
            return challenger.cost <= champion.cost
        return challenger.reward > champion.reward


def clear_winner(scores: Sequence[Score], is_random: bool) -> int:
    """Of networks that met the same episodes: the first, unless another beats it beyond chance."""
    leads, first = {0: 0.0}, scores[0].returns
    for place, score in enumerate(scores):
        if place and first is not None and score.returns is not None:
            gains = np.ravel(score.returns - first)
            if len(gains) >= _FEWEST_EPISODES or not is_random:
                leads[place] = lead_beyond_chance(gains)
    return max(leads, key=leads.__getitem__)


def _rivals(champion: Found | None, best: Found | None, config: Config, task: Task) -> list[Found]:
    """Those to be scored again, the challenger first."""
    if best is None or champion is None:
        return [best] if best else []
    is_unearned = config.scoring.tries_weights and best.reward <= champion.reward
    if best.network == champion.network or is_unearned:
        return []
    # On fresh episodes or permutations the champion competes too, or one lucky draw would last.
    return [best, champion] if task.is_random or config.scoring.is_noisy else [best]


def _rescored(found: Found, score: Score) -> Found:
    return found.model_copy(update={"reward": score.reward, "score": score.accuracy})
