"""The way from a user's rows to a network's inputs, and from its outputs to their labels."""

import json
import math
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from wann.arrays import Doubles, Floats, Ints
from wann.encoding import grids
from wann.encoding.cases import Cases
from wann.encoding.columns import Column
from wann.encoding.encoder import Encoder
from wann.encoding.images import prepared
from wann.encoding.inputs import as_features, as_numbers
from wann.encoding.labels import Label, distinct, places_among
from wann.encoding.operations import NUMPY, Array, Operations
from wann.encoding.options import names_in
from wann.encoding.pictures import Pictures
from wann.encoding.policies import actions
from wann.encoding.policy_form import PolicyForm
from wann.errors import InputError, quoted
from wann.files import MAX_VALUES, require_count
from wann.settings import Settings

_VALUES_AT_ONCE = 2**17
# Single precision has seven digits. Where the shift takes four of them, too few are left.
_LARGEST_SHIFT_IN_SINGLE = 1e4


class _Arrays(list[Doubles]):
    __eq__ = object.__eq__  # pydantic compares cached properties too, and arrays have no truth.


OF_INPUTS = "features", "columns", "gaps", "pictures", "cases", "image_shape", "shift", "scale"


class Preprocessing(Settings):
    """The way from raw rows to a network's inputs, and from its outputs to classes or amounts.

    A `Dataset` fits it, and a network that is trained on that data set keeps it. A search fits one
    to an environment too. Each feature's column encodes it, and an input is then
    (value - shift) / scale.

    >>> import wann
    >>> wann.Dataset([[-1], [1]], ["cold", "warm"]).preprocessing.classes
    ('cold', 'warm')
    """

    features: tuple[str, ...] | None = None
    """Their names, if they have any."""
    columns: tuple[Column, ...] | None = None
    """Per feature. Without them, each feature is one input."""
    gaps: tuple[str, ...] | None = None
    """The texts that stand for a gap, if not the usual ones."""
    headerless_width: PositiveInt | None = None
    image_shape: tuple[PositiveInt, PositiveInt] | None = None
    pictures: Pictures | None = None
    cases: Cases | None = None
    """How signals, or images that come as arrays, lie and are scaled."""
    value_range: tuple[float, float] | None = None
    """Of the training rows, if they are arrays with more than one axis."""
    shift: tuple[float, ...] = (0.0,)
    scale: tuple[PositiveFloat, ...] = (1.0,)
    """One for each input, or one for all."""
    target: str | tuple[str, ...] | None = None
    target_columns: tuple[Column, ...] = ()
    """How each target is written, if it is a number."""
    classes: tuple[Label, ...] | None = None
    """Each output's label, or None for regression."""
    class_weights: tuple[PositiveFloat, ...] | None = None
    """Those of training, by which the outputs favour each class."""
    positive: int | None = Field(None, ge=0, le=1)
    """The place of the one of two classes that is looked for."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """That class is the answer above this probability."""
    target_shift: float | tuple[float, ...] = 0.0
    target_scale: PositiveFloat | tuple[PositiveFloat, ...] = 1.0
    """For several targets, one for each."""
    policy: PolicyForm | None = None
    """In an environment, the form of its observations and actions."""
    checksum: int | None = None
    """Of the rows before they were split, by which a file is known again."""
    test_checksum: int | None = None
    row_hashes: str | None = Field(None, repr=False)
    """Which split each row has been in, as `wann/data/seen_rows.py` packs it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.shift) != len(self.scale):
            raise InputError("shift and scale differ in length")
        if np.shape(self.target_shift) != np.shape(self.target_scale):
            raise InputError("target_shift and target_scale differ in length")
        if self.columns is not None and (self.pictures or not self.columns):
            raise InputError("columns cannot be empty, or go with pictures")
        if self.columns and self.features is not None and len(self.columns) != len(self.features):
            raise InputError("features and columns differ in length")
        if self.target_names and len(self.target_names) != np.size(self.target_shift):
            raise InputError("target and target_shift differ in length")
        if self.class_weights and len(self.class_weights) != len(self.classes or ()):
            raise InputError("classes and class_weights differ in length")
        if self.threshold and (self.positive is None or self.num_outputs != 2):
            raise InputError("a threshold needs two classes, and the place of the positive one")
        if self.policy and self.classes is None and self.policy.num_outputs != self.num_outputs:
            raise InputError("policy and target_shift are for different numbers of outputs")
        return self

    def changed(self, **changes: Any) -> Self:
        return self.model_validate(
            {key: getattr(self, key) for key in type(self).model_fields} | changes
        )

    def model_copy(self, *, update: Any = None, deep: bool = False) -> Self:
        """pydantic's own would keep the cached properties."""
        return self.changed(**update or {})

    def check_sizes(self, num_inputs: int, num_outputs: int) -> None:
        if self._widths - {num_inputs} or num_outputs != self.num_outputs:
            raise InputError(
                f"the preprocessing is not for {num_inputs} inputs and {num_outputs} outputs"
            )

    @cached_property
    def _widths(self) -> set[int]:
        """The numbers of inputs that its parts imply."""
        widths = {len(self.shift)} - {1}
        if self.columns:
            widths.add(sum(column.num_inputs for column in self.columns))
        elif self.features is not None:
            widths.add(len(self.features))
        if self.pictures:
            widths.add(self.pictures.size**2)
        return widths | ({math.prod(self.grid)} if self.grid else set())

    @property
    def grid(self) -> tuple[int, int, int] | None:
        """The inputs as rows, columns and channels, if they are a signal or an image."""
        sides = (self.pictures.size,) * 2 if self.pictures else self.image_shape
        return self.cases.shape if self.cases else sides and (sides[0], sides[1], 1)

    @property
    def hop(self) -> int | None:
        return self.cases.recording.hop if self.cases and self.cases.recording else None

    @property
    def of_samples(self) -> "Preprocessing":
        """Enough to match the columns of a table of signals by."""
        cases = self.cases
        names = cases and (cases.recording.channels if cases.recording else cases.step_columns)
        return Preprocessing(
            features=names or None,
            target=self.target,
            target_shift=self.target_shift,
            target_scale=self.target_scale,
            headerless_width=self.headerless_width,
        )

    @cached_property
    def as_json(self) -> str:
        return json.dumps(self.model_dump(exclude_defaults=True))

    def num_inputs(self, otherwise: int) -> int:
        return max(self._widths, default=otherwise)

    @property
    def num_outputs(self) -> int:
        return np.size(self.target_shift) if self.classes is None else len(self.classes)

    @property
    def target_names(self) -> tuple[str, ...]:
        return names_in(self.target)

    @property
    def input_names(self) -> tuple[str, ...] | None:
        if self.columns is None:
            return self.cases.input_names if self.cases else self.features
        names = self.features or [f"input {place}" for place in range(len(self.columns))]
        pairs = zip(self.columns, names, strict=True)
        return tuple(each for column, name in pairs for each in column.input_names(name))

    def name_of(self, feature: int) -> str:
        """For a message."""
        return quoted(self.features[feature]) if self.features else str(feature)

    @property
    def predates_hashes(self) -> bool:
        """Before rows had hashes, none was left out, and a run must go on with the same ones."""
        return self.checksum is not None and self.row_hashes is None

    @property
    def scales_inputs(self) -> bool:
        return (self.shift, self.scale) != ((0.0,), (1.0,))

    @property
    def is_bare(self) -> bool:
        """Whether rows go in as they are, and by position."""
        return not (
            self.features or self.columns or self.pictures or self.cases or self.scales_inputs
        )

    def encodes_like(self, other: Self) -> bool:
        return all(getattr(self, key) == getattr(other, key) for key in OF_INPUTS)

    def without_offsets(self) -> Self:
        """For weights that have been trained anew, without a threshold or class weights."""
        return self.changed(positive=None, threshold=None, class_weights=None)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the features are the inputs, and the outputs are not scaled."""
        is_scaled = np.any(self.target_shift) or np.any(np.not_equal(self.target_scale, 1))
        return not (self.columns or self.pictures or self.cases or self.scales_inputs or is_scaled)

    @property
    def loses_digits_in_single(self) -> bool:
        """As Unix seconds do, if they differ by no more than hours."""
        centred = [column.log for column in self.columns or () if column.log]
        centred += zip(self.cases.shift, self.cases.scale, strict=True) if self.cases else []
        shifts, scales = zip(*zip(self.shift, self.scale, strict=True), *centred, strict=True)
        codes = [code for column in self.columns or () for code in column.codes]
        return _needs_double(shifts, scales) or max(map(abs, codes), default=0) > 2**24

    @property
    def prefers_double(self) -> bool:
        has_dates = any(column.kind == "date" for column in self.columns or ())
        return has_dates or self.loses_digits_in_single

    @property
    def needs_double_inputs(self) -> bool:
        """Also if a code or sentinel would be missed once it is rounded to single precision."""
        with np.errstate(over="ignore"):
            rounded = self._codes.astype(np.float32)
        return self.prefers_double or not np.isin(rounded, self._codes).all()

    @property
    def _codes(self) -> NDArray[Any]:
        each = [(*column.codes, *column.sentinels) for column in self.columns or ()]
        return np.fromiter(chain(*self.cases.sentinels if self.cases else each), float)

    @property
    def needs_double_outputs(self) -> bool:
        return _needs_double(self.target_shift, self.target_scale)

    def inputs(self, x: Any, rows: NDArray[Any] | None = None) -> Floats:
        """From features in the network's order, as `wann.feature_matrix` gives them.

        With `rows`, from only those.
        """
        x = as_numbers(x, allow_gaps=bool(self.columns or self.cases))
        x = grids.flattened(self.cases, x) if self.cases else x
        if self.is_bare:
            require_count(x[0].size * len(x if rows is None else rows), MAX_VALUES, "input values")
            return as_features(x if rows is None else x[rows])
        if self.columns and x[0].size != len(self.columns):
            raise InputError(f"the rows have {x[0].size} features, not {len(self.columns)}")
        rows = np.arange(len(x)) if rows is None else rows
        encoder = self._encoder
        width = max(self._widths) if encoder or self.pictures else x[0].size
        if len(self.shift) not in (1, width):
            raise InputError(f"the rows have {width} features, not {len(self.shift)}")
        require_count(len(rows) * width, MAX_VALUES, "input values")
        inputs = np.empty((len(rows), width), np.float32)
        shift, scale = np.array(self.shift), np.array(self.scale)
        step = max(1, _VALUES_AT_ONCE // width)
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(rows), step):
                part = x[rows[start : start + step]]
                if pictures := self.pictures:
                    shape, is_whole = pictures.shape_of(x.shape[1:]), x.dtype.kind in "iu"
                    part = prepared(NUMPY, pictures, part, shape, is_whole)
                part = part.reshape(len(part), -1)
                part = encoder(NUMPY, part.astype(float)) if encoder else part
                if self.cases:
                    part = grids.encoded(NUMPY, self.cases, part, bool(np.isnan(part).any()))
                # Double precision, where the rows have it, keeps small changes in a large value.
                kind = np.result_type(part, np.float32)
                inputs[start : start + step] = (part - shift.astype(kind)) / scale.astype(kind)
        return as_features(inputs)

    def encoded(self, ops: Operations, x: Array) -> Array:
        """As `inputs`, for features that are checked already. Both are in double precision."""
        x = self._encoder(ops, x) if self._encoder else x
        x = grids.encoded(ops, self.cases, x) if self.cases else x
        if not self.scales_inputs:
            return x
        return (x - ops.constant(self._arrays[0])) / ops.constant(self._arrays[1])

    def policy_inputs(self, features: Doubles) -> Floats:
        if self.is_plain:
            return features.astype(np.float32)
        with np.errstate(all="ignore"):
            return np.ascontiguousarray(self.encoded(NUMPY, features), np.float32)

    @cached_property
    def _arrays(self) -> Any:
        """Made once, since a policy needs them at every step."""
        return _Arrays(
            map(np.array, (self.shift, self.scale, self.target_shift, self.target_scale))
        )

    @cached_property
    def _encoder(self) -> Encoder | None:
        return Encoder(self.columns) if self.columns else None

    def targets(self, labels: NDArray[Any]) -> Ints | Floats:
        """Classes counted from 0, or scaled amounts."""
        if self.classes is not None:
            present, places = distinct(labels)
            return np.array(places_among(self.classes, present.tolist()), np.int32)[places]
        if labels.dtype.kind == "O":
            raise InputError(f"regression needs numbers, not labels like {quoted(labels[0])}")
        amounts = labels.reshape(len(labels), -1)
        if amounts.shape[1] != self.num_outputs:
            raise InputError(f"the rows have {amounts.shape[1]} targets, not {self.num_outputs}")
        return as_features((amounts - self.target_shift) / self.target_scale).reshape(labels.shape)

    @property
    def score_offsets(self) -> Doubles:
        """By how much a threshold, or else the class weights, have raised each output."""
        if self.threshold is None:
            return np.log(self.class_weights or np.ones(self.num_outputs))
        odds = math.log(self.threshold / (1 - self.threshold))
        return np.array([0, -odds if self.positive else odds])

    def probabilities(self, outputs: Floats) -> Doubles:
        """Without the offsets, so that they match the classes' rates."""
        logits = outputs.astype(float) - self.score_offsets
        exps = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(exps / exps.sum(axis=1, keepdims=True))

    def amounts(self, outputs: Floats) -> Doubles:
        """The outputs in the targets' units. A policy's are kept within its `action_range`."""
        amounts = self._scaled(outputs)
        return amounts.clip(*self.action_range) if self.action_range else amounts

    def _scaled(self, outputs: Floats) -> Doubles:
        return np.asarray(outputs.astype(float) * self._arrays[3] + self._arrays[2])

    @property
    def action_range(self) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
        """Low and high for each output, if those are a policy's amounts."""
        is_amounts = self.policy and self.policy.kind == "amounts" and self.classes is None
        return (self.policy.low, self.policy.high) if self.policy and is_amounts else None

    def answers(self, outputs: Floats) -> NDArray[Any]:
        """The labels, or the amounts in their own units: rows x targets if there are several.

        For a policy they are its actions.
        """
        if self.policy:
            return actions(self._scaled(outputs), self.policy, self.classes)
        if self.classes is None:
            amounts = self.amounts(outputs)
            return np.asarray(amounts[:, 0] if self.num_outputs == 1 else amounts)
        # An array of text gives every row the room of the longest.
        is_long = any(len(str(label)) > 64 for label in self.classes)
        return np.asarray(
            np.array(self.classes, object if is_long else None)[outputs.argmax(axis=1)]
        )


def _needs_double(shift: Any, scale: Any) -> bool:
    sizes = np.abs(shift)
    return bool(np.any(sizes / _LARGEST_SHIFT_IN_SINGLE > scale) or np.any(sizes + scale > 1e30))
