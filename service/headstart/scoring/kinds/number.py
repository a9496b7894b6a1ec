"""Ratings and numbers. Each is a single answer, which is either kept or changed."""

import math

from headstart.scoring.kinds.base import Value
from headstart.scoring.kinds.choice import Choice


class Rating(Choice):
    code = 11
    name = "rating"
    plural = "ratings"
    types = ("rating",)
    fields = {"rating": float}

    def answers(self, value: Value) -> list[str]:
        return _as_answer(value.rating or None)  # no star is no rating


class Number(Choice):
    code = 12
    name = "number"
    plural = "numbers"
    types = ("number",)
    fields = {"number": float}

    def answers(self, value: Value) -> list[str]:
        return _as_answer(value.number)


def _as_answer(number: float | None) -> list[str]:
    """Writes 2.0 as 2 and -0.0 as 0, as the editor saves them."""
    if number is None or not math.isfinite(number):
        return []
    return [repr(number + 0.0).removesuffix(".0")]
