"""One image's predicted and final regions, ready to draw, with the outcome of each.

A kind says how it is drawn: with `outlines` on a picture, with `stretches` in a text or along a
timeline, and with neither by its class alone.
"""

import re
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from msgspec import Struct

from headstart.scoring.arrays import Floats
from headstart.scoring.kinds.base import SIZE_UNKNOWN, Regions
from headstart.scoring.overlaps import Comparison, is_size
from headstart.scoring.pairs import RegionPair, pair_regions
from headstart.scoring.regions import KIND_OF_REGION, attributes_of, class_name, labels_of, texts_of
from headstart.scoring.results import Result
from headstart.scoring.thresholds import Thresholds

MOST_SHAPES = 400  # more cannot be told apart on a screen; corrections come first
MOST_SKETCHED = 80
MOST_POINTS = 200  # of an outline
MOST_CHARACTERS = 20_000

DrawnSide = Literal["predicted", "final"]
_SIDES: tuple[DrawnSide, ...] = get_args(DrawnSide)
Edit = tuple[Literal["same", "removed", "added"], str]


class DrawnShape(Struct, omit_defaults=True):
    side: DrawnSide
    outcome: str  # empty where nothing was compared
    kind: str
    label: str
    outlines: list[list[list[float]]]
    stretches: list[list[float]] = []
    turns: list[tuple[float, float]] = []  # in a dialogue, each end's turn and offset
    pair: int | None = None  # a predicted region shares it with the final one that it became
    confidence: float | None = None  # of the predicted region of the pair
    overlap: float | None = None
    attributes: list[str] = []
    control: str | None = None  # of an answer about the whole task
    text: str | None = None  # what a span quotes, or what was written
    edits: list[Edit] = []  # on a final region, from the predicted text to its own


class Panel(Struct, omit_defaults=True):
    """One data object of a task, such as one of its images."""

    width: float
    height: float
    shapes: list[DrawnShape]
    name: str | None = None  # in the labeling config
    item: int = 0
    omitted: int = 0  # shapes past the limit


class _Shown(Struct, gc=False):
    region: Result
    side: DrawnSide
    pair: RegionPair
    number: int | None = None  # of the pair


def draw(comparison: Comparison, thresholds: Thresholds) -> list[Panel]:
    """Draws both sides for a report, which holds none of the task's text."""
    return draw_pairs(comparison, pair_regions([comparison], thresholds)[0], detailed=False)


def draw_pairs(comparison: Comparison, pairs: list[RegionPair], *, detailed: bool) -> list[Panel]:
    """Draws both sides. A kept region is drawn once, as it ended up."""
    shown = [
        _Shown(region, side, pair, number)
        for number, pair in enumerate(sorted(pairs, key=lambda pair: pair.outcome == "kept"))
        for side, region in zip(_SIDES, (pair.predicted, pair.final), strict=True)
        if region and (side == "final" or pair.outcome != "kept")
    ]
    return _panels(shown, [*comparison.predicted, *comparison.final], detailed)


def draw_labels(regions: Sequence[Result]) -> list[Panel]:
    """Draws the regions of one annotation, which is compared with nothing."""
    shown = [_Shown(region, "final", RegionPair("", None, region)) for region in regions]
    return _panels(shown, regions, detailed=True)


def word_edits(before: str, after: str) -> list[Edit]:
    """The words that stayed, were removed and were added, in reading order."""
    from rapidfuzz.distance import Indel

    old, new = (re.findall(r"\w+\s*|\W\s*", text) for text in (before, after))
    keys = ([word.rstrip() for word in words] for words in (old, new))
    edits: list[Edit] = []
    for step in Indel.opcodes(*keys):
        if step.tag == "delete":
            # What was removed reads better before what took its place.
            place = len(edits) - (bool(edits) and edits[-1][0] == "added")
            edits.insert(place, ("removed", "".join(old[step.src_start : step.src_end])))
        else:
            words = "".join(new[step.dest_start : step.dest_end])
            edits.append(("same" if step.tag == "equal" else "added", words))
    return edits


def _shape(shown: _Shown, detailed: bool) -> DrawnShape:
    region, pair = shown.region, shown.pair
    kind, written = KIND_OF_REGION[region.type], texts_of(region)
    chosen = [str(value) for control, value in attributes_of(region) if control not in written]
    before = pair.predicted if detailed and shown.side == "final" else None
    return DrawnShape(
        shown.side,
        pair.outcome,
        kind.name,
        class_name(labels_of([region])[0]),
        [],
        turns=kind.turns(region.value),
        attributes=sorted(chosen) if detailed else [],
        control=region.from_name or "" if kind.whole_task else None,
        text=_text(region) if detailed else None,
        pair=shown.number,
        confidence=pair.confidence,
        overlap=pair.overlap,
        edits=_edits(before, region) if before else [],
    )


def _text(region: Result) -> str | None:
    quote = region.value.text
    return quote[:MOST_CHARACTERS] if isinstance(quote, str) else _written(region) or None


def _written(region: Result) -> str:
    return "\n".join(texts_of(region).values())[:MOST_CHARACTERS]


def _edits(predicted: Result, final: Result) -> list[Edit]:
    before, after = _written(predicted), _written(final)
    return word_edits(before, after) if before and before != after else []


def _panels(shown: list[_Shown], every: Sequence[Result], detailed: bool) -> list[Panel]:
    most = MOST_SHAPES if detailed else MOST_SKETCHED
    by_place: dict[tuple[str | None, int], list[_Shown]] = {}
    for one in shown:
        by_place.setdefault(_place(one.region), []).append(one)
    panels = []
    for place, own in by_place.items():
        size = _size([region for region in every if _place(region) == place])
        shapes = [(_shape(one, detailed), one.region) for one in own[:most]]
        _add_geometry(shapes, size)
        drawn = [shape for shape, _ in shapes]
        panels.append(Panel(float(size[0]), float(size[1]), drawn, *place, len(own[most:])))
    return panels


def _add_geometry(shapes: list[tuple[DrawnShape, Result]], size: Floats) -> None:
    for kind in dict.fromkeys(KIND_OF_REGION[region.type] for _, region in shapes):
        of_kind = [shape for shape, _ in shapes if shape.kind == kind.name]
        regions = [region for shape, region in shapes if shape.kind == kind.name]
        count = len(regions)
        read = kind.read(Regions(regions, np.zeros(count, np.int64), np.tile(size, (count, 1))))
        for shape, outlines in zip(of_kind, kind.outlines(read), strict=True):
            thinned = (outline[:: len(outline) // MOST_POINTS + 1] for outline in outlines)
            shape.outlines = [outline.round(2).tolist() for outline in thinned]
        for shape, stretches in zip(of_kind, kind.stretches(read) or (), strict=False):
            shape.stretches = stretches[:MOST_POINTS].tolist()


def _place(region: Result) -> tuple[str | None, int]:
    return region.to_name, region.item_index or 0


def _size(regions: Sequence[Result]) -> Floats:
    """The last size that is given, as in scoring."""
    given = [(region.original_width, region.original_height) for region in regions]
    sizes = np.array([(SIZE_UNKNOWN, SIZE_UNKNOWN), *given], np.float64)
    size: Floats = sizes[is_size(sizes)][-1]
    return size
