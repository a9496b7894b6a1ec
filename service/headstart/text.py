"""Small helpers for text that comes from users or goes to them."""

import json
from typing import Any

from msgspec import Struct

from headstart.errors import HeadstartError, InputError

Json = dict[str, Any]  # a JSON object


def parse_json(data: bytes, source: str) -> Any:
    """Parses a small document, in any Unicode encoding, with or without a byte-order mark."""
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    for key, value in pairs:
        if found[key] is not value and found[key] != value:
            raise ValueError(f"{key!r} is given twice")
    return found


def printable(text: str) -> str:
    """Replaces control characters, so that the text cannot steer a terminal or forge a log."""
    return "".join(character if character.isprintable() else " " for character in text)


def error_line(error: BaseException) -> str:
    """An error as one line for the user. One that Headstart did not foresee names its type."""
    if isinstance(error, HeadstartError):
        return printable(str(error))
    return printable(f"{type(error).__name__}: {error}"[:300])


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def percent(share: float) -> str:
    """Formats a share, never rounded up to a level's start or to 100%: 89.7% is not excellent."""
    whole = round(share * 100)
    if whole in (40, 70, 90, 100) and share * 100 < whole - 1e-6:
        return f"{int(share * 1000) / 10}%"
    return f"{whole}%"


def points(difference: float) -> str:
    """Writes a difference between two shares in percentage points, with its sign."""
    return f"{100 * difference:+.1f}".replace("-", "−")


def duration(seconds: float) -> str:
    size = abs(seconds)
    sign = "−" if seconds <= -0.05 else ""
    if size < 99.95:
        return f"{sign}{size:.1f} s"
    if size < 597:  # in whole minutes, 100 s and 149 s would look the same
        return f"{sign}{size / 60:.1f} min"
    if size < 5970:
        return f"{sign}{size / 60:.0f} min"
    return f"{sign}{size / 3600:,.1f} h"


def amount(money: float) -> str:
    """An amount of money, in no particular currency."""
    return f"{money:,.0f}" if abs(money) >= 99.995 or money == int(money) else f"{money:,.2f}"


class Advice(Struct):
    title: str
    evidence: str
    action: str


def listed_ids(ids: list[int], most: int = 10) -> str:
    return ", ".join(map(str, ids[:most])) + (", …" if ids[most:] else "")
