"""Measures how the regions of many images overlap. No threshold plays a part yet."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.scoring import limits
from headstart.scoring.arrays import Bools, Floats, Ints, Table, coded, floats, owners, table
from headstart.scoring.edits import DISTANCES, EDITS, NO_EDITS, distances
from headstart.scoring.kinds import KINDS
from headstart.scoring.kinds.base import SIZE_UNKNOWN, CandidatePairs, Regions
from headstart.scoring.kinds.geometry import collect
from headstart.scoring.names import Names
from headstart.scoring.regions import (
    KIND_OF_REGION,
    any_described,
    attributes_of,
    class_name,
    labels_of,
    texts_of,
)
from headstart.scoring.results import Result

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
        ("text_edited", "?"),
    ]
)

_TYPES = list(KIND_OF_REGION)
_CODES = np.array([kind.code for kind in KIND_OF_REGION.values()])
_ASSEMBLED = np.array([type_ == kind.name for type_, kind in KIND_OF_REGION.items()])
WHOLE_TASK = np.array([kind.whole_task for kind in KINDS])  # by code
_LONGEST_SIDE = 1e7  # pixels; a longer one is no size at all


class Comparison(Struct, frozen=True, gc=False):
    """One image's regions, as `regions_of` gives them."""

    predicted: Sequence[Result] = ()
    final: Sequence[Result] = ()
    confidence: float | None = None  # the prediction's, for regions with none of their own


class Overlaps(NamedTuple):
    """All that matching needs, under any thresholds. Each table is ordered by image."""

    predicted: Table  # REGION
    final: Table  # REGION
    pairs: Table  # PAIR


class Measurements(NamedTuple):
    overlaps: Overlaps
    edits: Table  # EDITS
    resized: dict[int, str]  # the images on whose size the sides disagree, with both in words


class _Side:
    """The predicted or the final regions of many images, as columns."""

    def __init__(
        self, images: list[Sequence[Result]], objects: dict[Hashable, int], names: Names
    ) -> None:
        lengths = list(map(len, images))
        limits.check(max(lengths, default=0), limits.MOST_REGIONS, "regions on an image")
        self.regions = regions = list(chain.from_iterable(images))
        self.image = owners(lengths)
        self.position = np.arange(len(regions)) - np.repeat(np.cumsum([0, *lengths])[:-1], lengths)
        to_name = coded([region.to_name for region in regions], objects.__getitem__)
        item = coded([region.item_index or 0 for region in regions], objects.__getitem__)
        self.place = np.array([self.image, to_name, item])
        self.size = np.column_stack(
            [
                floats([region.original_width for region in regions]),
                floats([region.original_height for region in regions]),
            ]
        )
        type_ = coded([region.type for region in regions], _TYPES.index)
        self.kind = _CODES[type_]
        self.described = _ASSEMBLED[type_].any() and any_described(regions)
        self.label = coded(labels_of(regions), lambda labels: names.add(class_name(labels)))
        self.table = table(REGION, len(regions), image=self.image, kind=self.kind, label=self.label)

    def sizes(self, group: Ints, groups: int) -> Floats:
        """Each group's width and height, from its last region that has them, or else NaN."""
        sizes, known = np.full((groups, 2), np.nan), np.flatnonzero(is_size(self.size))
        sizes[group[known]] = self.size.take(known, axis=0)
        return sizes

    def text_lengths(self) -> Ints:
        return np.array([sum(map(len, texts_of(r).values())) for r in self.regions], np.int64)

    def select(self, rows: Ints, group: Ints, sizes: Floats) -> Regions:
        whole = len(rows) == len(self.regions)
        results = self.regions if whole else [self.regions[row] for row in rows.tolist()]
        return Regions(results, group[rows], sizes.take(group[rows], axis=0))


def measure(comparisons: Sequence[Comparison], names: Names) -> Overlaps:
    """Measures the overlaps. Raises `Unreadable` if any region is broken, or past a limit."""
    return measure_all(comparisons, names).overlaps


def measure_all(comparisons: Sequence[Comparison], names: Names) -> Measurements:
    """Measures the overlaps as `measure` does, and also the edits to texts and the sizes."""
    objects: dict[Hashable, int] = defaultdict(count().__next__)
    predicted = _Side([comparison.predicted for comparison in comparisons], objects, names)
    final = _Side([comparison.final for comparison in comparisons], objects, names)

    own = floats([region.score for region in predicted.regions])
    shared = floats([comparison.confidence for comparison in comparisons])
    shared[np.isinf(shared)] = np.nan
    predicted.table["confidence"] = np.where(np.isfinite(own), own, shared[predicted.image])
    final.table["confidence"] = np.nan

    groups, image = _groups(predicted, final)
    by_model, by_editor = predicted.sizes(groups[0], len(image)), final.sizes(groups[1], len(image))
    sizes = np.nan_to_num(np.where(np.isnan(by_editor), by_model, by_editor), nan=SIZE_UNKNOWN)
    i, j, overlap = _candidates(predicted, final, groups, sizes)
    attributes_i, attributes_j = _attribute_codes(comparisons, predicted, final)
    order = np.argsort(i, kind="stable")
    i, j = i[order], j[order]
    pairs = table(
        PAIR,
        len(i),
        image=predicted.image[i],
        predicted=predicted.position[i],
        final=final.position[j],
        overlap=overlap[order],
        same_class=(predicted.label[i] == final.label[j]) & (attributes_i[i] == attributes_j[j]),
    )
    edits = _edits(comparisons, predicted, final, i, j, pairs)
    overlaps = Overlaps(predicted.table, final.table, pairs)
    return Measurements(overlaps, edits, _disagreements(image, by_model, by_editor))


def is_size(sizes: Floats) -> Bools:
    """Which rows of (width, height) can be an image's."""
    possible = (sizes >= 1) & (sizes <= _LONGEST_SIDE)
    return possible[:, 0] & possible[:, 1]


def _groups(predicted: _Side, final: _Side) -> tuple[list[Ints], Ints]:
    """Numbers the groups within which regions pair: one for each data object of each image.

    Returns the group of each region, for both sides, and the image of each group.
    """
    places = np.concatenate([predicted.place, final.place], axis=1)
    keys = np.ravel_multi_index(tuple(places), places.max(axis=1, initial=0) + 1)
    _, first_region, group = np.unique(keys, return_index=True, return_inverse=True)
    return np.split(group, [len(predicted.regions)]), places[0, first_region]


def _disagreements(image: Ints, by_model: Floats, by_editor: Floats) -> dict[int, str]:
    """Describes the two sizes of each image on which the sides differ by a pixel or more."""
    both = "{:.0f} × {:.0f} in the prediction and {:.0f} × {:.0f} in the editor"
    differing = np.flatnonzero((np.abs(by_model - by_editor) >= 1).any(axis=1))
    return {int(image[row]): both.format(*by_model[row], *by_editor[row]) for row in differing}


def _candidates(
    predicted: _Side, final: _Side, groups: list[Ints], sizes: Floats
) -> CandidatePairs:
    """Asks each kind for its overlaps, and fills in the areas on the way."""
    found = []
    for code in np.flatnonzero(np.bincount(np.concatenate([predicted.kind, final.kind]))):
        kind = KINDS[code]
        rows_i, rows_j = (np.flatnonzero(side.kind == code) for side in (predicted, final))
        shapes_i = kind.read(predicted.select(rows_i, groups[0], sizes))
        shapes_j = kind.read(final.select(rows_j, groups[1], sizes))
        predicted.table["area"][rows_i] = kind.areas(shapes_i)
        final.table["area"][rows_j] = kind.areas(shapes_j)
        i, j, overlap = collect([kind.overlaps(shapes_i, shapes_j)], kind.lowest_overlap)
        found.append(CandidatePairs(rows_i[i], rows_j[j], overlap))
    return collect(found, -np.inf)


def _attribute_codes(
    comparisons: Sequence[Comparison], predicted: _Side, final: _Side
) -> tuple[Ints, Ints]:
    """Numbers each region by its values for the per-region choices that its prediction fills."""
    if not predicted.described:
        return np.zeros_like(predicted.image), np.zeros_like(final.image)
    codes: dict[Hashable, int] = defaultdict(count().__next__)
    of_predicted: list[int] = []
    of_final: list[int] = []
    for comparison in comparisons:
        filled = {name for region in comparison.predicted for name, _ in attributes_of(region)}
        filled -= _text_controls(comparison)
        of_predicted += [codes[attributes_of(region, filled)] for region in comparison.predicted]
        of_final += [codes[attributes_of(region, filled)] for region in comparison.final]
    return np.array(of_predicted, np.int64), np.array(of_final, np.int64)


def _text_controls(comparison: Comparison) -> set[str | None]:
    """The controls in which the prediction has text, on any region. Others cost nothing."""
    return {name for r in comparison.predicted for name, text in texts_of(r).items() if text}


def _edits(
    comparisons: Sequence[Comparison],
    predicted: _Side,
    final: _Side,
    i: Ints,
    j: Ints,
    pairs: Table,
) -> Table:
    """Compares the texts of the pairs `i`, `j`, and marks the shapes with edits in `pairs`."""
    filled = list(map(_text_controls, comparisons)) if predicted.described else []
    if not any(filled):
        return NO_EDITS
    characters = predicted.text_lengths()[i].sum() + final.text_lengths()[j].sum()
    limits.check(characters, limits.MOST_CHARACTERS_COMPARED, "characters to compare")
    rows, found = [], []
    for row, (image, a, b) in enumerate(zip(pairs["image"].tolist(), i.data, j.data, strict=True)):
        before, after = predicted.regions[a], final.regions[b]
        if controls := filled[image] & (texts_of(before).keys() | texts_of(after).keys()):
            rows.append(row)
            found.append(distances(before, after, controls))
    images = pairs["image"][rows]
    edits = table(
        EDITS,
        len(rows),
        image=images,
        pair=rows - np.searchsorted(pairs["image"], images),
        label=predicted.label[i[rows]],
        **dict(zip(DISTANCES, np.reshape(found, (-1, 4)).T, strict=True)),
    )
    # A whole task's text is graded by its overlap instead.
    on_shape = ~WHOLE_TASK[predicted.kind[i[rows]]]
    pairs["text_edited"][rows] = on_shape & (edits["character_edits"] > 0)
    return edits
