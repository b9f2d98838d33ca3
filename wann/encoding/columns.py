"""What a table's column is, and which inputs it gives."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from wann.encoding.options import DateOrder, DecimalMark
from wann.errors import InputError
from wann.settings import Settings

Cycle = Literal["year", "week", "day"]
CYCLE_SECONDS: dict[Cycle, float] = {"year": 365.2425 * 86_400, "week": 7 * 86_400, "day": 86_400}
_REACH_BACK = 10
"""New rows come after the old ones, so a value far before them is a placeholder."""


class Column(Settings):
    """A number or date gives its value, and a sine and cosine for each of its `cycles`.

    A category gives an input for each of its `categories`, and any other value sets none of them.
    With `has_gaps`, one more input says whether the cell is a gap. A field's default is what
    networks mean that were saved before it existed.
    """

    kind: Literal["number", "category", "date", "unused"] = "number"
    has_gaps: bool = False
    categories: tuple[float, ...] | tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()
    """The other ways in which the training rows wrote those."""
    keeps_case: bool = False
    fill: float = 0.0
    """Takes the place of a gap."""
    sentinels: tuple[float, ...] = ()
    """Numbers that stand for a gap, such as -9999."""
    range: tuple[float, float] | None = None
    """Of the training rows."""
    bulk: tuple[float, float] | None = None
    """The range without a few far outliers, if there are any."""
    is_limited: bool = False
    """Whether a value beyond `limits` is taken as the limit."""
    reach: PositiveFloat | None = None
    """A trend carries on for so many times the width of its range. Further off, a cell is wild."""
    log: tuple[float, PositiveFloat] | None = None
    """A centre and a width: with z = (value - centre) / width, it gives sign(z) log(1 + |z|)."""
    cycles: tuple[Cycle, ...] = ()
    order: DateOrder | None = None
    last_year: int = Field(2068, ge=100, le=9999)
    """The latest that a year of two digits can mean."""
    decimal: DecimalMark | None = None
    unit: str | None = None
    """As the training rows wrote it, or empty. With None, 35% is 35 and not 0.35."""
    bare_seconds: PositiveFloat = 1.0
    """What a number without a unit counts: 60 if the training rows wrote minutes."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.cycles if self.kind == "category" else self.categories:
            raise InputError("a column cannot be both a category and a number or date")
        return self

    @property
    def is_text(self) -> bool:
        """Then a cell's number is its place among the categories."""
        is_numeric = self.categories and not isinstance(self.categories[0], str)
        return self.kind == "category" and not is_numeric

    @property
    def codes(self) -> list[float]:
        """The number that stands for each category."""
        return list(map(float, range(len(self.categories)) if self.is_text else self.categories))

    @property
    def limits(self) -> tuple[float, float]:
        """As far beyond the bulk of the training rows as that is wide, or as a trend reaches."""
        if self.range is None:
            return -float("inf"), float("inf")
        low, high = self.bulk or self.range
        reach = self.reach or 1
        return low - min(reach, _REACH_BACK) * (high - low), high + reach * (high - low)

    def input_names(self, name: str) -> list[str]:
        if self.kind in ("category", "unused"):
            labels = (each if isinstance(each, str) else f"{each:.15g}" for each in self.categories)
            names = [f"{name} = {label}" for label in labels]
        else:
            names = [f"{name} (log)" if self.log else name]
            names += [f"{name} ({cycle}, {f})" for cycle in self.cycles for f in ("sin", "cos")]
        return names + [f"{name} is missing"] * self.has_gaps

    @property
    def num_inputs(self) -> int:
        count = (
            1 + 2 * len(self.cycles) if self.kind in ("number", "date") else len(self.categories)
        )
        return count + self.has_gaps
