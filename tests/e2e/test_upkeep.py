"""An operator's commands, and the limits, on a service that runs."""

import json
import resource
import socket
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import httpx
import pytest

from headstart.demo.stand_in import created_webhook
from headstart.environment import Environment
from headstart.labelstudio.webhooks import LARGEST_BODY, MOST_CHANGES, MOST_OBJECTS
from tests.support import build
from tests.support.faulty import absent, refusal, selected
from tests.support.projects import AS_LABEL_STUDIO, kept
from tests.support.real_parts import require


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_secrets_are_rotated_under_a_running_service(deployment, stand_in):
    deployment.variables |= stand_in.variables
    deployment.variables |= {"HEADSTART_TOKEN": "", "HEADSTART_WEBHOOK_SECRET": ""}
    deployment.variables["HEADSTART_LOG_LEVEL"] = "debug"
    environment, http = Environment(deployment.variables), deployment.http
    project = stand_in.add_project("Generated")
    deployment.serve()
    printed = [deployment.run("connect", project.id)]
    old = environment.secrets()

    # Label Studio fails halfway through the first try. `submit` raises if a webhook is refused.
    stand_in.fault = lambda call: call.method == "PATCH" and refusal(500)
    with ThreadPoolExecutor() as pool:
        for status in (2, 0):
            rotating = pool.submit(deployment.run, "rotate", "webhook-secret", status=status)
            while not wait([rotating], timeout=0.05).done:
                stand_in.submit(project, kept(len(project.tasks) + 1))
            printed.append(rotating.result())
            stand_in.fault = None
    assert "Run this again" in printed[1].stderr
    stand_in.submit(project, kept(len(project.tasks) + 1))
    assert http.post("/webhook", json={}, headers=bearing(old.webhook)).status_code == 401

    with httpx.Client(base_url=deployment.url, trust_env=False) as browser:
        browser.get(deployment.run("login").stdout.strip())
        assert browser.get("/api/projects").status_code == 200
        printed.append(deployment.run("rotate", "token"))
        assert browser.get("/api/projects").status_code == 401
    assert http.get("/api/projects", headers=bearing(old.token)).status_code == 401
    new = environment.secrets()
    http.headers.update(bearing(new.token))
    deployment.report_when(project.id, lambda r: r["summary"]["kept"] == len(project.tasks))
    text = deployment.log() + "".join(done.stdout + done.stderr for done in printed)
    assert not any(secret in text for s in (old, new) for secret in (s.token, s.webhook))


def test_a_secret_from_the_environment_is_rotated_with_its_predecessor(deployment, stand_in):
    deployment.variables |= stand_in.variables
    project = stand_in.add_project("Generated")
    deployment.run("connect", project.id)
    assert "HEADSTART_TOKEN is set" in deployment.run("rotate", "token", status=2).stderr
    assert "PREVIOUS" in deployment.run("rotate", "webhook-secret", status=2).stderr
    variables = deployment.variables
    variables["HEADSTART_PREVIOUS_WEBHOOK_SECRET"] = variables["HEADSTART_WEBHOOK_SECRET"]
    variables["HEADSTART_WEBHOOK_SECRET"] = "the-next-one"
    deployment.serve()
    stand_in.submit(project, kept(1))
    deployment.run("rotate", "webhook-secret")
    assert stand_in.webhooks[1]["headers"]["Authorization"] == "Bearer the-next-one"
    stand_in.submit(project, kept(2))


def test_retry_backup_forget_and_restore(deployment, stand_in):
    deployment.variables |= stand_in.variables
    project = stand_in.add_project("Generated")
    project.put(map(kept, (1, 2)))
    stand_in.fault = lambda call: 2 in selected(call) and refusal(500)
    server = deployment.serve()
    deployment.run("connect", project.id)
    assert "Task 2: " in deployment.run("retry", project.id, status=1).stdout
    stand_in.fault = None
    deployment.run("retry", project.id)
    deployment.run("backup", "saved")

    assert "--yes" in deployment.run("forget", project.id, status=2, input="").stderr
    deployment.run("forget", project.id, "--yes")
    assert (deployment.http.get("/api/projects").json(), stand_in.webhooks) == ([], {})
    stand_in.fault = absent
    assert "Stop `headstart serve`" in deployment.run("restore", "saved", status=2).stderr
    server.terminate()
    server.wait()
    deployment.run("restore", "saved")
    deployment.serve()
    assert deployment.report(project.id)["summary"]["kept"] == 2


def test_the_webhook_s_limits_hold_in_one_gigabyte(deployment, stand_in):
    require(sys.platform == "linux", "needs Linux to cap a process's memory")
    server = deployment.serve()
    [web] = (
        int(child)
        for child in Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
        if b"resource_tracker" not in Path(f"/proc/{child}/cmdline").read_bytes()
    )
    resource.prlimit(web, resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    def post(content):
        # On a connection of its own, since the server closes one whose body it refused.
        url = f"{deployment.url}/webhook"
        response = httpx.post(url, content=content, headers=AS_LABEL_STUDIO, timeout=300)
        return response.status_code, response.json()

    def created(annotations):
        return (
            b'{"action":"ANNOTATIONS_CREATED","project":{"id":1},"annotation":[%s]}' % annotations
        )

    def many(count, more=b""):
        return created(b",".join([b'{"id":1000,"task":1000%s}' % more] * count))

    task = build.task(1, [build.box()] * 40, [build.box()] * 40)
    one = created_webhook(stand_in.add_project("Generated"), task)["annotation"]
    real = json.dumps(one | {"prediction": task["predictions"][0]}).encode()
    for count in (50, 5000):  # the first comes in several packets, but is not a large body
        assert post(created(b",".join([real] * count))) == (200, {"changes": count})
    fullest = many(
        MOST_CHANGES, b',"prediction":"%s"' % (b"x" * (LARGEST_BODY // MOST_CHANGES - 50))
    )
    assert post(fullest) == (200, {"changes": MOST_CHANGES})

    for why, content in {
        "128 MB": iter([b" " * (1 << 20)] * (LARGEST_BODY >> 20) + [b" "]),  # of unknown length
        "JSON objects": many(MOST_OBJECTS),
        "changes": many(MOST_OBJECTS - 2),
        "nested": created(b'{"id":1,"task":1,"prediction":%s}' % (b"[" * 10**6 + b"]" * 10**6)),
    }.items():
        status, answer = post(content)
        assert (status, why in answer["error"][:60]) == (413, True), answer

    padded = created(b" " * (LARGEST_BODY - 100))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(post, [padded] * 8)) == [(200, {"changes": 0})] * 8

    with socket.create_connection(("127.0.0.1", deployment.port)) as sender:  # sends no body
        sender.sendall(
            f"POST /webhook HTTP/1.1\r\nHost: x\r\nContent-Length: {10**12}\r\n"
            f"Authorization: {AS_LABEL_STUDIO['Authorization']}\r\n\r\n".encode()
        )
        assert sender.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    "name",
    ["HEADSTART_LOG_FORMAT", "REDIS_URL", "HEADSTART_SWEEP_SECONDS", "HEADSTART_EVAL_SECONDS"],
)
def test_a_wrong_variable_stops_the_start_with_one_line(deployment, name):
    deployment.variables[name] = "nonsense"
    [line] = deployment.run("serve", "--port", deployment.port, status=2).stderr.splitlines()
    assert name in line
