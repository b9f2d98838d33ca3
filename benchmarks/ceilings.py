"""What one core can do at best, measured with the vectors that the kernels use."""

from functools import partial

import numpy as np
from numba import njit

from benchmarks.workload import least_seconds
from wann.engines.cpu.tiles import LANES, new_table
from wann.engines.cpu.vectors import BLOCK, fma, vectors

ROW_BYTES = 4 * LANES
_TURNS = 4_000_000


@njit
def _multiply_add(table, turns):
    """Two rows at a time, since one gives too few independent sums to fill the pipeline."""
    rows = vectors(table, LANES)
    first, second, factor = rows[0], rows[1], table[2, 0]
    for _ in range(turns // 2):
        first, second = fma(first, factor, factor), fma(second, factor, factor)
    rows[1] = first + second


@njit
def _multiply_add_in_a_chain(table, turns):
    rows = vectors(table, BLOCK)
    value, factor = rows[0], table[2, 0]
    for _ in range(turns):
        value = fma(value, factor, factor)
    rows[1] = value


@njit
def _read(table, order, rounds):
    rows = vectors(table, LANES)
    total = rows[0]
    for _ in range(rounds):
        for row in order:
            total += rows[row]
    rows[0] = total * 0.0


def multiply_add() -> float:
    """Seconds for a row of them in registers."""
    return least_seconds(partial(_multiply_add, new_table(3, LANES), _TURNS), 9) / _TURNS


def latency() -> float:
    """Seconds for a multiply-add that waits for the one before."""
    return least_seconds(partial(_multiply_add_in_a_chain, new_table(3, LANES), _TURNS), 9) / _TURNS


def read(rows: int) -> float:
    """Seconds to read a random row of a table with so many."""
    order = np.random.default_rng(0).integers(rows, size=4000).astype(np.uint32)
    work = partial(_read, new_table(rows, LANES), order, _TURNS // len(order))
    return least_seconds(work, 9) / _TURNS
