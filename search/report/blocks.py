"""What a page is made of. The template escapes every text."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from search.report.canvas import rendered


@dataclass(frozen=True)
class Text:
    text: str
    is_code: bool = False
    is_wide: bool = False
    """Code that is not set in columns."""


@dataclass(frozen=True)
class Picture:
    description: str
    source: str
    """An SVG as a data address. As an image, it can neither run nor clash with another."""


@dataclass(frozen=True)
class Grid:
    """A table whose rows begin with their titles."""

    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    shades: Sequence[Sequence[float]] | None = None
    """From 0 to 1, for the cells after the titles."""


Block = Text | Picture | Grid


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)


def picture(description: str, draw: Callable[[], Figure]) -> Picture:
    encoded = base64.b64encode(rendered(draw, "svg")).decode()
    return Picture(description, f"data:image/svg+xml;base64,{encoded}")
