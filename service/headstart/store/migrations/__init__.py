"""Brings a database up to date. Each file in `versions` starts with its four-digit revision."""

from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sql

from headstart.errors import InputError, UnavailableError
from headstart.store.database import Database, sqlite_file
from headstart.store.upkeep import erase_deleted

FOLDER = Path(__file__).parent


def migrate(database: Database) -> None:
    revisions = sorted(path.name[:4] for path in FOLDER.glob("versions/[0-9]*.py"))
    found = revision_of(database)
    if found == revisions[-1]:
        return  # without importing Alembic, which takes longer than most commands
    if found and found not in revisions:
        raise InputError("This database was written by a newer Headstart. Upgrade to open it.")

    from alembic import command
    from alembic.config import Config

    from headstart.store.migrations import rescoring

    with database.lock("migrate", wait=True), database.write() as connection:
        if database.is_sqlite:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins none for DDL
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "headstart.store:migrations")
        found = _revision(connection)  # another process may have migrated since
        command.upgrade(config, "head")
        outdated = found if found and found < rescoring.LAST_CHANGE else None
        if outdated:
            rescoring.rescore(connection, outdated)
    if outdated:
        with suppress(UnavailableError):  # the room that stays in the file is used again
            erase_deleted(database)


def exists(data_dir: Path, url: str | None) -> bool:
    """Returns whether Headstart has a database there, and creates none."""
    file = sqlite_file(data_dir, url)
    if file:
        return file.is_file() and file.stat().st_size > 0
    with closing(Database(data_dir, url)) as database:
        return revision_of(database) is not None


def revision_of(database: Database) -> str | None:
    with database.read() as connection:
        return _revision(connection)


def _revision(connection: sql.Connection) -> str | None:
    if not sql.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(sql.text("SELECT version_num FROM alembic_version"))
    return found
