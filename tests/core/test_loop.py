import threading

import pytest

from headstart.core import loop as loops
from headstart.core.loop import Loop
from tests.support.real_parts import wait_for


@pytest.mark.parametrize("error", [OSError("no room"), SystemExit("no room"), KeyError("no room")])
def test_a_loop_outlives_any_error_and_names_it_meanwhile(service, client, error):
    fixed = threading.Event()

    def work():
        if not fixed.is_set():
            raise error

    def state():
        return client.get("/ready").json["loops"]["tidy"]

    loop = service.start_loop("tidy", work, 0.01)
    assert "no room" in wait_for(state)
    assert client.get("/ready").status_code == 200  # it can still store a webhook
    fixed.set()
    wait_for(lambda: state() is None)
    loop.stop()


def test_a_loop_can_be_woken_and_stopped_in_a_long_pause():
    rounds = threading.Semaphore(0)
    loop = Loop("rare", rounds.release, 3600)
    loop.start()
    assert rounds.acquire(timeout=30)
    loop.wake()
    assert rounds.acquire(timeout=30)
    loop.stop(wait=30)
    assert "rare" not in [thread.name for thread in threading.enumerate()]
    assert not rounds.acquire(blocking=False)


def test_a_round_that_never_ends_is_reported(monkeypatch):
    monkeypatch.setattr(loops, "STUCK_SECONDS", 0.05)
    released = threading.Event()
    loop = Loop("hung", released.wait, 1)
    loop.start()
    assert "stuck" in wait_for(lambda: loop.problem)
    loop.stop()
    released.set()
