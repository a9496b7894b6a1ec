import json
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from headstart.core.logs import Formatter
from headstart.environment import Environment
from headstart.store import inbox
from tests.support.deployment import on_both_databases
from tests.support.faulty import refusal, selected
from tests.support.projects import connected, kept, submit
from tests.support.real_parts import free_port


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {s.name.removeprefix("headstart_"): s.value for f in families for s in f.samples}


@on_both_databases
def test_metrics_follow_the_queue_and_the_failures(service, stand_in, client, settle):
    project = connected(service, stand_in, [kept(1)])
    submit(client, project, kept(2))
    with service.database.write() as connection:
        inbox.add(connection, [(project.id, 3, None, None)], 1.0, live=True)
    before = metrics(client)
    assert (before["queue_depth"], before["failed_tasks"]) == (2, 0)
    assert before["oldest_event_age_seconds"] > 1e9

    stand_in.fault = lambda call: 3 in selected(call) and refusal(500)
    settle()
    after = metrics(client)
    assert (after["queue_depth"], after["oldest_event_age_seconds"]) == (0, 0)
    assert (after["failed_tasks"], after["tasks_scored_total"]) == (1, 2)


def test_without_redis_the_service_is_ready_and_says_so(service, client, redis_url):
    service.environment.variables["REDIS_URL"] = redis_url
    assert metrics(client)["redis_up"] == 1
    service.environment.variables["REDIS_URL"] = f"redis://127.0.0.1:{free_port()}"
    assert metrics(client)["redis_up"] == 0
    assert client.get("/ready").status_code == 200


@pytest.mark.parametrize("as_json", [True, False])
def test_a_log_line_holds_no_secret_and_cannot_be_forged(tmp_path, as_json):
    variables = {
        "LABEL_STUDIO_API_KEY": "api-hunter2",
        "HEADSTART_BACKEND_PASSWORD_7": "ml-hunter2",
        "HEADSTART_ALERT_URLS": "a://b/hunter2 c://d",
    }
    environment = Environment(variables | {"HEADSTART_DATA_DIR": str(tmp_path)})
    token = environment.secrets().token
    text = f"api-hunter2 ml-hunter2 a://b/hunter2 {token} redis://:hunter2@host eyJa.hunter2.b"
    text += "\nforged\x1b[2J"
    error = ValueError(text.partition("\n")[0])
    record = logging.makeLogRecord(
        {"msg": text, "levelname": "ERROR", "project": 7, "exc_info": (ValueError, error, None)}
    )
    line = Formatter(environment, as_json=as_json).format(record)
    for unwanted in ("hunter2", token, "\nforged", "\x1b"):
        assert unwanted not in line
    assert "redis://[hidden]@host" in line
    assert json.loads(line)["project"] == 7 if as_json else "ERROR project=7" in line
