"""From results to regions: results that share an id are one region."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

from msgspec.structs import asdict, replace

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
_FITTED = [kind for kind in KINDS if type(kind).fits is not Kind.fits]

KIND_OF_REGION = _SHAPES | {kind.name: kind for kind in KINDS}
"""The kind for each `type`. A result that names its shape and stands alone keeps its own type.
Any other region has its kind's name as its type, and all its labels in `value.labels`."""

_LABEL_FIELDS = {
    type_: type_ if type_.endswith("labels") else "labels" for type_ in (*KIND_OF_REGION, "labels")
}

Attributes = frozenset[tuple[str | None, Hashable]]  # (control, value)


class Described(Result, gc=False):
    """A region with answers of its own, from per-region controls."""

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
        first, alone = parts[0], len(parts) == 1
        if alone and first.type in _SHAPES:
            regions.append(first)
        elif alone and first.type == "labels" and (kind := _kind_that_fits(first)):
            regions.append(replace(first, type=kind.name))  # such as a span of text
        elif alone and first.type in _ANSWERS and not _kind_that_fits(first):
            regions += _about_the_task(first)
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
    if not isinstance(region, Described):
        return frozenset()
    return frozenset(a for a in region.attributes if controls is None or a[0] in controls)


def texts_of(region: Result) -> dict[str | None, str]:
    """The region's free texts by control: its own if it is about a whole task, else its parts'."""
    if region.type == _TEXT.name:
        return {region.from_name: region.value.text}
    return (region.texts or {}) if isinstance(region, Described) else {}


def any_described(regions: Sequence[Result]) -> bool:
    """Whether any region has attributes or free text."""
    return any(type(region) is Described or region.type == _TEXT.name for region in regions)


def is_about_the_task(result: Result) -> bool:
    """Whether a result answers a question and repeats no shape, as a per-region answer does."""
    return result.type in _QUESTIONS and not _kind_that_fits(result)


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
            if kind := _kind_that_fits(part):
                return kind, part
    return None


def _kind_that_fits(result: Result) -> Kind[Any] | None:
    for kind in _FITTED:
        if kind.fits(result.value):
            return kind
    return None


def _describes(part: Result, kind: Kind[Any]) -> bool:
    return part.type == "labels" or part.type in _ANSWERS or part.type in kind.types


def _assemble(kind: Kind[Any], shape: Result, parts: list[Result]) -> Result:
    labeling = [part for part in parts if part.type == "labels" or part.type in kind.types]
    labels = tuple(label for labels in labels_of(labeling) for label in labels or ())
    score = next((part.score for part in (shape, *parts) if part.score is not None), None)
    region = replace(shape, type=kind.name, score=score, value=replace(shape.value, labels=labels))
    asked = [part for part in parts if part.type in _ANSWERS]
    if not asked:
        return region
    attributes = frozenset(
        (part.from_name, answer)
        for part in asked
        for answer in _ANSWERS[part.type].answers(part.value)
    )
    written = [part for part in asked if part.type in _TEXT.types]
    texts = {part.from_name: "\n".join(_TEXT.answers(part.value)) for part in written}
    return Described(**asdict(region), attributes=attributes, texts=texts)


def _about_the_task(result: Result) -> list[Result]:
    kind = _ANSWERS.get(result.type)
    if kind is None:
        return []
    answers = kind.split(result.from_name or "", result.value)
    return [replace(result, type=kind.name, value=Value(**fields)) for fields in answers]
