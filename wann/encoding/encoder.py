"""From a matrix of features to a network's inputs, on NumPy, torch or ONNX alike."""

import math
from collections.abc import Sequence

import numpy as np

from wann.arrays import Doubles
from wann.encoding.columns import CYCLE_SECONDS, Column
from wann.encoding.operations import Array, Operations
from wann.encoding.words import OTHER

KINDS = "value", "log", "wave", "equals", "gap"


def signed_log(ops: Operations, z: Array) -> Array:
    return ops.apply("sign", z) * ops.apply("log", ops.apply("abs", z) + 1.0)


class Encoder:
    """Works on all the inputs of one kind at once. Each has a source and two parameters."""

    def __init__(self, columns: Sequence[Column]) -> None:
        inputs = [
            (place, *each) for place, column in enumerate(columns) for each in recipes(column)
        ]
        self.sources = np.array([each[0] for each in inputs], int)
        """Per input, the feature that it is made from."""
        self._groups, order = {}, []
        for kind in KINDS:
            if places := [at for at, each in enumerate(inputs) if each[1] == kind]:
                parameters = np.array([inputs[at][2:] for at in places]).T
                self._groups[kind] = self.sources[places].tolist(), *parameters
                order += places
        self._order = None if order == sorted(order) else np.argsort(order).tolist()
        self._fills = [
            min([*column.codes, 0]) + OTHER if column.kind == "category" else column.fill
            for column in columns
        ]
        self._sentinels = [
            [column.sentinels[at] if at < len(column.sentinels) else math.nan for column in columns]
            for at in range(max(len(column.sentinels) for column in columns))
        ]
        self._reaches = None
        if any(column.reach for column in columns):
            unlimited = -math.inf, math.inf
            self._reaches = np.array(
                [column.limits if column.reach else unlimited for column in columns]
            ).T

    def __call__(self, ops: Operations, x: Array) -> Array:
        """Both are in double precision. NaN is a gap."""
        is_gap = ops.apply("isnan", x)
        for sentinels in self._sentinels:
            is_gap = is_gap | (x == ops.constant(sentinels))
        if self._reaches is not None:
            low, high = map(ops.constant, self._reaches)
            is_gap = is_gap | (x < low) | (x > high)
        x = ops.apply("where", is_gap, ops.constant(self._fills), x)
        blocks = [
            _block(ops, kind, ops.columns(is_gap if kind == "gap" else x, sources), *parameters)
            for kind, (sources, *parameters) in self._groups.items()
        ]
        inputs = ops.joined(blocks)
        return inputs if self._order is None else ops.columns(inputs, self._order)


def _block(ops: Operations, kind: str, x: Array, first: Doubles, second: Doubles) -> Array:
    if kind == "value":
        return ops.apply(
            "minimum", ops.apply("maximum", x, ops.constant(first)), ops.constant(second)
        )
    if kind == "log":
        return signed_log(ops, (x - ops.constant(first)) / ops.constant(second))
    if kind == "wave":
        turns = x / ops.constant(first) + ops.constant(second)
        return ops.apply("sin", (turns - ops.apply("floor", turns)) * math.tau)
    return ops.double(x == ops.constant(first) if kind == "equals" else x)


def recipes(column: Column) -> list[tuple[str, float, float]]:
    """A kind and two parameters for each input, in the order of `Column.input_names`."""
    if column.kind in ("category", "unused"):
        inputs = [("equals", code, 0.0) for code in column.codes]
    elif column.log:
        inputs = [("log", *column.log)]
    else:
        inputs = [("value", *(column.limits if column.is_limited else (-math.inf, math.inf)))]
    inputs += [("wave", CYCLE_SECONDS[c], phase) for c in column.cycles for phase in (0, 0.25)]
    return inputs + [("gap", 0.0, 0.0)] * column.has_gaps
