"""Every task of a project as last seen, and the regions of its annotations."""

from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.store.compression import compress, decompress
from headstart.store.database import upsert
from headstart.store.tables import annotations, tasks

Stamp = tuple[float, int]  # when the task last changed, and how many predictions it has


def count(connection: Connection, project: int, up_to: int | None = None) -> int:
    select = sql.select(sql.func.count()).where(tasks.c.project_id == project)
    return (
        connection.scalar(select if up_to is None else select.where(tasks.c.task_id <= up_to)) or 0
    )


def count_predictions(connection: Connection, project: int) -> int:
    total = sql.select(sql.func.sum(tasks.c.predictions)).where(tasks.c.project_id == project)
    return connection.scalar(total) or 0


def seen(connection: Connection, project: int, ids: Collection[int]) -> dict[int, Stamp]:
    select = sql.select(tasks.c.task_id, tasks.c.updated_at, tasks.c.predictions)
    rows = connection.execute(select.where(tasks.c.project_id == project, tasks.c.task_id.in_(ids)))
    return {task: (updated_at, predictions) for task, updated_at, predictions in rows}


def between(connection: Connection, project: int, after: int, last: int | None) -> set[int]:
    select = sql.select(tasks.c.task_id).where(
        tasks.c.project_id == project, tasks.c.task_id > after
    )
    return set(
        connection.scalars(select if last is None else select.where(tasks.c.task_id <= last))
    )


def note(connection: Connection, project: int, stamps: Mapping[int, Stamp]) -> None:
    rows = [
        {"project_id": project, "task_id": task, "updated_at": at, "predictions": predictions}
        for task, (at, predictions) in stamps.items()
    ]
    upsert(connection, tasks, rows, update=["updated_at", "predictions"])


def mark_all_changed(connection: Connection, project: int) -> None:
    connection.execute(sql.update(tasks).where(tasks.c.project_id == project).values(updated_at=-1))


def remove(connection: Connection, project: int, ids: Collection[int]) -> None:
    if ids:
        connection.execute(
            sql.delete(tasks).where(tasks.c.project_id == project, tasks.c.task_id.in_(ids))
        )


def annotated(connection: Connection, project: int, ids: Collection[int]) -> set[int]:
    return set(connection.scalars(sql.select(annotations.c.task_id).where(_of(project, ids))))


def regions(
    connection: Connection, project: int, ids: Collection[int]
) -> dict[int, dict[int, bytes]]:
    """Returns the tasks' stored regions, by task and then by annotation."""
    columns = annotations.c.task_id, annotations.c.annotation_id, annotations.c.regions
    found: dict[int, dict[int, bytes]] = {}
    for task, annotation, blob in connection.execute(sql.select(*columns).where(_of(project, ids))):
        found.setdefault(task, {})[annotation] = decompress(blob)
    return found


def replace_regions(
    connection: Connection,
    project: int,
    ids: Collection[int],
    rows: Iterable[tuple[int, int, bytes]],
) -> None:
    """Replaces all regions of the tasks `ids` with rows of (task, annotation, regions)."""
    connection.execute(sql.delete(annotations).where(_of(project, ids)))
    if values := [
        {"project_id": project, "task_id": task, "annotation_id": annotation}
        | {"regions": compress(blob)}
        for task, annotation, blob in rows
    ]:
        connection.execute(sql.insert(annotations), values)


def _of(project: int, ids: Collection[int]) -> sql.ColumnElement[bool]:
    return sql.and_(annotations.c.project_id == project, annotations.c.task_id.in_(ids))
