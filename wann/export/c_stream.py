"""What `scanning.h.jinja` needs, in both kinds of header."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.encoding.grids import feature_places
from wann.export.c_text import type_for
from wann.export.examples import example_features
from wann.export.program import Program
from wann.network.streaming import Streamed

_TEST_ROWS, _TEST_SAMPLES = 3, 23
_BEYOND_A_BYTE = 256


def pool_table(stream: Streamed) -> list[int]:
    """The table that the header's `take` reads."""
    levels = [0] * len(stream.channels) + [each.level for each in stream.filters]
    pools: list[list[list[int]]] = [[] for _ in levels]
    for pool in stream.pools:
        head = 2 * (pool.level - levels[pool.source]) + (not pool.needs_sums)
        cells = [row * stream.columns_of(pool) + column for row, column in pool.cells]
        reach = [pool.depth, pool.beside] if stream.shape[1] > 1 else [pool.depth]
        pools[pool.source].append([head, *reach, len(cells), *cells])
    return [
        entry
        for level, of_source in zip(levels, pools, strict=True)
        for entry in (level, len(of_source), *(entry for pool in of_source for entry in pool))
    ]


def stream_values(program: Program, is_whole: bool, prepares: bool) -> dict[str, Any]:
    if not (stream := program.stream):
        return {"pushes": False}
    cases, plan, (rows, columns, _) = program.known.cases, pool_table(stream), stream.shape
    places = feature_places(cases).reshape(stream.shape) if cases else np.zeros((1, 1, 1), int)
    # How far apart the features of two neighbouring rows, columns and channels lie.
    strides = [int(places.take(1, axis, mode="clip").flat[0]) for axis in range(3)]
    longest = max((pool.down + pool.across for pool in stream.pools), default=0)
    hop = program.known.hop or rows * columns
    # A pool that reaches beyond its map may end at twice the map's rows and columns.
    counts = 4 * math.prod(stream.shape), 2 * stream.num_slots, hop, _BEYOND_A_BYTE
    return {
        "plan": plan,
        "plan_type": type_for(max(plan, default=0)),
        "count_type": type_for(max(counts)),
        "sum_type": "float" if not is_whole else "int32_t" if longest < 16 else "int64_t",
        "pixel_type": "uint8_t" if is_whole else "float",
        "first_slot": int(is_whole),  # Whole neurons have their biases beside their weights.
        "holds_values": bool(cases and cases.is_signal),
        "strides": strides,
        "pushes": not prepares,
        "window": rows * columns,
        "hop": hop,
        "num_windows": stream.state_layout(hop, 2 if is_whole else 4)[0],
        "num_test_samples": _TEST_SAMPLES,
    }


def test_features(program: Program) -> NDArray[Any]:
    """Rows for a self-test. A whole signal would fill a chip, so a few samples are repeated."""
    if not (cases := program.known.cases):
        return example_features(program.network, _TEST_ROWS)
    features, places = example_features(program.network, 1), feature_places(cases)
    features[:, places] = features[:, places[np.arange(len(places)) % _TEST_SAMPLES]]
    return features


def as_stored(program: Program, features: NDArray[Any]) -> list[Any]:
    """Those rows, as the header holds them."""
    if cases := program.known.cases:
        features = features[:, feature_places(cases)[:_TEST_SAMPLES]]
    return list(features.ravel().tolist())
