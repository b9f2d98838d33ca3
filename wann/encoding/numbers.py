"""Numbers as people write them: with separators, a currency, a percent sign or another unit."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles

CURRENCIES = "$", "€", "£", "¥", "₹"
PERCENT, SECONDS = "%", "s"
MEANINGS = {PERCENT: "35% is 0.35", SECONDS: "in seconds"}
"""The units that change a number."""
NO_NUMBER = "[-\u2013\u2014*.#?_]*|n[./]?[ad][.]?|na[nt]|null|none|missing|unknown|#[a-z/0]+[!?]"
"""Among numbers or dates these can only be gaps. Among texts they may be categories."""

_CURRENCY = f"[{''.join(CURRENCIES)}]"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY}|%)? ?(?P<inner_sign>[-+]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?:[eE](?P<exponent>[-+]?\d{1,4}))?(?P<minus>-?)"
    rf" ?(?P<size>[kKMB]|bn|[mb](?= ?{_CURRENCY}))?(?![^\W\d])"
    rf" ?(?P<after>{_CURRENCY}|%|)"
)
_WITH_UNIT = re.compile(r"(.*?\d) ?((?:°|[^\W\d_])[\w°/]{0,11})")
_SIZES = {"k": 3, "m": 6, "b": 9, "bn": 9}
_LENGTHS = {
    name: length
    for names, length in (
        ("ns", 1e-9),
        ("us µs μs", 1e-6),
        ("ms", 1e-3),
        ("s sec secs second seconds", 1),
        ("min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86_400),
        ("week weeks", 604_800),
    )
    for name in names.split()
}
_PART = r"(\d+(?:\.\d+)?)"
_DURATIONS = (
    re.compile(rf"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d):{_PART}"),
    re.compile(r"()()(\d+):([0-5]\d\.\d+)"),
    re.compile(rf"(?:(\d+) ?d ?)?(?:(\d+) ?h ?)?(?:(\d+) ?m(?:in)? ?)?(?:{_PART} ?s)?"),
    re.compile(rf"P(?:(\d+)D)?T(?:(\d+)H)?(?:(\d+)M)?(?:{_PART}S)?"),
)


def _digits_with(mark: str, other: str) -> re.Pattern[str]:
    in_lakhs = rf"[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[ '{other}]\d{{3}})+|{in_lakhs}"
    return re.compile(rf"({whole}|)(?:[{mark}](\d*))?", re.ASCII)


_DIGITS = _digits_with(".", ","), _digits_with(",", ".")
_PLAIN_SIGNS = str.maketrans("\u2212\u00a0\u202f\u2019", "-  '")


class Numbers(NamedTuple):
    """What some texts say under each decimal mark, with NaN for one that is then no number."""

    point: Doubles
    comma: Doubles
    units: dict[str, NDArray[np.bool_]]
    """Which of the texts have each unit."""

    def under(self, mark: str) -> Doubles:
        return self.point if mark == "point" else self.comma

    @property
    def marks(self) -> list[str]:
        """Those that read the most texts."""
        counts = {mark: np.isfinite(self.under(mark)).sum() for mark in ("point", "comma")}
        return [mark for mark, count in counts.items() if count == max(counts.values())]

    @property
    def sure_mark(self) -> str | None:
        """The only one that reads them, if they are numbers for the most part."""
        mark, *others = self.marks
        is_numeric = 2 * np.isfinite(self.under(mark)).sum() >= len(self.point) - 1
        return mark if is_numeric and not others else None

    @property
    def is_open(self) -> NDArray[np.bool_]:
        """The texts like 1,234 that the marks read differently, unless another text settles it."""
        is_number = np.isfinite(self.point) & np.isfinite(self.comma)
        return np.asarray((self.point != self.comma) & is_number & (len(self.marks) > 1))


def is_no_number(text: str) -> bool:
    return bool(re.fullmatch(NO_NUMBER, text.lower()))


def seconds_in_unit(text: str) -> float:
    """60 for "90 min", and 1 for a text without such a word."""
    parts = _WITH_UNIT.fullmatch(text)
    return _LENGTHS.get(parts[2], 1) if parts and _WRITTEN.fullmatch(parts[1]) else 1


def numbers_in(texts: Sequence[str]) -> Numbers:
    parsed = np.array([_number(text) for text in texts], object).reshape(-1, 3)
    units = {unit: parsed[:, 2] == unit for unit in sorted(set(parsed[:, 2]) - {""})[:20]}
    point, comma = parsed[:, :2].T.astype(float)
    # A column with more units than that holds codes, and no numbers.
    is_known = np.any([parsed[:, 2] == "", *units.values()], axis=0)
    return Numbers(np.where(is_known, point, np.nan), np.where(is_known, comma, np.nan), units)


def _number(text: str) -> tuple[float, float, str]:
    text = text.translate(_PLAIN_SIGNS)
    if text.lower() in ("true", "false"):
        return float(text.lower() == "true"), float(text.lower() == "true"), ""
    if text[:1] == "(" and text[-1:] == ")":
        text = f"-{text[1:-1].strip()}"
    if text.endswith("m") and any(sign in text for sign in CURRENCIES):
        text = f"{text[:-1]}M"
    is_kelvin = re.fullmatch(r"\d{4,} ?K", text)  # Four million is not written as 4000K.
    if not is_kelvin and (found := _WRITTEN.fullmatch(text)):
        return _written(found)
    if (parts := _WITH_UNIT.fullmatch(text)) and (found := _WRITTEN.fullmatch(parts[1])):
        point, comma, unit = _written(found)
        if not unit:
            length = _LENGTHS.get(parts[2], 1)
            return point * length, comma * length, SECONDS if parts[2] in _LENGTHS else parts[2]
    for pattern in _DURATIONS:
        if (found := pattern.fullmatch(text)) and any(found.groups()):
            days, hours, minutes, seconds = (float(part or 0) for part in found.groups())
            total = 86_400 * days + (60 * (60 * hours + minutes) + seconds)
            return total, total, SECONDS
    return math.nan, math.nan, ""


def _written(found: re.Match[str]) -> tuple[float, float, str]:
    unit, signs = found["before"] or found["after"], found.group("sign", "inner_sign", "minus")
    exponent = int(found["exponent"] or 0) + _SIZES.get((found["size"] or "").lower(), 0)
    # Moving the exponent rounds once, so 7% is the very number that 0.07 is.
    form = f"{'-' * ('-' in signs)}0{{}}.{{}}e{exponent - 2 * (unit == PERCENT)}"
    point, comma = (
        float(form.format(re.sub(r"\D", "", parts[1]), parts[2] or ""))
        if (parts := pattern.fullmatch(found["digits"])) and len("".join(signs)) < 2
        else math.nan
        for pattern in _DIGITS
    )
    return point, comma, unit
