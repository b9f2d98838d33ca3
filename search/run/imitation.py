"""Starting a search from a controller of the user's, or from a log of one.

Clones are trained on the states that they visit themselves, as in Ross and others' DAgger (2011).
"""

import time
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from gymnasium import spaces

from search.config.schema import Config
from search.strategies.search import Found
from search.strategies.starting import encoding_for, saved_networks
from search.strategies.weights.wiring import MOST_CONNECTIONS
from wann import (
    BIAS,
    Dataset,
    InputError,
    Network,
    Preprocessing,
    Training,
    dense_network,
    evaluate,
)
from wann.arrays import Doubles
from wann.data import reading
from wann.encoding.options import Preparation
from wann.encoding.policy_form import UNBOUNDED
from wann.environments.watching import Watched, controller_of, watched
from wann.errors import blaming, quoted
from wann.tasks.task import Environment

_HIDDEN, _ROUNDS, _EPISODES = (0, 2, 5, 12), 6, 4
_STEPS_COMPARED, _EPISODES_COMPARED, _SLACK = 24_000, (16, 100), 0.01
_NARROW = 0.05
_TRAINING = Training(lr=0.02, lr_schedule="linear", batch_size=128, min_steps=4000)


class TeachersReturn(NamedTuple):
    mean: float
    episodes: int


class Imitation(NamedTuple):
    clones: list[Network]
    """The best comes last."""
    teachers_return: TeachersReturn | None


class _Controller:
    """It meets one episode at a time and in order, so it may keep a state."""

    def __init__(self, function: Any, environment: Environment, known: Preprocessing) -> None:
        self._act = getattr(function, "act", getattr(function, "predict", function))
        self._reset = getattr(function, "reset", lambda: None)
        self._environment, self._known = environment, known
        self._space = environment.spaces.observation_space
        if not callable(self._act) or isinstance(function, type):
            raise InputError(
                "is no function from an observation to an action, nor an instance of one"
            )
        if not isinstance(self._space, spaces.Box | spaces.Discrete):
            raise InputError("can be imitated only where observations are a Box or Discrete")

    def played(self, seed: int) -> Watched:
        self._reset()
        return watched(self._environment, self._known, self._outputs, 1, seed).required()

    def labels(self, episode: Doubles) -> Doubles:
        self._reset()
        return self._outputs(episode)

    def _outputs(self, features: Doubles) -> Doubles:
        seen = features.reshape(len(features), *self._space.shape).astype(self._space.dtype)
        try:
            actions = np.array([np.array(self._act(each), float).ravel() for each in seen])
        except Exception as error:
            raise InputError(f"it raised {type(error).__name__}: {quoted(error, 300)}") from error
        return _as_outputs(actions, self._known)


def _as_outputs(actions: Doubles, known: Preprocessing) -> Doubles:
    form = known.policy
    assert form
    if actions.shape[1] != len(form.low):
        raise InputError(f"it gives {actions.shape[1]} numbers, and an action has {len(form.low)}")
    if not np.isfinite(actions).all():
        raise InputError("it gives an action that is not finite")
    if form.kind == "amounts":
        return np.asarray(actions.clip(*known.action_range or (form.low, form.high)))
    if ((actions % 1 != 0) | (actions < form.low) | (actions > form.high)).any():
        raise InputError("it gives an action that is none of the environment's choices")
    if form.kind == "bits":
        return 2 * actions - 1
    each = zip((actions - form.low).astype(int).T, form.num_choices, strict=True)
    return np.hstack([np.eye(count)[chosen] for chosen, count in each])


def imitated(config: Config, task: Environment, seconds: float) -> Imitation:
    """It takes fewer episodes and rounds where they would not fit in the `seconds`."""
    began = time.monotonic()

    def has_used(share: float) -> bool:
        return time.monotonic() - began > share * seconds

    teacher, real, seed = config.teacher, cast(Environment, task.reported), config.seed
    assert teacher
    if not config.evolution.evolve_weights:
        raise InputError("a controller is imitated only by a search that evolves weights")
    stated = config.environment.standardise if config.environment else None
    saved = [network for _, network in saved_networks(config.run.start_from)]
    known = cast(Preprocessing, encoding_for(task, saved, stated))
    scales = not saved and (stated or not (stated is False or task.has_natural_units))
    clones = _untrained(known.num_inputs(task.num_inputs), known, config)
    with blaming(f"the teacher {teacher}"):
        if not teacher.is_code:
            features, outputs = _log(Path(teacher.name), real, known)
            known = _scaled_like(known, features, outputs) if scales else known
            return Imitation(_trained(clones, features, outputs, known, seed), None)
        controller = _Controller(teacher.model(), real, known)
        episodes, returns = list[Doubles](), list[float]()
        while len(returns) < _EPISODES_COMPARED[0] or (
            len(returns) < _EPISODES_COMPARED[1] and sum(map(len, episodes)) < _STEPS_COMPARED
        ):
            played = controller.played(len(returns))
            episodes.append(played.features[:, 0])
            returns.append(played.returns[0])
            if has_used(0.25):
                break
        episodes = episodes[: _EPISODES_COMPARED[0]]
        labels = list(map(controller.labels, episodes))
        known = _scaled_like(known, np.vstack(episodes), np.vstack(labels)) if scales else known
        for number in range(_ROUNDS):
            clones = _trained(clones, np.vstack(episodes), np.vstack(labels), known, seed + number)
            first = _EPISODES_COMPARED[1] + _EPISODES * number
            plays = [_played(clone, real, _EPISODES, first) for clone in clones]
            for episode in (each for played in plays for each in played.episodes()):
                if number + 1 < _ROUNDS and not has_used(1):
                    episodes.append(episode)
                    labels.append(controller.labels(episode))
            if has_used(1):
                break
    order = np.argsort([played.returns.mean() for played in plays], kind="stable")
    teachers_return = TeachersReturn(float(np.mean(returns)), len(returns))
    return Imitation([clones[at] for at in order], teachers_return)


def _scaled_like(known: Preprocessing, features: Doubles, outputs: Doubles) -> Preprocessing:
    """An action that its bounds have not scaled gets the centre and the spread of the teacher's.

    So does an observation that random play has taken much further than the teacher does.
    """
    x = known.inputs(features).astype(float)
    spread = np.quantile(abs(x - x.mean(axis=0)), 0.99, axis=0) / 2
    if not known.columns and (is_narrow := (spread > 0) & (spread < _NARROW)).any():
        shift = known.shift + np.where(is_narrow, x.mean(axis=0), 0) * known.scale
        known = known.changed(
            shift=shift.tolist(), scale=(np.where(is_narrow, spread, 1) * known.scale).tolist()
        )
    form = known.policy
    assert form
    is_open = (
        (np.abs([form.low, form.high]).max(axis=0) >= UNBOUNDED)
        if form.kind == "amounts"
        else False
    )
    is_open &= (
        np.equal(known.target_shift, 0)
        & np.equal(known.target_scale, 1)
        & (outputs.std(axis=0) > 0)
    )
    shift = np.where(is_open, outputs.mean(axis=0), known.target_shift)
    scale = np.where(is_open, 2 * outputs.std(axis=0), known.target_scale)
    return known.changed(target_shift=shift.tolist(), target_scale=scale.tolist())


def _untrained(num_inputs: int, known: Preprocessing, config: Config) -> list[Network]:
    evolution = config.for_data(known).evolution
    layers = ([width] * bool(width) for width in _HIDDEN)
    dense = (
        dense_network(num_inputs, each, known.num_outputs, evolution.activations[0])
        for each in layers
    )
    if evolution.biases == "none":
        dense = (
            each.without_connections(np.flatnonzero(each.connections[:, 0] == BIAS).tolist())
            for each in dense
        )
    limit = evolution.max_connections or MOST_CONNECTIONS
    if fitting := [
        each for each in dense if evolution.allows(each) and each.num_connections <= limit
    ]:
        return fitting
    raise InputError("not even a linear clone of the teacher is within the limit on size")


def _log(path: Path, environment: Environment, known: Preprocessing) -> tuple[Doubles, Doubles]:
    """Its features, and its actions as outputs."""
    width, form = environment.spaces.num_features, known.policy
    assert form
    rows = np.asarray(reading.read_as_given(path, Preparation(), None, Preprocessing()))
    if rows.dtype.kind not in "biuf" or rows.shape[1:] != (width + len(form.low),):
        raise InputError(
            f"a log needs {width + len(form.low)} columns of numbers: the observation's {width} in"
            " order, and then the action's"
        )
    low, high = np.hstack([environment.spaces.bounds, [form.low, form.high]])
    spare = np.where(np.arange(len(low)) < width, (high - low) / 10, np.inf)
    for row, column in np.argwhere(~((rows >= low - spare) & (rows <= high + spare)))[:1]:
        raise InputError(
            f"row {row + 1} has {rows[row, column]:g} in column {column + 1}, where"
            f" {environment.name} has from {low[column]:g} to {high[column]:g}"
        )
    return rows[:, :width].astype(float), _as_outputs(rows[:, width:].astype(float), known)


def _trained(
    clones: list[Network], features: Doubles, outputs: Doubles, known: Preprocessing, seed: int
) -> list[Network]:
    x = known.inputs(features)
    if known.policy and known.policy.is_one_choice:
        data = Dataset(x, outputs.argmax(axis=1), num_classes=known.num_outputs)
    else:
        data = Dataset(x, (outputs - known.target_shift) / known.target_scale, task="regression")
    scores = evaluate([clone.with_preprocessing(None) for clone in clones], data, _TRAINING, seed)
    if not (trained := [score.network for score in scores if score.network]):
        raise InputError("no clone of it could be trained")
    return [clone.with_metadata({}).with_preprocessing(known) for clone in trained]


def _played(network: Network, environment: Environment, count: int, first: int) -> Watched:
    known = environment.encoding_of(network)
    return watched(environment, known, controller_of(network, known, count), count, first)


def smallest_as_good(
    front: list[Found], task: Environment, teachers: TeachersReturn, target: float | None
) -> tuple[Found, float] | None:
    """With its mean return in the teacher's own episodes, which may be lower by a hundredth.

    It must also have reached the `target`.
    """
    real, wanted = cast(Environment, task.reported), teachers.mean - _SLACK * abs(teachers.mean)
    least = max(teachers.mean - 0.25 * abs(teachers.mean), -np.inf if target is None else target)
    for found in front:
        if found.reward >= least:
            mean = float(_played(found.network, real, teachers.episodes, 0).returns.mean())
            if mean >= wanted:
                return found, mean
    return None
