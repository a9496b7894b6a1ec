"""Statements and conditions that several tables share."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

Row = TypeVar("Row")
TaskIds = Collection[int] | sql.Select[int]


def of_tasks(table: sql.Table, project: int, tasks: TaskIds) -> ColumnElement[bool]:
    return sql.and_(table.c.project_id == project, table.c.task_id.in_(tasks))


def read_rows(
    connection: Connection, type_: type[Row], table: sql.Table, *where: Any, by: Sequence[str] = ()
) -> list[Row]:
    """Reads the columns that are the fields of a named tuple, in the order of those `by`."""
    select = sql.select(*table.c[vars(type_)["_fields"]]).where(*where).order_by(*by)
    return [type_(*row) for row in connection.execute(select)]


def exists(connection: Connection, *where: ColumnElement[bool]) -> bool:
    return bool(connection.scalar(sql.select(sql.exists().where(*where))))


def count_where(connection: Connection, *where: ColumnElement[bool]) -> int:
    return connection.scalar(sql.select(sql.func.count()).where(*where)) or 0


def replace_rows(
    connection: Connection,
    table: sql.Table,
    project: int,
    tasks: Collection[int],
    rows: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Deletes the tasks' rows, and inserts these."""
    if tasks:
        connection.execute(sql.delete(table).where(of_tasks(table, project, tasks)))
    if rows:
        connection.execute(sql.insert(table), list(rows))
