"""Spans in HTML and in a dialogue. Each end is an offset into a node: an element or a paragraph.

The task's data is not read. Where the nodes lie follows from the spans themselves, which is exact
for spans within one node, and for all that have the editor's `globalOffsets`.
"""

import re
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from headstart.errors import Unreadable
from headstart.scoring import limits
from headstart.scoring.kinds.base import Value
from headstart.scoring.kinds.span import PlacedSpan, as_number
from headstart.scoring.kinds.timeline import Range

_FIELDS = {"start": float | str, "end": float | str, "start_offset": float, "end_offset": float}
_NODES_APART = 1e7  # characters, for elements whose place is not known
# What a selection picks up between nodes: line breaks, and the times above a dialogue's turns.
_BETWEEN_NODES = re.compile(r"\n(?:[0-9:.]+ - [0-9:.]+\n)?")

End = tuple[str, float]  # an element, and an offset into it


class HtmlSpan(PlacedSpan):
    code = 13
    name = "html_span"
    plural = "spans"
    types = ("hypertextlabels",)
    in_html = True
    fields = {**_FIELDS, "global_offsets": Range}

    def fits(self, value: Value) -> bool:
        in_element = value.start_offset is not None and as_number(value.start) is None
        return in_element or value.global_offsets is not None

    def geometry(self, value: Value) -> Hashable:
        return _in_elements(value) or _in_document(value)

    def place(self, values: list[Value]) -> list[tuple[float, float]]:
        """Places spans that have only XPaths by those that have `globalOffsets` as well."""
        starts: dict[str, float] = {}  # of the elements, in the document
        for value in values:
            if (ends := _in_elements(value)) and (places := _in_document(value)):
                for (element, offset), place in zip(ends, places, strict=True):
                    starts[element] = place - offset
        return [_in_document(value) or _from_elements(value, starts) for value in values]


class DialogueSpan(PlacedSpan):
    code = 14
    name = "dialogue_span"
    plural = "spans"
    types = ("paragraphlabels",)
    fields = _FIELDS

    def fits(self, value: Value) -> bool:
        return value.start_offset is not None  # HTML is asked first

    def geometry(self, value: Value) -> Hashable:
        return as_number(value.start), value.start_offset, as_number(value.end), value.end_offset

    def turns(self, value: Value) -> list[tuple[float, float]]:
        first, start, last, end, _ = _in_paragraphs(value)
        return [(first, start), (last, end)]

    def place(self, values: list[Value]) -> list[tuple[float, float]]:
        """Lays the paragraphs end to end, each as long as the spans show it to be."""
        spans = [_in_paragraphs(value) for value in values]
        length: dict[float, float] = defaultdict(float)
        for first, start, last, end, _ in spans:
            length[first] = max(length[first], start + (first != last))
            length[last] = max(length[last], end)
        # What a span's text has beyond those lengths goes to the paragraph before its last.
        across = [span for span in spans if span.first < span.last]
        limits.check(len(across), limits.MOST_SPANS_ACROSS_PARAGRAPHS, "spans across paragraphs")
        for first, start, last, end, characters in sorted(across, key=lambda s: s.last - s.first):
            known = sum(size for number, size in length.items() if first <= number < last)
            length[last - 1] += max(characters - (known - start + end), 0)
        starts, total = {}, 0.0
        for number in sorted(length):
            starts[number], total = total, total + length[number]
        return [(starts[s.first] + s.start, starts[s.last] + s.end) for s in spans]


class _Passage(NamedTuple):
    first: float  # paragraph
    start: float  # offset into it
    last: float
    end: float
    characters: int


def _in_paragraphs(value: Value) -> _Passage:
    first, last = as_number(value.start), as_number(value.end)
    if first is None or last is None or value.start_offset is None or value.end_offset is None:
        raise Unreadable(
            "a span in a dialogue needs start, end and their offsets; the editor loses them "
            'unless a prediction gives start and end as text, such as "0"'
        )
    return _Passage(first, value.start_offset, last, value.end_offset, _text_length(value))


def _in_document(value: Value) -> tuple[float, float] | None:
    offsets = value.global_offsets
    if offsets is None or offsets.start is None or offsets.end is None:
        return None
    return offsets.start, offsets.end


def _in_elements(value: Value) -> tuple[End, End] | None:
    if None in (value.start, value.end, value.start_offset, value.end_offset):
        return None
    return (_element(value.start), value.start_offset), (_element(value.end), value.end_offset)


def _element(xpath: str | float) -> str:
    """Spells an XPath one way. An element's first text starts where the element does."""
    return str(xpath).lower().replace("[1]", "").removesuffix("/text()")


def _from_elements(value: Value, starts: dict[str, float]) -> tuple[float, float]:
    ends = _in_elements(value)
    if ends is None:
        raise Unreadable("a span in HTML needs globalOffsets, or XPaths with their offsets")
    (first, start), (last, end) = ends
    length = max(_text_length(value), end + 1)  # needed only if the span crosses elements
    if first not in starts and last in starts:
        starts[first] = starts[last] + end - length - start
    starts.setdefault(first, (len(starts) + 1) * _NODES_APART)
    starts.setdefault(last, starts[first] + start + length - end)
    return starts[first] + start, starts[last] + end


def _text_length(value: Value) -> int:
    """Counts a span's characters, less those that are in none of its nodes."""
    return len(_BETWEEN_NODES.sub("", value.text)) if isinstance(value.text, str) else 0
