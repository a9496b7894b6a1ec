"""Audits of open tasks, and the records of what was accepted."""

from typing import Literal

import msgspec
import sqlalchemy as sql
from sqlalchemy import Column, Connection, Integer, LargeBinary, Text

from headstart.store.accept_records import AcceptJob, Audit
from headstart.store.database import upsert
from headstart.store.tables import metadata, project_key

AuditPart = Literal["held", "plan", "record"]

audits = sql.Table(
    "audits",
    metadata,
    project_key(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("job", Text),  # asked for, and not finished
    Column("info", LargeBinary, nullable=False),
    Column("held", LargeBinary),  # the predictions that it is about
    Column("plan", LargeBinary),
    Column("record", LargeBinary),
)


def every(connection: Connection, project: int) -> list[Audit]:
    """Lists a project's audits, the oldest first."""
    select = sql.select(audits.c.info).where(audits.c.project_id == project)
    bodies = connection.scalars(select.order_by(audits.c.number))
    return [msgspec.json.decode(body, type=Audit) for body in bodies]


def projects(connection: Connection) -> list[int]:
    return list(connection.scalars(sql.select(audits.c.project_id).distinct()))


def save(connection: Connection, project: int, audit: Audit, **columns: object) -> None:
    values = {"info": msgspec.json.encode(audit), **columns}
    upsert(
        connection,
        audits,
        [{"project_id": project, "number": audit.number, **values}],
        list(values),
    )


def part(connection: Connection, project: int, number: int, name: AuditPart) -> bytes | None:
    own = audits.c.project_id == project, audits.c.number == number
    body: bytes | None = connection.scalar(sql.select(audits.c[name]).where(*own))
    return body


def jobs(connection: Connection) -> dict[int, tuple[int, AcceptJob]]:
    """Maps each project that has an unfinished job to the audit's number and that job."""
    select = sql.select(audits.c.project_id, audits.c.number, audits.c.job)
    rows = connection.execute(select.where(audits.c.job.is_not(None)))
    return {project: (number, job) for project, number, job in rows}
