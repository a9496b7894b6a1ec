"""How long work says how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]  # the step, how much is done, and of how much


def silent(step: str, done: int, total: int | None) -> None:
    pass
