"""Every task of a project as last seen, and the regions of its annotations."""

from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.store.compression import compress, decompress
from headstart.store.database import upsert
from headstart.store.queries import count_where, of_tasks, replace_rows
from headstart.store.tables import annotations, tasks

Stamp = tuple[float, int]  # when the task last changed, and how many predictions it has


def count(connection: Connection, project: int, up_to: int | None = None) -> int:
    within = [] if up_to is None else [tasks.c.task_id <= up_to]
    return count_where(connection, tasks.c.project_id == project, *within)


def count_predictions(connection: Connection, project: int) -> int:
    total = sql.select(sql.func.sum(tasks.c.predictions)).where(tasks.c.project_id == project)
    return connection.scalar(total) or 0


def seen(connection: Connection, project: int, ids: Collection[int]) -> dict[int, Stamp]:
    select = sql.select(tasks.c.task_id, tasks.c.updated_at, tasks.c.predictions)
    rows = connection.execute(select.where(of_tasks(tasks, project, ids)))
    return {task: (updated_at, predictions) for task, updated_at, predictions in rows}


def between(connection: Connection, project: int, after: int, last: int | None) -> set[int]:
    within = [tasks.c.task_id > after] + ([] if last is None else [tasks.c.task_id <= last])
    select = sql.select(tasks.c.task_id).where(tasks.c.project_id == project, *within)
    return set(connection.scalars(select))


def note(connection: Connection, project: int, stamps: Mapping[int, Stamp]) -> None:
    rows = [
        {"project_id": project, "task_id": task, "updated_at": at, "predictions": predictions}
        for task, (at, predictions) in stamps.items()
    ]
    upsert(connection, tasks, rows, update=["updated_at", "predictions"])


def mark_all_changed(connection: Connection, project: int) -> None:
    connection.execute(sql.update(tasks).where(tasks.c.project_id == project).values(updated_at=-1))


def remove(connection: Connection, project: int, ids: Collection[int]) -> None:
    replace_rows(connection, tasks, project, ids)


def annotated(connection: Connection, project: int, ids: Collection[int]) -> set[int]:
    select = sql.select(annotations.c.task_id).where(of_tasks(annotations, project, ids))
    return set(connection.scalars(select))


def regions(
    connection: Connection, project: int, ids: Collection[int]
) -> dict[int, dict[int, bytes]]:
    """Returns the tasks' stored regions, by task and then by annotation."""
    select = sql.select(*annotations.c.values()[1:]).where(of_tasks(annotations, project, ids))
    found: dict[int, dict[int, bytes]] = {}
    for task, annotation, blob in connection.execute(select):
        found.setdefault(task, {})[annotation] = decompress(blob)
    return found


def replace_regions(
    connection: Connection,
    project: int,
    ids: Collection[int],
    rows: Iterable[tuple[int, int, bytes]],
) -> None:
    """Replaces all regions of the tasks `ids` with rows of (task, annotation, regions)."""
    values = [
        {"project_id": project, "task_id": task, "annotation_id": id_, "regions": compress(blob)}
        for task, id_, blob in rows
    ]
    replace_rows(connection, annotations, project, ids, values)
