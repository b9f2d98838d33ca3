"""What a user can say about a table and its splits, overruling what would be inferred."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from wann.encoding.words import column_key
from wann.errors import InputError
from wann.settings import Settings

TaskKind = Literal["classification", "regression"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first", "year-first"]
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
    """The column or array to predict, or a list of columns of amounts."""
    ignore: Names = ()
    """Columns that are not features, such as [id]."""
    group: Name | None = None
    """A column. Rows that share its value stay in one split."""
    time: Name | None = None
    """A column. The latest rows are held out."""
    weight: Name | None = None
    """A column that says how much each row counts."""
    task: TaskKind | None = None
    """classification or regression. With null, the target decides."""
    class_weights: Literal["balanced"] | dict[Name, PositiveFloat] | None = None
    """balanced, or a weight for some of the classes.

    As in {fraud: 20}. They move the decision, and leave the probabilities as they are.
    """
    merge_case: bool = False
    """Whether words like AA, Aa and aa are one class or category. Otherwise wann asks."""
    keep_case: Names = ()
    """Columns in which letter case tells the classes or categories apart."""

    columns: dict[Name, ColumnChoice] = Field(default_factory=dict)
    """Overrules what a column is, as in {zip: category}."""
    gaps: Names | None = None
    """What stands for no value, in place of ?, NA and the like."""
    decimal: DecimalMark | None = None
    """point or comma, for a file that leaves it open."""
    dates: DateOrder | None = None
    """day-first, month-first or year-first, for a file that leaves it open."""
    last_year: int | None = Field(None, ge=100, le=9999)
    """The latest year that two digits can mean. With null, the dates decide."""
    max_categories: int | None = Field(None, ge=1)
    """Of one column, that get an input. null is up to 100."""
    standardise: bool | None = None
    """To mean 0 and deviation 1. With null, files are and IDX images not.

    It is fitted on the training rows: each column by itself, and all pixels alike.
    """

    test_fraction: float = Field(0.2, ge=0, le=0.5)
    """Held out for reports alone, unless there is a test split. May be 0."""
    validation_fraction: float | None = Field(0.1, ge=0, le=0.5)
    """Of the other rows, for evaluation_period validation.

    null is a twentieth, or none of fewer than 500 rows or 20 groups.
    """
    split_seed: int = Field(0, ge=0)
    """Decides which rows are held out."""

    @model_validator(mode="after")
    def _several_targets_are_amounts(self) -> Self:
        if len(names_in(self.target)) > 1 and self.task == "classification":
            raise InputError("several targets are for regression; search for each class apart")
        return self

    def choice_for(self, column: object) -> ColumnChoice | None:
        """What the user has said that it is. A column without a name goes by its place."""
        choices = {column_key(name): choice for name, choice in self.columns.items()}
        return choices.get(column_key(str(column))) if choices else None

    def is_time(self, column: object) -> bool:
        return self.time is not None and column_key(self.time) == column_key(str(column))

    def keeps_case(self, column: object) -> bool:
        return column_key(str(column)) in map(column_key, self.keep_case)

    def validation_share(self, num_rows: int, num_groups: int | None = None) -> float:
        if self.validation_fraction is not None:
            return self.validation_fraction
        return 0.05 * (num_rows >= 500 and (num_groups is None or num_groups >= 20))


def names_in(target: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (target,) if isinstance(target, str) else target or ()


def numbers_among(gaps: Sequence[str] | None) -> list[float]:
    """The gaps that are numbers, such as -9999, and so can be spelt in several ways."""
    return [float(word) for word in gaps or () if re.fullmatch(r"-?\d{1,30}(\.\d*)?", word)]


def gaps_of(words: Sequence[str] | None) -> Sequence[str]:
    """In a feature, None is one too: pandas reads it so, and a DataFrame should match its file."""
    return (*GAPS, "None") if words is None else words
