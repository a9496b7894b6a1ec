"""The gateway in a real web process, while its database is down or its backend hangs."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psycopg
import pytest

from headstart.core.service import Service
from headstart.environment import Environment
from headstart.store import gateway
from tests.support.build import box
from tests.support.ml_backend import LOGIN, Scripted, hold_out, put_route, request_for
from tests.support.projects import AS_LABEL_STUDIO
from tests.support.real_parts import free_port, listens, wait_for


@pytest.fixture
def backend():
    with Scripted() as server:
        yield server


def predict(deployment, *tasks, project=1):
    return deployment.http.post(f"/ml/{project}/predict", json=request_for(*tasks), auth=LOGIN)


def test_the_rules_hold_with_no_database_and_no_redis_even_after_a_restart(
    deployment, backend, postgresql
):
    def administer(statement):
        with psycopg.connect(postgresql, autocommit=True) as connection:
            connection.execute(statement)

    def withheld(tasks):
        slots = predict(deployment, *tasks).json()["results"]
        return {task for task, slot in zip(tasks, slots, strict=True) if not slot}

    def recorded():
        with closing(Service(environment).database) as database, database.read() as connection:
            return len(gateway.recorded(connection, 1, range(100)))

    def answers():
        with suppress(httpx.TransportError):
            return deployment.http.get("/ml/1/health", auth=LOGIN).is_success

    deployment.variables["REDIS_URL"] = f"redis://127.0.0.1:{free_port()}"
    name = "switched_off"
    administer(f"CREATE DATABASE {name}")
    deployment.variables["DATABASE_URL"] = f"{postgresql.rpartition('/')[0]}/{name}"
    environment = Environment(deployment.variables)
    service = Service(environment)
    put_route(service, 1, backend.url, blind_share=0.3)
    hold_out(service, 1, [1, 2, 3])
    service.database.close()
    process = deployment.serve()
    hidden = withheld(range(1, 41))
    assert {1, 2, 3} < hidden < set(range(1, 41))

    administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    others = f"FROM pg_stat_activity WHERE datname = '{name}'"
    administer(f"SELECT pg_terminate_backend(pid) {others}")
    wait_for(lambda: "rules that it last read" in deployment.log())
    assert withheld(range(1, 41)) == hidden
    process.terminate()
    process.wait()

    deployment.start("serve", "--port", str(deployment.port))
    wait_for(answers, what=deployment.log)
    assert withheld(range(1, 41)) == hidden
    withheld([99])
    event = {"action": "ANNOTATION_CREATED", "annotation": {"task": 2}}
    assert deployment.http.post("/ml/1/webhook", json=event, headers=AS_LABEL_STUDIO).is_success
    assert backend.calls("/webhook") == []
    assert deployment.http.post("/ml/1/predict", json=request_for(9)).status_code == 401
    assert deployment.http.get("/api/projects").status_code == 503

    administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    wait_for(lambda: deployment.http.get("/api/projects").is_success, what=deployment.log)
    served, blind = 40 - len(hidden), len(hidden) - 3
    wait_for(lambda: recorded() == 3 * served + blind + 1, what=recorded)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_prediction_that_was_served_outlives_a_stop_right_after_it(deployment, backend, stop):
    def recorded():
        with service.database.read() as connection:
            return len(gateway.recorded(connection, 1, tasks))

    service, tasks = Service(Environment(deployment.variables)), range(1, 1201)
    put_route(service, 1, backend.url)
    backend.predict = lambda task: {"result": [box(n) for n in range(30)]}
    process = deployment.serve()
    assert predict(deployment, *tasks).is_success
    process.send_signal(stop)
    wait_for(lambda: process.poll() is not None and not listens(deployment.port))

    deployment.serve()
    with closing(service.database):
        wait_for(lambda: recorded() == len(tasks), what=recorded)


def test_predictions_that_hang_leave_threads_for_everything_else(deployment, backend):
    service, release = Service(Environment(deployment.variables)), threading.Event()
    for project in (1, 2):
        put_route(service, project, backend.url)
    service.database.close()
    backend.predict = lambda task: (task["id"] > 100 or release.wait(120)) and {"result": [box()]}
    deployment.serve()
    most = 64
    with ThreadPoolExecutor(most) as pool, httpx.Client(base_url=deployment.url) as http:
        try:
            hanging = [pool.submit(predict, deployment, task) for task in range(most)]
            wait_for(lambda: len(backend.received) == most)
            assert predict(deployment, 99).status_code == 503
            for task in range(101, 106):
                assert predict(deployment, task, project=2).json()["results"][0]["result"]
            event = {"action": "TASKS_DELETED", "project": {"id": 1}, "tasks": []}
            for path in ("/webhook", "/ml/1/webhook"):
                assert http.post(path, json=event, headers=AS_LABEL_STUDIO, timeout=60).is_success
            assert http.get("/ml/1/health", auth=LOGIN, timeout=60).is_success
        finally:
            release.set()
    assert {call.result().status_code for call in hanging} == {200}
