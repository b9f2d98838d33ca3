"""Kernels for control tasks, with an episode in every lane."""

import math

import numpy as np

from wann.arrays import Doubles, Floats
from wann.control.swingup import (
    FORCE,
    FRICTION,
    GRAVITY,
    POLE_LENGTH,
    POLE_MASS,
    TIME_STEP,
    TOTAL_MASS,
    TRACK_END,
)
from wann.engines.cpu.compiling import kernel, piece
from wann.engines.cpu.functions import at_least, at_most, cos_pi, sin_pi
from wann.engines.cpu.packing import Packed
from wann.engines.cpu.passes import forward
from wann.engines.cpu.vectors import Rows, Vector, absolute, dot, filled, fma, vectors, where

# Each step waits for the last, so a narrow vector would be no faster. The published 6 weights x 3
# trials fit in one.
EPISODE_LANES = 32


def in_lanes(per_episode: Floats | Doubles) -> Floats:
    """Episodes x values as tiles x values x lanes, padded with copies of the last episode."""
    count = -(-len(per_episode) // EPISODE_LANES) * EPISODE_LANES
    padded = per_episode[np.minimum(np.arange(count), len(per_episode) - 1)]
    tiles = padded.reshape(-1, EPISODE_LANES, per_episode.shape[1]).transpose(0, 2, 1)
    return np.ascontiguousarray(tiles, np.float32)


@kernel
def act(
    packed: Packed,
    weights: Floats,
    scales: Floats,
    table: Floats,
    observations: Floats,
    outputs: Floats,
) -> None:
    """Fill `outputs`, episodes x outputs, for the first network. `scales` is from `in_lanes`."""
    rows = vectors(table, EPISODE_LANES)
    for tile in range(len(scales)):
        start = tile * EPISODE_LANES
        count = min(EPISODE_LANES, len(observations) - start)
        for lane in range(count):
            for column in range(packed.num_inputs):
                table[1 + column, lane] = observations[start + lane, column]
        first = forward(packed, 0, weights, rows, vectors(scales, EPISODE_LANES)[tile])
        for lane in range(count):
            for output in range(packed.num_outputs):
                outputs[start + lane, output] = table[first + output, lane]


@kernel
def swing_up(
    packed: Packed, weights: Floats, starts: Floats, max_steps: int, table: Floats, results: Floats
) -> None:
    """Fill `results`: networks x tiles x (return, terminated) x lanes.

    `starts` is tiles x (x, v, angle, spin, scale) x lanes.
    """
    rows = vectors(table, EPISODE_LANES)
    for network in range(len(results)):
        for tile in range(len(starts)):
            start = vectors(starts[tile], EPISODE_LANES)
            result = vectors(results[network, tile], EPISODE_LANES)
            result[0], result[1] = _episodes(packed, network, weights, start, max_steps, rows)


@piece
def _episodes(
    packed: Packed, network: int, weights: Floats, start: Rows, max_steps: int, rows: Rows
) -> tuple[Vector, Vector]:
    x, v, angle, spin, scale = start[0], start[1], start[2], start[3], start[4]
    cos, sin = _cos_and_sin(angle)
    total, running = filled(rows, 0.0), filled(rows, 1.0)
    for _ in range(max_steps):
        rows[1], rows[2], rows[3], rows[4], rows[5] = x, v, cos, sin, spin
        action = rows[forward(packed, network, weights, rows, scale)]
        dv, dspin = _accelerations(action, v, spin, cos, sin)
        x, angle = fma(v, TIME_STEP, x), fma(spin, TIME_STEP, angle)
        v, spin = fma(dv, TIME_STEP, v), fma(dspin, TIME_STEP, spin)
        cos, sin = _cos_and_sin(angle)
        reward = fma(cos, 0.5, 0.5) * cos_pi(x * (0.5 / TRACK_END))
        # Zero times an action that is not finite makes the return NaN.
        total += where(running > 0.0, fma(action, 0.0, reward), 0.0)
        running = where(absolute(x) > TRACK_END, 0.0, running)
        if dot(running, running) == 0:
            break
    return total, 1.0 - running


@piece
def _cos_and_sin(angle: Vector) -> tuple[Vector, Vector]:
    half_turns = angle * (1 / math.pi)
    return cos_pi(half_turns), sin_pi(half_turns)


@piece
def _accelerations(
    action: Vector, v: Vector, spin: Vector, cos: Vector, sin: Vector
) -> tuple[Vector, Vector]:
    push = at_most(at_least(action, -1.0), 1.0) * FORCE - v * FRICTION
    swing = spin * spin * sin * (POLE_MASS * POLE_LENGTH)
    per_inertia = 1.0 / fma(cos * cos, -3 * POLE_MASS, 4 * TOTAL_MASS)
    force = fma(push, 4.0, sin * cos * (3 * POLE_MASS * GRAVITY) - swing * 2.0)
    torque = fma(push, cos * 6.0, sin * (6 * TOTAL_MASS * GRAVITY) - swing * cos * 3.0)
    return force * per_inertia, torque * (per_inertia * (1 / POLE_LENGTH))
