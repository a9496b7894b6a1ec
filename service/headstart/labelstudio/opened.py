"""Finds the prediction that a labeler opened. docs/scoring.md lists the rules and their reasons.

`annotation.prediction` and "the newest prediction" are often not what was on the canvas.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import msgspec
from msgspec import Struct

from headstart.analysis.scored import Status
from headstart.labelstudio.tasks import Annotation, Prediction, Task, seconds
from headstart.scoring.regions import regions_of, twin_key
from headstart.scoring.results import Result

COMPARED = Status.COMPARED  # looking up an enum's member takes as long as a call


class Opened(Struct, frozen=True, gc=False):
    status: Status
    prediction: Prediction | None = None


class Candidates(NamedTuple):
    known: list[Prediction]
    unknown: set[int]  # ids of predictions whose content is nowhere to be had

    def earlier(self, annotation: Annotation) -> list[Prediction]:
        submitted = seconds(annotation.created_at)
        return [p for p in self.known if seconds(p.created_at) <= submitted]

    def could_prelabel(self, annotation: Annotation) -> bool:
        """Whether an earlier prediction had regions, or may have."""
        return bool(self.unknown) or any(p.result or p.error for p in self.earlier(annotation))


def candidates(task: Task, annotation: Annotation) -> Candidates:
    """The task's predictions, and the copies that its annotations hold.

    A copy comes before the prediction itself, which may have been edited since. The time is part
    of a prediction's identity because Label Studio on SQLite reuses ids.
    """
    copies = [
        copy
        for holder in (annotation, *(task.annotations or ()))
        for copy in (holder.paired, holder.copy)
        if copy
    ]
    listed = [p for p in task.predictions or () if isinstance(p, Prediction)]
    made = {p.id: p.created_at for p in listed}
    distinct: dict[Hashable, Prediction] = {}
    for prediction in (*copies, *listed):
        if prediction.id is None:
            distinct.setdefault(msgspec.json.encode(prediction), prediction)
        else:
            key = prediction.id, prediction.created_at or made.get(prediction.id)
            distinct.setdefault(key, prediction)
    known = list(distinct.values())
    ids = {p for p in task.predictions or () if isinstance(p, int)}
    return Candidates(known, ids - {p.id for p in known if p.id is not None})


def find_opened(task: Task, annotation: Annotation) -> Opened:
    if annotation.was_cancelled:
        return Opened(Status.SKIPPED)
    if annotation.parent_annotation is not None:
        return Opened(Status.COPIED)
    if annotation.error:
        return Opened(Status.UNREADABLE)
    if annotation.paired or annotation.parent_prediction is not None:
        return _opened_with(annotation.paired or _parent(task, annotation), annotation)

    found = candidates(task, annotation)
    if traced := _traced(found.known, annotation):
        return _opened_with(traced, annotation)

    earlier = found.earlier(annotation)
    if any(map(_says_predicted, annotation.result or ())):
        if len(earlier) == 1 and not found.unknown:
            return Opened(COMPARED, earlier[0])
        return Opened(Status.PREDICTION_UNKNOWN)

    # A resumed draft forgets its parent, so prelabels that were all deleted leave no trace.
    if annotation.draft_created_at and found.could_prelabel(annotation):
        with_regions = [p for p in earlier if p.result or p.error]
        if not found.unknown and with_regions == [annotation.copy]:
            return Opened(COMPARED, annotation.copy)
        return Opened(Status.PREDICTION_UNKNOWN)
    return Opened(Status.NO_PREDICTION)


def began_as(task: Task, annotation: Annotation) -> str | None:
    """Names the version whose prelabels an annotation began as. That is empty if it is not known,
    and None if there were none. A copy began as its original did."""
    by_id = {one.id: one for one in task.annotations or ()}
    while annotation.parent_annotation is not None and annotation.parent_annotation in by_id:
        annotation = by_id.pop(annotation.parent_annotation)
    opened = find_opened(task, annotation)
    if prediction := opened.prediction:
        return prediction.version if prediction.result or prediction.error else None
    return None if opened.status is Status.NO_PREDICTION else ""


def all_predictions(task: Task, annotation: Annotation) -> list[Prediction]:
    return [*candidates(task, annotation).known, *task.withheld]


def newest_of_version(task: Task, annotation: Annotation, version: str) -> Prediction | None:
    of_version = [p for p in all_predictions(task, annotation) if p.version == version]
    return max(of_version, key=lambda p: (seconds(p.created_at), p.id or 0), default=None)


def _parent(task: Task, annotation: Annotation) -> Prediction | None:
    wanted = annotation.parent_prediction
    copy = annotation.prediction
    if copy and copy.id == wanted and not copy.error:
        return copy
    for prediction in task.predictions or ():
        if isinstance(prediction, Prediction) and prediction.id == wanted:
            return prediction
    return next((p for p in candidates(task, annotation).known if p.id == wanted), None)


def _opened_with(prediction: Prediction | None, annotation: Annotation) -> Opened:
    if annotation.lead_time is None and not (prediction and _differ(prediction, annotation)):
        return Opened(Status.AUTO_ACCEPTED, prediction)
    return Opened(COMPARED if prediction else Status.PREDICTION_UNKNOWN, prediction)


def _differ(prediction: Prediction, annotation: Annotation) -> bool:
    return not prediction.error and _content(prediction.result) != _content(annotation.result)


def _content(results: tuple[Result, ...] | None) -> Counter[Hashable]:
    regions, others = regions_of(results or ())
    return Counter([*map(twin_key, regions), *((r.type, r.from_name, r.value) for r in others)])


def _traced(known: Iterable[Prediction], annotation: Annotation) -> Prediction | None:
    """The prediction to which the annotation's regions point, by their ids or as exact twins."""
    results = annotation.result or ()
    ids = {str(r.id) for r in results if r.origin != "manual" and r.id not in (None, "")}
    twins = {twin_key(region) for region in regions_of(results)[0] if _says_predicted(region)}
    if not ids and not twins:
        return None
    submitted = seconds(annotation.created_at)

    def evidence(prediction: Prediction) -> tuple[int, int, bool, float, int]:
        predicted, made = prediction.result or (), seconds(prediction.created_at)
        return (
            len(ids.intersection(str(r.id) for r in predicted if r.id is not None)),
            len(twins.intersection(map(twin_key, regions_of(predicted)[0]))) if twins else 0,
            made <= submitted,
            made if made <= submitted else -made,
            prediction.id or 0,
        )

    ranked = [(evidence(prediction), prediction) for prediction in known]
    best = max(ranked, key=lambda entry: entry[0], default=None)
    return best[1] if best and any(best[0][:2]) else None


def _says_predicted(result: Result) -> bool:
    return result.origin in ("prediction", "prediction-changed")
