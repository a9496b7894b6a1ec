"""Work on the database as a whole: who is using it, and its file's state on disk."""

from contextlib import ExitStack
from itertools import count
from typing import Any

import sqlalchemy as sql

from headstart.errors import UnavailableError
from headstart.store.database import Database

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
