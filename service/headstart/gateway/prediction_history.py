"""Brings what the gateway recorded into the scoring of a batch of tasks."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from headstart.analysis.scored import Status
from headstart.analysis.versions import CHALLENGER, of_backend
from headstart.core.backend import version_at
from headstart.core.service import Service
from headstart.gateway.protocol import as_prediction, milliseconds
from headstart.labelstudio.opened import candidates, find_opened
from headstart.labelstudio.reading import Image, Reading, compare, measure_images
from headstart.labelstudio.reads import Listed
from headstart.labelstudio.tasks import Annotation, Prediction, Task, seconds
from headstart.scoring.matching import shown_first
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Overlaps
from headstart.scoring.thresholds import Thresholds
from headstart.store import gateway, scores
from headstart.store.backend_versions import stretches_from
from headstart.store.database import Connection
from headstart.store.gateway import Handling, Recorded
from headstart.store.gateway_records import Side

_OWN_IDS = 1 << 62  # above any that Label Studio gives
_STORED_HANDLING = ("cutoffs", "on_hold", "challenger", "side", "share")
_NOT_WORK = (Status.SKIPPED, Status.COPIED, Status.AUTO_ACCEPTED)


class GatewayPrediction(Struct):
    asked_at: datetime
    withheld: bool
    prediction: dict[str, Any]
    hidden: list[Any]  # the results that a cut-off took out of it
    challenger: bool  # the challenger made it


def prediction_history(service: Service, project_id: int, task_id: int) -> list[GatewayPrediction]:
    service.project(project_id)
    with service.database.read() as connection:
        rows = gateway.recorded(connection, project_id, [task_id] if task_id < 2**63 else [])
    return [*map(_passed, rows)]


def _passed(row: Recorded) -> GatewayPrediction:
    prediction, asked_at = json.loads(row.body), datetime.fromtimestamp(row.asked_at, UTC)
    whole = json.loads(row.uncut)["result"] if row.uncut else []
    hidden = [result for result in whole if result not in prediction["result"]]
    return GatewayPrediction(
        asked_at, row.withheld, prediction, hidden, _handling(row).side is Side.CHALLENGER
    )


class GatewayHistory:
    """What the gateway knows of some tasks."""

    def __init__(self, connection: Connection, project: int, listed: Iterable[Listed]) -> None:
        self._project = project
        self.names = Names()  # of the classes in predictions that nobody saw
        created = {task.id: milliseconds(task.created_at) for task in listed}
        arms = gateway.arms_of(connection, project, created)
        self._arms = {arm.task_id: arm for arm in arms if arm.created_ms == created[arm.task_id]}
        self._recorded: dict[int, list[Recorded]] = defaultdict(list)
        for row in gateway.recorded(connection, project, self._arms) if self._arms else ():
            if row.created_ms == created[row.task_id]:
                self._recorded[row.task_id].append(row)
        earliest = min((rows[0].asked_at for rows in self._recorded.values()), default=None)
        self._stretches = stretches_from(connection, project, earliest) if earliest else []

    def add_served(self, tasks: Mapping[int, Task]) -> None:
        """Gives each task the served predictions that Label Studio no longer has."""
        for id_, rows in self._recorded.items():
            task = tasks[id_]
            if not task.annotations:
                continue
            known = candidates(task, task.annotations[0]).known
            served = [_prediction(row) for row in rows if not row.withheld]
            lost = [p for p in served if p.result and not any(_same(p, k) for k in known)]
            if lost:
                task.predictions = (*(task.predictions or ()), *lost)
                _pair_orphans(task)
            for annotation in task.annotations:
                self._pair_with_nothing(task, annotation)

    def _pair_with_nothing(self, task: Task, annotation: Annotation) -> None:
        """Pairs an annotation with the backend's empty answer, so that its regions are missed.
        Label Studio stores no prediction for a task that the backend left out."""
        row = self._last_before(task, annotation)
        if not row or row.withheld or annotation.lead_time is None:
            return
        if find_opened(task, annotation).status is not Status.NO_PREDICTION:
            return
        answer = _prediction(row)
        nothing = not answer.result and not answer.error
        if nothing and not candidates(task, annotation).could_prelabel(annotation):
            annotation.paired = answer

    def name_versions(self, images: Sequence[Image]) -> list[Image]:
        """Gives the predictions that came through the gateway their version by behaviour, or the
        challenger's own."""
        named = []
        for image in images:
            if image.prediction and (row := self._served(image)):
                version = self._version(row, image.prediction.version)
                image = replace(image, prediction=replace(image.prediction, model_version=version))
            named.append(image)
        return named

    def name_all(self, tasks: Mapping[int, Task]) -> None:
        """Renames every prediction of the tasks in the same way, and adds the withheld ones."""
        for id_, rows in self._recorded.items():
            task = tasks[id_]
            served = [(row, _prediction(row)) for row in reversed(rows) if not row.withheld]
            copies = [p for one in task.annotations or () for p in (one.paired, one.copy)]
            held = {
                id(p): p for p in (*(task.predictions or ()), *copies) if isinstance(p, Prediction)
            }
            for stored in held.values():
                same = (r for r, p in served if p.version == stored.version and _same(p, stored))
                if row := next(same, None):
                    stored.model_version = self._version(row, stored.version)
            task.withheld = tuple(
                replace(whole, model_version=self._version(row, whole.version))
                for row in rows
                if row.withheld
                for whole in [_prediction(row._replace(body=row.uncut or row.body))]
            )

    def _version(self, row: Recorded, name: str) -> str:
        handling = _handling(row)
        if handling.side is Side.CHALLENGER:
            return CHALLENGER + handling.version
        return of_backend(handling.backend_number, version_at(self._stretches, name, row.asked_at))

    def handled(self, images: Sequence[Image], reading: Reading) -> list[dict[str, Any]]:
        """Makes the rows that say under which cut-offs, hold and challenger each image was."""
        found: list[tuple[Image, Handling]] = []
        unseen = []
        for image in images:
            row = self._served(image) or self._on_hold(image)
            if not (row and row.handling):
                continue
            found.append((image, _handling(row)))
            if body := row.body if row.withheld else row.uncut:
                unseen += _compared(image, row._replace(body=body), reading)
        overlaps = self._overlaps(unseen)
        return [
            self._key(image)
            | {name: getattr(handling, name) for name in _STORED_HANDLING}
            | {"annotated_at": seconds(image.annotation.created_at)}
            | {name: overlaps.get(_ids(image), {}).get(name) for name in Overlaps._fields}
            for image, handling in found
        ]

    def trials(self, images: Sequence[Image], reading: Reading) -> list[dict[str, Any]]:
        """Makes the blind sample's rows. An annotation counts in the arm that its
        task was given, whatever became of its prelabels: else a draft would decide who counts."""
        enrolled = [image for image in images if self._is_trial(image)]
        overlaps = self._overlaps([s for image in enrolled for s in self._shadow(image, reading)])
        rows = []
        for image in enrolled:
            arm, measured = self._arms[image.task.id or 0], overlaps.get(_ids(image), {})
            rows.append(
                self._key(image)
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

    def _shadow(self, image: Image, reading: Reading) -> list[Image]:
        """Compares an image that has no score with the prediction that its arm would have got."""
        if image.status in (Status.COMPARED, Status.UNREADABLE):
            return []
        row = self._last_before(image.task, image.annotation)
        in_its_arm = row and row.withheld == self._arms[row.task_id].blind
        return _compared(image, row, reading) if row and in_its_arm else []

    def _on_hold(self, image: Image) -> Recorded | None:
        """Finds the champion's prediction for an image that was labeled while it was on hold."""
        row = self._last_before(image.task, image.annotation)
        if not row or image.status is not Status.NO_PREDICTION:
            return None
        handling = _handling(row)
        return row if handling.on_hold and handling.side is not Side.CHALLENGER else None

    def _last_before(self, task: Task, annotation: Annotation) -> Recorded | None:
        """Finds the last prediction from before an annotation. A later one may come from a model
        that has learned this very annotation."""
        submitted = seconds(annotation.created_at)
        rows = self._recorded.get(task.id or 0, [])
        return next((row for row in reversed(rows) if row.labeled_at < submitted), None)

    def _served(self, image: Image) -> Recorded | None:
        """Finds the record of the prediction that an image was opened with."""
        opened = image.opened.prediction
        if image.status is not Status.COMPARED or not opened:
            return None
        rows = [row for row in self._recorded.get(image.task.id or 0, ()) if not row.withheld]
        same = [(row, served) for row in rows if _same(served := _prediction(row), opened)]

        def unlikeness(match: tuple[Recorded, Prediction]) -> list[bool]:
            """Ranks matches: a backend with fixed ids gives several."""
            return [
                getattr(match[1], key) != getattr(opened, key)
                for key in ("id", "result", "version")
            ]

        return min(same, key=unlikeness)[0] if same else None

    def _overlaps(self, images: list[Image]) -> dict[tuple[int, int], dict[str, Any]]:
        if not images:
            return {}
        measured = measure_images(images)
        # A hidden duplicate must not take the place of a region that the labeler kept.
        shown = np.array([seen for image in images for seen in _seen(image)], bool)
        shown_first(measured.overlaps, Thresholds(), shown)
        self.names.update(measured.names)
        packed = scores.pack(self._project, measured)
        readable = {_ids(image) for image in images if image.status is Status.COMPARED}
        rows = {(row["task_id"], row["annotation_id"]): row for row in packed}
        return {ids: rows[ids] for ids in readable}

    def _key(self, image: Image) -> dict[str, Any]:
        task, annotation = _ids(image)
        return {"project_id": self._project, "task_id": task, "annotation_id": annotation}


def _ids(image: Image) -> tuple[int, int]:
    return image.task.id or 0, image.annotation.id or 0


def _seen(image: Image) -> list[bool]:
    """Tells for each predicted region whether it was in the prediction that the labeler opened."""
    opened = image.opened.prediction
    ids = {result.id for result in opened.result or ()} if opened else set()
    return [region.id in ids for region in image.comparison.predicted]


def _handling(row: Recorded) -> Handling:
    return msgspec.json.decode(row.handling or b"{}", type=Handling)


def _compared(image: Image, row: Recorded, reading: Reading) -> list[Image]:
    """Compares an image with a recorded prediction. The list is empty if that is unreadable."""
    prediction = _prediction(row)
    if prediction.error:
        return []
    compared = compare(prediction, image.annotation, reading)
    return [
        Image(image.task, image.annotation, image.opened, Status.COMPARED, prediction, *compared)
    ]


def _prediction(row: Recorded) -> Prediction:
    """Reads a recorded prediction. It is dated after the annotations that its request held, even
    if Headstart's clock lags."""
    made = datetime.fromtimestamp(max(row.asked_at, row.labeled_at + 0.001), UTC)
    ours = {"id": _OWN_IDS + row.digest, "created_at": made.isoformat()}
    return as_prediction(json.loads(row.body) | ours)


def _same(served: Prediction, stored: Prediction) -> bool:
    """Tells whether Label Studio's prediction is its copy of the served one, edited since or
    not."""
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
            without_parent = replace(annotation, parent_prediction=None)
            annotation.paired = find_opened(task, without_parent).prediction
