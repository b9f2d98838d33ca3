"""A learning rule as equations, with numbers in place of its coefficients."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wann.functions.formula import NUMPY
from wann.functions.local_rules import LocalRule
from wann.functions.rule_terms import VARIABLES

_COMPARISON, _SUM, _PRODUCT, _WHOLE = range(4)
_INFIX = {
    "add": (" + ", _SUM),
    "subtract": (" - ", _SUM),
    "multiply": ("*", _PRODUCT),
    "divide": ("/", _PRODUCT),
    "less": (" < ", _COMPARISON),
    "less_equal": (" <= ", _COMPARISON),
    "equal": (" == ", _COMPARISON),
}
_CALLS = {"sinpi": "sin(pi*({}))", "cospi": "cos(pi*({}))"}


class _Text(NamedTuple):
    text: str
    binding: int = _WHOLE
    """How tightly its outermost operation binds."""


def equations_of(rule: LocalRule, values: Sequence[float], lr: float) -> list[str]:
    """Assignments in their order: the running means that matter, and then the weight's."""
    formula, means = rule.formula, [f"mean{at + 1}" for at in range(rule.num_means)]
    inputs: list[_Text | float] = [*map(_Text, (*VARIABLES, *means)), *values]
    known, lines = dict(zip(formula.variables, inputs, strict=True)), {}

    def value_of(operand: str) -> _Text | float:
        return known[operand] if operand in known else float(operand)

    for number, (operation, *operands) in enumerate(formula.steps):
        known[name := f"t{number}"] = _applied(operation, *map(value_of, operands))
        if name in formula.results[1:]:
            mean = means[formula.results[1:].index(name)]
            lines[mean], known[name] = f"{mean} = {_shown(known[name])}", _Text(mean)
    used = [f"weight += {_shown(_applied('multiply', lr, value_of(formula.results[0])))}"]
    for mean, line in reversed(lines.items()):
        used[:0] = [line] * any(re.search(rf"\b{mean}\b", later) for later in used)
    return used


def _applied(operation: str, *operands: _Text | float) -> _Text | float:
    first, last = operands[0], operands[-1]
    if not any(isinstance(each, _Text) for each in operands):
        return float(NUMPY[operation](*operands))
    if operation == "negative":
        return _applied("multiply", -1.0, first)
    if operation == "multiply" and isinstance(last, float):
        first, last = last, first
    if first == 0 and operation in ("multiply", "divide"):
        return 0.0
    if (operation, first) in (("multiply", 1), ("add", 0)):
        return last
    if last == 0 and operation in ("add", "subtract"):
        return first
    if first == 0 and operation == "subtract":
        return _applied("negative", last)
    if operation not in _INFIX:
        template = _CALLS.get(operation, f"{operation}({{}})")
        return _Text(template.format(", ".join(map(_shown, operands))))
    sign, binding = _INFIX[operation]
    is_associative = operation in ("add", "multiply")
    left = _shown(first, max(binding, _SUM))
    right = _shown(last, binding + (not is_associative))
    if right.startswith("-") and binding == _SUM:
        sign, right = " - " if operation == "add" else " + ", right[1:]
    elif right.startswith("-") and operation == "multiply":
        left, right = left[1:] if left.startswith("-") else f"-{left}", right[1:]
    return _Text(re.sub(r"^(-?)1\*", r"\1", left + sign + right), binding)


def _shown(value: _Text | float, binding: int = _COMPARISON) -> str:
    """In brackets, if it binds less tightly than that."""
    if not isinstance(value, _Text):
        return f"{value:.4g}"
    return f"({value.text})" if value.binding < binding else value.text
