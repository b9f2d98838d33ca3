"""What a user can say about a table and its splits, overruling what would be inferred."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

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


def _in_known_order(axes: tuple[str, ...]) -> tuple[str, ...]:
    if sorted(set(axes) - {"channels"}) not in (["steps"], ["height", "width"]) or len(
        set(axes)
    ) < len(axes):
        raise InputError("name steps, or height and width, with or without channels, each once")
    return axes


def _between_commas(axes: Any) -> Any:
    return [word.strip().lower() for word in axes.split(",")] if isinstance(axes, str) else axes


Axes = Annotated[tuple[str, ...], BeforeValidator(_between_commas), AfterValidator(_in_known_order)]


class Preparation(Settings):
    target: Name | tuple[Name, ...] | None = None
    """The name of the column or array to predict. Several columns of amounts may be listed."""
    ignore: Names = ()
    """These columns are left out of the features, as in [id]."""
    group: Name | None = None
    """Rows that share this column's value stay in one split."""
    time: Name | None = None
    """The rows that are latest by this column are held out."""
    weight: Name | None = None
    """This column says how much each row counts."""
    task: TaskKind | None = None
    """The task is classification or regression. With null, the target decides."""
    axes: Axes | None = None
    """An array of signals or images has these axes after its first, as in steps,channels.

    The others are height and width. With null, the array's shape decides, and wann says how.
    """
    window: int | None = Field(None, ge=2, le=100_000)
    """A recording, which has a row for each sample, is cut into windows of this many samples."""
    hop: int | None = Field(None, ge=1)
    """A window starts this many samples after the one before. With null, it is half a window."""
    class_weights: Literal["balanced"] | dict[Name, PositiveFloat] | None = None
    """Classes count by these weights, as in {fraud: 20}, or alike with balanced.

    The weights move the decision, and leave the probabilities as they are.
    """
    merge_case: bool = False
    """With true, words like AA, Aa and aa are one class or category. Otherwise wann asks."""
    keep_case: Names = ()
    """In these columns, letter case tells the classes or categories apart."""

    columns: dict[Name, ColumnChoice] = Field(default_factory=dict)
    """These kinds overrule what wann takes a column for, as in {zip: category}."""
    gaps: Names | None = None
    """These cells stand for no value, in place of ?, NA and the like."""
    decimal: DecimalMark | None = None
    """The decimal mark is point or comma, where a file leaves that open."""
    dates: DateOrder | None = None
    """Dates are day-first, month-first or year-first, where a file leaves that open."""
    last_year: int | None = Field(None, ge=100, le=9999)
    """Two digits mean no year later than this. With null, the dates decide."""
    max_categories: int | None = Field(None, ge=1)
    """This many categories of a column get an input of their own. With null, up to 100 do."""
    standardise: bool | None = None
    """With true, inputs are scaled to mean 0 and deviation 1.

    With null, files are scaled and IDX images are not. The scale is fitted on the training rows,
    for each column by itself and for all pixels alike.
    """

    test_fraction: float = Field(0.2, ge=0, le=0.5)
    """This share of the rows is held out for reports alone.

    It may be 0, and does not apply if the data has a test split.
    """
    validation_fraction: float | None = Field(0.1, ge=0, le=0.5)
    """This share of the other rows is held out for evaluation_period validation.

    With null it is a twentieth, or none if there are fewer than 500 rows or 20 groups.
    """
    split_seed: int = Field(0, ge=0)
    """This seed decides which rows are held out."""

    @model_validator(mode="after")
    def _several_targets_are_amounts(self) -> Self:
        if len(names_in(self.target)) > 1 and self.task == "classification":
            raise InputError("several targets are for regression; search for each class apart")
        if self.hop and not self.window:
            raise InputError("hop goes with a window")
        if self.window and self.axes:
            raise InputError("window is for a recording and axes for an array, so give only one")
        return self

    def choice_for(self, column: object) -> ColumnChoice | None:
        """What the user has said that it is. A column without a name goes by its place."""
        choices = {column_key(name): choice for name, choice in self.columns.items()}
        return choices.get(column_key(str(column))) if choices else None

    def is_time(self, column: object) -> bool:
        return self.time is not None and column_key(self.time) == column_key(str(column))

    def keeps_case(self, column: object) -> bool:
        return column_key(str(column)) in map(column_key, self.keep_case)

    @property
    def holds_out_rows(self) -> bool:
        """Whether a split is sure to be taken from the training rows."""
        return bool(self.test_fraction or self.validation_fraction)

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
