"""Work on the database as a whole: who is using it, erasing what is deleted, and copying it."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.errors import UnavailableError
from headstart.store.database import Database
from headstart.store.tables import every_table

ROWS_AT_ONCE = 500
_FEWER = {"eval_files": 4, "reports": 20}  # their rows can be megabytes
_RUNNING = "running-"
_RUNNING_KEY = "hashtext('headstart runs'), hashtext(current_schema())"


def mark_running(database: Database, until: ExitStack) -> None:
    """Makes `is_running` true for every process, until the stack is closed or this one dies."""
    if database.is_sqlite:
        locks = (database.lock(f"{_RUNNING}{number}") for number in count())
        while not until.enter_context(next(locks)):
            pass
    else:
        # On each connection, so that the mark comes back when PostgreSQL has been restarted.
        sql.event.listen(database.engine, "connect", _mark_connection)
        database.engine.dispose()


def _mark_connection(connection: Any, _record: object) -> None:
    connection.execute(f"SELECT pg_try_advisory_lock_shared({_RUNNING_KEY})")
    connection.commit()


def is_running(database: Database) -> bool:
    """Returns whether a `serve` or a `worker` uses this database, on any machine."""
    if database.file is None:
        with database.read() as connection:
            probe = f"SELECT pg_try_advisory_xact_lock({_RUNNING_KEY})"
            return not connection.exec_driver_sql(probe).scalar()
    with ExitStack() as held:
        marks = database.file.parent.glob(f"locks/{_RUNNING}*")
        return not all(held.enter_context(database.lock(mark.stem)) for mark in marks)


def erase_deleted(database: Database) -> None:
    """Rewrites SQLite's file and empties its log, where deleted rows would stay readable."""
    if database.is_sqlite:
        with database.write() as connection:
            connection.exec_driver_sql("VACUUM")
            checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)"  # 1 if a reader outlasted its wait
            if all(connection.exec_driver_sql(checkpoint).scalar() for _ in range(6)):
                raise UnavailableError("Another process is still reading the database.")


def count_rows(connection: Connection) -> int:
    counts = (sql.select(sql.func.count()).select_from(table) for table in every_table())
    return sum(connection.scalar(count) or 0 for count in counts)


def copy_rows(source: Connection, target: Connection) -> Iterator[int]:
    """Replaces what the target holds. Yields the size of each part that it has copied."""
    for table in reversed(every_table()):
        target.execute(sql.delete(table))
    for table in every_table():
        at_once = _FEWER.get(table.name, ROWS_AT_ONCE)
        everything = sql.select(table).execution_options(yield_per=at_once)
        for rows in source.execute(everything).partitions():
            values = [dict(zip(table.c.keys(), row, strict=True)) for row in rows]
            target.execute(sql.insert(table), values)
            yield len(rows)
        serial = table.autoincrement_column
        if serial is not None and target.dialect.name == "postgresql":
            # Its sequence knows nothing of ids that were given, and would repeat them.
            sequence = sql.func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(sql.select(sql.func.setval(sequence, sql.func.max(serial))))
