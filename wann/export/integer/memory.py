"""What a policy keeps from step to step, in whole numbers."""

from typing import NamedTuple, Self

import numpy as np

from wann.arrays import Doubles, Indices
from wann.errors import InputError
from wann.export.program import Plastic, Program

WEIGHT_BITS, CHANGE_BITS = 20, 28
"""A plastic weight has so many bits of fraction, and its change's coefficients so many more."""
_LARGEST = 2**31 - 1


class Unit(NamedTuple):
    """A value is `step` times its whole number's distance from `zero`."""

    step: float
    zero: int = 0


class WholePlastic(NamedTuple):
    """It adds its weight times its source to its target's shifted sum."""

    source: int
    """A place among the values, or -1 for the constant 1."""
    target: int
    zero: int
    weight: int
    coefficients: tuple[int, ...]
    """Of pre x post, pre, post and 1."""

    @classmethod
    def of(cls, plastic: Plastic, pre: Unit, post: float, of_sum: float) -> Self:
        """`post` and `of_sum` are the units of its target's value and sum."""
        rate, *factors = plastic.coefficients
        unit = of_sum / pre.step / 2**WEIGHT_BITS
        terms = np.array(factors) * [pre.step * post, pre.step, post, 1]
        whole = np.rint(rate * terms / unit * 2**CHANGE_BITS)
        if abs(plastic.weight / unit) > _LARGEST or abs(whole) @ [2**31, 2**16, 2**15, 1] >= 2**62:
            raise InputError("a plastic weight changes too fast for an integer export")
        ends = plastic.source - 1, plastic.target - 1
        return cls(*ends, pre.zero, round(plastic.weight / unit), tuple(map(int, whole)))

    def pre(self, values: Indices) -> Indices:
        if self.source < 0:
            return np.full(values.shape[1], BIAS_VALUE)
        return np.asarray(values[self.source] - self.zero)

    def term(self, weights: Indices, values: Indices) -> Indices:
        return weights * self.pre(values) + (1 << WEIGHT_BITS - 1) >> WEIGHT_BITS

    def changed(self, weights: Indices, values: Indices) -> Indices:
        (a, b, c, d), pre, post = self.coefficients, self.pre(values), values[self.target]
        change = a * pre * post + b * pre + c * post + d + (1 << CHANGE_BITS - 1) >> CHANGE_BITS
        return np.asarray((weights + change).clip(-_LARGEST, _LARGEST))


BIAS_VALUE = 4096
"""The whole number of the constant 1, where that is a plastic connection's source."""


class Replayed(NamedTuple):
    """For each step of some episodes, in floating point."""

    remembered: Doubles
    plastic_sums: Doubles
    """Per neuron, the part of its sum that comes through plastic connections."""


def replayed(program: Program, features: Doubles, is_running: np.ndarray) -> Replayed:
    """`features` are steps x episodes x features."""
    steps, count, _ = features.shape
    first, places = program.first_neuron, [read.place for read in program.inputs]
    inputs = program.known.inputs(features.reshape(steps * count, -1))[:, places]
    values = np.zeros((first + len(program.neurons), count))
    weights = np.array([[each.weight] * count for each in program.plastic])
    remembered = np.zeros((steps + 1, len(program.remembered), count))
    sums = np.zeros((steps, len(program.neurons), count))
    for step, its_inputs in enumerate(
        inputs.reshape(steps, count, -1) if len(weights) or program.remembered else ()
    ):
        values[:first] = np.vstack([np.ones(count), its_inputs.T, remembered[step]])
        for at, neuron in enumerate(program.neurons):
            for weight, each in zip(weights, program.plastic, strict=True):
                sums[step, at] += weight * values[each.source] * (each.target == first + at)
            total = neuron.weights @ values[neuron.sources] + sums[step, at]
            values[first + at] = neuron.activation(total)
        for weight, (source, target, _, (rate, a, b, c, d)) in zip(
            weights, program.plastic, strict=True
        ):
            pre, post = values[source], values[target]
            weight += rate * (a * pre * post + b * pre + c * post + d)
        remembered[step + 1] = values[program.remembered]
    return Replayed(*(each.transpose(1, 0, 2)[:, is_running] for each in (remembered[:-1], sums)))
