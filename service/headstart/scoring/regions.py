"""From results to regions: results that share an id are one region."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

from msgspec.structs import replace

from headstart.scoring.kinds import KINDS
from headstart.scoring.kinds.base import Kind
from headstart.scoring.results import Labels, Result, Value

_PLAIN_TYPES = {type_: kind for kind in KINDS for type_ in kind.plain_types}
KIND_OF_REGION = _PLAIN_TYPES | {kind.name: kind for kind in KINDS}
"""By a region's `type`: a plain result keeps its own, an assembled one has its kind's name."""

_ATTRIBUTE_FIELDS = {"choices": "choices", "taxonomy": "taxonomy", "textarea": "text"}

Attributes = frozenset[tuple[str | None, Hashable]]  # (control, value)


class Assembled(Result, gc=False):
    """A region put together from its results. All its labels are in `value.labels`."""

    attributes: Attributes = frozenset()


def regions_of(results: Sequence[Result]) -> tuple[Sequence[Result], Sequence[Result]]:
    """The regions, in order, and the results that are not scored."""
    if len({result.id for result in results if result.type in _PLAIN_TYPES}) == len(results):
        return results, ()
    by_id: dict[Hashable, list[Result]] = {}
    for position, result in enumerate(results):
        by_id.setdefault((position,) if result.id in (None, "") else result.id, []).append(result)
    regions: list[Result] = []
    unscored: list[Result] = []
    for parts in by_id.values():
        if len(parts) == 1 and parts[0].type in _PLAIN_TYPES:
            regions += parts
        elif shape := _shape_among(parts):
            regions.append(_assemble(*shape, parts))
            unscored += [part for part in parts if not _describes(part, shape[0])]
        else:
            unscored += parts
    return regions, unscored


def labels_of(regions: Sequence[Result]) -> list[Labels]:
    return [getattr(region.value, region.type, None) or region.value.labels for region in regions]


def class_name(labels: Labels) -> str:
    """A class is a set of labels. It is empty for a region with none."""
    return " + ".join(sorted({str(label) for label in labels or ()}))


def attributes_of(region: Result, controls: Collection[str | None] | None = None) -> Attributes:
    """The region's values for the given per-region controls, or else for all."""
    if not isinstance(region, Assembled):
        return frozenset()
    return frozenset(a for a in region.attributes if controls is None or a[0] in controls)


def twin_key(region: Result) -> Hashable:
    """Equal for a predicted region and its untouched copy in an annotation."""
    kind = KIND_OF_REGION[region.type]
    place = region.to_name, region.item_index or 0
    name = class_name(labels_of([region])[0])
    return kind.code, place, kind.geometry(region.value), name, attributes_of(region)


def _shape_among(parts: list[Result]) -> tuple[Kind[Any], Result] | None:
    # A `labels` result only repeats the shape of its partner, so it comes last.
    for part in sorted(parts, key=lambda part: part.type == "labels"):
        for kind in KINDS:
            if kind.claims(part):
                return kind, part
    return None


def _describes(part: Result, kind: Kind[Any]) -> bool:
    return part.type == "labels" or part.type in _ATTRIBUTE_FIELDS or kind.claims(part)


def _assemble(kind: Kind[Any], shape: Result, parts: list[Result]) -> Assembled:
    labeling = [part for part in parts if part.type == "labels" or kind.claims(part)]
    labels = tuple(label for labels in labels_of(labeling) for label in labels or ())
    return Assembled(
        type=kind.name,
        id=shape.id,
        from_name=shape.from_name,
        to_name=shape.to_name,
        item_index=shape.item_index,
        origin=shape.origin,
        score=next((part.score for part in (shape, *parts) if part.score is not None), None),
        original_width=shape.original_width,
        original_height=shape.original_height,
        value=replace(shape.value, labels=labels),
        attributes=frozenset(
            (part.from_name, value)
            for part in parts
            if part.type in _ATTRIBUTE_FIELDS
            for value in _attribute_values(part.value, _ATTRIBUTE_FIELDS[part.type])
        ),
    )


def _attribute_values(value: Value, field: str) -> list[Hashable]:
    found = getattr(value, field) or ()
    return [item for item in ([found] if isinstance(found, str) else found) if item != ""]
