"""What random actions show of an environment: the sizes of its observations and rewards."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from wann.arrays import Doubles
from wann.encoding.operations import NUMPY
from wann.encoding.preprocessing import Preprocessing
from wann.tasks.guard import EpisodeError, Guard
from wann.tasks.spaces import Spaces, as_actions, as_reward

_ROWS, _STEPS_PER_EPISODE, _MOST_FAULTS, _MOST_VALUES = 1500, 150, 200, 10**7
_IDLE_STEPS, _NO_REAL_BOUND = 17, 1e15
_USUAL_DEVIATIONS, _USUAL_MEAN, _USUAL_REACH = (0.05, 4), 2, 2
"""Of an input that needs no scaling. Others are scaled so that nearly all values are in reach."""
_USUAL_OFFSET, _FURTHEST_CENTRE = 6, 3
"""In deviations from the mean."""


def observations(
    make: Any, spaces: Spaces, encoding: Preprocessing, timeout: float, rng: Generator
) -> Doubles:
    """Steps x (after, before) x features.

    An environment's faults are for the search to meet. Here one only ends its episode.
    """
    pairs, count = list[Doubles](), min(_ROWS, _MOST_VALUES // spaces.num_features + 1)
    with Guard(timeout) as guard:
        for _ in range(_MOST_FAULTS):
            try:
                with guard.calling():
                    environment = make()
                with contextlib.ExitStack() as stack:
                    stack.callback(guard.close, environment)
                    while len(pairs) < count:
                        steps = _episode(environment, spaces, encoding, guard, rng)
                        # What came before a fault is kept.
                        pairs.extend(itertools.islice(steps, min(_STEPS_PER_EPISODE, count)))
            except EpisodeError as error:
                if isinstance(error.__cause__, EpisodeError):  # It hangs, and would again.
                    break
            if len(pairs) >= count:
                break
    finite = [pair for pair in pairs if np.isfinite(pair).all()]
    return np.array(finite, float).reshape(-1, 2, spaces.num_features)


def _episode(
    environment: Any, spaces: Spaces, encoding: Preprocessing, guard: Guard, rng: Generator
) -> Iterator[Doubles]:
    """An action is held for a few steps, so that it gets somewhere."""
    with guard.calling():
        seen = environment.reset(seed=int(rng.integers(2**31)))[0]
        before = np.array(spaces.features(seen), float)
    for step in itertools.count():
        if not step or rng.random() < 0.2:
            outputs = rng.standard_normal((1, encoding.num_outputs), np.float32)
        with guard.calling():
            seen, _, ended, truncated, _ = environment.step(as_actions(encoding, outputs)[0])
            after = np.array(spaces.features(seen), float)
        yield np.stack([after, before])
        if ended or truncated:
            return
        before = after


def idle_reward(make: Any, encoding: Preprocessing, timeout: float, rng: Generator) -> float:
    """The median reward of a first step with outputs of 0, if all are positive. Otherwise 0."""
    [action], rewards = as_actions(encoding, np.zeros((1, encoding.num_outputs), np.float32)), []
    with (
        contextlib.suppress(EpisodeError),
        Guard(timeout) as guard,
        guard.calling(),
        contextlib.closing(make()) as environment,
    ):
        for seed in rng.integers(2**31, size=_IDLE_STEPS).tolist():
            environment.reset(seed=seed)
            rewards.append(as_reward(environment.step(action)[1]))
    is_steady = len(rewards) == _IDLE_STEPS and all(0 < reward < np.inf for reward in rewards)
    return float(np.median(rewards)) if is_steady else 0.0


def moments(pairs: Doubles, encoding: Preprocessing) -> Doubles | None:
    """The mean products of 1, the inputs and the inputs of the step before."""
    if not len(pairs):
        return None
    inputs = (encoding.encoded(NUMPY, pairs[:, at]) for at in range(2))
    table = np.column_stack([np.ones(len(pairs)), *inputs])
    return np.asarray(np.einsum("ri,rj->ij", table, table) / len(table))


def with_scaled_actions(plain: Preprocessing, bounds: Doubles) -> Preprocessing:
    """Outputs from -1 to 1 then span the `bounds`, which are (low, high) x actions."""
    shifts, scales = [], []
    for low, high in bounds.T.tolist():
        ends = [end for end in (low, high) if abs(end) < _NO_REAL_BOUND] or [0.0]
        shifts.append(sum(ends) / len(ends))
        scales.append(np.ptp(ends) / 2 or max(1.0, abs(ends[0])))
    return plain.changed(target_shift=shifts, target_scale=scales)


def with_scaled_inputs(plain: Preprocessing, spaces: Spaces, pairs: Doubles) -> Preprocessing:
    """A discrete observation stays one-hot."""
    if not len(pairs):  # No step succeeded, so only the bounds can tell.
        is_real = (np.abs(spaces.bounds) < _NO_REAL_BOUND).all(axis=0)
        pairs = np.where(is_real, spaces.bounds, [[-1], [1]])
    shifts, scales = list[float](), list[float]()
    for place, values in enumerate(pairs.reshape(-1, spaces.num_features).T):
        column = plain.columns[place] if plain.columns else None
        if column and column.kind == "category":
            shifts += [0.0] * column.num_inputs
            scales += [1.0] * column.num_inputs
        else:
            shift, scale = _centre_and_size(values, *spaces.bounds[:, place])
            shifts.append(shift)
            scales.append(scale)
    return plain.changed(shift=shifts, scale=scales)


def _centre_and_size(values: Doubles, low: float, high: float) -> tuple[float, float]:
    """The middle of the bounds, or 0, is better than a sample's mean: it keeps a task symmetric."""
    mean, deviation = values.mean(), values.std()
    is_bounded = max(abs(low), abs(high)) < _NO_REAL_BOUND
    if not np.ptp(values):  # Random actions never moved it.
        return values[0], (high - low) / 2 if is_bounded and high > low else abs(mean) or 1.0
    # A flag that is seldom set must not outweigh the others, as it would at a deviation of 1.
    if len(np.unique(values)) == 2 and set(values) != {-1, 1}:
        return np.quantile(values, 0.5, method="lower"), np.ptp(values)
    # Its author knows better than random actions do how far it goes in good play.
    least, most = _USUAL_DEVIATIONS
    if least < deviation < most and abs(mean) < min(_USUAL_MEAN, _USUAL_OFFSET * deviation):
        return 0.0, 1.0
    natural = (low + high) / 2 if is_bounded else 0.0
    is_central = abs(natural - mean) <= deviation * (_FURTHEST_CENTRE if is_bounded else 1)
    centre = natural if is_central else mean
    distances = np.abs(values - centre)
    return centre, np.quantile(distances, 0.99) / _USUAL_REACH or distances.max()
