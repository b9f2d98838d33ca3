"""What activations, losses and local rules have in common."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Self

from pydantic import Field

from wann.errors import InputError, blaming, unknown
from wann.functions.agreement import plain_numbers, require_agreement, sample_rows, without_draws
from wann.functions.derivatives import derivative
from wann.functions.formula import Formula
from wann.functions.imports import imported, names_code
from wann.functions.symbols import Symbol, single, tracing
from wann.functions.trace import RECORDING, Trace
from wann.settings import Settings

MAX_FORMULA_STEPS, _LONGEST_NAME, _ROWS_COMPARED = 200, 100, 32


class _Record(Settings):
    name: str = Field(min_length=1, max_length=_LONGEST_NAME)
    formula: list[str] = Field(max_length=1 + MAX_FORMULA_STEPS)


class Function:
    """A name and a formula. It can be called on numbers and arrays, and inside another."""

    kind: ClassVar[str]
    variables: ClassVar[tuple[str, ...]]
    built_in: ClassVar[dict[str, Any]]

    def __init__(self, name: str, formula: Formula) -> None:
        self.name, self.formula, self._hash = name, formula, hash((name, formula))

    @property
    def __name__(self) -> str:
        return self.name

    @classmethod
    def traced(cls, function: Callable[..., Any]) -> Self:
        name = name_of(function, cls.kind)
        with tracing(f"the {cls.kind} {name}({', '.join(cls.variables)})"):
            return cls(name, formula_of(function, cls.variables, lambda *row: [function(*row)]))

    @classmethod
    def from_record(cls, given: dict[str, Any]) -> Self:
        record = _Record.model_validate(given)
        return cls(record.name, Formula.parse(cls.variables, record.formula))

    @property
    def record(self) -> dict[str, Any]:
        return {"name": self.name, "formula": self.formula.lines()}

    @classmethod
    def register(cls, function: Callable[..., Any]) -> Self:
        """A decorator for the built-in ones, which settings and files then know by name."""
        function.__name__ = function.__name__.rstrip("_")  # As for abs, which Python has taken.
        traced = cls.built_in[function.__name__] = cls.traced(function)
        return traced

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a built-in one's name, "my_module:name", a Python function or a file's record."""
        if isinstance(given, str) and names_code(given):
            given = imported(given)
        if isinstance(given, str):
            if given not in cls.built_in:
                raise unknown(cls.kind, given, cls.built_in)
            given = cls.built_in[given]
        if isinstance(given, cls):
            return given
        if isinstance(given, dict):
            with blaming(f"the {cls.kind}"):
                return cls.from_record(given)
        if isinstance(given, Function) or not callable(given):
            raise InputError(f"{given!r:.60} is no {cls.kind}")
        return cls.traced(given)

    @classmethod
    def setting(cls, given: Any) -> "str | Self":
        """As settings and networks give it: a built-in one as its name."""
        function = cls.of(given)
        return function.name if cls.built_in.get(function.name) == function else function

    @cached_property
    def slope(self) -> Formula:
        return derivative(self.formula)

    def __call__(self, *values: Any) -> Any:
        return self.formula.run(RECORDING, values)[0]

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(other) is type(self) and (self.name, self.formula) == (other.name, other.formula)
        )

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.formula)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"


def as_record(function: "str | Function") -> Any:
    """As JSON values."""
    return function if isinstance(function, str) else function.record


def name_of(function: Callable[..., Any], kind: str) -> str:
    return str(getattr(function, "__name__", kind))[:_LONGEST_NAME]


def formula_of(
    function: Callable[..., Any], names: tuple[str, ...], results: Callable[..., list[Any]]
) -> Formula:
    """`results` calls the function, with a value for each of the names."""
    trace = Trace(Symbol)
    variables = trace.variables(names)
    traced = list(map(single, without_draws(function, *variables.values(), through=results)))
    rows = sample_rows(_ROWS_COMPARED * min(3, len(names)), len(names))
    plain = [plain_numbers(results(*row)) for row in rows]
    formula = trace.formula(variables, traced)
    if len(formula.steps) > MAX_FORMULA_STEPS:
        raise InputError(f"it has over {MAX_FORMULA_STEPS} operations")
    require_agreement(formula, rows, plain)
    return formula
