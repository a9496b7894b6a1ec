import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from headstart.errors import InputError, UnavailableError
from headstart.store import facts, inbox, projects
from headstart.store.database import Database
from headstart.store.migrations import migrate
from headstart.store.tables import every_table, metadata
from tests.support.deployment import on_both_databases, on_postgresql
from tests.support.real_parts import free_port


@pytest.fixture
def database(service):
    return service.database


@on_both_databases
def test_the_migrations_make_the_tables_that_the_code_describes(database):
    tables = every_table()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        for table in tables:  # Alembic does not compare keys
            key = sql.inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]


@on_both_databases
def test_processes_that_start_together_migrate_once(tmp_path, database_url):
    databases = [Database(tmp_path, database_url) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(migrate, databases))
    for database in databases:
        with database.read() as connection:
            assert projects.every(connection) == []
        database.close()


def test_a_database_of_a_newer_version_is_refused(database):
    with database.write() as connection:
        connection.execute(sql.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Headstart"):
        migrate(database)


@on_both_databases
def test_a_lock_has_one_holder_and_others_can_wait_for_it(database):
    def take(name, wait=False):
        with database.lock(name, wait=wait) as ours:
            return ours

    with ThreadPoolExecutor() as pool:
        with database.lock("one") as ours:
            assert ours
            assert pool.submit(take, "one").result() is False
            assert pool.submit(take, "other").result() is True
            waiting = pool.submit(take, "one", wait=True)
            threading.Event().wait(0.1)
            assert not waiting.done()
        assert waiting.result() is True


@on_both_databases
def test_a_failed_transaction_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        facts.put(connection, "half", "done")
        raise ZeroDivisionError
    with database.read() as connection:
        assert facts.get(connection, "half") is None


@on_both_databases
def test_a_snapshot_sees_one_moment_and_blocks_no_writer(database):
    with database.snapshot() as snapshot:
        assert facts.get(snapshot, "late") is None
        with database.write() as connection:
            facts.put(connection, "late", "yes")
        assert facts.get(snapshot, "late") is None
    with database.read() as connection:
        assert facts.get(connection, "late") == "yes"


@on_both_databases
def test_the_inbox_gives_the_oldest_tasks_with_all_their_entries(database):
    with database.write() as connection:
        inbox.add(connection, [(1, task, None, None) for task in (9, 3, 5, 9)], 1.0, live=True)
        inbox.add(connection, [(1, 3, None, None), (2, 9, None, None)], 1.0, live=False)
        entries = inbox.due(connection, 1, 2.0, 2, live=True)
        assert [entry.task_id for entry in entries] == [9, 3, 9, 3]

        inbox.postpone(connection, [entry.id for entry in entries], 1, 100.0, "why")
        assert [entry.task_id for entry in inbox.due(connection, 1, 2.0, 9, live=True)] == [5]
        assert inbox.failures(connection, 1) == [(3, 1, "why"), (9, 1, "why")]
        assert inbox.failures(connection, 2) == []


def test_only_the_owner_can_read_the_sqlite_files(database):
    files = list(database.file.parent.glob("headstart.sqlite3*"))
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


@pytest.mark.parametrize("url", ["mysql://a:hunter2@b/c", "hunter2", "postgres://a:b@hunter2@c/d"])
def test_a_wrong_address_is_refused_without_being_quoted(tmp_path, url):
    with pytest.raises(InputError, match="DATABASE_URL") as refusal:
        Database(tmp_path, url)
    assert "hunter2" not in str(refusal.value)


def test_an_absent_server_is_one_line_without_the_password(tmp_path):
    database = Database(tmp_path, f"postgres://me:hunter2@127.0.0.1:{free_port()}/headstart")
    with pytest.raises(UnavailableError, match=r"database cannot be used.*refused") as refusal:
        migrate(database)
    assert "hunter2" not in str(refusal.value)


@on_postgresql
def test_a_slow_statement_goes_on_while_the_server_answers_and_up_to_the_limit(database):
    with database.read() as connection:
        connection.execute(sql.text("SELECT pg_sleep(1.3)"))
    database.longest_statement = 0.3
    with pytest.raises(UnavailableError, match="no answer"), database.read() as connection:
        connection.execute(sql.text("SELECT pg_sleep(60)"))
    database.longest_statement = 60
    with database.read() as connection:
        assert projects.every(connection) == []
