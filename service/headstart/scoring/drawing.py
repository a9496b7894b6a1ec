"""One image's predicted and final regions as outlines, with the outcome of each."""

from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from headstart.scoring.arrays import Floats
from headstart.scoring.kinds.base import SIZE_UNKNOWN, Regions
from headstart.scoring.kinds.geometry import rectangle
from headstart.scoring.matching import Outcome, grade, match
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, is_size, measure
from headstart.scoring.regions import KIND_OF_REGION
from headstart.scoring.results import Result
from headstart.scoring.thresholds import Thresholds

MOST_SHAPES = 80  # more cannot be told apart in a thumbnail; corrections come first
MOST_POINTS = 200  # of an outline

Side = Literal["predicted", "final"]

_STRIP = 1000, 200  # the panel for spans, with a lane for each side
_LANES = {"predicted": (25, 90), "final": (110, 175)}
_MARGIN = 20


class Shape(Struct):
    side: Side
    outcome: str
    kind: str
    label: str
    outlines: list[list[list[float]]]


class Panel(Struct):
    """One data object of a task, such as one of its images."""

    width: float
    height: float
    shapes: list[Shape]


def draw(comparison: Comparison, thresholds: Thresholds) -> list[Panel]:
    by_place: dict[Hashable, list[tuple[Shape, Result]]] = {}
    for shape, region in _graded(comparison, thresholds):
        by_place.setdefault(_place(region), []).append((shape, region))
    every = [*comparison.predicted, *comparison.final]
    return [
        panel
        for place, shapes in by_place.items()
        for panel in _panels(shapes, _size([r for r in every if _place(r) == place]))
    ]


def _graded(comparison: Comparison, thresholds: Thresholds) -> list[tuple[Shape, Result]]:
    """The regions to show, still without outlines. A kept one is shown once, as it ended up."""
    names = Names()
    overlaps = measure([comparison], names)
    of_predicted = grade(overlaps, thresholds)["outcome"][: len(comparison.predicted)]
    _, paired, paired_as = match(overlaps, thresholds, of_predicted != Outcome.DROPPED)
    of_final = np.full(len(comparison.final), Outcome.MISSED)
    of_final[paired] = paired_as

    hidden = int(Outcome.KEPT), int(Outcome.DROPPED)
    final = zip(of_final.tolist(), comparison.final, overlaps.final["label"], strict=True)
    predicted = zip(
        of_predicted.tolist(), comparison.predicted, overlaps.predicted["label"], strict=True
    )
    rows: list[tuple[Side, int, Result, int]] = [("final", *row) for row in final]
    rows += [("predicted", *row) for row in predicted if row[0] not in hidden]
    rows.sort(key=lambda row: row[1] in hidden)
    return [
        (
            Shape(
                side, Outcome(outcome).name.lower(), KIND_OF_REGION[r.type].name, names[label], []
            ),
            r,
        )
        for side, outcome, r, label in rows[:MOST_SHAPES]
    ]


def _panels(shapes: list[tuple[Shape, Result]], size: Floats) -> list[Panel]:
    """The picture, and a strip for the regions that lie along a line."""
    pictured: list[Shape] = []
    lined: list[tuple[Shape, Floats]] = []
    for kind in dict.fromkeys(KIND_OF_REGION[region.type] for _, region in shapes):
        of_kind = [shape for shape, _ in shapes if shape.kind == kind.name]
        regions = [region for shape, region in shapes if shape.kind == kind.name]
        count = len(regions)
        read = kind.read(Regions(regions, np.zeros(count, np.int64), np.tile(size, (count, 1))))
        if stretches := kind.stretches(read):
            lined += zip(of_kind, (parts[:MOST_SHAPES] for parts in stretches), strict=True)
            continue
        for shape, outlines in zip(of_kind, kind.outlines(read), strict=True):
            thinned = (outline[:: len(outline) // MOST_POINTS + 1] for outline in outlines)
            shape.outlines = [outline.round(1).tolist() for outline in thinned]
        pictured += of_kind
    panels = [Panel(float(size[0]), float(size[1]), pictured)] if pictured else []
    return [*panels, _strip(lined)] if lined else panels


def _strip(lined: list[tuple[Shape, Floats]]) -> Panel:
    """From the start of the first region to the end of the last."""
    ends = np.concatenate([stretches for _, stretches in lined])
    first, scale = ends.min(), (_STRIP[0] - 2 * _MARGIN) / max(np.ptp(ends), 1e-9)
    for shape, stretches in lined:
        top, bottom = _LANES[shape.side]
        if shape.outcome == "kept":
            top = _LANES["predicted"][0]
        bars = (_MARGIN + (stretches - first) * scale).round(1)
        shape.outlines = [rectangle(start, top, end, bottom).tolist() for start, end in bars]
    return Panel(*_STRIP, [shape for shape, _ in lined])


def _place(region: Result) -> Hashable:
    return region.to_name, region.item_index or 0


def _size(regions: Sequence[Result]) -> Floats:
    """The last that is given, as in scoring."""
    given = [(region.original_width, region.original_height) for region in regions]
    sizes = np.array([(SIZE_UNKNOWN, SIZE_UNKNOWN), *given], np.float64)
    size: Floats = sizes[is_size(sizes)][-1]
    return size
