"""Scores the stored regions anew, after an upgrade that changed what a score means.

It runs on the newest tables with the present code, so it is no migration of its own.
"""

import msgspec
import numpy as np
import sqlalchemy as sql
from msgspec.structs import replace
from sqlalchemy import Connection

from headstart.analysis.scored import IMAGE, Status
from headstart.labelstudio.config import Controls
from headstart.labelstudio.memory import recall
from headstart.labelstudio.opened import Opened
from headstart.labelstudio.reading import Image, Reading, compare, measure_images
from headstart.labelstudio.tasks import Annotation, Task
from headstart.store import projects, scores, tables, tasks

LAST_CHANGE = "0011"  # scores from before this revision are made anew
WHOLE_SPANS = "0007"  # before this one, some spans were stored in part


def rescore(connection: Connection, revision: str) -> None:
    """Scores a database that was at `revision`."""
    for project in projects.every(connection):
        reading = Reading(controls=msgspec.convert(project.controls, Controls | None))
        for page in scores.revisions(connection, project.project_id):
            _rescore_page(connection, project.project_id, page, reading, revision)


def _rescore_page(
    connection: Connection, project: int, page: int, reading: Reading, revision: str
) -> None:
    """Keeps what is known of each image, such as its times, and measures its regions again."""
    select = sql.select(tables.scores).where(scores.on_page(project, page))
    found = connection.execute(select)
    rows = {(row.task_id, row.annotation_id): row._asdict() | {"edits": b""} for row in found}
    ids = {task for task, _ in rows}
    regions = tasks.regions(connection, project, ids)
    records = {key: np.frombuffer(row["image"], IMAGE).copy() for key, row in rows.items()}
    compared = [key for key, record in records.items() if record["status"][0] == Status.COMPARED]
    images = [_image(task, recall(regions[task][id_]), reading, revision) for task, id_ in compared]
    measured = measure_images(images)
    for key, image, row in zip(compared, images, scores.pack(project, measured), strict=True):
        records[key]["status"] = image.status
        rows[key] = row | {"image": records[key].tobytes()}
    scores.replace(connection, project, ids, list(rows.values()), measured.names)
    if revision < WHOLE_SPANS:
        _fetch_again(connection, project, regions)


def _image(task: int, annotation: Annotation, reading: Reading, revision: str) -> Image:
    paired = annotation.paired
    if paired is None or (revision < WHOLE_SPANS and _is_partial(annotation)):
        unknown = Status.PREDICTION_UNKNOWN
        return Image(Task(task), annotation, Opened(unknown), unknown)
    opened = Opened(Status.COMPARED, paired)
    return Image(
        Task(task), annotation, opened, opened.status, paired, *compare(paired, annotation, reading)
    )


def _is_partial(annotation: Annotation) -> bool:
    """Whether it has spans that were stored without their labels or ends, as unscored ones were."""
    sides = (annotation, annotation.paired, annotation.copy)
    return any(
        result.type in ("hypertextlabels", "paragraphlabels", "timeserieslabels")
        or result.value.start_offset is not None
        for side in sides
        if side
        for result in side.result or ()
    )


def _fetch_again(
    connection: Connection, project: int, regions: dict[int, dict[int, bytes]]
) -> None:
    """Forgets the predictions that were stored in part, so that the next sweep reads them whole."""
    recalled = [
        (task, id_, recall(b)) for task, blobs in regions.items() for id_, b in blobs.items()
    ]
    partial = {task for task, _, annotation in recalled if _is_partial(annotation)}
    rows = [(task, id_, _without_content(one)) for task, id_, one in recalled if task in partial]
    tasks.replace_regions(connection, project, partial, rows)
    tasks.note(connection, project, dict.fromkeys(partial, (-1, 0)))


def _without_content(annotation: Annotation) -> bytes:
    parent = annotation.paired.id if annotation.paired else annotation.parent_prediction
    bare = replace(annotation, paired=None, prediction=None, parent_prediction=parent)
    return msgspec.json.encode(bare)
