"""Matplotlib without a display, in one style, with users' text kept as text."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from wann.errors import warn

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00")
BLUE, ORANGE = COLOURS[:2]
GREY = "#8a8f98"

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "wann",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}
_DPI, _MOST_PIXELS = 170, 6000


def rendered(draw: Callable[[], Figure], kind: str) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as warned:
        warnings.filterwarnings("always", "Glyph")
        figure = draw()
        dpi = min(_DPI, _MOST_PIXELS / max(figure.get_size_inches()))
        metadata = {"Date": None, "Creator": None} if kind == "svg" else None
        figure.savefig(content, format=kind, dpi=dpi, bbox_inches="tight", metadata=metadata)
    of_fonts = [
        each for each in warned if re.match("Glyph|Matplotlib currently", str(each.message))
    ]
    if of_fonts and kind != "svg":  # There, the viewer's fonts draw the text.
        warn(
            ["the font lacks some letters of the names, which show as boxes; an .svg has them all"]
        )
    for each in warned:
        if each not in of_fonts:
            warnings.warn(each.message, stacklevel=2)
    return content.getvalue()


def caption(text: object, longest: int = 32) -> str:
    """On one line, and without the control characters that XML forbids."""
    line = "".join(each if each.isprintable() else " " for each in str(text))
    return line if len(line) <= longest else f"{line[: longest - 1]}…"
