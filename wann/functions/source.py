"""Formulas as lines of Python, for Numba to compile."""

import functools
from collections.abc import Mapping

from wann.functions.formula import Formula
from wann.functions.near_one import without_cancellation


class Lines(list[str]):
    """A function's body as it grows.

    Args:
        table: a template for each operation. With one for "fma", a product that is added to
            something is not rounded first.
        number: the template for a constant.
    """

    def __init__(self, table: Mapping[str, str], number: str = "{}") -> None:
        self._templates, self._number = table, number
        self._factors: dict[str, tuple[str, ...]] = {}

    def run(self, formula: Formula, *inputs: str) -> list[str]:
        """Add the steps, and give the results' names."""
        table = {name: functools.partial(self._step, name) for name in self._templates}
        return without_cancellation(formula).run(table, inputs, self.constant)

    def constant(self, number: float) -> str:
        return self._number.format(number)

    def let(self, expression: str) -> str:
        self.append(f"{(name := f'v{len(self)}')} = {expression}")
        return name

    def _step(self, operation: str, *operands: str) -> str:
        if operation == "add" and "fma" in self._templates:
            for product, addend in (operands, operands[::-1]):
                if product in self._factors:
                    return self._step("fma", *self._factors[product], addend)
        name = self.let(self._templates[operation].format(*operands))
        if operation == "multiply":
            self._factors[name] = operands
        return name

    def indent(self, start: int) -> None:
        """Make the lines from `start` on the body of the one before."""
        self[start:] = [f"    {line}" for line in self[start:]]

    def function(self, signature: str) -> str:
        return "\n    ".join([f"def {signature}:", *self])
