"""One generation of a run: scoring, breeding, the contest for champion, and its record."""

import time
from collections.abc import Sequence
from statistics import fmean

from search.config.schema import Config
from search.run.checkpoint import Checkpoint, Generation
from search.search import Found, Search
from wann import Network, Score
from wann.randomness import Stream, derived_seed
from workers import WorkerPool


def advance(checkpoint: Checkpoint, pool: WorkerPool) -> Checkpoint:
    """Score, rank and breed one generation."""
    began = time.perf_counter()
    config, search = checkpoint.config, Search.from_state(checkpoint.search)
    networks = search.ask()
    seed = derived_seed(config.seed, Stream.GENERATIONS, search.generation)
    scores = pool.evaluate(networks, config.scoring, seed, hints=search.hinting)
    scoring_seconds = time.perf_counter() - began
    search.tell(scores)

    # Saved networks that a search starts from may be over its budget for a while.
    can_win = [
        s.succeeded and config.evolution.allows(n) for s, n in zip(scores, networks, strict=True)
    ]
    leader = max(range(len(scores)), key=lambda i: (can_win[i], scores[i].reward))
    origin = config.provenance() | {
        "generation": search.generation,
        "engine": scores[leader].engine,
    }
    score_of = {id(s.network or net): s for s, net in zip(scores, networks, strict=True)}

    def labelled(network: Network) -> Network:
        """Now, since the settings may be others by the time that it is written."""
        if not config.agnostic:
            return network.with_metadata(origin)
        score = score_of[id(network)]
        weight = config.agnostic.weight_values[score.rewards.index(score.best_reward)]
        return network.with_metadata(origin | {"shared_weight": weight})

    best = Found(
        network=labelled(scores[leader].network or networks[leader]),
        reward=scores[leader].reward,
        accuracy=scores[leader].accuracy,
        generation=search.generation,
    )
    front = [
        found.model_copy(update={"network": labelled(found.network)})
        if found.generation == search.generation
        else found
        for found in search.front
    ]
    champion = checkpoint.champion
    if can_win[leader]:
        champion = _defend(champion, best, config, pool)
    row = _row(networks, scores, best, champion, time.perf_counter() - began, scoring_seconds)
    row = row.model_copy(update={"gpus": pool.gpu_usage})
    return checkpoint.model_copy(
        update={
            "search": search.state.model_copy(update={"front": front}),
            "champion": champion,
            "history": (*checkpoint.history, row),
            "engine": scores[leader].engine,
        }
    )


def _defend(champion: Found | None, best: Found, config: Config, pool: WorkerPool) -> Found | None:
    """The generation's best takes over only if it is still better when scored again."""
    seed = derived_seed(config.seed, Stream.CONFIRMATIONS, best.generation)
    if champion is None:
        [score] = pool.evaluate([best.network], config.confirmation, seed)
        return _rescored(best, score) if score.succeeded else None
    # With shared weights a confirmation costs as much as dozens of networks, so it must be earned.
    if best.network == champion.network or (config.agnostic and best.reward <= champion.reward):
        return champion
    # On fresh episodes or permutations the champion competes too, or one lucky draw would last.
    is_redrawn = config.environment or config.continual
    rivals = [best.network, champion.network] if is_redrawn else [best.network]
    score, *defence = pool.evaluate(rivals, config.confirmation, seed)
    if defence and defence[0].succeeded:
        champion = _rescored(champion, defence[0])
    return _rescored(best, score) if score.reward > champion.reward else champion


def _rescored(found: Found, score: Score) -> Found:
    return found.model_copy(update={"reward": score.reward, "accuracy": score.accuracy})


def _row(
    networks: Sequence[Network],
    scores: Sequence[Score],
    best: Found,
    champion: Found | None,
    seconds: float,
    scoring_seconds: float,
) -> Generation:
    rewards = [score.reward for score in scores if score.succeeded]
    return Generation(
        generation=best.generation,
        best_reward=best.reward,
        best_accuracy=best.accuracy,
        best_connections=best.network.num_connections,
        mean_reward=fmean(rewards),
        mean_connections=fmean(network.num_connections for network in networks),
        networks=len(scores),
        failures=len(scores) - len(rewards),
        champion_reward=champion.reward if champion else None,
        champion_accuracy=champion.accuracy if champion else None,
        champion_connections=champion.network.num_connections if champion else None,
        seconds=seconds,
        scoring_seconds=scoring_seconds,
    )
