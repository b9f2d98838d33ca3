"""Scoring without training: with shared weights, or with the network's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wann.arrays import Doubles, Floats
from wann.control import swingup
from wann.control.episodes import Episodes
from wann.control.guard import EpisodeError
from wann.control.gym import GymTask
from wann.data.dataset import Dataset, Split
from wann.engines import Engine
from wann.errors import InputError, blaming
from wann.files import MAX_RESULTS, MAX_STEPS, require_count
from wann.network import Network
from wann.randomness import Stream, generator
from wann.scoring import FixedWeights, Score, WeightAgnostic

# Environments that are alive at once.
_SIDE_BY_SIDE = 32


def score_untrained(
    networks: Sequence[Network],
    task: Dataset | swingup.SwingUp | GymTask,
    scoring: WeightAgnostic | FixedWeights,
    seed: int,
    engine: Engine,
) -> list[Score]:
    """Engines multiply all weights by a scale, so a shared weight is a scale on weights of 1."""
    if isinstance(scoring, WeightAgnostic):
        counts = [network.num_connections for network in networks]
        ones = np.ones(max(counts), np.float32)
        weights = [ones[:count] for count in counts]
        scales = shared_values(scoring, seed)
    else:
        weights, scales = [own_weights(network) for network in networks], np.ones(1, np.float32)

    trials = 1 if isinstance(task, Dataset) else scoring.num_trials
    with blaming("the scoring"):
        require_count(len(scales) * trials, MAX_STEPS, "episodes for each network")
        require_count(len(networks) * len(scales) * trials, MAX_RESULTS, "results in all")
    if isinstance(task, Dataset):
        rows = _rows(task, scoring, seed)
        losses, accuracies = rows.with_r2(*engine.classify(networks, weights, scales, rows))
        return _scores(-losses, scoring, engine, accuracies=accuracies)

    # Every weight meets the same trials: episodes are ordered weights x trials.
    rng = generator(seed, Stream.EPISODES)
    per_episode, shape = np.repeat(scales, trials), (-1, len(scales), trials)
    if isinstance(task, swingup.SwingUp):
        starts = np.tile(swingup.start_states(trials, rng), (len(scales), 1))
        played = engine.swing_up(networks, weights, per_episode, starts, task.max_steps)
        return _episode_scores(played, shape, scoring, engine)
    seeds = rng.integers(2**31, size=trials).tolist() * len(scales)
    scores = []
    for network, its_weights in zip(networks, weights, strict=True):
        try:
            played = _play(task, network, its_weights, per_episode, seeds, engine)
        except EpisodeError as error:
            scores.append(Score.failed(str(error), engine.name))
        else:
            scores += _episode_scores(played, shape, scoring, engine)
    return scores


def shared_values(scoring: WeightAgnostic, seed: int) -> Floats:
    if not scoring.weight_jitter:
        return np.array(scoring.weight_values, np.float32)
    octaves = generator(seed, Stream.JITTER).uniform(-1, 1, len(scoring.weight_values))
    return np.array(scoring.weight_values * 2 ** (scoring.weight_jitter * octaves), np.float32)


def own_weights(network: Network) -> Floats:
    if network.weights is None:
        raise InputError("the network has no weights; train or tune it, or give a shared weight")
    return network.weights


def _rows(data: Dataset, scoring: WeightAgnostic | FixedWeights, seed: int) -> Split:
    if scoring.split not in data.splits:
        raise InputError(f"{data.name} has no {scoring.split} split")
    split = data.splits[scoring.split]
    count = scoring.num_samples if isinstance(scoring, WeightAgnostic) else None
    if count is None or count >= len(split.y):
        return split
    return split.at(generator(seed, Stream.SAMPLES).choice(len(split.y), count, replace=False))


def _play(
    task: GymTask,
    network: Network,
    weights: Floats,
    scales: Floats,
    seeds: list[int],
    engine: Engine,
) -> Episodes:
    parts = [slice(at, at + _SIDE_BY_SIDE) for at in range(0, len(seeds), _SIDE_BY_SIDE)]
    played = [task.play(engine.policy(network, weights, scales[at]), seeds[at]) for at in parts]
    return Episodes(*map(np.concatenate, zip(*played, strict=True)))


def _episode_scores(
    played: Episodes, shape: tuple[int, ...], scoring: WeightAgnostic | FixedWeights, engine: Engine
) -> list[Score]:
    episodes = Episodes(played.returns.reshape(shape), played.terminated.reshape(shape))
    return _scores(episodes.returns.mean(axis=2), scoring, engine, episodes=episodes)


def _scores(
    rewards: Doubles,
    scoring: WeightAgnostic | FixedWeights,
    engine: Engine,
    accuracies: Doubles | None = None,
    episodes: Episodes | None = None,
) -> list[Score]:
    """From arrays of networks x weights."""
    nothing: list[Any] = [None] * len(rewards)
    columns = zip(
        map(tuple, rewards.tolist()),
        np.all(np.isfinite(rewards), axis=1).tolist(),
        [()] * len(rewards) if accuracies is None else map(tuple, accuracies.tolist()),
        *(episodes or (nothing, nothing)),
        strict=True,
    )
    return [
        Score(
            reward=sum(own) / len(own),
            accuracy=sum(right) / len(right) if right else None,
            engine=engine.name,
            rewards=own,
            accuracies=right,
            returns=returns,
            terminated=terminated,
        )
        if is_finite
        else Score.failed(_overflow(own, scoring), engine.name)
        for own, is_finite, right, returns, terminated in columns
    ]


def _overflow(rewards: Sequence[float], scoring: WeightAgnostic | FixedWeights) -> str:
    values = scoring.weight_values if isinstance(scoring, WeightAgnostic) else ()
    failed = [f"{value:g}" for value in np.extract(~np.isfinite(rewards), values)]
    where = f" at weight {', '.join(failed)}" if failed else ""
    return f"overflow{where}: a result is not finite"
