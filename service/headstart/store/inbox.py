"""The tasks that changed and are not scored yet. Redis only carries the wake-up call."""

import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.store.queries import count_where, exists, of_tasks, read_rows
from headstart.store.tables import annotations, inbox, projects

Arrival = tuple[int, int | None, int | None, bytes | None]  # project, task, annotation, hint

_INSERT = sql.insert(inbox).inline()


class Entry(NamedTuple):
    id: int
    task_id: int
    hint: bytes | None
    attempts: int


class Failure(NamedTuple):
    task: int
    attempts: int
    error: str


def add(connection: Connection, arrivals: Iterable[Arrival], now: float, *, live: bool) -> None:
    names = ("project_id", "task_id", "annotation_id", "hint")
    rows = [dict(zip(names, row, strict=True), live=live, received_at=now) for row in arrivals]
    if rows:
        connection.execute(_INSERT, rows)


def add_tasks(
    connection: Connection, project: int, tasks: Iterable[int], *, live: bool = True
) -> None:
    """Has tasks scored again, though no webhook named them."""
    add(connection, [(project, task, None, None) for task in tasks], time.time(), live=live)


def has_unplaced(connection: Connection, project: int) -> bool:
    return exists(connection, _unplaced(project))


def place_deletions(connection: Connection, project: int) -> None:
    """Finds the task of each deleted annotation. One that was never stored needs nothing."""
    stored = sql.and_(
        annotations.c.project_id == project, annotations.c.annotation_id == inbox.c.annotation_id
    )
    select = sql.select(inbox.c.id, annotations.c.task_id, inbox.c.received_at)
    entries = connection.execute(
        select.outerjoin(annotations, stored).where(_unplaced(project))
    ).all()
    remove(connection, {id_ for id_, _, _ in entries})
    tasks = {task for _, task, _ in entries if task is not None}
    oldest = min((received for _, _, received in entries), default=0)
    add(connection, [(project, task, None, None) for task in tasks], oldest, live=True)


def due(connection: Connection, project: int, now: float, most: int, *, live: bool) -> list[Entry]:
    """Returns every entry of up to `most` tasks that are due, oldest first."""
    ours = inbox.c.project_id == project
    tasks = connection.scalars(
        sql.select(inbox.c.task_id)
        .where(ours, inbox.c.live == live, inbox.c.due_at <= now, inbox.c.task_id.is_not(None))
        .order_by(inbox.c.due_at, inbox.c.id)
        .limit(most)
    ).all()
    if not tasks:
        return []
    return sorted(read_rows(connection, Entry, inbox, of_tasks(inbox, project, set(tasks))))


def remove(connection: Connection, ids: Collection[int]) -> None:
    if ids:
        one = sql.delete(inbox).where(inbox.c.id == sql.bindparam("entry"))
        connection.execute(one, [{"entry": id_} for id_ in ids])


def postpone(
    connection: Connection, ids: Collection[int], attempts: int, due_at: float, error: str
) -> None:
    changes = {"attempts": attempts, "due_at": due_at, "error": error}
    connection.execute(sql.update(inbox).where(inbox.c.id.in_(ids)).values(changes))


def retry(connection: Connection, project: int, now: float) -> None:
    """Makes the tasks that failed due."""
    connection.execute(sql.update(inbox).where(_failed(project)).values(due_at=now))


def retry_all(connection: Connection) -> None:
    """Makes the failed tasks of every project due. A `due_at` of 0 would say that none failed."""
    connection.execute(sql.update(inbox).where(inbox.c.due_at > 0).values(due_at=1))


def waiting(connection: Connection, project: int, *, live: bool) -> int:
    """Counts the entries that have not had their first try."""
    own = inbox.c.project_id == project
    return count_where(connection, own, inbox.c.live == live, inbox.c.due_at == 0)


def projects_with_entries(connection: Connection) -> set[int]:
    has_entries = sql.exists().where(inbox.c.project_id == projects.c.project_id)
    return set(connection.scalars(sql.select(projects.c.project_id).where(has_entries)))


def oldest_waiting(connection: Connection, project: int) -> float | None:
    """Gives when the oldest webhook arrived that has not had its first try."""
    oldest = sql.select(sql.func.min(inbox.c.received_at)).where(inbox.c.project_id == project)
    found: float | None = connection.scalar(oldest.where(inbox.c.live, inbox.c.due_at == 0))
    return found


def failures(connection: Connection, project: int) -> list[Failure]:
    rows = connection.execute(
        sql.select(inbox.c.task_id, sql.func.max(inbox.c.attempts), sql.func.max(inbox.c.error))
        .where(_failed(project))
        .group_by(inbox.c.task_id)
        .order_by(inbox.c.task_id)
    )
    return [Failure(*row) for row in rows]


def _failed(project: int) -> sql.ColumnElement[bool]:
    # `due_at` says the same as `attempts`, and with `live` it lets the index skip a backlog.
    ours = inbox.c.project_id == project
    return sql.and_(ours, inbox.c.live.in_((True, False)), inbox.c.due_at > 0)


def _unplaced(project: int) -> sql.ColumnElement[bool]:
    return sql.and_(inbox.c.project_id == project, inbox.c.task_id.is_(None))
