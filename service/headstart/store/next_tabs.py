"""Each project's tab of tasks to label next, and the confidences that it is filled from."""

from collections.abc import Mapping
from math import isnan
from typing import Annotated, Any, NamedTuple

import msgspec
import sqlalchemy as sql
from msgspec import Meta, Struct
from sqlalchemy import JSON, BigInteger, Boolean, Column, Connection, Double, Text

from headstart.analysis.stream import Period
from headstart.labelstudio.tabs import TASKS_PER_TAB
from headstart.store.database import upsert
from headstart.store.next_records import Filled
from headstart.store.queries import read_rows
from headstart.store.tables import metadata, project_key

tabs = sql.Table(
    "next_tabs",
    metadata,
    project_key(),
    Column("options", JSON),
    Column("filled", JSON),
    Column("periods", JSON),
    Column("requested", Boolean),
    Column("progress", JSON),
    Column("error", Text),
    Column("due_at", Double),
)

ratings = sql.Table(
    "next_ratings",
    metadata,
    project_key(),
    Column("task_id", BigInteger, primary_key=True, autoincrement=False),
    Column("confidence", Double),
    Column("rated_at", Double, nullable=False),
    Column("asked", Boolean, nullable=False),
    sqlite_with_rowid=False,
)


class NextOptions(Struct, forbid_unknown_fields=True):
    count: Annotated[int, Meta(ge=1, le=TASKS_PER_TAB)] = 100  # tasks in a tab
    labelers: Annotated[int, Meta(ge=1, le=20)] = 1  # each has a tab
    ask: Annotated[int, Meta(ge=0, le=1_000_000)] = 1000  # the most backend calls of a fill
    keep_filled: bool = False


class Step(NamedTuple):
    name: str
    done: int
    total: int | None


class NextState(Struct):
    options: NextOptions | None = None  # None while it is off
    filled: Filled | None = None
    periods: list[Period] = []
    requested: bool = False  # the service is to fill it
    progress: Step | None = None  # of the service's fill
    error: str | None = None
    due_at: float = 0  # when the service looks whether the tab runs low


class TaskRating(NamedTuple):
    task_id: int
    confidence: float | None
    rated_at: float
    asked: bool


def every(connection: Connection, project: int | None = None) -> dict[int, NextState]:
    select = sql.select(tabs).where(tabs.c.project_id == project) if project else sql.select(tabs)
    return {
        row["project_id"]: msgspec.convert(
            {str(name): value for name, value in row.items() if value is not None}, NextState
        )
        for row in connection.execute(select).mappings()
    }


def get(connection: Connection, project: int) -> NextState:
    return every(connection, project).get(project, NextState())


def update(connection: Connection, project: int, **values: Any) -> None:
    upsert(connection, tabs, [{"project_id": project, **msgspec.to_builtins(values)}], list(values))


def rated(connection: Connection, project: int) -> list[TaskRating]:
    return read_rows(connection, TaskRating, ratings, ratings.c.project_id == project)


def rate(
    connection: Connection, project: int, found: Mapping[int, float], now: float, *, asked: bool
) -> None:
    """Stores tasks' confidences. NaN is for a task that was looked at and has none."""
    own = {"project_id": project, "rated_at": now, "asked": asked}
    rows = [own | {"task_id": t, "confidence": None if isnan(c) else c} for t, c in found.items()]
    upsert(connection, ratings, rows, TaskRating._fields[1:])


def forget_ratings(connection: Connection, project: int) -> None:
    connection.execute(sql.delete(ratings).where(ratings.c.project_id == project))
