import threading
from contextlib import ExitStack
from queue import SimpleQueue

import pytest

from headstart.core import pool as pools
from headstart.core.pool import AT_ONCE, ProjectPool
from headstart.web import app as web_app
from headstart.web.app import create_app
from tests.support.deployment import TOKEN
from tests.support.real_parts import wait_for


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


def test_projects_that_hang_hold_one_thread_each_and_are_overtaken(service, released, monkeypatch):
    monkeypatch.setattr(pools, "SHORTEST_PATIENCE_SECONDS", 0.05)
    started, hanging = SimpleQueue(), list(range(1, 3 * AT_ONCE + 1))
    pool = ProjectPool(service, "test", lambda p: started.put(p) or (released.wait() and None), 99)
    for _ in range(3):
        pool.submit(hanging)
    pool.submit([100])
    assert sorted(started.get(timeout=30) for _ in range(len(hanging) + 1)) == [*hanging, 100]
    assert started.empty()


def test_projects_that_are_all_slow_add_no_load(service, released, monkeypatch):
    monkeypatch.setattr(pools, "SHORTEST_PATIENCE_SECONDS", 0.01)
    slow, started = range(1, 2 * AT_ONCE + 1), []
    pool = ProjectPool(
        service, "test", lambda p: started.append(p) or (released.wait() and None), 99
    )
    pool._patience = dict.fromkeys(slow, 3600)  # as after jobs that took that long
    pool.submit([*slow, 100])
    wait_for(lambda: 100 in started and len(started) > AT_ONCE)
    assert sorted(started) == [*slow[:AT_ONCE], 100]


def test_a_job_s_error_is_passed_on_once_and_frees_its_project(service):
    pool = ProjectPool(service, "test", lambda project: 1 / 0, 1)
    for _ in range(2):
        pool.submit([1])
        with pytest.raises(ZeroDivisionError):
            wait_for(pool.raise_failure)
        wait_for(lambda: not pool._running)
        pool.raise_failure()


def test_one_project_s_requests_cannot_take_every_thread(service, released, monkeypatch):
    monkeypatch.setattr(web_app, "REQUEST_THREADS", 10)
    app, waiting = create_app(service, lambda: None), threading.Semaphore(0)

    @app.get("/api/hang/<int:project_id>")
    def hang(project_id):
        if project_id == 1:
            waiting.release()
            released.wait()
        return {}

    def status(path):
        return app.test_client().get(path, headers={"Authorization": f"Bearer {TOKEN}"}).status_code

    with ExitStack() as threads:
        for _ in range(2):
            thread = threading.Thread(target=status, args=("/api/hang/1",))
            thread.start()
            threads.callback(thread.join)
            assert waiting.acquire(timeout=30)
        threads.callback(released.set)
        assert [status(p) for p in ("/api/hang/1", "/api/hang/2", "/health")] == [503, 200, 200]
    assert status("/api/hang/1") == 200
