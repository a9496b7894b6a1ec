import pytest
import sqlalchemy as sql

from headstart.admin import connecting
from headstart.core.projects import save_settings
from headstart.store import inbox, projects
from tests.support.build import box, task
from tests.support.deployment import on_both_databases
from tests.support.projects import connected, deleted, submit


@on_both_databases
def test_a_row_follows_its_scores_settings_title_and_notices(service, stand_in, client, settle):
    def row():
        return {row["id"]: row for row in client.get("/api/projects").json}[project.id]

    project = connected(service, stand_in, [task(1, [box()], [box(14)])])
    before = row()
    save_settings(service, project.id, {"iou_perfect": 0.6}, merge=True)
    assert row()["score"] > before["score"]
    submit(client, project, deleted(2))
    project.title = "Renamed"
    settle(sweep=True)
    assert (row()["images"], row()["title"], row()["notices"]) == (2, "Renamed", [])
    with service.database.write() as connection:
        inbox.add(connection, [(project.id, 3, None, None)], 1.0, live=True)
    assert "waiting to be scored" in row()["notices"][0]
    connecting.forget(service, project.id, keep_webhook=True)
    assert client.get("/api/projects").json == []


@pytest.mark.parametrize("path", ["/", "/api/projects"])
def test_listing_again_takes_no_query_for_each_project(service, client, path):
    with service.database.write() as connection:
        for project_id in range(1, 51):
            projects.add(connection, project_id)
    assert client.get(path).status_code == 200
    statements = []
    sql.event.listen(service.database.engine, "before_execute", lambda *s: statements.append(s))
    assert client.get(path).status_code == 200
    assert len(statements) < 25
