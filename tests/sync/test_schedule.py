"""When work is due: with the clock set back, and for a project that has been idle."""

import time
from datetime import UTC, datetime

import pytest

from headstart.demo import stand_in as stand_in_module
from headstart.demo.stand_in import stamp
from headstart.evalset import background, creating, sets
from headstart.labelstudio.client import LabelStudioError
from headstart.store.eval_records import EvalSet
from headstart.sync.clock import ClockWatch
from headstart.sync.revival import revive_webhooks
from tests.support.deployment import on_both_databases
from tests.support.faulty import refusal, selected
from tests.support.ml_backend import put_route
from tests.support.projects import connected, kept, outcomes_of, submit

HOUR = 3600


@pytest.fixture
def move_clock(monkeypatch):
    """Moves this process's wall clock, and the stand-in's with it."""
    real, offset = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + offset[0])
    now = lambda: stamp(datetime.fromtimestamp(time.time(), UTC))  # noqa: E731
    monkeypatch.setattr(stand_in_module, "stamp", now)

    def move(seconds):
        offset[0] += seconds

    return move


@on_both_databases
@pytest.mark.parametrize("back", [200, 24 * HOUR])
def test_reconcile_and_retries_go_on_when_the_clock_goes_back(
    service, stand_in, client, settle, move_clock, back
):
    stand_in.fault = lambda call: 13 in selected(call) and refusal(500)
    project = connected(service, stand_in, [kept(1), kept(13)])
    paused = connected(service, stand_in)
    submit(client, paused, kept(99))
    stand_in.fault = lambda call: (
        (99 in selected(call) or 13 in selected(call))
        and refusal(429 if 99 in selected(call) else 500)
    )
    with pytest.raises(LabelStudioError):
        settle()
    watch = ClockWatch(service)
    watch.check()

    move_clock(-back)
    stand_in.fault = None
    project.put([kept(1) | {"annotations": []}, kept(2), kept(3)])  # stamped before the last sweep
    watch.check()
    settle()
    assert outcomes_of(service, project) == {"kept": 3}
    assert outcomes_of(service, paused) == {"kept": 1}


def test_a_due_time_from_another_clock_is_brought_forward(service, stand_in, settle, move_clock):
    project = connected(service, stand_in)
    move_clock(-HOUR)
    project.put([kept(1)])
    ClockWatch(service).check()
    settle()
    assert outcomes_of(service, project) == {"kept": 1}
    stand_in.calls.clear()
    ClockWatch(service).check()
    settle()
    assert stand_in.calls == []


def test_an_eval_set_is_looked_at_when_the_clock_has_gone_back(service, stand_in, move_clock):
    def looked():
        stand_in.calls.clear()
        background.look_if_due(service, sets.find_set(service, project.id))
        return bool(stand_in.calls)

    project = connected(service, stand_in)
    info = EvalSet(number=1, frames=0, seed=0, created_at=datetime.now(UTC), eval_project=2)
    creating.store_set(service, project.id, info, "", [])
    assert [looked(), looked()] == [True, False]
    move_clock(-HOUR)
    assert [looked(), looked()] == [True, False]


@pytest.mark.parametrize("tasks", [0, 2500])
def test_an_idle_project_costs_few_requests_and_wakes_at_once(
    service, stand_in, client, settle, move_clock, tasks
):
    def requests_in(seconds, tick=300):
        stand_in.calls.clear()
        for _ in range(seconds // tick):
            move_clock(tick + 1)
            settle()
            revive_webhooks(service)
        return len(stand_in.calls)

    project = connected(service, stand_in, ({"id": id_} for id_ in range(10, 10 + tasks)))
    requests_in(24 * HOUR, tick=HOUR)
    hourly = [requests_in(HOUR) for _ in range(8)]
    assert 0 < min(hourly) <= max(hourly) < 10

    project.put([kept(1)])  # as by an import, which sends no webhook
    requests_in(1200)
    assert outcomes_of(service, project) == {"kept": 1}

    requests_in(24 * HOUR, tick=HOUR)
    project.put([kept(2)])
    submit(client, project, kept(3))
    settle()
    assert outcomes_of(service, project) == {"kept": 3}
    assert service.project(project.id).sweep_at <= time.time() + 60


def test_webhooks_that_label_studio_gave_up_on_are_revived_and_no_others(service, stand_in):
    first, second = connected(service, stand_in), connected(service, stand_in)
    put_route(service, first.id, "http://127.0.0.1:9090")
    for id_, url in ((11, f"{service.internal_url}/ml/1/webhook"), (12, "http://127.0.0.1:1/")):
        stand_in.webhooks[id_] = {"id": id_, "project": first.id, "url": url}
    for hook in stand_in.webhooks.values():
        by_a_person = hook["project"] == second.id
        hook |= {"is_active": False, "consecutive_failures": 3 if by_a_person else 50}
    actions = stand_in.webhooks[1]["actions"]
    revive_webhooks(service)
    assert [id_ for id_, hook in stand_in.webhooks.items() if hook["is_active"]] == [1, 11]
    assert stand_in.webhooks[1]["actions"] == actions
