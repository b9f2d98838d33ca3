"""A learning rule multiplied out, so that what a neuron's connections share is worked out once."""

import math
from typing import Any, NamedTuple

from wann.functions.formula import Formula
from wann.functions.near_one import without_cancellation
from wann.functions.symbols import Symbol
from wann.functions.trace import RECORDING, Trace, Value

VARIABLES = "pre", "post", "weight", "error", "pre_error"
_MOST_PRODUCTS, _MOST_FACTORS = 128, 8
_Product = tuple[float, list[Value]]


def names_of(num_means: int, num_coefficients: int) -> tuple[str, ...]:
    """The variables of a rule's formula. The user's own names might clash with a step's."""
    means = (f"mean{at}" for at in range(num_means))
    return *VARIABLES, *means, *(f"c{at}" for at in range(num_coefficients))


class Term(NamedTuple):
    """`of_target` x `rest` x `stored`. Both formulas take all the rule's variables."""

    of_target: Formula
    """It uses only post, error and the coefficients."""
    rest: Formula
    stored: tuple[str, ...]
    """Factors that are the same on all rows: the weight and the running means."""
    is_per_neuron: bool
    """Whether `rest` too is the same for all the connections into a neuron."""


def terms_of(formula: Formula, num_means: int) -> list[list[Term]]:
    """Those of each result. Products that differ only in their target's part make one term."""
    trace = Trace(Symbol)
    variables = trace.variables(formula.variables)
    kept = ["weight", *formula.variables[len(VARIABLES) :][:num_means]]
    stored_names = {id(variables[name]): name for name in kept}

    def is_of_target(value: Any) -> bool:
        return not any(map(trace.formula(variables, [value]).uses, ["pre", "pre_error", *kept]))

    def terms(result: Any) -> list[Term]:
        groups: dict[tuple[Any, ...], list[Any]] = {}
        for factor, values in _multiplied_out(result, is_of_target, {}, keeps_sums=True):
            stored = sorted(stored_names[id(each)] for each in values if id(each) in stored_names)
            others = [each for each in values if id(each) not in stored_names]
            rest = [each for each in others if not is_of_target(each)]
            key = tuple(stored), *sorted(map(id, rest))
            group = groups.setdefault(key, [0.0, math.prod(rest)])
            group[0] = group[0] + factor * math.prod(list[Any](filter(is_of_target, others)))
        return [
            Term(
                trace.formula(variables, [of_target]),
                trace.formula(variables, [rest]),
                key[0],
                len(key) == 1,
            )
            for key, (of_target, rest) in groups.items()
        ]

    return list(map(terms, without_cancellation(formula).run(RECORDING, variables.values())))


def factors_of(formula: Formula) -> set[str]:
    """The variables by which some product of the change is multiplied."""
    variables = Trace(Symbol).variables(formula.variables)
    products = _multiplied_out(formula.run(RECORDING, variables.values())[0], lambda _: False, {})
    factors = {id(value) for _, values in products for value in values}
    return {name for name, variable in variables.items() if id(variable) in factors}


def _multiplied_out(
    value: Any, is_whole: Any, known: dict[int, list[_Product]], keeps_sums: bool = False
) -> list[_Product]:
    """If it `keeps_sums`, a product of two stays whole, since its terms might cancel."""
    if not isinstance(value, Value):
        return [(float(value), [])]
    if id(value) not in known:
        products: list[_Product] = []
        if value.operation in ("add", "subtract", "negative", "multiply") and not is_whole(value):
            *first, last = (
                _multiplied_out(each, is_whole, known, keeps_sums) for each in value.operands
            )
            if value.operation != "multiply":
                sign = 1 if value.operation == "add" else -1
                products = [*(first or [[]])[0], *((sign * a, factors) for a, factors in last)]
            elif not (keeps_sums and len(first[0]) > 1 and len(last) > 1):
                products = [(a * b, left + right) for a, left in first[0] for b, right in last]
        is_short = 0 < len(products) <= _MOST_PRODUCTS and all(
            len(factors) <= _MOST_FACTORS for _, factors in products
        )
        known[id(value)] = products if is_short else [(1.0, [value])]
    return known[id(value)]
