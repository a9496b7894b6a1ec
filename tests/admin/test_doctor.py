import json

import pytest
from redis import Redis
from rq import Worker

from headstart.admin import doctor
from headstart.environment import Environment
from tests.support.build import box, task
from tests.support.faulty import refusal, selected
from tests.support.projects import connected, kept
from tests.support.real_parts import free_port, wait_for


def faults(variables):
    findings = doctor.examine(Environment(variables))
    return {f.check: f"{f.detail} {f.fix}" for f in findings if not f.ok}


def test_with_nothing_set_up_it_exits_with_1_and_says_what_to_do(deployment):
    answer = json.loads(deployment.run("doctor", "--json", status=1).stdout)
    fixes = {check["check"]: check["mend"] for check in answer["checks"] if not check["ok"]}
    assert answer["ok"] is False
    assert list(fixes) == ["service", "token", "projects"]
    text = deployment.run("doctor", status=1).stdout
    assert all(f"Fix: {fix}" in text for fix in fixes.values())


@pytest.mark.parametrize(
    ("check", "name", "value"),
    [
        ("settings", "HEADSTART_PUBLIC_URL", "nonsense"),
        ("database", "DATABASE_URL", "postgresql://me:hunter2@127.0.0.1:{port}/x"),
        ("redis", "REDIS_URL", "redis://:hunter2@127.0.0.1:{port}"),
        ("token", "LABEL_STUDIO_URL", "http://127.0.0.1:{port}"),
    ],
)
def test_a_part_that_is_down_names_its_variable(deployment, stand_in, check, name, value):
    variables = deployment.variables | stand_in.variables | {name: value.format(port=free_port())}
    found = faults(variables)[check]
    assert name in found
    assert "hunter2" not in found


def test_the_token_is_not_sent_to_another_program(deployment, stand_in):
    found = faults(deployment.variables | {"HEADSTART_PUBLIC_URL": stand_in.url})
    assert "is not Headstart" in found["service"]
    assert [call.authorization for call in stand_in.calls] == [None]


def test_failed_tasks_are_a_fault(service, deployment, stand_in):
    stand_in.fault = lambda call: selected(call) and refusal(500)
    connected(service, stand_in, [kept(1)])
    assert "headstart retry 1" in faults(deployment.variables | stand_in.variables)["scoring"]


@pytest.mark.parametrize(
    ("control", "named"),
    [
        ({"labels": ["car"]}, True),
        ({"labels": ["car", "skis"]}, False),
        ({"labels": ["car"], "dynamic_labels": True}, False),
    ],
)
def test_a_predicted_class_that_the_config_lacks_is_a_fault(
    service, deployment, stand_in, control, named
):
    project = connected(service, stand_in, [task(1, [box(), box(50, label="skis")], [box()])])
    details = {"id": 1, "created_at": project.created_at, "parsed_label_config": {"label": control}}
    replies = {"/api/projects/1/": details, "/api/projects/1/model-versions/": {"static": []}}
    stand_in.fault = lambda call: call.path in replies and (200, replies[call.path], {})
    every = faults(deployment.variables | stand_in.variables)
    assert "project" not in every
    found = every.get("classes", "")
    assert ("predicts 'skis', which" in found and "--class skis=off" in found) == named


def test_a_worker_must_be_alive_and_on_the_same_database(
    deployment, stand_in, redis_url, monkeypatch
):
    variables = deployment.variables
    variables |= stand_in.variables | {"REDIS_URL": redis_url}
    worker = deployment.start("worker")
    deployment.serve()
    wait_for(lambda: Worker.count(Redis.from_url(redis_url)), 180, deployment.log)
    assert list(faults(variables)) == ["projects"]

    apart = {"HEADSTART_DATA_DIR": str(deployment.folder / "apart"), "HEADSTART_TOKEN": "another"}
    found = faults(variables | apart)
    assert "another database" in found["worker"]
    assert "another token" in found["service"]

    worker.kill()
    worker.wait()
    monkeypatch.setattr(doctor, "WORKER_SECONDS", 1)
    assert "Run `headstart worker`" in faults(variables)["worker"]
