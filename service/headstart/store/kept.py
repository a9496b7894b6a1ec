"""Reports that were asked to be kept, byte for byte."""

import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.errors import NotFoundError
from headstart.store.database import upsert
from headstart.store.tables import reports


def keep(connection: Connection, report_id: str, project: int, body: bytes, now: float) -> None:
    row = {"report_id": report_id, "project_id": project, "kept_at": now, "body": body}
    upsert(connection, reports, [row])


def get(connection: Connection, report_id: str) -> bytes:
    select = sql.select(reports.c.body).where(reports.c.report_id == report_id)
    body: bytes | None = connection.scalar(select) if report_id.isalnum() else None
    if body is None:
        raise NotFoundError(
            f"No report {report_id!r} was kept. `headstart report PROJECT_ID --keep` keeps one."
        )
    return body


def of_project(connection: Connection, project: int) -> list[tuple[str, float]]:
    """Ids and times, the newest first."""
    select = sql.select(reports.c.report_id, reports.c.kept_at)
    newest_first = select.where(reports.c.project_id == project).order_by(reports.c.kept_at.desc())
    return [(report_id, kept_at) for report_id, kept_at in connection.execute(newest_first)]
