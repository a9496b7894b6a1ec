"""The projects that Headstart follows."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.errors import NotFoundError
from headstart.store.database import upsert
from headstart.store.tables import every_table, inbox, projects


class StoredProject(NamedTuple):
    project_id: int
    title: str
    identity: str | None
    controls: dict[str, Any] | None  # as `Controls`
    people: dict[str, str] | None
    settings: dict[str, Any] | None
    sweep: dict[str, Any] | None
    sweep_at: float
    synced_at: float | None
    webhook_at: float | None
    review_at: float | None
    failures: int
    retry_at: float
    error: str | None
    scored: int

    @property
    def confirmed(self) -> bool:
        """Whether Label Studio has been asked about it. Until then it is a webhook's word."""
        return self.people is not None


_SELECT = sql.select(*(projects.c[name] for name in StoredProject._fields))
_IDENTITIES = sql.select(projects.c.project_id, projects.c.identity).where(
    projects.c.project_id.in_(sql.bindparam("ids")), projects.c.people.is_not(None)
)


def project_lock(project_id: int) -> str:
    """Names the lock of whoever reads the project from Label Studio into the store."""
    return f"project-{project_id}"


def every(connection: Connection) -> list[StoredProject]:
    return [StoredProject(*row) for row in connection.execute(_SELECT.order_by("project_id"))]


def count(connection: Connection) -> int:
    return connection.scalar(sql.select(sql.func.count()).select_from(projects)) or 0


def get(connection: Connection, project: int) -> StoredProject:
    if 0 < project < 2**31 and (
        row := connection.execute(_SELECT.where(projects.c.project_id == project)).first()
    ):
        return StoredProject(*row)
    raise NotFoundError(f"Project {project} is not connected. Run `headstart connect {project}`.")


def add(connection: Connection, project: int) -> None:
    upsert(connection, projects, [{"project_id": project}])


def note_webhooks(
    connection: Connection, senders: Mapping[int, tuple[str, str | None]], now: float
) -> None:
    """Notes that projects sent a webhook. An unknown one is added, with its title and identity."""
    rows = [
        {"project_id": id_, "title": title, "identity": identity, "webhook_at": now}
        for id_, (title, identity) in sorted(senders.items())
    ]
    upsert(connection, projects, rows, update=["webhook_at"])


def identities(connection: Connection, ids: Collection[int]) -> dict[int, str | None]:
    """Returns the identity of each of these projects that is confirmed."""
    return dict(connection.execute(_IDENTITIES, {"ids": list(ids)}).all())


def update(connection: Connection, project: int, **values: Any) -> None:
    connection.execute(sql.update(projects).where(projects.c.project_id == project).values(values))


def note_scored(connection: Connection, project: int, tasks: int, review_by: float) -> None:
    """Counts the tasks, and asks for a review unless one is already asked for."""
    review_at = sql.func.coalesce(projects.c.review_at, review_by)
    update(connection, project, scored=projects.c.scored + tasks, review_at=review_at)


def sweep_all_now(connection: Connection, *, even_paused: bool = True) -> None:
    changes = {"sweep_at": 0, "retry_at": 0} if even_paused else {"sweep_at": 0}
    for project in connection.scalars(
        sql.select(projects.c.project_id).order_by("project_id")
    ).all():
        update(connection, project, **changes)  # in the order of `note_webhooks`, or they deadlock


def review_all_now(connection: Connection) -> None:
    """Makes due the reviews that are asked for."""
    asked = projects.c.review_at.is_not(None)
    connection.execute(sql.update(projects).where(asked).values(review_at=0))


def latest_sweep_at(connection: Connection) -> float:
    return connection.scalar(sql.select(sql.func.max(projects.c.sweep_at))) or 0


def with_work(connection: Connection, now: float) -> list[int]:
    waiting = sql.exists().where(inbox.c.project_id == projects.c.project_id, inbox.c.due_at <= now)
    work = sql.or_(projects.c.sweep_at <= now, projects.c.review_at <= now, waiting)
    due = sql.and_(projects.c.retry_at <= now, work)
    return list(connection.scalars(sql.select(projects.c.project_id).where(due)))


def delete(connection: Connection, project: int) -> None:
    """Deletes everything that is stored of a project."""
    for table in reversed(every_table()):
        if "project_id" in table.c:
            connection.execute(sql.delete(table).where(table.c.project_id == project))
