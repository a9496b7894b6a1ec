"""Ranges of a time series, between numbers or between dates."""

import math
from collections.abc import Hashable
from datetime import UTC, datetime

from headstart.errors import Unreadable
from headstart.scoring.kinds.base import Value
from headstart.scoring.kinds.span import PlacedSpan, as_number

_LEAP_YEAR = datetime(2000, 1, 1)  # fills in what a time format leaves out
_LONGEST_DATE = 100  # characters


class SeriesRange(PlacedSpan):
    code = 15
    name = "series_range"
    plural = "ranges"
    types = ("timeserieslabels",)
    fields = {"start": float | str, "end": float | str}

    def fits(self, value: Value) -> bool:
        return isinstance(value.start, str)  # the other spans are asked first

    def geometry(self, value: Value) -> Hashable:
        return value.start, value.end

    def place(self, values: list[Value]) -> list[tuple[float, float]]:
        """Reads dates in the labeling config's own format, with the day or the month first.

        Of those two readings, it takes the one that keeps the dates closer together.
        """
        ends = {end for value in values for end in (value.start, value.end)}
        readings = [{end: _position(end, first) for end in ends} for first in (False, True)]
        position = min(readings, key=lambda found: max(found.values()) - min(found.values()))
        return [(position[value.start], position[value.end]) for value in values]


def _position(end: float | str | None, day_first: bool) -> float:
    """Converts a date to seconds since 1970. A number stays what it is."""
    if not isinstance(end, str) or as_number(end) is not None:
        return math.nan if end is None else float(end)
    try:
        moment = _parse(end[:_LONGEST_DATE], day_first)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, ArithmeticError):
        raise Unreadable(f"a range needs a number or a date, not {end[:40]!r}") from None


def _parse(date: str, day_first: bool) -> datetime:
    try:
        return datetime.fromisoformat(date)
    except ValueError:
        from dateutil import parser  # type: ignore[import-untyped]

        day_first = day_first and not date[:4].isdecimal()  # a year is followed by its month
        moment: datetime = parser.parse(date, default=_LEAP_YEAR, dayfirst=day_first, ignoretz=True)
        return moment
