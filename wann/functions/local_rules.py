"""Learning rules: formulas by which a connection changes, from what it sees itself."""

import dataclasses
import difflib
import functools
import inspect
import math
from collections.abc import Callable
from contextvars import ContextVar
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from wann.errors import InputError, unknown
from wann.functions.formula import Formula
from wann.functions.function import MAX_FORMULA_STEPS, Function, formula_of, name_of
from wann.functions.rule_terms import VARIABLES, Term, factors_of, names_of, terms_of
from wann.functions.symbols import tracing
from wann.functions.trace import RECORDING, Value
from wann.settings import Settings

Feedback = Literal["symmetric", "random", "direct", "sign", "none"]
MAX_COEFFICIENTS, MAX_MEANS = 32, 4
_RUNNING_MEANS = ContextVar[tuple[tuple[Any, ...], list[Any]] | None]("means", default=None)
"""While a rule runs: its running means as they were, and as they have been worked out anew."""


class _Record(Settings):
    name: str = Field(min_length=1, max_length=100)
    formula: list[str] = Field(max_length=1 + MAX_FORMULA_STEPS)
    arguments: tuple[Literal["pre", "post", "weight", "error", "pre_error"], ...] = VARIABLES[:3]  # type: ignore[assignment]
    coefficients: dict[str, float] = Field(default_factory=dict, max_length=MAX_COEFFICIENTS)
    num_means: int = Field(0, ge=0, le=MAX_MEANS)
    feedback: Feedback | None = None
    uses_optimizer: bool = False


@dataclasses.dataclass(frozen=True, repr=False)
class LocalRule(Function):
    """Its formula gives the change and then each running mean, from `rule_terms.names_of`."""

    kind: ClassVar[str] = "local rule"
    built_in: ClassVar[dict[str, "LocalRule"]] = {}

    name: str
    formula: Formula
    arguments: tuple[str, ...]
    """The variables, as its function takes them."""
    defaults: tuple[tuple[str, float], ...] = ()
    """Its coefficients, with their values."""
    feedback: Feedback | None = None
    """How errors travel, unless the training says."""
    uses_optimizer: bool = False
    """Whether the optimizer takes the negative change for a gradient."""

    @classmethod
    def traced(cls, function: Callable[..., Any]) -> Self:
        name = name_of(getattr(function, "func", function), cls.kind)
        with tracing(f"the {cls.kind} {name}"):
            arguments, defaults = _parameters_of(function)
            results = functools.partial(_results_of, function, arguments, list(defaults))
            formula = formula_of(function, names_of(MAX_MEANS, len(defaults)), results)
        formula = formula._replace(variables=names_of(len(formula.results) - 1, len(defaults)))
        return cls(name, formula, tuple(arguments.values()), tuple(defaults.items()))

    @classmethod
    def from_record(cls, given: dict[str, Any]) -> Self:
        record = _Record.model_validate(given)
        variables = names_of(record.num_means, len(record.coefficients))
        return cls(
            record.name,
            Formula.parse(variables, record.formula, 1 + record.num_means),
            record.arguments,
            tuple(record.coefficients.items()),
            record.feedback,
            record.uses_optimizer,
        )

    @property
    def record(self) -> dict[str, Any]:
        more = {"coefficients": dict(self.defaults), "num_means": self.num_means}
        more |= {key: getattr(self, key) for key in ("arguments", "feedback", "uses_optimizer")}
        record = _Record.model_validate(super().record | more)
        return record.model_dump(mode="json", exclude_defaults=True)

    @classmethod
    def plastic(cls, given: Any) -> Self:
        """For a connection that changes during an episode."""
        rule = cls.of(given)
        if rule.sees_errors or rule.num_means:
            raise InputError(
                f"the rule {rule} needs errors or running means, and a plastic connection has only"
                " pre, post and weight"
            )
        return rule

    @property
    def num_means(self) -> int:
        return len(self.formula.results) - 1

    @property
    def sees_errors(self) -> bool:
        return self.formula.uses("error") or self.formula.uses("pre_error")

    @cached_property
    def terms(self) -> list[list[Term]]:
        """Of each result."""
        return terms_of(self.formula, self.num_means)

    @cached_property
    def are_factors(self) -> list[bool]:
        """For each coefficient, whether some term is multiplied by it."""
        names = self.formula.variables[len(VARIABLES) + self.num_means :]
        return list(map(factors_of(self.formula).__contains__, names))

    @property
    def is_gradient(self) -> bool:
        """Whether it is backprop's formula, for which the engines have a shorter way."""
        return self.formula == backprop.formula

    @property
    def is_zero(self) -> bool:
        return self.formula.results == ("0.0",)

    def __call__(self, *values: Any, **named: Any) -> Any:
        if self.num_means:
            raise InputError(f"the rule {self} keeps running means, so only a training can run it")
        given = dict(self.defaults) | dict(zip(self.arguments, values, strict=False)) | named
        keys = [*self.arguments, *dict(self.defaults)]
        if given.keys() != set(keys) or len(values) > len(self.arguments):
            raise TypeError(f"{self} takes {', '.join(keys)}")
        inputs = (given.get(key, 0.0) for key in (*VARIABLES, *dict(self.defaults)))
        return self.formula.run(RECORDING, inputs)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in dataclasses.fields(self))


def _parameters_of(function: Callable[..., Any]) -> tuple[dict[str, str], dict[str, float]]:
    """The variable that each argument stands for, and the coefficients.

    Three arguments may have any names, and are then pre, post and weight. A default that is no
    number stays as it is.
    """
    given = {key: each.default for key, each in inspect.signature(function).parameters.items()}
    names = [key for key in given if key in VARIABLES or given[key] is inspect.Parameter.empty]
    arguments = dict(zip(names, names, strict=True))
    for name in (name for name in names if name not in VARIABLES):
        arguments = dict(zip(names, VARIABLES, strict=False))
        is_misplaced = any(key != arguments[key] for key in arguments.keys() & set(VARIABLES))
        if len(names) != 3 or is_misplaced or difflib.get_close_matches(name, ["error"]):
            raise unknown("argument", name, VARIABLES)
    defaults = {
        key: float(default)
        for key, default in given.items()
        if key not in names and isinstance(default, Real) and not isinstance(default, bool)
    }
    if len(defaults) > MAX_COEFFICIENTS or not all(map(math.isfinite, defaults.values())):
        raise InputError(f"it may have {MAX_COEFFICIENTS} coefficients, which must be finite")
    return arguments, defaults


def _results_of(
    function: Callable[..., Any], arguments: dict[str, str], coefficients: list[str], *values: Any
) -> list[Any]:
    """The change and the running means, from a value for each of `names_of` with `MAX_MEANS`."""
    first_coefficient, later = len(VARIABLES) + MAX_MEANS, list[Any]()
    call = inspect.signature(function).bind_partial()
    call.arguments.update({key: values[VARIABLES.index(name)] for key, name in arguments.items()})
    call.arguments.update(zip(coefficients, values[first_coefficient:], strict=True))
    token = _RUNNING_MEANS.set((values[len(VARIABLES) : first_coefficient], later))
    try:
        return [function(*call.args, **call.kwargs), *later]
    finally:
        _RUNNING_MEANS.reset(token)


def local_rule(function: Callable[..., Any]) -> LocalRule:
    """A decorator that makes a learning rule.

    Its mean over a batch, times the learning rate, is added to the weight.

    Args:
        function: in NumPy's terms, for one connection on one row. It names whichever it needs of
            `pre`, `post`, `weight`, `error` and `pre_error`. Arguments whose defaults are numbers
            are its coefficients.

    >>> import wann
    >>> @wann.local_rule
    ... def mine(pre, error, weight, *, decay=0.1):
    ...     return -error * pre - decay * weight
    >>> wann.Training(learning_rule=mine, feedback="direct").describe()
    'mine under direct feedback'
    """
    return LocalRule.of(function)


def running_mean(value: Any, rate: Any) -> Any:
    """Inside a learning rule: a mean that the connection keeps, with the present row counted in.

    It starts at 0 in each training.

    Args:
        value: any expression of the rule's arguments.
        rate: the share by which each step moves the mean toward the batch's. A coefficient beyond
            0 or 1 counts as that bound.

    >>> import wann
    >>> @wann.local_rule
    ... def eligibility(pre, error, *, rate=0.3):
    ...     return -error * wann.running_mean(pre, rate)
    >>> eligibility.num_means
    1
    """
    if (running := _RUNNING_MEANS.get()) is None:
        raise InputError("running_mean is for use inside a wann.local_rule")
    earlier, later = running
    if len(later) == MAX_MEANS:
        raise InputError(f"it has over {MAX_MEANS} running means")
    is_traced = isinstance(earlier[0], Value)
    if is_traced and not isinstance(rate, Value) and not 0 <= rate <= 1:
        raise InputError(f"the rate of a running mean must be from 0 to 1, not {rate}")
    share = RECORDING["minimum"](RECORDING["maximum"](rate, 0), 1)  # A tuned one may stray.
    later.append(earlier[len(later)] * (1 - share) + share * value)
    return later[-1]


def _by_optimizer(name: str, feedback: Feedback) -> LocalRule:
    rule = dataclasses.replace(_DESCENT, name=name, feedback=feedback, uses_optimizer=True)
    return LocalRule.built_in.setdefault(name, rule)


_DESCENT = LocalRule.traced(lambda pre, error: -error * pre)
backprop = _by_optimizer("backprop", "symmetric")
_by_optimizer("feedback_alignment", "random")
_by_optimizer("direct_feedback_alignment", "direct")
_by_optimizer("sign_symmetry", "sign")


@LocalRule.register
def hebbian(pre: Any, post: Any, weight: Any) -> Any:
    """Oja's rule."""
    return post * (pre - post * weight)


@LocalRule.register
def bcm(pre: Any, post: Any, *, threshold_rate: float = 0.5) -> Any:
    """After Bienenstock, Cooper and Munro, with the mean square as the threshold."""
    return pre * post * (post - running_mean(post * post, threshold_rate))


@LocalRule.register
def last_layer() -> Any:
    return 0.0


@LocalRule.register
def term_pool(
    pre: Any,
    post: Any,
    weight: Any,
    error: Any,
    pre_error: Any,
    *,
    descent: float = 1.0,
    centring: float = 0.0,
    cross: float = 0.0,
    hebb: float = 0.0,
    oja: float = 0.0,
    push: float = 0.0,
    pull: float = 0.0,
    shift: float = 0.0,
    scale: float = 0.0,
    decay: float = 0.0,
) -> Any:
    """Terms for tuning or a search to choose from. It starts as plain descent."""
    return (
        -descent * error * pre
        + centring * error * running_mean(pre, 0.02)
        + cross * error * pre_error
        + hebb * post * pre
        - oja * post * post * weight
        + push * post * pre_error
        + pull * pre * pre_error
        + shift * error
        + scale * error * weight
        - decay * weight
    )


@LocalRule.register
def output_pool(
    pre: Any,
    error: Any,
    pre_error: Any,
    *,
    output_descent: float = 1.0,
    output_centring: float = 0.0,
    output_cross: float = 0.0,
) -> Any:
    """The same for the connections into the outputs, where every term needs the error."""
    return (
        -output_descent * error * pre
        + output_centring * error * running_mean(pre, 0.02)
        + output_cross * error * pre_error
    )
