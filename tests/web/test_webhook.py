"""The bodies in `payloads` were captured from Label Studio 1.23, with its token blanked."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sql
from hypothesis import given
from hypothesis import strategies as st

from headstart.demo.stand_in import created_webhook
from headstart.errors import InputError
from headstart.labelstudio import webhooks
from headstart.store.tables import every_table, inbox
from headstart.web.hooks import LARGE_BODY
from tests.support.deployment import on_both_databases
from tests.support.faulty import Faulty
from tests.support.projects import (
    AS_LABEL_STUDIO,
    announce,
    connected,
    kept,
    outcomes_of,
    report_of,
)


def captured(name):
    return json.loads((Path(__file__).parent / "payloads" / f"{name}.json").read_text())


def post(client, body):
    data = body if isinstance(body, bytes) else json.dumps(body)
    return client.post("/webhook", data=data, headers=AS_LABEL_STUDIO)


def waiting(service):
    columns = inbox.c.project_id, inbox.c.task_id, inbox.c.annotation_id
    with service.database.read() as connection:
        return connection.execute(sql.select(*columns).order_by(inbox.c.id)).all()


@on_both_databases
@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("annotation_created", [(2, 1, 1)]),
        ("annotation_updated", [(2, 1, 1)]),
        ("annotations_created", [(3, 11, 9), (3, 12, 10)]),
        ("annotations_deleted", [(3, None, 9)]),
        ("tasks_deleted", [(3, 21, None)]),
        ("tasks_created", []),
    ],
)
def test_each_action_is_stored_with_no_outside_call(service, stand_in, client, name, stored):
    response = post(client, captured(name))
    assert (response.status_code, response.json) == (200, {"changes": len(stored)})
    assert waiting(service) == stored
    assert stand_in.calls == []


def test_a_large_body_is_answered_as_a_small_one_is(client):
    for body in (json.dumps(captured("tasks_deleted")).encode(), b"[]"):
        small, large = post(client, body), post(client, body + b" " * LARGE_BODY)
        assert (small.status, small.json) == (large.status, large.json)
        assert set(large.headers) - set(small.headers) <= {("Content-Length", str(len(large.data)))}


def test_the_hint_keeps_what_the_api_will_not_give():
    body = captured("annotation_created")
    [change] = webhooks.parse_webhook(json.dumps(body).encode()).changes
    hint = webhooks.read_hint(change.hint)
    assert hint.unique_id == body["annotation"]["unique_id"]
    assert (hint.prediction.model_version, len(hint.prediction.result)) == ("v1", 4)


def test_no_secret_is_stored_and_no_address_from_a_payload_is_called(
    service, stand_in, client, settle
):
    def everything():
        with service.database.read() as connection:
            return str([connection.execute(table.select()).all() for table in every_table()])

    project = stand_in.add_project("Generated")
    with Faulty() as named:
        task = kept(1) | {"data": {"image": f"{named.url}/a.jpg?key=hunter2"}}
        project.put([task])
        body = created_webhook(project, task)
        body["project"] |= {"token": "hunter2", "task_data_password": "hunter2", "url": named.url}
        announce(client, body)
        assert "hunter2" not in everything()
        settle()
        assert named.calls == []
    assert outcomes_of(service, project) == {"kept": 1}
    assert "hunter2" not in everything()


CREATED = {"action": "ANNOTATION_CREATED", "project": {"id": 1}}


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (b"", "truncated"),
        (b"action=ANNOTATION_CREATED", "malformed"),
        (b'{"action": "\xff"}', "not a Label Studio webhook"),
        ([], "Expected `object`"),
        ({}, "`action`"),
        (CREATED, "no `annotation`"),
        (CREATED | {"annotation": {"id": 1}}, "`task`"),
        (CREATED | {"annotation": {"id": 1, "task": "1; DROP"}}, "annotation.task"),
        (CREATED | {"annotation": {"id": 1, "task": 2**63}}, "annotation.task"),
        (CREATED | {"project": {"id": 2**31}}, "project.id"),
        ({"action": "TASKS_DELETED", "tasks": [{"id": 1}]}, "no `project`"),
    ],
)
def test_a_malformed_body_gets_400_and_the_cause(service, client, body, why):
    response = post(client, body)
    assert response.status_code == 400
    assert why in response.json["error"]
    assert waiting(service) == []


NAMES = st.sampled_from(["id", "task", "title", "prediction", "result", "created_at", "unique_id"])
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
    max_leaves=8,
)


@given(st.sampled_from(webhooks.ACTIONS), st.dictionaries(NAMES, ANY_JSON), ANY_JSON)
def test_any_body_is_read_or_refused_with_a_message(action, fields, anything):
    one = {"id": 1, "task": 2} | fields
    for named in (one, [one], anything):
        key = "annotation" if "DELETED" not in action else action.partition("_")[0].lower()
        body = CREATED | {"action": action, key: named}
        try:
            event = webhooks.parse_webhook(json.dumps(body).encode())
        except InputError:
            continue
        for change in event.changes:
            assert not change.hint or webhooks.read_hint(change.hint).id in (
                change.annotation,
                None,
            )


def test_a_webhook_without_its_payload_is_explained_and_made_up_for(
    service, stand_in, client, settle
):
    project = connected(service, stand_in)
    project.put([kept(1)])
    response = post(client, {"action": "ANNOTATION_CREATED"})
    assert response.status_code == 400
    assert "Send payload" in response.json["error"]
    settle()
    assert outcomes_of(service, project) == {"kept": 1}
    assert "Send payload" in report_of(service, project.id)["notices"][0]


@on_both_databases
def test_webhooks_that_arrive_together_are_all_stored(service, client):
    def send(task):
        body = CREATED | {"annotation": {"id": task, "task": task}}
        body["project"] = {"id": task % 3 + 1, "title": "a\0b"}
        announce(client.application.test_client(), body)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(send, range(200)))
    assert sorted(task for _, task, _ in waiting(service)) == list(range(200))


@on_both_databases
def test_a_database_that_cannot_be_written_gives_503(service, client):
    engine = service.database.engine
    read_only = "SET default_transaction_read_only = on; COMMIT"
    if service.database.is_sqlite:
        read_only = "PRAGMA query_only = ON"

    def make_read_only(connection, _record):
        connection.execute(read_only)

    engine.dispose()
    sql.event.listen(engine, "connect", make_read_only)
    response = post(client, captured("annotation_created"))
    assert response.status_code == 503
    assert "not stored" in response.json["error"]
    assert client.get("/ready").status_code == 503
    assert client.get("/health").status_code == 200

    sql.event.remove(engine, "connect", make_read_only)
    engine.dispose()
    assert post(client, captured("annotation_created")).status_code == 200
    assert client.get("/ready").status_code == 200
