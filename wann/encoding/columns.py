"""What a table's column is, and which inputs it gives."""

import contextlib
import unicodedata
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from wann.encoding.options import DateOrder
from wann.errors import InputError
from wann.settings import Settings

OTHER = -1
"""The code of a text that is not among a column's categories."""
Cycle = Literal["year", "week", "day"]
CYCLE_SECONDS: dict[Cycle, float] = {"year": 365.2425 * 86_400, "week": 7 * 86_400, "day": 86_400}


class Column(Settings):
    """A number or date gives its value, and a sine and cosine for each of its `cycles`.

    A category gives an input for each of its `categories`, and any other value sets none of them.
    With `has_gaps`, one more input says whether the cell is a gap.
    """

    kind: Literal["number", "category", "date"] = "number"
    has_gaps: bool = False
    categories: tuple[float, ...] | tuple[str, ...] = ()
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
    log: tuple[float, PositiveFloat] | None = None
    """A centre and a width: with z = (value - centre) / width, it gives sign(z) log(1 + |z|)."""
    cycles: tuple[Cycle, ...] = ()
    order: DateOrder | None = None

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

    def codes_of(self, texts: Iterable[str]) -> list[int]:
        """A text that is no category may still be one in another letter case, or as a number."""
        exact = {str(text): code for code, text in enumerate(self.categories)}
        loose: dict[object, int] = {}
        for meaning, code in zip(map(_loosely, exact), exact.values(), strict=True):
            loose[meaning] = OTHER if meaning in loose else code
        composed = (unicodedata.normalize("NFC", text) for text in texts)
        return [exact[t] if t in exact else loose.get(_loosely(t), OTHER) for t in composed]

    @property
    def limits(self) -> tuple[float, float]:
        """As far beyond the bulk of the training rows, on each side, as that is wide."""
        if self.range is None:
            return -float("inf"), float("inf")
        low, high = self.bulk or self.range
        return low - (high - low), high + (high - low)

    def input_names(self, name: str) -> list[str]:
        if self.kind == "category":
            labels = (each if isinstance(each, str) else f"{each:.15g}" for each in self.categories)
            names = [f"{name} = {label}" for label in labels]
        else:
            names = [f"{name} (log)" if self.log else name]
            names += [f"{name} ({cycle}, {f})" for cycle in self.cycles for f in ("sin", "cos")]
        return names + [f"{name} is missing"] * self.has_gaps

    @property
    def num_inputs(self) -> int:
        own = len(self.categories) if self.kind == "category" else 1 + 2 * len(self.cycles)
        return own + self.has_gaps


def _loosely(text: str) -> object:
    with contextlib.suppress(ValueError):
        return float(text)
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
