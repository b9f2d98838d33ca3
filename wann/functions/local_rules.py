"""Rules that change a connection into a hidden neuron by what it sees itself."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from wann.functions.formula import Formula
from wann.functions.function import Function
from wann.functions.symbols import Symbol
from wann.functions.trace import Trace, Value

_MOST_TERMS = 8
_Product = tuple[float, list[Value]]


class Term(NamedTuple):
    """factor x weight ** power x `of_post` x `rest`. Only `rest` costs work for each connection."""

    factor: float
    power: int
    of_post: Formula
    rest: Formula

    @property
    def is_per_neuron(self) -> bool:
        return not (self.rest.uses("pre") or self.rest.uses("weight"))


class LocalRule(Function):
    kind, variables = "local rule", ("pre", "post", "weight")
    built_in: ClassVar[dict[str, "LocalRule"]] = {}

    @cached_property
    def terms(self) -> list[Term]:
        """The rule multiplied out, so that a sum over rows is a few dot products."""
        trace = Trace(Symbol)
        variables = trace.variables(self.variables)
        post, weight = variables["post"], variables["weight"]

        def is_of_post(value: Value) -> bool:
            formula = trace.formula(variables, [value])
            return not (formula.uses("pre") or formula.uses("weight"))

        terms = []
        for factor, values in _multiplied_out(self(*variables.values()), {}):
            of_post = list(filter(is_of_post, values))
            rest = [value for value in values if value is not weight and not is_of_post(value)]
            if not rest:
                of_post, rest = of_post[:1], of_post[1:]
            formulas = (
                trace.formula({"post": post}, [math.prod(of_post)]),
                trace.formula(variables, [math.prod(rest)]),
            )
            terms.append(Term(factor, sum(value is weight for value in values), *formulas))
        return terms


def _multiplied_out(value: Any, known: dict[int, list[_Product]]) -> list[_Product]:
    if not isinstance(value, Value):
        return [(float(value), [])]
    if id(value) not in known:
        products: list[_Product] = []
        if value.operation in ("add", "subtract", "negative", "multiply"):
            *first, last = (_multiplied_out(operand, known) for operand in value.operands)
            if value.operation == "multiply":
                products = [(a * b, left + right) for a, left in first[0] for b, right in last]
            else:
                sign = 1 if value.operation == "add" else -1
                products = [*(first or [[]])[0], *((sign * a, factors) for a, factors in last)]
        is_short = max([len(products), *(len(factors) for _, factors in products)]) <= _MOST_TERMS
        known[id(value)] = products if products and is_short else [(1.0, [value])]
    return known[id(value)]


def local_rule(function: Callable[..., Any]) -> LocalRule:
    """A decorator that makes a learning rule for the connections into hidden neurons.

    Its mean over a batch, times the learning rate, is added to the weight.

    Args:
        function: of a connection's source, target and weight on one row, in NumPy's terms.

    >>> import wann
    >>> @wann.local_rule
    ... def hebb(pre, post, weight):
    ...     return pre * post - 0.1 * weight
    >>> wann.Training(learning_rule=hebb).describe()
    'hebb'
    """
    return LocalRule.of(function)


@LocalRule.register
def hebbian(pre: Any, post: Any, weight: Any) -> Any:
    """Oja's rule."""
    return post * (pre - post * weight)
