from types import SimpleNamespace

import pytest

from headstart.admin import connecting
from headstart.errors import NotFoundError, UnavailableError
from headstart.report import from_store
from headstart.store.tables import every_table
from tests.support.deployment import on_both_databases
from tests.support.faulty import absent
from tests.support.projects import connect, connected, kept, outcomes_of, submit

THEIRS = {"id": 99, "project": 1, "url": "http://127.0.0.1:1/theirs", "headers": {}}


def test_connecting_again_mends_our_webhook_and_leaves_the_others(service, stand_in):
    stand_in.webhooks[99] = dict(THEIRS)
    project = connected(service, stand_in, [kept(1)])
    stand_in.webhooks[1] |= {"is_active": False, "send_payload": False}
    service.note_listening("http://127.0.0.1:2")
    connect(service, project)
    ours = stand_in.webhooks.pop(1)
    assert ours["url"] == "http://127.0.0.1:2/webhook"
    assert ours["is_active"]
    assert ours["send_payload"]
    assert stand_in.webhooks == {99: THEIRS}
    assert outcomes_of(service, project) == {"kept": 1}


@on_both_databases
def test_forgetting_takes_one_project_s_history_and_webhook(service, stand_in, client):
    stand_in.webhooks[99] = dict(THEIRS)
    gone, stays = (connected(service, stand_in, [kept(id_)]) for id_ in (1, 2))
    from_store.keep(service, from_store.project_report(service, gone.id)[0])
    submit(client, gone, kept(3))
    connecting.forget(service, gone.id)

    with service.database.read() as connection:
        tables = [table for table in every_table() if "project_id" in table.c]
        rows = [row for table in tables for row in connection.execute(table.select())]
    assert {row.project_id for row in rows} == {stays.id}
    assert sorted(stand_in.webhooks) == [2, 99]
    assert len(gone.tasks) == 2
    assert outcomes_of(service, stays) == {"kept": 1}


def test_nothing_is_forgotten_while_the_webhook_cannot_be_removed(service, stand_in):
    project = connected(service, stand_in, [kept(1)])
    stand_in.fault = absent
    with pytest.raises(UnavailableError, match="--keep-webhook"):
        connecting.forget(service, project.id)
    assert outcomes_of(service, project) == {"kept": 1}
    connecting.forget(service, project.id, keep_webhook=True)
    with pytest.raises(NotFoundError):
        service.project(project.id)


def test_a_webhook_under_way_does_not_bring_a_forgotten_project_back(
    service, stand_in, client, monkeypatch
):
    project = connected(service, stand_in, [kept(1)])
    under_way = [kept(2)]

    def arrive(*_):
        while under_way:
            submit(client, project, under_way.pop())

    monkeypatch.setattr(connecting, "time", SimpleNamespace(sleep=arrive))
    connecting.forget(service, project.id)
    arrive()
    with pytest.raises(NotFoundError):
        service.project(project.id)
