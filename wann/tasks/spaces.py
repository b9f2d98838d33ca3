"""An environment's spaces, and the encoding through which a network meets them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.encoding import policies
from wann.encoding.columns import Column
from wann.encoding.policy_form import UNBOUNDED, PolicyForm
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import column_key
from wann.errors import InputError

_ACTION_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
_Path = tuple[str | int, ...]


class Spaces:
    """Of one episode, also where the environment is a vector of many."""

    def __init__(self, environment: Any, name: str) -> None:
        self.name = name
        self.observation_space, self.action_space = observations, actions = [
            getattr(environment, f"single_{kind}", None) or getattr(environment, kind)
            for kind in ("observation_space", "action_space")
        ]
        if not observations.is_np_flattenable:
            raise InputError(f"{name}: observations of {observations} have no fixed size")
        if not isinstance(actions, _ACTION_SPACES):
            raise InputError(
                f"{name}: the actions are {actions}, and must be Box, Discrete, MultiDiscrete or"
                " MultiBinary"
            )
        self.num_inputs = int(spaces.flatdim(observations))
        self.num_outputs = int(spaces.flatdim(actions))
        self.is_box = isinstance(observations, spaces.Box)
        self._is_flat = self.is_box and len(observations.shape) == 1
        parts = dict(_parts(observations))
        # Text and OneOf have no numbers but those that Gymnasium flattens them to.
        self._is_flattened = not all(isinstance(part, _ACTION_SPACES) for part in parts.values())
        parts = {(): spaces.flatten_space(observations)} if self._is_flattened else parts
        self.bounds = np.hstack([_bounds(part) for part in parts.values()])
        """(low, high) x features."""
        self.action_bounds = _bounds(actions)
        self.num_features = self.bounds.shape[1]
        self._encodings: dict[object, Preprocessing] = {}
        self.plain = self._plain(parts)
        """The encoding that scales nothing, which a network without one has."""

    def _plain(self, parts: dict[_Path, Any]) -> Preprocessing:
        columns, names = list[Column](), list[str]()
        for path, part in parts.items():
            low, high = _bounds(part)
            stem = ".".join(map(str, path))
            names += [f"{stem}.{at}" for at in range(len(low))] if len(low) > 1 else [stem]
            if _is_discrete(part):
                levels = (tuple(range(int(a), int(b) + 1)) for a, b in zip(low, high, strict=True))
                columns += [Column(kind="category", categories=each) for each in levels]
            else:
                columns += [Column()] * len(low)
        space = self.action_space
        low, high = self.action_bounds.clip(-UNBOUNDED, UNBOUNDED).tolist()
        kind: Any = "bits" if isinstance(space, spaces.MultiBinary) else "amounts"
        self._form = PolicyForm(
            paths=() if () in parts else tuple(parts),
            kind="choices" if _is_discrete(space) else kind,
            shape=space.shape,
            dtype=space.dtype.name,
            low=low,
            high=high,
        )
        is_named = isinstance(self.observation_space, spaces.Dict) and not self._is_flattened
        return Preprocessing(
            features=tuple(names) if is_named else None,
            columns=tuple(columns) if any(map(_is_discrete, parts.values())) else None,
            target_shift=(0.0,) * self.num_outputs,
            target_scale=(1.0,) * self.num_outputs,
            policy=self._form,
        )

    def features(self, observation: Any) -> Any:
        if self.is_box:  # The common case, without the cost of dispatching.
            return observation if self._is_flat else np.ravel(observation)
        if self._is_flattened:
            return spaces.flatten(self.observation_space, observation)
        return policies.observed(observation, self._form)

    def encoding_for(self, known: Preprocessing | None, sizes: tuple[int, int]) -> Preprocessing:
        """That of a network with these numbers of inputs and outputs, with these very spaces.

        It may have been fitted to a table, whose columns are then the observation's numbers.
        """
        key, latest = (known and known.as_json, sizes), self._encodings
        if key not in latest:
            self._encodings = latest = {key: self._encoding_for(known, sizes)}  # A search has one.
        return latest[key]

    def _encoding_for(self, known: Preprocessing | None, sizes: tuple[int, int]) -> Preprocessing:
        encoding, form = known or self.plain, self._form
        width = len(encoding.columns or ()) or sizes[0]
        if encoding.pictures:
            raise InputError(f"the network is for a data set of images, and not for {self.name}")
        if known and not known.columns and self.plain.columns and width == self.num_inputs:
            encoding = encoding.changed(columns=self.plain.columns, features=None)
            width = self.num_features
        # A table holds the action itself, and not a score for each choice.
        holds_amounts = known and (known.policy is None or known.policy.kind == "amounts")
        is_logged = holds_amounts and sizes[1] == len(form.low)
        if encoding.classes is not None or is_logged:
            form = form.model_copy(update={"kind": "amounts"})
        fits = sizes[1] == form.num_outputs or encoding.classes is not None
        if width != self.num_features or not fits or (not known and sizes[0] != self.num_inputs):
            needed = self.num_features if known else self.num_inputs
            raise InputError(
                f"the network has {width if known else sizes[0]} inputs and"
                f" {sizes[1]} outputs, but {self.name} needs {needed} and"
                f" {self.num_outputs}"
            )
        if encoding.classes is not None:
            self._require_actions(encoding.classes)
        self._require_order(encoding.features or ())
        return encoding.changed(policy=form, checksum=None, test_checksum=None, row_hashes=None)

    def _require_order(self, features: tuple[str, ...]) -> None:
        """Gymnasium sorts the keys of a `Dict`, which a table's author may not expect."""
        names = self.plain.features or ()
        ours, theirs = (list(map(column_key, each)) for each in (names, features))
        if ours != theirs and sorted(ours) == sorted(theirs):
            raise InputError(
                f"the network's features are {', '.join(features):.200}, and {self.name} gives"
                f" {', '.join(names):.200}; fit it to a table with the columns in that order"
            )

    def _require_actions(self, classes: tuple[Any, ...]) -> None:
        """Where an action is several amounts, a class is the place of the highest."""
        form = self._form
        is_index = len(form.low) > 1
        low, high = (0, len(form.low) - 1) if is_index else (form.low[0], form.high[0])
        for label in classes:
            is_action = not isinstance(label, str) and low <= label <= high
            if not is_action or (is_index and (label % 1 or form.kind != "amounts")):
                raise InputError(
                    f"the network's class {label!r:.40} is no action of {self.name}, whose actions"
                    f" are {self.action_space}"
                )


def as_actions(encoding: Preprocessing, outputs: NDArray[Any]) -> Any:
    """Per row. A discrete one is Python's own number."""
    form = encoding.policy
    if (
        form and form.kind == "choices" and not form.shape
    ):  # The same, with less work at every step.
        return (outputs.argmax(axis=1) + int(form.low[0])).tolist()
    actions = encoding.answers(outputs)
    return actions.tolist() if actions.ndim == 1 and actions.dtype.kind in "iu" else actions


def as_reward(reward: Any) -> float:
    """Many environments give an array of one number."""
    return float(reward.item() if isinstance(reward, np.ndarray) else reward)


def _parts(space: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield path, space
        return
    for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        yield from _parts(part, (*path, key))


def _is_discrete(space: Any) -> bool:
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete)


def _bounds(space: Any) -> Doubles:
    if _is_discrete(space):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        ends = space.start, space.start + counts - 1
    elif isinstance(space, spaces.MultiBinary):
        ends = np.zeros(space.shape), np.ones(space.shape)
    else:
        ends = space.low, space.high
    return np.array(ends, float).reshape(2, -1)
