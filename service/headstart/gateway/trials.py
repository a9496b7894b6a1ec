"""Brings what the gateway recorded into the scoring of a batch of tasks."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from headstart.analysis.scored import Status
from headstart.core.service import Service
from headstart.gateway.protocol import milliseconds
from headstart.labelstudio.opened import candidates, find_opened
from headstart.labelstudio.reading import Image, Reading, compare, measure_images
from headstart.labelstudio.reads import Listed
from headstart.labelstudio.tasks import Prediction, Task, decode_task, seconds
from headstart.scoring.overlaps import Overlaps
from headstart.store import gateway, scores
from headstart.store.database import Connection
from headstart.store.gateway import Recorded

_OWN_IDS = 1 << 62  # above any that Label Studio gives
_NOT_WORK = (Status.SKIPPED, Status.COPIED, Status.AUTO_ACCEPTED)


class Passed(Struct):
    asked_at: datetime
    withheld: bool
    prediction: dict[str, Any]


def prediction_history(service: Service, project_id: int, task_id: int) -> list[Passed]:
    service.project(project_id)
    with service.database.read() as connection:
        rows = gateway.recorded(connection, project_id, [task_id] if task_id < 2**63 else [])
    return [
        Passed(datetime.fromtimestamp(row.asked_at, UTC), row.withheld, json.loads(row.body))
        for row in rows
    ]


class GatewayHistory:
    """What the gateway knows of some tasks."""

    def __init__(self, connection: Connection, project: int, listed: Iterable[Listed]) -> None:
        self._project = project
        created = {task.id: milliseconds(task.created_at) for task in listed}
        arms = gateway.arms_of(connection, project, created)
        self._arms = {arm.task_id: arm for arm in arms if arm.created_ms == created[arm.task_id]}
        self._recorded: dict[int, list[Recorded]] = defaultdict(list)
        for row in gateway.recorded(connection, project, self._arms) if self._arms else ():
            if row.created_ms == created[row.task_id]:
                self._recorded[row.task_id].append(row)

    def add_served(self, tasks: Mapping[int, Task]) -> None:
        """Gives each task the served predictions that Label Studio no longer has."""
        for id_, rows in self._recorded.items():
            task = tasks[id_]
            if not task.annotations:
                continue
            known = candidates(task, task.annotations[0]).known
            served = [_prediction(row) for row in rows if not row.withheld]
            lost = [p for p in served if not p.error and not any(_same(p, k) for k in known)]
            if lost:
                task.predictions = (*(task.predictions or ()), *lost)
                _pair_orphans(task)

    def trials(self, images: Sequence[Image], reading: Reading) -> list[dict[str, Any]]:
        """The rows for `gateway.replace_trials`. An annotation counts in the arm that its task was
        given, whatever became of its prelabels: else a draft would decide who is left out."""
        enrolled = [image for image in images if self._is_trial(image)]
        shadows = [shadow for image in enrolled if (shadow := self._shadow(image, reading))]
        packed = scores.pack(self._project, measure_images(shadows)) if shadows else []
        overlaps = {(row["task_id"], row["annotation_id"]): row for row in packed}
        rows = []
        for image in enrolled:
            arm, annotation = self._arms[image.task.id or 0], image.annotation.id or 0
            measured = overlaps.get((arm.task_id, annotation), {})
            rows.append(
                {"project_id": self._project, "task_id": arm.task_id, "annotation_id": annotation}
                | {"blind": arm.blind, "share": arm.share}
                | {name: measured.get(name, b"") for name in Overlaps._fields}
            )
        return rows

    def _is_trial(self, image: Image) -> bool:
        arm = self._arms.get(image.task.id or 0)
        if not arm or not arm.enrolled or image.status in _NOT_WORK:
            return False
        # A blind task that was given a prediction some other way was not labeled blind.
        annotation = image.annotation
        return not (arm.blind and candidates(image.task, annotation).could_prelabel(annotation))

    def _shadow(self, image: Image, reading: Reading) -> Image | None:
        """An image that has no score, against the last prediction from before it was labeled. A
        later one may come from a model that has learned this very annotation."""
        if image.status in (Status.COMPARED, Status.UNREADABLE):
            return None
        task, submitted = image.task.id or 0, seconds(image.annotation.created_at)
        earlier = [
            row
            for row in self._recorded.get(task, ())
            if row.labeled_at < submitted and row.withheld == self._arms[task].blind
        ]
        if not earlier or (prediction := _prediction(earlier[-1])).error:
            return None
        compared = compare(prediction, image.annotation, reading)
        return Image(*image[:3], Status.COMPARED, prediction, *compared)


def _prediction(row: Recorded) -> Prediction:
    """Reads a recorded prediction. It is dated after the annotations that its request held, even
    if Headstart's clock lags."""
    made = datetime.fromtimestamp(max(row.asked_at, row.labeled_at + 0.001), UTC)
    ours = {"id": _OWN_IDS + row.digest, "created_at": made.isoformat()}
    try:
        body = msgspec.json.encode({"predictions": [json.loads(row.body) | ours]})  # NaN to null
    except UnicodeError:
        return Prediction(error="its text is not Unicode")
    (prediction,) = decode_task(body).predictions or ()
    assert isinstance(prediction, Prediction)
    return prediction


def _same(served: Prediction, stored: Prediction) -> bool:
    """Whether Label Studio's prediction is its copy of the served one, edited since or not."""
    ids = {result.id for result in served.result or ()} - {None}
    return (served.result or ()) == (stored.result or ()) or (
        served.version == stored.version and any(r.id in ids for r in stored.result or ())
    )


def _pair_orphans(task: Task) -> None:
    """Pairs annotations whose parent prediction was deleted. The gateway never learns Label
    Studio's id of a prediction, so it goes by the regions."""
    for annotation in task.annotations or ():
        orphan = find_opened(task, annotation).status is Status.PREDICTION_UNKNOWN
        if orphan and annotation.parent_prediction is not None:
            annotation.paired = find_opened(task, replace(annotation, parent_prediction=None))[1]
