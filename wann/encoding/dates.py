"""Dates and times of day, as seconds since 1970 in UTC."""

import contextlib
import datetime
import math
import re
from collections.abc import Sequence

import numpy as np

from wann.arrays import Doubles

ORDERS = "day-first", "month-first", "year-first"
_PARTS = re.compile(
    r"([^:]*?)[ ,T]{0,3}(?:(?<!\d)([012]?\d):([0-5]\d)(?::([0-6]\d(?:\.\d+)?))?"
    r" ?([ap]m)? ?(?:Z|UTC|GMT)? ?(?:([-+])(\d\d):?(\d\d)?)?)?",
    re.IGNORECASE | re.ASCII,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T][012]\d:[0-5]\d:[0-5]\d", re.ASCII)
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_MONTHS = {name[:n]: month for month, name in enumerate(_MONTH_NAMES, 1) for n in (3, 4, 9)}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_EPOCH, _LONGEST = datetime.date(1970, 1, 1), 60


class Dates:
    """Some texts, taken apart so that each way to read them costs little."""

    def __init__(self, texts: Sequence[str]) -> None:
        places: dict[str, int] = {}
        parts = list(map(_date_and_clock, texts))
        self._codes = np.array([places.setdefault(date, len(places)) for date, _ in parts], int)
        self._dates, self._clock = list(places), np.array([clock for _, clock in parts])

    def seconds(self, order: str, last_year: int) -> Doubles:
        """NaN for a text that is then no date. A year of two digits is no later than the last."""
        days = np.array([_days(date, order, last_year) for date in self._dates])
        return np.asarray(86_400 * days[self._codes] + self._clock)

    def readings(self, last_year: int) -> dict[str, Doubles]:
        """Under each order that reads the most texts."""
        each = {order: self.seconds(order, last_year) for order in ORDERS}
        most = max(np.isfinite(values).sum() for values in each.values())
        return {
            order: values for order, values in each.items() if np.isfinite(values).sum() == most
        }


def _date_and_clock(text: str) -> tuple[str, float]:
    if _ISO.fullmatch(text):  # The usual form needs less work.
        return text[:10], 3600 * int(text[11:13]) + 60 * int(text[14:16]) + int(text[17:])
    if not 0 < len(text) < _LONGEST or not (found := _PARTS.fullmatch(text)):
        return "", math.nan
    date, hour, minute, second, half, sign, zone_hour, zone_minute = found.groups("")
    hours = int(hour or 0)
    hours = hours % 12 + 12 * (half.lower() == "pm") if half else hours
    zone = (60 * int(zone_hour or 0) + int(zone_minute or 0)) * (-1 if sign == "-" else 1)
    clock = 60 * (60 * hours + int(minute or 0) - zone) + float(second or 0)
    return date, clock if date or hour else math.nan


def _days(date: str, order: str, last_year: int) -> float:
    if not date:
        return 0
    date = re.sub(
        r"^(\d{4})-?Q([1-4])$", lambda match: f"{match[1]}-{3 * int(match[2]) - 2:02}", date
    )
    date = re.sub(r"^(\d{4})[M/](\d\d)$", r"\1-\2", date)
    date = re.sub(r"^(\d\d?)[-/]((?:19|20)\d\d)$", lambda match: f"{match[2]}-{match[1]:0>2}", date)
    date = re.sub(r"^([A-Za-z]{3}-\d\d)$", r"1-\1", date)  # As a spreadsheet shows a month.
    if re.fullmatch(r"\d{4}-?W\d\d", date):
        with contextlib.suppress(ValueError):
            date = str(datetime.date.fromisocalendar(int(date[:4]), int(date[-2:]), 1))
    words = re.split(r"(?:(?<=\d)(?:st|nd|rd|th))?[-/., ]+", _WEEKDAY.sub("", date.lower()))
    named = [word for word in words if word in _MONTHS]
    numbers = [word for word in words if re.fullmatch("[0-9]{1,4}", word)]
    if len(named) > 1 or len(named) + len(numbers) != len(words):
        return math.nan
    if re.fullmatch(r"\d{4}-\d\d", date) or (named and [len(word) for word in numbers] == [4]):
        numbers.append("1")
    with contextlib.suppress(ValueError):  # Too few or too many numbers, or no such day.
        if named:
            numbers.insert(1, str(_MONTHS[named[0]]))
        day, month, year = numbers
        if len(day) == 4 or (order == "year-first" and not named):
            day, year = year, day
        elif order == "month-first" and not (named or "." in date):
            day, month = month, day
        if len(year) in (2, 4) and len(day) <= 2:
            full_year = int(year) if len(year) == 4 else last_year - (last_year - int(year)) % 100
            return (datetime.date(full_year, int(month), int(day)) - _EPOCH).days
    return math.nan
