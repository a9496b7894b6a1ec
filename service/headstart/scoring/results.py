"""One entry of a prediction's or an annotation's `result`, with the fields that scoring needs.

The service stores these as JSON, which turns NaN into null: every number must allow None.
"""

from msgspec import Struct

Labels = tuple[str | int, ...] | None


class Range(Struct, frozen=True, gc=False):
    start: float | None = None
    end: float | None = None


class KeyFrame(Struct, frozen=True, gc=False, omit_defaults=True):
    frame: float | None = None
    enabled: bool | None = False  # whether the box goes on after this frame
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    rotation: float | None = 0.0


class Value(Struct, frozen=True, gc=False, omit_defaults=True, rename="camel"):
    # Decoding is quickest for keys that come in this order, so a box's are first.
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    rotation: float | None = 0.0
    rectanglelabels: Labels = None
    labels: Labels = None

    points: tuple[tuple[float | None, ...], ...] | None = None
    polygonlabels: Labels = None
    radius_x: float | None = None
    radius_y: float | None = None
    ellipselabels: Labels = None
    keypointlabels: Labels = None
    rle: tuple[int, ...] | None = None
    brushlabels: Labels = None

    start: float | str | None = None  # a path in HTML, a date in a time series
    end: float | str | None = None
    start_offset: float | None = None  # only in HTML and paragraphs
    ranges: tuple[Range, ...] | None = None
    timelinelabels: Labels = None
    sequence: tuple[KeyFrame, ...] | None = None
    frames_count: float | None = None

    choices: str | tuple[str | int | tuple[str | int, ...], ...] | None = None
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
