"""The connection to SQLite or PostgreSQL, and what differs between them."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

import filelock
import sqlalchemy as sql
from sqlalchemy import Connection as Connection  # all that callers know of SQLAlchemy
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from headstart.errors import InputError, UnavailableError

FILE_NAME = "headstart.sqlite3"
WAIT_SECONDS = 5  # for a connection of the pool, and for another process's write to SQLite
WRITER_SECONDS = 20  # for the writes to SQLite of this process


class Database:
    def __init__(self, data_dir: Path, url: str | None = None) -> None:
        self.file = sqlite_file(data_dir, url)
        self.is_sqlite = self.file is not None
        address = _address(url) if url else sql.URL.create("sqlite", database=str(self.file))
        if self.file and not self.file.exists():
            self.file.touch(mode=0o600)
        self.engine = sql.create_engine(
            address,
            connect_args={"timeout": WAIT_SECONDS} if self.is_sqlite else {},
            pool_size=8,
            max_overflow=52,  # a lock takes one for as long as it is held
            pool_timeout=WAIT_SECONDS,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
        )
        self.longest_statement = math.inf  # seconds, on PostgreSQL
        self.write_problem: str | None = None  # why the last write of this process failed
        if self.is_sqlite:
            sql.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            from headstart.store.postgresql import PostgreSQL

            server = PostgreSQL(lambda: self.longest_statement)
            sql.event.listen(self.engine, "do_connect", server.connect)
        # SQLite has one writer, and those that wait for it inside SQLite sleep far too long.
        self._writer = threading.Lock()

    def close(self) -> None:
        self.engine.dispose()

    def make_standalone(self) -> None:
        """Moves SQLite's log into its file, so that the file alone is whole."""
        with self.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = DELETE")

    def is_intact(self) -> bool:
        """Runs SQLite's check for a damaged file."""
        with self.read() as connection:
            return connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see the same moment, and block no writer."""
        with self.read() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")  # the driver begins none for reads
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Opens a transaction, which is on disk when the block ends."""
        turn = self._turn_to_write() if self.is_sqlite else nullcontext()
        try:
            with turn, _explained(), self.engine.begin() as connection:
                yield connection
        except UnavailableError as error:
            self.write_problem = str(error)
            raise
        self.write_problem = None

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=WRITER_SECONDS):
            raise UnavailableError("Headstart's database cannot be used: other writes do not end.")
        try:
            yield
        finally:
            self._writer.release()

    @contextmanager
    def lock(self, name: str, *, wait: bool = False) -> Iterator[bool]:
        """Takes a lock across processes, and yields whether it got it. It ends with its holder."""
        if self.file:
            lock = filelock.FileLock(self.file.parent / "locks" / f"{name}.lock", blocking=wait)
            with ExitStack() as held:
                with suppress(filelock.Timeout):
                    held.enter_context(lock)
                yield lock.is_locked
            return
        with self.read() as connection:
            key = sql.cast(crc32(name.encode()), sql.BigInteger)
            take = sql.func.pg_advisory_xact_lock if wait else sql.func.pg_try_advisory_xact_lock
            # So that the lock of a machine that died is freed in a minute, not in hours.
            watch = sql.func.set_config("tcp_keepalives_idle", "20", True)
            often = sql.func.set_config("tcp_keepalives_interval", "5", True)
            yield connection.scalar(sql.select(take(key), watch, often)) is not False


def sqlite_file(data_dir: Path, url: str | None) -> Path | None:
    """Returns where the database's file is, or None for PostgreSQL."""
    if not url:
        return data_dir / FILE_NAME
    address = _address(url)
    return Path(address.database or "") if address.drivername == "sqlite" else None


def upsert(
    connection: Connection,
    table: sql.Table,
    rows: Sequence[Mapping[str, Any]],
    update: Sequence[str] = (),
) -> None:
    """Inserts the rows. Where one exists, only the columns in `update` are written."""
    if rows:
        connection.execute(_upsert(connection.dialect.name, table, tuple(update)), list(rows))


@cache
def _upsert(dialect: str, table: sql.Table, update: tuple[str, ...]) -> Any:
    insert = (sqlite if dialect == "sqlite" else postgresql).insert(table)
    if not update:
        return insert.on_conflict_do_nothing()
    changes = {name: insert.excluded[name] for name in update}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)


def _address(url: str) -> sql.URL:
    try:
        address = sql.make_url(url)
    except (ArgumentError, ValueError):
        address = None
    if address and "@" in (address.host or ""):  # an error would print the password's end
        raise InputError("In the password of DATABASE_URL, write @ as %40.")
    if address and address.get_backend_name() in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg")
    if (
        address
        and address.drivername == "sqlite"
        and (address.database or ":memory:") != ":memory:"
    ):
        return address
    raise InputError("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME.")


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")  # an answered webhook outlives a power cut


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise
    except (DBAPIError, PoolTimeout) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise UnavailableError(f"Headstart's database cannot be used: {cause}.") from error
