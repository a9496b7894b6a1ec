"""One entry of a prediction's or an annotation's `result`, with the fields that scoring needs."""

from msgspec import Struct

Labels = tuple[str | int, ...] | None


class Value(Struct, frozen=True, gc=False, omit_defaults=True):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    rotation: float | None = 0.0

    labels: Labels = None
    rectanglelabels: Labels = None

    choices: Labels = None
    taxonomy: tuple[Labels, ...] | None = None
    text: str | tuple[str, ...] | None = None

    # Never scored, but a change to one of them shows that someone edited the annotation.
    rating: float | None = None
    number: float | None = None
    datetime: str | None = None


class Result(Struct, gc=False, omit_defaults=True):
    type: str
    id: str | int | None = None
    from_name: str | None = None
    to_name: str | None = None
    item_index: int | None = None
    origin: str | None = None
    score: float | None = None
    original_width: float | None = None
    original_height: float | None = None
    value: Value = Value()


class Unreadable(ValueError):
    """A region that cannot be scored. The message is the cause, for the report."""
