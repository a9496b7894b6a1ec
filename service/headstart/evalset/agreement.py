"""Finds where two labelers differ, and labels that show signs of a prediction."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from headstart.labelstudio.copying import Submitted, WholeTask
from headstart.metrics.artifact import digest
from headstart.metrics.regions import class_names, has_area, overlaps_of
from headstart.metrics.task_files import results_of
from headstart.scoring.matching import Outcome, match
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, measure
from headstart.scoring.regions import (
    KIND_OF_REGION,
    attributes_of,
    class_name,
    labels_of,
    regions_of,
    texts_of,
    twin_key,
)
from headstart.scoring.results import Result
from headstart.scoring.thresholds import LOWEST_IOU, Thresholds
from headstart.store.eval_records import LabelProblem
from headstart.text import Json

BOUNDARY_FRAMES = 5
_COMPARED = ("type", "to_name", "item_index", "value", "direction", "labels")


class _Difference(NamedTuple):
    problem: LabelProblem
    row: int | None = None  # of the first annotation's region


def differences(first: Submitted, second: Submitted, min_iou: float) -> list[LabelProblem]:
    """Lists how two annotations differ. Raises `Unreadable` if a region is broken."""
    return [one.problem for one in _compare(first, second, min_iou)]


def disputed_rows(annotation: Submitted, other: Submitted, min_iou: float) -> set[int | None]:
    """Finds the regions of an annotation on which the other does not agree."""
    return {one.row for one in _compare(annotation, other, min_iou)}


def _compare(first: Submitted, second: Submitted, min_iou: float) -> Iterator[_Difference]:
    (a, rest_a), (b, rest_b) = split(first), split(second)
    overlaps = measure([Comparison(a, b)], Names())
    thresholds = Thresholds(iou_min=LOWEST_IOU, iou_perfect=min_iou)
    i, j, paired_as = match(overlaps, thresholds, np.ones(len(a), bool))
    for p, f, outcome, overlap in zip(
        i.tolist(), j.tolist(), paired_as.tolist(), overlaps_of(overlaps, i, j), strict=True
    ):
        if problem := _of_pair(a[p], b[f], outcome, overlap):
            yield _Difference(problem, p)
    for annotation, regions, paired in ((first, a, i), (second, b, j)):
        for row in sorted(set(range(len(regions))) - set(paired.tolist())):
            text = f"Only annotation {annotation.id} has {_named(regions[row])}."
            yield _Difference(LabelProblem("missing_region", text), row if paired is i else None)
    values_a = _values(rest_a, {str(a[row].id): n for n, row in enumerate(i.tolist())})
    values_b = _values(rest_b, {str(b[row].id): n for n, row in enumerate(j.tolist())})
    controls = {name for name, _ in (values_a - values_b) + (values_b - values_a)}
    for name in sorted(controls):
        yield _Difference(LabelProblem("other_value", f"“{name}” differs."))


def split(annotation: Submitted) -> tuple[Sequence[Result], list[Json]]:
    """Splits an annotation into its regions and, as they were saved, its other results."""
    saved = annotation.result or []
    results = results_of(saved)
    regions, unscored = regions_of(results)
    others = set(map(id, unscored))
    return regions, [raw for raw, one in zip(saved, results, strict=True) if id(one) in others]


def _values(results: list[Json], pair_of: dict[str, int]) -> Counter[tuple[str, str]]:
    """Counts results that can only be compared as equal or not, each with its control's name.

    Ids differ between labelers. So an id is replaced by the number of its region's pair, or else
    by the values of all the results that share it.
    """
    values = defaultdict(list)
    for result in results:
        values[str(result.get("id"))].append(digest([result.get("type"), result.get("value")]))

    def described(result: Json) -> str:
        ids = [str(result[key]) for key in ("id", "from_id", "to_id") if result.get(key)]
        regions = [pair_of.get(id_, sorted(values[id_])) for id_ in ids]
        return digest([regions, [result.get(key) or None for key in _COMPARED]])

    return Counter((str(r.get("from_name") or r.get("type")), described(r)) for r in results)


def prediction_signs(task: WholeTask, source: WholeTask | None) -> Iterator[LabelProblem]:
    """Yields signs of a model's help. `source` is the same task in the training project."""
    if task.predictions:
        yield LabelProblem(
            "prediction", "The task has a prediction. Delete it, and label the task anew."
        )
    predicted = {
        twin_key(region)
        for prediction in (source.predictions if source else ())
        for region in _drawn(results_of(prediction.get("result") or []))
    }
    for annotation in task.finished:
        results = results_of(annotation.result or [])
        signs = {
            "was started from a prediction": annotation.parent_prediction is not None,
            "has a region that came from a prediction": any(
                (result.origin or "").startswith("prediction") for result in results
            ),
            "has a region with a model's confidence": any(r.score is not None for r in results),
            "repeats a prediction of the training project exactly": not predicted.isdisjoint(
                map(twin_key, _drawn(results))
            ),
        }
        if sign := next((text for text, shows in signs.items() if shows), None):
            text = f"Annotation {annotation.id} {sign}. Delete it, and label the task anew."
            yield LabelProblem("prediction", text)


def are_independent(first: Submitted, second: Submitted) -> bool:
    """Tells whether two people made the annotations, and neither copied the other."""
    ids = [{result.get("id") for result in s.result or ()} - {None, ""} for s in (first, second)]
    copied = first.parent_annotation or second.parent_annotation or ids[0] & ids[1]
    return first.author != second.author and not copied


def _drawn(results: Sequence[Result]) -> list[Result]:
    """Gives the regions with an area. A person and a model never draw the very same shape."""
    return [r for r in regions_of(results)[0] if has_area(r)]


def _of_pair(a: Result, b: Result, outcome: int, overlap: float) -> LabelProblem | None:
    kind = KIND_OF_REGION[a.type]
    if kind.whole_task and (outcome != Outcome.KEPT or texts_of(a) != texts_of(b)):
        # A free text is not quoted: it is the task's content, and this goes into reports.
        answers = "" if texts_of(a) else ": “{}” and “{}”".format(*class_names([a, b]))
        return LabelProblem("other_value", f"“{a.from_name}” differs{answers}.")
    if outcome == Outcome.CLASS_CHANGED or attributes_of(a) != attributes_of(b):
        return LabelProblem("other_class", f"One has {_named(a)}, the other {_named(b)}.")
    ends, other_ends = kind.boundary_frames(a.value), kind.boundary_frames(b.value)
    if ends and len(ends) == len(other_ends):
        apart = np.abs(np.subtract(ends, other_ends)).max()
        text = f"A boundary of {_named(a)} is {apart:g} frames apart."
        return LabelProblem("boundary_apart", text) if apart > BOUNDARY_FRAMES else None
    if outcome == Outcome.KEPT:
        return None
    if kind.by_distance:
        text = f"The two place {_named(a)} {-overlap:.1f} px apart."
        return LabelProblem("keypoint_apart", text)
    return LabelProblem("low_overlap", f"The two overlap by {overlap:.2f} on {_named(a)}.")


def _named(region: Result) -> str:
    values = sorted(str(value) for _, value in attributes_of(region))
    name = ", ".join(filter(None, [class_name(labels_of([region])[0]), *values]))
    x, y = region.value.x, region.value.y
    place = "" if x is None or y is None else f" at {x:.0f}%, {y:.0f}%"
    return f"the {KIND_OF_REGION[region.type].name.replace('_', ' ')} “{name}”{place}"
