"""Alerts, the states that they announced, and their deliveries."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.store.database import upsert
from headstart.store.queries import count_where, read_rows
from headstart.store.tables import alerts, deliveries, watches

DeliveryState = Literal["delivered", "retrying", "gave_up", "waiting"]


class Outgoing(NamedTuple):
    alert_id: str
    project_id: int
    body: bytes
    attempts: int
    due_at: float


class Attempt(NamedTuple):
    alert_id: str
    channel_key: str
    project_id: int
    channel: str
    state: DeliveryState
    attempts: int
    due_at: float
    error: str | None


def watched(connection: Connection, project: int) -> dict[str, Any]:
    select = sql.select(watches.c.subject, watches.c.state).where(watches.c.project_id == project)
    return dict(connection.execute(select).all())


def watch(connection: Connection, project: int, subject: str, state: Any) -> None:
    row = {"project_id": project, "subject": subject, "state": state}
    upsert(connection, watches, [row], update=["state"])


def add(connection: Connection, alert_id: str, project: int, now: float, body: bytes) -> None:
    row = {"alert_id": alert_id, "project_id": project, "created_at": now, "body": body}
    connection.execute(sql.insert(alerts), row)


def newest(connection: Connection, project: int | None, most: int) -> list[bytes]:
    select = sql.select(alerts.c.body).order_by(alerts.c.created_at.desc()).limit(most)
    if project is not None:
        select = select.where(alerts.c.project_id == project)
    return list(connection.scalars(select))


def next_to_send(connection: Connection, channel_key: str, since: float) -> Outgoing | None:
    """Returns the oldest alert that the channel is still owed, so that they arrive in order."""
    of_channel = sql.and_(
        deliveries.c.alert_id == alerts.c.alert_id, deliveries.c.channel_key == channel_key
    )
    row = connection.execute(
        sql.select(
            alerts.c.alert_id,
            alerts.c.project_id,
            alerts.c.body,
            sql.func.coalesce(deliveries.c.attempts, 0),
            sql.func.coalesce(deliveries.c.due_at, 0),
        )
        .outerjoin(deliveries, of_channel)
        .where(alerts.c.created_at >= since)
        .where(sql.func.coalesce(deliveries.c.state, "retrying") == "retrying")
        .order_by(alerts.c.created_at)
        .limit(1)
    ).first()
    return Outgoing(*row) if row else None


def record(connection: Connection, attempt: Attempt) -> None:
    upsert(connection, deliveries, [attempt._asdict()], ["state", "attempts", "due_at", "error"])


def attempts(connection: Connection, alert_ids: Collection[str]) -> list[Attempt]:
    """Returns the alerts' deliveries, with those that wait behind one which is being retried."""
    found = read_rows(connection, Attempt, deliveries, deliveries.c.alert_id.in_(alert_ids))
    found += [
        Attempt(*row, "waiting", 0, 0, None)
        for row in connection.execute(_waiting().where(alerts.c.alert_id.in_(alert_ids)))
    ]
    return sorted(found, key=lambda attempt: attempt.channel)


def _waiting() -> sql.Select[Any, Any, Any, Any]:
    """Selects the first fields of an `Attempt` for each alert that a failing channel holds up."""
    ahead, its_alert = deliveries.alias(), alerts.alias()
    tried = sql.exists().where(
        deliveries.c.alert_id == alerts.c.alert_id, deliveries.c.channel_key == ahead.c.channel_key
    )
    return (
        sql.select(alerts.c.alert_id, ahead.c.channel_key, alerts.c.project_id, ahead.c.channel)
        .join_from(ahead, its_alert, its_alert.c.alert_id == ahead.c.alert_id)
        .join(alerts, alerts.c.created_at >= its_alert.c.created_at)
        .where(ahead.c.state == "retrying", ~tried)
        .distinct()
    )


def retry_all(connection: Connection) -> int:
    """Deletes the records of failed deliveries, so that those alerts are owed again."""
    return connection.execute(
        sql.delete(deliveries).where(deliveries.c.state != "delivered")
    ).rowcount


def undelivered(connection: Connection) -> int:
    """Counts the deliveries that have failed, or wait behind one that has."""
    failed = count_where(connection, deliveries.c.state != "delivered")
    waiting = sql.select(sql.func.count()).select_from(_waiting().subquery())
    return failed + (connection.scalar(waiting) or 0)
