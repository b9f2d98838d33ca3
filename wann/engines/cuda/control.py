"""Swing-up, with an episode for each thread. Threads share nothing, so there are no barriers."""

from typing import Any

import numpy as np
from numba import cuda

from wann.control import swingup
from wann.engines.cuda import passes
from wann.engines.cuda.activations import PI, cos_and_sin
from wann.engines.cuda.compiling import FLOAT, HALF, LANES, ONE, ZERO, Array, cell, kernel, piece
from wann.engines.cuda.passes import Scratch, Wiring

_INPUT_CELLS = (1 + swingup.SwingUp.num_inputs) * LANES
_TIME_STEP, _TRACK_END = np.float32(swingup.TIME_STEP), np.float32(swingup.TRACK_END)


@kernel
def swing_up(
    wiring: Wiring, scratch: Scratch, weights: Array, starts: Array, max_steps: int, results: Array
) -> None:
    """`starts` is episodes x (x, v, angle, spin, scale), `results` networks x episodes x 2."""
    network, lane = cuda.blockIdx.x, cuda.threadIdx.x
    shared = cuda.shared.array(0, FLOAT)
    inputs = cuda.shared.array(_INPUT_CELLS, FLOAT)
    values, num_episodes = passes.workspace(scratch, network, shared), len(starts) // 5
    for episode in range(lane, num_episodes, LANES):
        start, own = starts[5 * episode :], 2 * (network * num_episodes + episode)
        total, has_ended = _episode(
            wiring, network, weights, start, max_steps, inputs, values, lane
        )
        results[own], results[own + 1] = total, has_ended


@piece
def _episode(
    wiring: Wiring,
    network: int,
    weights: Array,
    start: Array,
    max_steps: int,
    inputs: Array,
    values: Array,
    lane: int,
) -> tuple[Any, Any]:
    """The return, and 1 if the cart left the track."""
    x, v, angle, spin, scale = start[0], start[1], start[2], start[3], start[4]
    cos, sin = cos_and_sin(angle / PI)
    total, output = ZERO, cell(passes.neurons_of(wiring, network)[1] - 1, lane)
    for _ in range(max_steps):
        for row, value in enumerate((ONE, x, v, cos, sin, spin)):
            inputs[cell(row, lane)] = value
        passes.forward(wiring, network, weights, scale, inputs, values, None, lane)
        dv, dspin = _accelerations(values[output], v, spin, cos, sin)
        x, angle = x + _TIME_STEP * v, angle + _TIME_STEP * spin
        v, spin = v + _TIME_STEP * dv, spin + _TIME_STEP * dspin
        cos, sin = cos_and_sin(angle / PI)
        # Zero times an action that is not finite makes the return NaN.
        total += (cos + ONE) * HALF * cos_and_sin(HALF * x / _TRACK_END)[0] + ZERO * values[output]
        if abs(x) > _TRACK_END:
            return total, ONE
    return total, ZERO


@piece
def _accelerations(action: Any, v: Any, spin: Any, cos: Any, sin: Any) -> tuple[Any, Any]:
    mass, pole, gravity = swingup.TOTAL_MASS, swingup.POLE_MASS, swingup.GRAVITY
    clipped = -ONE if action < -ONE else ONE if action > ONE else action
    push = np.float32(swingup.FORCE) * clipped - np.float32(swingup.FRICTION) * v
    swing = np.float32(pole * swingup.POLE_LENGTH) * spin * spin * sin
    inertia = np.float32(4 * mass) - np.float32(3 * pole) * cos * cos
    force = np.float32(3 * pole * gravity) * sin * cos + np.float32(4) * push - (swing + swing)
    torque = np.float32(6 * mass * gravity) * sin + np.float32(3) * cos * (push + push - swing)
    return force / inertia, torque / (np.float32(swingup.POLE_LENGTH) * inertia)
