"""The outputs' units, and the way from their whole numbers to the user's amounts."""

import math

import numpy as np

from wann.encoding.policy_form import UNBOUNDED
from wann.export.integer.tables import LARGEST, ONE
from wann.export.integer.twin import Amount
from wann.export.program import Program

_ACTIONS_HEADROOM = 4
"""A good policy's own episodes are calm, and it must answer a push too."""


def output_units(
    program: Program, sizes: list[float]
) -> tuple[dict[int, float], tuple[Amount, ...]]:
    """By slot, from how large each gets. Classes share one, and an amount's is a power of ten."""
    known, form = program.known, program.known.policy
    if known.classes is not None or (form and form.kind != "amounts"):
        return dict.fromkeys(program.outputs, max(sizes) / (ONE if form else 2 * ONE)), ()
    steps, amounts = {}, []
    scaling = np.column_stack([known.target_scale, known.target_shift])
    bounds = np.column_stack([form.low, form.high]) if form else [(-UNBOUNDED, UNBOUNDED)]
    for slot, size, (scale, shift), ends in zip(
        program.outputs, sizes, scaling, np.broadcast_to(bounds, scaling.shape), strict=True
    ):
        size *= _ACTIONS_HEADROOM if form else 1
        if slot not in (*program.remembered, *(each.target for each in program.plastic)):
            size = min(size, abs(ends - shift).max() / scale)  # However far it goes, it is clipped.
        step = 10.0 ** math.ceil(math.log10(2 * size * scale / LARGEST))
        fits = abs(shift) + step * LARGEST < 2**31
        unit, steps[slot] = min(1.0, step) if fits else step, step / scale
        factor, offset, limits = round(step / unit), round(shift / unit), tuple[int, ...]()
        if abs(ends).min() < UNBOUNDED:  # A bound that it cannot reach might not fit its type.
            reached = np.clip([offset - factor * LARGEST, offset + factor * LARGEST], *ends / unit)
            limits = tuple(map(round, reached))
        divisor = round(1 / unit) if form and form.dtype[0] in "iu" and unit < 1 else 1
        amounts.append(Amount(factor, offset, unit if divisor == 1 else 1.0, limits, divisor))
    return steps, tuple(amounts)
