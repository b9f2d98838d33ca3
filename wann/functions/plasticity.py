"""How a plastic connection's weight changes after each step of an episode."""

import functools
from typing import Any

from wann.functions.formula import Formula
from wann.functions.local_rules import LocalRule
from wann.functions.symbols import Symbol
from wann.functions.trace import Trace

COEFFICIENTS = "rate", "a", "b", "c", "d"


@functools.cache
def weight_change(rule: LocalRule | None = None) -> Formula:
    """Of pre, post, weight and the coefficients. With a rule, only the rate is used."""
    trace = Trace(Symbol)
    variables = trace.variables(("pre", "post", "weight", *COEFFICIENTS))
    pre, post, weight, rate, a, b, c, d = list[Any](variables.values())
    if rule:
        seen = {"pre": pre, "post": post, "weight": weight}
        change = rule(*(seen.get(name, 0.0) for name in rule.arguments))
    else:
        change = a * pre * post + b * pre + c * post + d
    return trace.formula(variables, [rate * change])
