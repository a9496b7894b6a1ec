import sqlite3
import stat
from itertools import count

import pytest

from headstart.admin.backup import back_up, restore
from headstart.core.projects import save_settings
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import InputError
from headstart.report import from_store
from headstart.store import inbox, projects
from headstart.sync.step import step
from tests.support.deployment import on_both_databases
from tests.support.projects import connect, connected, deleted, kept, outcomes_of, submit
from tests.support.real_parts import new_database


@pytest.fixture
def elsewhere(request, tmp_path, stand_in):
    """Another installation, with generated secrets."""
    variables = stand_in.variables | {"HEADSTART_DATA_DIR": str(tmp_path / "elsewhere")}
    if getattr(request, "param", None) == "postgresql":
        variables["DATABASE_URL"] = new_database(request.getfixturevalue("postgresql"))
    made = Service(Environment(variables))
    yield made
    made.database.close()


@on_both_databases
@pytest.mark.parametrize("elsewhere", ["sqlite", "postgresql"], indirect=True)
def test_a_restore_has_everything_and_goes_on(service, elsewhere, stand_in, client, tmp_path):
    project = connected(service, stand_in, [kept(1), deleted(2)])
    save_settings(service, project.id, {"iou_min": 0.4}, merge=False)
    report, _ = from_store.project_report(service, project.id)
    body = from_store.keep(service, report)
    submit(client, project, kept(3))  # still in the inbox
    file = tmp_path / "backup"
    back_up(service, file)
    project.put([kept(4)])

    restore(elsewhere, file)
    assert outcomes_of(elsewhere, project) == {"kept": 1, "deleted": 1}
    assert from_store.kept_json(elsewhere, report.report_id) == body
    assert elsewhere.project(project.id).settings == {"iou_min": 0.4}
    assert elsewhere.installation == service.installation
    with elsewhere.database.write() as connection:  # new ids follow the restored ones
        inbox.add(connection, [(project.id, 1, None, None)] * 5, 0, live=True)
    for _ in range(3):
        step(elsewhere, project.id)
    assert outcomes_of(elsewhere, project) == {"kept": 3, "deleted": 1}


@on_both_databases
def test_a_backup_is_of_one_moment_while_work_goes_on(
    service, elsewhere, stand_in, client, settle, tmp_path
):
    project = connected(service, stand_in, [kept(1)])
    numbers = count(2)

    def work_on(*_):
        submit(client, project, kept(next(numbers)))
        settle()

    back_up(service, tmp_path / "backup", progress=work_on)
    assert outcomes_of(service, project)["kept"] > 3
    restore(elsewhere, tmp_path / "backup")
    assert outcomes_of(elsewhere, project) == {"kept": 1}


def test_generated_secrets_come_along_and_stay_private(elsewhere, tmp_path):
    secrets = elsewhere.environment.secrets()
    back_up(elsewhere, tmp_path / "backup")
    third = Service(Environment({"HEADSTART_DATA_DIR": str(tmp_path / "third")}))
    restore(third, tmp_path / "backup")
    assert third.environment.secrets() == secrets
    files = [tmp_path / "backup", *third.environment.secret_files()]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 3
    with third.database.read() as connection:
        assert secrets.token not in str(connection.exec_driver_sql("SELECT * FROM facts").all())


def test_nothing_is_overwritten_unasked(service, elsewhere, stand_in, tmp_path):
    project, file = connected(service, stand_in, [kept(1)]), tmp_path / "backup"
    back_up(service, file)
    with pytest.raises(InputError, match="--replace"):
        back_up(service, file)
    with pytest.raises(InputError, match="itself uses"):
        back_up(elsewhere, elsewhere.database.file, replace=True)
    connect(elsewhere, stand_in.add_project("Another"))
    with pytest.raises(InputError, match="--replace"):
        restore(elsewhere, file)
    restore(elsewhere, file, replace=True)
    with elsewhere.database.read() as connection:
        assert [stored.project_id for stored in projects.every(connection)] == [project.id]


@pytest.mark.parametrize("damage", ["empty", "text", "cut short", "another program's"])
def test_a_bad_file_harms_nothing(service, stand_in, tmp_path, damage):
    project, file = connected(service, stand_in, [kept(1)]), tmp_path / "backup"
    back_up(service, file)
    whole = file.read_bytes()
    file.write_bytes({"text": b"hello" * 99, "cut short": whole[:-8192]}.get(damage, b""))
    if damage == "another program's":
        sqlite3.connect(file).execute("CREATE TABLE other (id)").connection.close()
    with pytest.raises(InputError, match="damaged"):
        restore(service, file, replace=True)
    assert outcomes_of(service, project) == {"kept": 1}
