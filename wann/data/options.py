"""What a user can say about a table and its splits, overruling what would be inferred."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from wann.errors import InputError
from wann.settings import Settings

TaskKind = Literal["classification", "regression"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]
ColumnChoice = Literal["number", "linear", "log", "category", "date"]

GAPS = ("?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null")


def _text(name: Any) -> Any:
    """YAML reads the name 2020 as a number."""
    return str(name) if isinstance(name, int | float) else name


def _one_or_several(names: Any) -> Any:
    return [names] if isinstance(names, str | int | float) else names


Name = Annotated[str, BeforeValidator(_text)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_one_or_several)]


class Preparation(Settings):
    target: Name | tuple[Name, ...] | None = None
    ignore: Names = ()
    group: Name | None = None
    time: Name | None = None
    weight: Name | None = None
    task: TaskKind | None = None
    class_weights: Literal["balanced"] | dict[Name, PositiveFloat] | None = None
    merge_case: bool = False

    columns: dict[Name, ColumnChoice] = Field(default_factory=dict)
    gaps: Names | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    max_categories: int | None = Field(None, ge=1)
    standardise: bool | None = None
    """By default true, except for pictures that are brought to [0, 1]."""

    test_fraction: float = Field(0.2, ge=0, le=0.5)
    validation_fraction: float = Field(0.1, ge=0, le=0.5)
    split_seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _several_targets_are_amounts(self) -> Self:
        if len(names_in(self.target)) > 1 and self.task == "classification":
            raise InputError("several targets are for regression; search for each class apart")
        return self


def names_in(target: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (target,) if isinstance(target, str) else target or ()


def numbers_among(gaps: Sequence[str] | None) -> list[float]:
    """The gaps that are numbers, such as -9999, and so can be spelt in several ways."""
    return [float(word) for word in gaps or () if re.fullmatch(r"-?\d{1,30}(\.\d*)?", word)]


def gaps_of(words: Sequence[str] | None) -> Sequence[str]:
    """In a feature, None is one too: pandas reads it so, and a DataFrame should match its file."""
    return (*GAPS, "None") if words is None else words
