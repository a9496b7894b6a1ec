"""From results to regions: results that share an id are one region."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

from msgspec.structs import replace

from headstart.scoring.kinds import KINDS
from headstart.scoring.kinds.answer import Answer
from headstart.scoring.kinds.base import Kind, Labels
from headstart.scoring.kinds.text import Text
from headstart.scoring.results import Result, Value

_ANSWERS = {type_: kind for kind in KINDS if isinstance(kind, Answer) for type_ in kind.types}
ANSWER_TYPES = frozenset(_ANSWERS)
_TEXT = Text()
_SHAPES = {type_: kind for kind in KINDS for type_ in kind.types if type_ not in _ANSWERS}
# Controls that ask about a whole task, or about a region, but never draw one.
_QUESTIONS = {*_ANSWERS, "datetime", "pairwise", "ranker"}

KIND_OF_REGION = _SHAPES | {kind.name: kind for kind in KINDS}
"""The kind for each `type`: a lone shape keeps its own, an assembled one has its kind's name."""

_LABEL_FIELDS = {
    type_: type_ if type_.endswith("labels") else "labels" for type_ in (*KIND_OF_REGION, "labels")
}

Attributes = frozenset[tuple[str | None, Hashable]]  # (control, value)


class Assembled(Result, gc=False):
    """A region put together from its results. All its labels are in `value.labels`."""

    attributes: Attributes = frozenset()
    texts: dict[str | None, str] | None = None  # by control; they are among `attributes` too


def are_lone_shapes(results: Sequence[Result]) -> bool:
    """Whether each result is a whole region as it is, which is the usual case."""
    return len({result.id for result in results if result.type in _SHAPES}) == len(results)


def regions_of(results: Sequence[Result]) -> tuple[Sequence[Result], Sequence[Result]]:
    """Groups results into regions. Returns those, in order, and the unscored results."""
    if are_lone_shapes(results):
        return results, ()
    by_id: dict[Hashable, list[Result]] = {}
    for position, result in enumerate(results):
        by_id.setdefault(position if result.id in (None, "") else str(result.id), []).append(result)
    regions: list[Result] = []
    unscored: list[Result] = []
    for parts in by_id.values():
        if len(parts) == 1 and parts[0].type in _SHAPES:
            regions += parts
        elif shape := _shape_among(parts):
            regions.append(_assemble(*shape, parts))
            unscored += [part for part in parts if not _describes(part, shape[0])]
        elif all(part.type in _QUESTIONS for part in parts):
            regions += [region for part in parts for region in _about_the_task(part)]
            unscored += [part for part in parts if part.type not in _ANSWERS]
        else:
            unscored += parts
    return regions, unscored


def labels_of(regions: Sequence[Result]) -> list[Labels]:
    return [
        (r.type == "rectanglelabels" and r.value.rectanglelabels)  # the commonest, found quickly
        or getattr(r.value, _LABEL_FIELDS[r.type])
        or r.value.labels
        for r in regions
    ]


def class_name(labels: Labels) -> str:
    """Names the class that a set of labels makes. It is empty for a region with none."""
    return " + ".join(sorted({str(label) for label in labels or ()}))


def attributes_of(region: Result, controls: Collection[str | None] | None = None) -> Attributes:
    """The region's values for the given per-region controls, or else for all."""
    if not isinstance(region, Assembled):
        return frozenset()
    return frozenset(a for a in region.attributes if controls is None or a[0] in controls)


def texts_of(region: Result) -> dict[str | None, str]:
    """The region's free texts by control: its own if it is about a whole task, else its parts'."""
    if region.type == _TEXT.name:
        return {region.from_name: region.value.text}
    return (region.texts or {}) if isinstance(region, Assembled) else {}


def is_about_the_task(result: Result) -> bool:
    """Whether a result answers a question and repeats no shape, as a per-region answer does."""
    return result.type in _QUESTIONS and not any(kind.fits(result.value) for kind in KINDS)


def twin_key(region: Result) -> Hashable:
    """Returns a key that a predicted region shares with its untouched copy in an annotation."""
    kind = KIND_OF_REGION[region.type]
    control = region.from_name if kind.whole_task else None
    place = region.to_name, region.item_index or 0, control
    name = class_name(labels_of([region])[0])
    return kind.code, place, kind.geometry(region.value), name, attributes_of(region)


def _shape_among(parts: list[Result]) -> tuple[Kind[Any], Result] | None:
    for part in parts:
        if part.type in _SHAPES:
            return _SHAPES[part.type], part
    # These repeat the shape of their partner, and stand for it where there is none.
    if all(part.type == "labels" or part.type in _QUESTIONS for part in parts):
        for part in sorted(parts, key=lambda part: part.type != "labels"):
            for kind in KINDS:
                if kind.fits(part.value):
                    return kind, part
    return None


def _describes(part: Result, kind: Kind[Any]) -> bool:
    return part.type == "labels" or part.type in _ANSWERS or part.type in kind.types


def _assemble(kind: Kind[Any], shape: Result, parts: list[Result]) -> Assembled:
    labeling = [part for part in parts if part.type == "labels" or part.type in kind.types]
    labels = tuple(label for labels in labels_of(labeling) for label in labels or ())
    region = _region(kind, shape, replace(shape.value, labels=labels))
    region.score = next((part.score for part in (shape, *parts) if part.score is not None), None)
    region.attributes = frozenset(
        (part.from_name, answer)
        for part in parts
        if part.type in _ANSWERS
        for answer in _ANSWERS[part.type].answers(part.value)
    )
    if written := [part for part in parts if part.type in _TEXT.types]:
        region.texts = {part.from_name: "\n".join(_TEXT.answers(part.value)) for part in written}
    return region


def _about_the_task(result: Result) -> list[Assembled]:
    kind = _ANSWERS.get(result.type)
    if kind is None:
        return []
    answers = kind.split(result.from_name or "", result.value)
    return [_region(kind, result, Value(**fields)) for fields in answers]


def _region(kind: Kind[Any], result: Result, value: Value) -> Assembled:
    return Assembled(
        type=kind.name,
        id=result.id,
        from_name=result.from_name,
        to_name=result.to_name,
        item_index=result.item_index,
        origin=result.origin,
        score=result.score,
        original_width=result.original_width,
        original_height=result.original_height,
        value=value,
    )
