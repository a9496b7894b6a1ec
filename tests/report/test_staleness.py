import shutil

import pytest
import sqlalchemy as sql

from headstart.errors import UnavailableError
from tests.support.projects import connected, kept, report_of


def test_a_database_that_cannot_grow_shows_on_the_report(service, stand_in, client, settle):
    def no_room(connection, _record):
        connection.execute("PRAGMA max_page_count = 1")  # which leaves it at its size

    project, engine = connected(service, stand_in, [kept(1)]), service.database.engine
    engine.dispose()
    sql.event.listen(engine, "connect", no_room)
    project.put(kept(id_, version="v2") for id_ in range(2, 900))  # one name alone is a notice
    with pytest.raises(UnavailableError):
        settle(sweep=True)
    [notice] = report_of(service, project.id)["notices"]
    assert "out of date" in notice
    assert "disk is full" in notice
    assert "disk is full" in client.get(f"/projects/{project.id}").text

    sql.event.remove(engine, "connect", no_room)
    engine.dispose()
    settle(sweep=True)
    assert report_of(service, project.id)["notices"] == []


def test_a_full_disk_shows_in_a_process_that_has_written_nothing(service, stand_in, monkeypatch):
    project, usage = connected(service, stand_in, [kept(1)]), shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=4096))
    [notice] = report_of(service, project.id)["notices"]
    assert "disk of Headstart's database is full" in notice
