"""What a fill of the Next tab listed. Reports hold it too, and so it imports no SQL."""

from datetime import datetime

from msgspec import Struct


class NextTab(Struct):
    audit: list[int]
    least_confident: list[int]
    random: list[int]
    url: str | None = None

    @property
    def tasks(self) -> list[int]:
        return [*self.audit, *self.least_confident, *self.random]


class Filled(Struct):
    """What one fill listed, and from what."""

    at: datetime
    tabs: list[NextTab]
    open_tasks: int
    stored: int  # tasks that were rated by a stored prediction
    asked: int  # and by asking the backend
