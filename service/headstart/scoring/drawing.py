"""One image's predicted and final regions as outlines, with the outcome of each."""

from collections.abc import Hashable
from typing import Literal

import numpy as np
from msgspec import Struct

from headstart.scoring.kinds.base import Regions
from headstart.scoring.matching import Outcome, grade, match
from headstart.scoring.names import Names
from headstart.scoring.overlaps import SIZE_UNKNOWN, Comparison, measure
from headstart.scoring.regions import KIND_OF_REGION
from headstart.scoring.results import Result
from headstart.scoring.thresholds import Thresholds

MOST_SHAPES = 80  # more cannot be told apart in a thumbnail; corrections come first

Side = Literal["predicted", "final"]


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
    names = Names()
    overlaps = measure([comparison], names)
    of_predicted = grade(overlaps, thresholds)["outcome"][: len(comparison.predicted)]
    _, paired, paired_as = match(overlaps, thresholds, of_predicted != Outcome.DROPPED)
    of_final = np.full(len(comparison.final), Outcome.MISSED)
    of_final[paired] = paired_as

    regions: list[tuple[Side, Result, int, int]] = [
        ("final", *row)
        for row in zip(comparison.final, of_final, overlaps.final["label"], strict=True)
    ]
    regions += [
        ("predicted", *row)
        for row in zip(comparison.predicted, of_predicted, overlaps.predicted["label"], strict=True)
        if row[1] not in (Outcome.KEPT, Outcome.DROPPED)  # a kept one is its final region
    ]
    panels: dict[Hashable, Panel] = {}
    for side, region, outcome, label in sorted(regions, key=_kept_last)[:MOST_SHAPES]:
        place = region.to_name, region.item_index or 0
        if place not in panels:
            panels[place] = Panel(*_size(comparison, place), [])
        panel, kind = panels[place], KIND_OF_REGION[region.type]
        one = Regions([region], np.zeros(1, np.int64), np.array([[panel.width, panel.height]]))
        outlines = [outline.round(1).tolist() for outline in kind.outlines(kind.read(one))[0]]
        name = Outcome(outcome).name.lower()
        panel.shapes.append(Shape(side, name, kind.name, names[label], outlines))
    return list(panels.values())


def _kept_last(row: tuple[Side, Result, int, int]) -> bool:
    return bool(row[2] == Outcome.KEPT)


def _size(comparison: Comparison, place: Hashable) -> tuple[float, float]:
    for region in (*comparison.final, *comparison.predicted):
        width, height = region.original_width or 0, region.original_height or 0
        if (region.to_name, region.item_index or 0) == place and 0 < min(width, height) < np.inf:
            return width, height
    return SIZE_UNKNOWN, SIZE_UNKNOWN
