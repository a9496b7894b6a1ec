"""One part hangs, and the rest goes on. Waits are far shorter than the hang, which never ends."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from headstart.core.service import Service
from headstart.demo.stand_in import created_webhook
from headstart.environment import Environment
from tests.support import real_parts
from tests.support.ml_backend import LOGIN, Scripted, put_route, request_for
from tests.support.projects import AS_LABEL_STUDIO, connected, kept
from tests.support.real_parts import wait_for


def submit(http, project, id_):
    project.put([kept(id_)])
    body = created_webhook(project, project.tasks[id_])
    return http.post("/webhook", json=body, headers=AS_LABEL_STUDIO)


@pytest.mark.parametrize("workers", ["threads", "rq"])
def test_projects_whose_reads_hang_hold_up_no_other(
    service, deployment, stand_in, workers, request
):
    *hanging, sound = (connected(service, stand_in) for _ in range(7))
    deployment.variables |= stand_in.variables
    if workers == "rq":
        deployment.variables["REDIS_URL"] = request.getfixturevalue("redis_url")
        deployment.start("worker")
    deployment.serve()
    submit(deployment.http, sound, 1)
    deployment.report_when(sound.id, lambda report: report["summary"]["kept"] == 1)

    hung, released = [], threading.Event()
    deployment.callback(released.set)

    def hang(call):
        if (project := int(call.query.get("project", sound.id))) != sound.id:
            hung.append(project)
            released.wait()

    stand_in.fault = hang
    for project in hanging:
        submit(deployment.http, project, 1)
    submit(deployment.http, sound, 2)
    deployment.report_when(sound.id, lambda report: report["summary"]["kept"] == 2, seconds=20)
    wait_for(lambda: len(hung) >= len(hanging), 20)
    assert sorted(hung) == [project.id for project in hanging]

    released.set()
    for project in hanging:
        deployment.report_when(project.id, lambda report: report["summary"]["kept"] == 1)


def test_while_postgresql_is_stopped_everything_answers(deployment, stand_in):
    url = deployment.enter_context(real_parts.postgresql_server())
    backend = deployment.enter_context(Scripted())
    deployment.variables |= stand_in.variables | {"DATABASE_URL": url}
    service = Service(Environment(deployment.variables))
    project = connected(service, stand_in)
    put_route(service, project.id, backend.url)
    service.close()
    deployment.serve()
    http = deployment.http
    wait_for(lambda: submit(http, project, 1).is_success)

    with real_parts.stopped(real_parts.postgresql_pid(url)), ThreadPoolExecutor(60) as pool:
        began = time.monotonic()
        assert submit(http, project, 2).status_code == 503
        assert time.monotonic() - began < 2.5  # before the stall itself is detected
        paths = ["/ready", "/api/projects", f"/api/projects/{project.id}/report"] * 20
        answers = pool.map(lambda path: http.get(path, timeout=30).status_code, paths)
        assert httpx.get(f"{deployment.url}/health", timeout=30).status_code == 200
        assert http.post("/ml/1/predict", json=request_for(7), auth=LOGIN).json()["results"][0]
        assert set(answers) == {503}
        assert "stopped answering" in http.get("/ready").json()["error"]
        assert submit(http, project, 3).status_code == 503

    wait_for(lambda: http.get("/ready").is_success, what=deployment.log)
    # Long before the next reconcile is due.
    deployment.report_when(project.id, lambda report: report["summary"]["kept"] == 3, seconds=30)
