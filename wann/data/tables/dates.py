"""Dates and times of day, as seconds since 1970 in UTC."""

import contextlib
import datetime
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wann.arrays import Doubles
from wann.encoding.options import DateOrder

_PARTS = (
    r"(?i)^(?P<date>[^:]*?)[ ,T]*(?:(?P<hour>[012]?\d):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_MONTHS = {name[:n]: month for month, name in enumerate(_MONTH_NAMES, 1) for n in (3, 4, 9)}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_EPOCH = datetime.date(1970, 1, 1)
_LAST_YEAR_OF_THIS_CENTURY = 68  # As POSIX reads a year of two digits.


def seconds_of(texts: Any) -> dict[DateOrder, Doubles]:
    """Per text, its time or NaN, under each order of day and month."""
    parts = pc.extract_regex(texts, _PARTS)

    def part(name: str) -> Any:
        return pc.struct_field(parts, name).fill_null("")

    def number(name: str) -> Doubles:
        return np.asarray(pc.utf8_lpad(part(name), 1, "0").cast(pa.float64()))

    half = np.asarray(pc.ascii_lower(part("half")))
    hours = np.where(half == "", number("hour"), number("hour") % 12 + 12 * (half == "pm"))
    zone = 60 * number("zone_hour") + number("zone_minute")
    minutes = 60 * hours + number("minute") - np.where(np.asarray(part("sign")) == "-", -zone, zone)
    clock = 60 * minutes + number("second")
    dates = pc.dictionary_encode(part("date"))
    is_only_time = np.asarray(pc.and_(pc.equal(part("date"), ""), pc.not_equal(part("hour"), "")))

    def read(is_day_first: bool) -> Doubles:
        days = np.array([_days(date, is_day_first) for date in dates.dictionary.to_pylist()])
        return np.asarray(86_400 * np.where(is_only_time, 0, days[dates.indices]) + clock)

    return {"day-first": read(True), "month-first": read(False)}


def _days(date: str, is_day_first: bool) -> float:
    words = re.split(r"(?:(?<=\d)(?:st|nd|rd|th))?[-/., ]+", _WEEKDAY.sub("", date.lower()))
    named = [word for word in words if word in _MONTHS]
    numbers = [word for word in words if re.fullmatch("[0-9]{1,4}", word)]
    if len(named) > 1 or len(named) + len(numbers) != len(words):
        return np.nan
    if re.fullmatch(r"\d{4}-\d\d", date) or (named and [len(word) for word in numbers] == [4]):
        numbers.append("1")
    with contextlib.suppress(ValueError):  # Too few or too many numbers, or no such day.
        if named:
            numbers.insert(1, str(_MONTHS[named[0]]))
        day, month, year = numbers
        if len(day) == 4:
            day, year = year, day
        elif not (named or is_day_first or "." in date):
            day, month = month, day
        century = 2000 if int(year) <= _LAST_YEAR_OF_THIS_CENTURY else 1900
        if len(year) in (2, 4):
            full_year = int(year) + century * (len(year) == 2)
            return (datetime.date(full_year, int(month), int(day)) - _EPOCH).days
    return np.nan
