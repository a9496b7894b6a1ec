"""Copies everything from one database to another, SQLite or PostgreSQL on either side."""

from collections.abc import Iterator

import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.store.tables import every_table

ROWS_AT_ONCE = 500
_FEWER = {"eval_files": 4, "reports": 20}  # their rows can be megabytes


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
            target.execute(
                sql.insert(table), [dict(zip(table.c.keys(), row, strict=True)) for row in rows]
            )
            yield len(rows)
        serial = table.autoincrement_column
        if serial is not None and target.dialect.name == "postgresql":
            # Its sequence knows nothing of ids that were given, and would repeat them.
            sequence = sql.func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(sql.select(sql.func.setval(sequence, sql.func.max(serial))))
