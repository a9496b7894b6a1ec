"""An operator's slip destroys nothing and exposes nothing."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from headstart.admin import connecting, doctor, rotation
from headstart.admin.backup import back_up, restore
from headstart.cli import headstart
from headstart.core.change_guard import not_taken_over
from headstart.core.service import Service
from headstart.demo.stand_in import created_webhook
from headstart.environment import Environment
from headstart.errors import HeadstartError, InputError
from headstart.labelstudio import webhooks
from headstart.store import inbox, projects, upkeep
from headstart.sync.step import step
from headstart.web.access import OWN_PAGE_HEADER
from headstart.web.app import create_app
from tests.support.build import box, task
from tests.support.deployment import TOKEN, on_both_databases
from tests.support.faulty import Faulty
from tests.support.ml_backend import put_route
from tests.support.projects import (
    AS_LABEL_STUDIO,
    announce,
    connect,
    connected,
    deleted,
    kept,
    outcomes_of,
    submit,
)
from tests.support.real_parts import wait_for


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(webhooks, "IN_FLIGHT_SECONDS", 0)
    monkeypatch.setattr(rotation, "FOLLOW_SECONDS", 0)


@pytest.fixture
def laptop(tmp_path, stand_in):
    """Another installation, with generated secrets, that can reach the same Label Studio."""
    own = {"HEADSTART_DATA_DIR": str(tmp_path / "laptop"), "HEADSTART_PUBLIC_URL": "http://laptop"}
    with closing(Service(Environment(stand_in.variables | own))) as made:
        yield made


@pytest.fixture
def other():
    """Another Label Studio, whose project 1 has other work under the same task ids."""
    with Faulty() as server:
        server.add_project("Not ours", ["label"]).put([deleted(1), deleted(2)])
        yield server


def changes(label_studio):
    return [(call.method, call.path) for call in label_studio.calls if call.method != "GET"]


def project_ids(service):
    with service.database.read() as connection:
        return [project.project_id for project in projects.every(connection)]


@on_both_databases
def test_no_command_creates_a_database_by_reading(tmp_path, database_url, stand_in, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {"HEADSTART_DATA_DIR": str(tmp_path / "typo"), "DATABASE_URL": database_url}
    variables |= stand_in.variables | {"HEADSTART_PUBLIC_URL": stand_in.url}
    lines = "backup b; report 1; settings 1; login; alerts list; alerts retry; retry 1; forget 1; "
    lines += "disconnect 1; eval verify 1; eval export 1 e; eval score 1; eval agree 1; rotate "
    lines += "token; rotate webhook-secret"
    for line in lines.split(";"):
        done = CliRunner().invoke(headstart, line.split(), env=variables)
        assert "Check HEADSTART_DATA_DIR" in str(done.exception), line
    assert list(tmp_path.iterdir()) == []
    found = {finding.check: finding for finding in doctor.examine(Environment(variables))}
    assert "There is none" in found["database"].detail
    assert found["token"].ok
    variables["HEADSTART_ALERT_WEBHOOK_URL"] = stand_in.url
    assert "answered 404" in CliRunner().invoke(headstart, ["alerts", "test"], env=variables).output
    assert "has no data" in str(CliRunner().invoke(headstart, "login", env=variables).exception)


def test_a_backup_replaces_only_its_own_kind(service, laptop, stand_in, tmp_path):
    file, notes = tmp_path / "100%25 good?.backup", tmp_path / "notes.txt"
    connected(service, stand_in, [kept(1)])
    back_up(service, file)
    back_up(service, file, replace=True)
    good = file.read_bytes()
    notes.write_text("mine")
    with pytest.raises(InputError, match="has none"):
        back_up(laptop, file, replace=True)
    connected(laptop, stand_in)
    with pytest.raises(InputError, match="another installation"):
        back_up(laptop, file, replace=True)
    for foreign in (notes, laptop.database.file):
        with pytest.raises(InputError, match="not a backup"):
            back_up(service, foreign, replace=True)
    assert (file.read_bytes(), notes.read_text()) == (good, "mine")
    assert {path.name for path in tmp_path.iterdir()} == {file.name, notes.name, "data", "laptop"}


def test_a_backup_keeps_a_link_and_refuses_a_pipe(service, tmp_path):
    (link := tmp_path / "latest").symlink_to("monday")
    for _ in range(2):
        back_up(service, link, replace=True)
    assert link.is_symlink()
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not an ordinary file"):
        back_up(service, tmp_path / "pipe", replace=True)


@pytest.mark.parametrize("ending", ["raise OSError", "SIGTERM", "SIGKILL"])
def test_a_failed_backup_leaves_nothing(service, stand_in, tmp_path, ending):
    connected(service, stand_in, [kept(1)])
    (folder := tmp_path / "backups").mkdir()
    back_up(service, folder / "b")
    good = (folder / "b").read_bytes()
    fail = ending if " " in ending else f"signal.raise_signal({int(signal.Signals[ending])})"
    script = (
        "import signal, headstart.cli, headstart.store.copying as copying\n"
        f"def fail(*_): {fail}\n"
        "copying.copy_rows = fail; headstart.cli.main()"
    )
    command = [sys.executable, "-c", script, "backup", folder / "b", "--replace"]
    assert subprocess.run(command, env=service.environment.variables).returncode
    assert (folder / "b").read_bytes() == good
    if ending == "SIGKILL":  # nothing can clean up but the next run
        assert len(list(folder.iterdir())) == 2
        back_up(service, folder / "b", replace=True)
    assert [path.name for path in folder.iterdir()] == ["b"]


@on_both_databases
def test_restore_waits_until_the_service_has_stopped(service, deployment, stand_in, tmp_path):
    project = connected(service, stand_in, [kept(1)])
    back_up(service, tmp_path / "b")
    connected(service, stand_in)
    server = deployment.serve()
    with pytest.raises(InputError, match="Stop `headstart serve`"):
        restore(service, tmp_path / "b", replace=True)
    assert len(project_ids(service)) == 2
    server.terminate()
    server.wait()
    wait_for(lambda: not upkeep.is_running(service.database))  # PostgreSQL takes a moment
    restore(service, tmp_path / "b", replace=True)
    assert project_ids(service) == [project.id]


def test_restore_revives_no_rotated_secret(laptop, stand_in, tmp_path):
    connected(laptop, stand_in)
    old = laptop.environment.secrets()
    (laptop.environment.data_dir / "webhook-secret.previous").write_text("older")
    back_up(laptop, tmp_path / "b")
    rotation.rotate_token(laptop.environment)
    for _ in ("finishes the rotation under way", "rotates"):
        rotation.rotate_webhook_secret(laptop)
    new = laptop.environment.secrets()
    assert restore(laptop, tmp_path / "b", replace=True) == []
    assert laptop.environment.secrets() == new
    assert (new.token != old.token, new.webhook != old.webhook) == (True, True)


def test_a_restored_copy_changes_nothing_until_it_is_connected(service, laptop, stand_in, tmp_path):
    first, second = connected(service, stand_in, [kept(1)]), connected(service, stand_in)
    back_up(service, tmp_path / "b")
    restore(laptop, tmp_path / "b")
    secrets = laptop.environment.secrets()
    stand_in.calls.clear()
    first.put([kept(2)])
    for _ in range(3):
        step(laptop, first.id)
    assert outcomes_of(laptop, first) == {"kept": 2}
    for change in (
        lambda: connecting.forget(laptop, first.id),
        lambda: rotation.rotate_webhook_secret(laptop),
        lambda: laptop.label_studio.request("POST", "api/dm/views/"),
    ):
        with pytest.raises(HeadstartError, match=r"restored from a backup.*: 1, 2"):
            change()
    assert (changes(stand_in), laptop.environment.secrets()) == ([], secrets)

    done = CliRunner().invoke(headstart, ["connect", "1"], env=laptop.environment.variables)
    assert f"no longer go to {service.public_url}/webhook" in done.output
    urls = [hook["url"] for hook in stand_in.webhooks.values()]
    assert urls == ["http://laptop/webhook", f"{service.public_url}/webhook"]
    with pytest.raises(HeadstartError, match="project: 2"):
        connecting.forget(laptop, second.id)
    connecting.forget(laptop, second.id, keep_webhook=True)
    assert rotation.rotate_webhook_secret(laptop) == 1


def test_a_stray_project_in_a_backup_does_not_lock_the_copy(
    service, laptop, client, other, tmp_path
):
    announce(client, created_webhook(other.projects[1], kept(1)))
    back_up(service, tmp_path / "b")
    restore(laptop, tmp_path / "b")
    assert not_taken_over(laptop.database) == [1]
    step(laptop, 1)
    assert not_taken_over(laptop.database) == []


def test_another_label_studio_is_neither_scored_nor_changed(service, stand_in, client, other):
    project = connected(service, stand_in, [kept(1)])
    submit(client, project, kept(1))
    submit(client, project, kept(2))
    with closing(Service(Environment(service.environment.variables | other.variables))) as astray:
        for slip in (
            lambda: step(astray, project.id),
            lambda: connecting.connect(astray, project.id),
            lambda: astray.label_studio.request("POST", "api/dm/actions/"),
        ):
            with pytest.raises(HeadstartError, match="not the one that was connected"):
                slip()
    assert changes(other) == []
    assert outcomes_of(service, project) == {"kept": 1}


@pytest.mark.parametrize("steps", [1, 2], ids=["a batch is next", "a page is next"])
def test_another_label_studio_does_not_carry_on_a_backfill(
    service, stand_in, other, settle, monkeypatch, steps
):
    monkeypatch.setattr("headstart.labelstudio.reads.LISTED_AT_ONCE", 1)
    project = stand_in.add_project("Generated", ["label"])
    project.put([kept(1), kept(2)])
    connecting.connect(service, project.id)
    for _ in range(steps):
        step(service, project.id)
    with (
        closing(Service(Environment(service.environment.variables | other.variables))) as astray,
        pytest.raises(HeadstartError, match="not the one that was connected"),
    ):
        step(astray, project.id)
    connect(service, project)
    assert outcomes_of(service, project) == {"kept": 2}


def test_a_backfill_does_not_ask_for_the_project_after_each_batch(service, stand_in, monkeypatch):
    monkeypatch.setattr("headstart.sync.step.TASKS_AT_ONCE", 1)
    project = connected(service, stand_in, map(kept, range(1, 31)))
    assert outcomes_of(service, project) == {"kept": 30}
    assert (
        sum(call.path.rstrip("/").endswith(f"projects/{project.id}") for call in stand_in.calls) < 9
    )


@on_both_databases
def test_webhooks_of_another_label_studio_leave_nothing(service, stand_in, client, settle, other):
    def send(project):
        body = created_webhook(project, deleted(1))
        body["project"]["created_at"] = project.created_at
        return client.post("/webhook", json=body, headers=AS_LABEL_STUDIO).status_code

    ours = connected(service, stand_in, [kept(1)])
    stand_in.add_project("Ours, and not connected")
    assert send(other.projects[1]) == 409
    with service.database.read() as connection:
        assert inbox.waiting(connection, ours.id, live=True) == 0
    assert [send(other.add_project(title)) for title in ("An id of ours", "Not even")] == [200] * 2
    settle()
    assert project_ids(service) == [ours.id]
    assert (send(ours), send(stand_in.projects[2])) == (200, 200)
    settle()
    assert project_ids(service) == [1, 2]


@on_both_databases
def test_a_copied_cookie_ends_with_its_logout(service, client, tmp_path):
    def logged_in():
        browser = client.application.test_client()
        browser.post("/login", data={"token": TOKEN})
        return browser

    def status(cookie):
        thief = create_app(service, wake=lambda: None).test_client()  # as in another process
        thief.set_cookie(name, cookie)
        return thief.get("/api/projects").status_code

    name, leaving, staying = (
        client.application.config["SESSION_COOKIE_NAME"],
        logged_in(),
        logged_in(),
    )
    cookie = leaving.get_cookie(name).value
    back_up(service, tmp_path / "b")
    assert status(cookie) == 200
    leaving.post("/login", data={"token": TOKEN})
    leaving.post("/logout", headers={OWN_PAGE_HEADER: "1"})
    assert (status(cookie), status(staying.get_cookie(name).value)) == (401, 200)
    restore(service, tmp_path / "b")
    assert status(cookie) == 401


def test_a_forgotten_project_is_nowhere_on_disk(service, stand_in, client, settle):
    def on_disk():
        files = filter(lambda path: path.is_file(), service.environment.data_dir.rglob("*"))
        return any(b"confidential" in path.read_bytes() for path in files)

    def secret(id_):
        return task(id_, [box(label="confidential")], [box(label="confidential")] * (id_ % 9))

    staying = connected(service, stand_in, [kept(1)])
    project = connected(service, stand_in, map(secret, range(2, 300)))
    for id_ in range(2, 50):  # what was overwritten earlier must go too
        submit(client, project, kept(id_))
    settle()
    put_route(service, project.id, "http://backend", login=("me", "confidential"))
    client.application.extensions["gateway"].refresh(service.database)
    assert on_disk()
    connecting.forget(service, project.id)
    assert not on_disk()
    assert outcomes_of(service, staying) == {"kept": 1}
