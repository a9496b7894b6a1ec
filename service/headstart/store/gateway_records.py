"""The gateway's stored values that a report holds too. Reading them needs no database."""

from enum import IntEnum


class Side(IntEnum):
    """Whose prediction a task got."""

    CHAMPION = 0
    CHALLENGER = 1
    FALLBACK = 2  # it was the challenger's turn, and the champion answered in its place
