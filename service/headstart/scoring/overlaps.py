"""Measures how the regions of many images overlap. No threshold plays a part yet."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from headstart.scoring.arrays import Floats, Ints, Table, floats, owners, table
from headstart.scoring.kinds import KINDS
from headstart.scoring.kinds.base import Regions
from headstart.scoring.names import Names
from headstart.scoring.regions import (
    KIND_OF_REGION,
    Assembled,
    attributes_of,
    class_name,
    labels_of,
)
from headstart.scoring.results import Result
from headstart.scoring.thresholds import TOLERANCE

# These layouts are stored: a change needs a migration.
REGION = np.dtype(
    [("image", "<i4"), ("kind", "u1"), ("label", "<i8"), ("confidence", "<f8"), ("area", "<f4")]
)
PAIR = np.dtype(
    [
        ("image", "<i4"),
        ("predicted", "<i4"),  # the region's position within its image
        ("final", "<i4"),
        ("overlap", "<f8"),
        ("same_class", "?"),
    ]
)

_CODES = {type_: kind.code for type_, kind in KIND_OF_REGION.items()}
SIZE_UNKNOWN = 100.0  # percent then stand for pixels


class Comparison(NamedTuple):
    """One image's regions, as `regions_of` gives them."""

    predicted: Sequence[Result] = ()
    final: Sequence[Result] = ()
    confidence: float | None = None  # the prediction's, for regions with none of their own


class Overlaps(NamedTuple):
    """All that matching needs, under any thresholds. Each table is ordered by image."""

    predicted: Table  # REGION
    final: Table  # REGION
    pairs: Table  # PAIR


class _Side:
    def __init__(
        self, images: list[Sequence[Result]], objects: dict[Hashable, int], names: Names
    ) -> None:
        self.regions = regions = list(chain.from_iterable(images))
        self.image = owners([len(image) for image in images])
        self.position = np.arange(len(regions)) - np.searchsorted(self.image, self.image)
        self.object = _ints([objects[r.to_name, r.item_index or 0] for r in regions])
        self.size = np.column_stack(
            [
                floats([region.original_width for region in regions]),
                floats([region.original_height for region in regions]),
            ]
        )
        labels = labels_of(regions)
        keys = {label: names.add(class_name(label)) for label in set(labels)}
        self.kind = _ints([_CODES[region.type] for region in regions])
        self.label = _ints([keys[label] for label in labels])
        self.table = table(REGION, len(regions), image=self.image, kind=self.kind, label=self.label)

    def select(self, rows: Ints, group: Ints, sizes: Floats) -> Regions:
        whole = len(rows) == len(self.regions)
        results = self.regions if whole else [self.regions[row] for row in rows.tolist()]
        return Regions(results, group[rows], sizes[group[rows]])


def measure(comparisons: Sequence[Comparison], names: Names) -> Overlaps:
    """Raises `Unreadable` if any region is broken."""
    objects: dict[Hashable, int] = defaultdict(count().__next__)
    predicted = _Side([comparison.predicted for comparison in comparisons], objects, names)
    final = _Side([comparison.final for comparison in comparisons], objects, names)

    own = floats([region.score for region in predicted.regions])
    shared = floats([comparison.confidence for comparison in comparisons])
    predicted.table["confidence"] = np.where(np.isnan(own), shared[predicted.image], own)
    final.table["confidence"] = np.nan

    i, j, overlap = _candidates(predicted, final, len(objects))
    attributes_i, attributes_j = _attribute_codes(comparisons, predicted, final)
    pairs = table(
        PAIR,
        len(i),
        image=predicted.image[i],
        predicted=predicted.position[i],
        final=final.position[j],
        overlap=overlap,
        same_class=(predicted.label[i] == final.label[j]) & (attributes_i[i] == attributes_j[j]),
    )
    return Overlaps(predicted.table, final.table, pairs.take(np.argsort(i, kind="stable")))


def _candidates(predicted: _Side, final: _Side, objects: int) -> tuple[Ints, Ints, Floats]:
    """Asks each kind for its overlaps, and fills in the areas on the way."""
    keys = np.concatenate([side.image * objects + side.object for side in (predicted, final)])
    distinct, group = np.unique(keys, return_inverse=True)
    groups = np.split(group, [len(predicted.regions)])

    sizes = np.full((len(distinct), 2), SIZE_UNKNOWN)
    for side, group in zip((predicted, final), groups, strict=True):  # the editor's size wins
        known = (side.size > 0).all(axis=1) & np.isfinite(side.size).all(axis=1)
        sizes[group[known]] = side.size[known]

    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    for code in np.flatnonzero(np.bincount(np.concatenate([predicted.kind, final.kind]))):
        kind = KINDS[code]
        rows_i, rows_j = (np.flatnonzero(side.kind == code) for side in (predicted, final))
        shapes_i = kind.read(predicted.select(rows_i, groups[0], sizes))
        shapes_j = kind.read(final.select(rows_j, groups[1], sizes))
        predicted.table["area"][rows_i] = kind.areas(shapes_i)
        final.table["area"][rows_j] = kind.areas(shapes_j)
        i, j, overlap = kind.overlaps(shapes_i, shapes_j)
        close = np.flatnonzero(overlap >= kind.lowest_overlap - TOLERANCE)
        found.append((rows_i[i[close]], rows_j[j[close]], overlap[close]))
    all_i, all_j, overlaps = zip(*found, strict=True)
    return np.concatenate(all_i), np.concatenate(all_j), np.concatenate(overlaps)


def _attribute_codes(
    comparisons: Sequence[Comparison], predicted: _Side, final: _Side
) -> tuple[Ints, Ints]:
    """Equal for regions that agree on every per-region control that their prediction fills."""
    if Assembled not in set(map(type, predicted.regions)):
        return np.zeros_like(predicted.image), np.zeros_like(final.image)
    codes: dict[Hashable, int] = defaultdict(count().__next__)
    of_predicted: list[int] = []
    of_final: list[int] = []
    for comparison in comparisons:
        filled = {name for region in comparison.predicted for name, _ in attributes_of(region)}
        of_predicted += [codes[attributes_of(region, filled)] for region in comparison.predicted]
        of_final += [codes[attributes_of(region, filled)] for region in comparison.final]
    return _ints(of_predicted), _ints(of_final)


def _ints(values: list[int]) -> Ints:
    return np.fromiter(values, np.int64, len(values))
